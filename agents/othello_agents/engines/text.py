"""`TextAgent`: a player that reads and writes text, such as a language model."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from othello_gym.agent_api.live_game import LiveGame
from othello_gym.agent_api.player import IllegalAnswerError
from othello_gym.board import COLOR_NAMES, Board
from othello_gym.errors import AgentError

_SQUARE = re.compile(r"(?<![a-z0-9])[a-h][1-8](?![a-z0-9])")


def default_prompt(board: Board, moves: Sequence[str]) -> str:
    """Describe the board, the moves so far and the legal moves, and ask for a square."""
    diagram = str(board).rpartition("\n")[0]
    return (
        f"You are playing Othello on a {board.size}x{board.size} board. X is Black, O is White,"
        f" and * marks a legal move. You are {COLOR_NAMES[board.to_play]}.\n\n{diagram}\n\n"
        f"Moves so far: {' '.join(moves) or 'none'}\n"
        f"Legal moves: {' '.join(map(board.square, board.legal_moves))}\n"
        "Choose one of the legal moves. End your reply with its square."
    )


def last_square(reply: str) -> str | None:
    """Return the last square from a1 to h8 that a reply names, whether it is legal or not."""
    return next(reversed(_SQUARE.findall(reply.lower())), None)


class TextAgent:
    """Plays by asking a text function, such as a language model, for each move.

    A reply without a legal square is an illegal answer; see `illegal=` in `match` and `grade`.

    Args:
        generate: Takes the prompt and returns the reply. Only one thread calls it at a time.
        prompt: Takes the `Board` and the squares played so far, and returns the prompt. The default
            shows the board, those moves and the legal moves.
        parse: Takes the reply, and returns a square such as "d1", or None. The default takes the
            last square that the reply names, so that a model may think aloud first.
        name: Its label in tables and data sets; by default the name of `generate`.
    """

    def __init__(
        self,
        generate: Callable[[str], str],
        *,
        prompt: Callable[[Board, Sequence[str]], str] = default_prompt,
        parse: Callable[[str], str | None] = last_square,
        name: str | None = None,
    ) -> None:
        if not all(map(callable, (generate, prompt, parse))):
            raise AgentError("a TextAgent's generate, prompt and parse must be functions")
        self._generate, self._prompt, self._parse = generate, prompt, parse
        self.name = name or getattr(generate, "__name__", "text")
        self._game: LiveGame | None = None

    def see_game(self, start: Board, moves: Sequence[int]) -> None:
        """Remember the game that the next position belongs to."""
        self._game = LiveGame(start, moves)

    def act(self, observation: np.ndarray, mask: np.ndarray) -> int:
        """Ask for a move. In a position whose game it has not seen, it plays Black."""
        game = self._game
        if game is None or not np.array_equal(game.board.to_array(), observation):
            game = LiveGame(Board.from_array(observation))
        board = game.board
        reply = self._generate(self._prompt(board, game.transcript.split()))
        if not isinstance(reply, str):
            raise AgentError(f"generate must return text, not {type(reply).__name__}")
        legal = {board.square(action): action for action in board.legal_moves}
        if (square := str(self._parse(reply)).strip().lower()) not in legal:
            raise IllegalAnswerError(
                f"{self.name} answered {reply[-80:]!r} on {board!r}; legal: {' '.join(legal)}."
                ' To go on, give `match` or `grade` illegal="forfeit" (--illegal forfeit)'
            )
        return legal[square]
