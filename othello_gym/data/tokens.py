"""Games as token sequences with probe labels, in the format of Othello-GPT (Li et al., 2023)."""

import functools
from typing import Any, NamedTuple

import numpy as np

from othello_gym.board import Board
from othello_gym.data.games import Games
from othello_gym.data.plies import NO_MOVE, after_plies, plies_of
from othello_gym.engine import arrays
from othello_gym.engine.rules import BLACK, NOBODY, SIZES, longest_game
from othello_gym.errors import OthelloError, check_choice, check_int
from othello_gym.system import machine

PAD = 0

_WORK_BYTES_PER_MOVE = 120  # the bitboards and indices from which labels are made


class _Labels(NamedTuple):
    boards: np.ndarray
    masks: np.ndarray
    to_play: np.ndarray


class Sequences:
    """Games as tokens, with the state of the game after each token. `sequences` creates it.

    Below, `length` is `size * size - 4`, the longest possible game. The labels (`boards`, `masks`
    and `to_play`) are computed when one of them is first used, and take about 8 kB per 8x8 game.
    For a large data set, take a slice first: `data[:10_000].boards`. A list of indices and a
    boolean array also select games.

    Attributes:
        size: the board size.
        tokens: int8 `(n, length)`: one token per move, without passes, padded with 0.
        actions: int64 `(length + 1,)`: the action that each token stands for; -1 for token 0.
    """

    def __init__(self, games: Games) -> None:
        self._games, self.size = games, games.size
        self.actions = _token_actions(games.size)
        token_of_action = np.full(self.size**2 + 1, PAD, np.int8)  # the last is for NO_MOVE
        token_of_action[self.actions] = np.arange(len(self.actions))
        self.tokens = token_of_action[games.moves]

    @property
    def boards(self) -> np.ndarray:
        """int8 `(n, length, size, size)`: +1 for Black and -1 for White. Zero at padding."""
        return self._labels.boards

    @property
    def masks(self) -> np.ndarray:
        """bool `(n, length, size * size)`: the legal next moves, indexed by action.

        All are False from a game's last token on. `masks[..., actions[1:]]` puts them in the order
        of the tokens from 1.
        """
        return self._labels.masks

    @property
    def to_play(self) -> np.ndarray:
        """int8 `(n, length)`: who moves next, `BLACK` or `WHITE`; -1 once the game is over."""
        return self._labels.to_play

    @functools.cached_property
    def _labels(self) -> _Labels:
        size, shape, is_move = self.size, self.tokens.shape, self.tokens != PAD
        needed = self.tokens.size * (3 * size * size + _WORK_BYTES_PER_MOVE)
        machine.require_memory(f"the labels of {len(self):,} games", needed)
        plies = plies_of(self._games.moves, size)
        own, other, legal, changed = arrays.next_turns(*after_plies(plies, size), size)
        colors = plies.colors ^ changed

        def padded(values: np.ndarray, padding: int = 0) -> np.ndarray:
            result = np.full(shape, padding, np.int64)
            result[is_move] = values
            return result.ravel()

        black, white = np.where(colors == BLACK, [own, other], [other, own])
        return _Labels(
            arrays.to_boards(padded(black), padded(white), size).reshape(*shape, size, size),
            arrays.to_masks(padded(legal), size).reshape(*shape, size * size),
            padded(np.where(legal, colors, NOBODY), NOBODY).astype(np.int8).reshape(shape),
        )

    def __len__(self) -> int:
        return len(self.tokens)

    def __getitem__(self, index: Any) -> "Sequences":
        games = self._games[index]
        if not isinstance(games, Games):
            raise OthelloError(f"select games with a slice or a list, such as [[{index}]]")
        return Sequences(games)

    def __repr__(self) -> str:
        return f"<Sequences: {len(self):,} games on {self.size}x{self.size}>"


def sequences(games: Games) -> Sequences:
    """Convert games to token sequences, for training and probing a sequence model.

    Tokens from 1 number the squares row by row, leaving out the four in the centre, and 0 pads.
    On 8x8 this is Othello-GPT's vocabulary, in which f5 is token 34.

    Args:
        games: from `collect` or `load_games`.
    """
    if not isinstance(games, Games):
        raise OthelloError(
            f"games must come from collect or load_games, not {type(games).__name__}; for one game,"
            " give a slice such as games[:1]"
        )
    return Sequences(games)


def games_from_tokens(tokens: Any, size: int | None = None) -> Games:
    """Convert token sequences back to games, and check them against the rules.

    Args:
        tokens: integers `(n, length)` padded with 0, or lists of any lengths. Each game must be
            legal and finished.
        size: the board size; by default the smallest that has room for the sequences.
    """
    if isinstance(tokens, list | tuple) and all(np.ndim(row) == 1 for row in tokens):
        length = max(map(len, tokens), default=0)
        tokens = [[*row, *[PAD] * (length - len(row))] for row in tokens]
    tokens = np.asarray(tokens)
    if tokens.ndim != 2 or tokens.dtype.kind not in "iu":
        raise OthelloError(
            f"tokens must be integers of shape (games, moves), not {tokens.dtype} {tokens.shape}"
        )
    lowest, highest = int(tokens.min(initial=PAD)), int(tokens.max(initial=PAD))
    if size is None:
        needed = max(highest, tokens.shape[1])
        size = min((n for n in SIZES if longest_game(n) >= needed), default=max(SIZES))
    length = longest_game(check_choice("board size", size, SIZES))
    for token in (lowest, highest):
        check_int(f"a token on {size}x{size}", token, PAD, length)
    if tokens[:, length:].any():
        raise OthelloError(f"a {size}x{size} game has at most {length} moves")
    moves = np.full((len(tokens), length), NO_MOVE, np.int8)
    moves[:, : tokens.shape[1]] = _token_actions(size).astype(np.int8)[tokens[:, :length]]
    return Games(moves, size=size)


def _token_actions(size: int) -> np.ndarray:
    return np.array([NO_MOVE, *np.flatnonzero(Board(size=size).to_array() == 0)], np.int64)
