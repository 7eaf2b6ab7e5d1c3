"""Finding the mistakes in games."""

import bisect
import functools
import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from othello_agents.measuring.display import growing
from othello_agents.measuring.moves import Moves, ReviewedMove, number_of
from othello_agents.search.perfect.oracle import Oracle
from othello_agents.search.solver.solver import MAX_EMPTIES_ON_8X8, empties
from othello_gym.agent_api.player import Player
from othello_gym.board import COLOR_NAMES, Board
from othello_gym.data.games import UNKNOWN, Game, Games
from othello_gym.data.loading import load_games
from othello_gym.errors import OthelloError, check_int
from othello_gym.game import notation
from othello_gym.play.results import MatchResult
from othello_gym.system import storage

FORMAT = storage.Format("review", 1)
ESTIMATOR = "alphabeta:8"
MAX_GAMES = 10_000

_QUICK_PROOFS = 18  # empty squares on 8x8; longer proofs wait for the estimates


class _Turn(NamedTuple):
    board: Board
    action: int
    game: int | None
    player: str | None

    @property
    def provable(self) -> bool:
        return self.board.size < 8 or empties(self.board) <= MAX_EMPTIES_ON_8X8


def review(
    moves: str | Iterable[int | str] | Game | Games | MatchResult | Path,
    *,
    size: int = 6,
    player: str | None = None,
    first: int = 1,
    estimates: bool = True,
    progress: bool = True,
) -> Moves:
    """Compare each move of one or more games with the best move.

    The opening moves that a match prescribed are left out.

    Args:
        moves: A transcript or a list of moves (the game may be unfinished), a `Game`, `Games`, a
            `MatchResult`, or the path of stored games.
        size: The board size of a transcript or a list.
        player: Review only this player's moves: "black", "white", or a label from the games.
        first: The number of the first move to review. Each move earlier doubles the time.
        estimates: On 8x8, early moves take too long to solve. If True, a search estimates their
            values and their `exact` is False. If False, they are left out.
        progress: Whether to show the results as they arrive, from the end of the game.

    Returns:
        A list of the moves in order, each with its `value`, `best_action` and `discs_lost`.
    """
    given: Any = moves.played if isinstance(moves, MatchResult) else moves
    # `Path.exists` would raise for a transcript that is too long to be a file's name.
    if isinstance(given, Path) or (isinstance(given, str) and os.path.exists(given)):  # noqa: PTH110
        given = load_games(given, progress=progress)
    games: Mapping[int | None, Any]
    if isinstance(given, Games):
        check_count(len(given))
        games = dict(enumerate(given))
    elif hasattr(given, "boards"):
        games = {None: given}
    else:
        games = {None: game_of(given, size)}
    (work,) = prepare([games], player=player, first=first, estimates=estimates)
    work.fill(progress)
    return work.moves


def game_of(moves: Any, size: int) -> Game:
    """A transcript or a list of moves as a game, which need not be finished."""
    return Game(size, tuple(notation.parse_moves(moves, size)), UNKNOWN, UNKNOWN, 0)


def check_count(games: int) -> None:
    if games > MAX_GAMES:
        raise OthelloError(
            f"a review takes at most {MAX_GAMES:,} games, not {games:,};"
            " select some with --games or a slice"
        )


def prepare(
    groups: Iterable[Mapping[int | None, Any]], *, player: str | None, first: int, estimates: bool
) -> list["Review"]:
    """A review for each group that has a move to look at.

    A group holds games or records by their index, which is None for a lone one.
    """
    first, turns = check_int("first", first), [_turns_in(group) for group in groups]
    is_chosen = _chooser(player, {turn.player for some in turns for turn in some if turn.player})
    chosen = [
        [
            t
            for t in some
            if is_chosen(t) and number_of(t.board) >= first and (estimates or t.provable)
        ]
        for some in turns
    ]
    if not any(chosen):
        later, reach = f" from move {first} on" * (first > 1), " in the solver's reach"
        raise OthelloError(f"there is no move{later}{reach * (not estimates)} to review")
    return [Review(some) for some in chosen if some]


class Review:
    """A review in progress. `moves` holds the finished moves, in order."""

    def __init__(self, turns: list[_Turn]) -> None:
        self.moves, self._turns = Moves(), turns

    def fill(self, progress: bool) -> None:
        """Solve the last moves first: they are quick, and their results speed up earlier ones."""
        solve, turns = functools.cache(Oracle().solve), sorted(self._turns, key=_effort)
        estimator = None if all(turn.provable for turn in turns) else Player(ESTIMATOR)
        with growing(self.moves, len(turns), show=progress) as advance:
            for turn in turns:
                board, action = turn.board, turn.action
                if estimator and not turn.provable:
                    move = ReviewedMove.among(estimator.values(board), board, action)
                else:
                    after = board.play(action)
                    value = solve(after).value * (1 if after.to_play == board.to_play else -1)
                    best_value, best = solve(board)
                    best = action if best is None or value == best_value else best
                    move = ReviewedMove(number_of(board), board, action, value, best, best_value)
                move.exact, move.game, move.player = turn.provable, turn.game, turn.player
                bisect.insort(self.moves, move, key=lambda move: (move.game or 0, move.number))
                advance()


def _effort(turn: _Turn) -> tuple[bool, int]:
    left = empties(turn.board)
    return turn.board.size == 8 and turn.provable and left > _QUICK_PROOFS, left


def _turns_in(games: Mapping[int | None, Any]) -> list[_Turn]:
    turns = []
    for index, game in games.items():
        labels = [None if name == UNKNOWN else name for name in (game.black, game.white)]
        played = list(zip(game.boards(), game.moves, strict=False))
        own_moves = played[getattr(game, "opening_plies", 0) :]
        turns += [_Turn(board, action, index, labels[board.to_play]) for board, action in own_moves]
    return turns


def _chooser(player: str | None, labels: set[str]) -> Callable[[_Turn], bool]:
    if player is None or player in labels:
        return lambda turn: player in (None, turn.player)
    if (color := str(player).title()) in COLOR_NAMES:
        return lambda turn: COLOR_NAMES[turn.board.to_play] == color
    valid = ", ".join(["black", "white", *sorted(labels)[:12], *["..."] * (len(labels) > 12)])
    raise OthelloError(f"unknown player {player!r}; valid: {valid}")
