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


class Turn(NamedTuple):
    """A move that is still to be reviewed."""

    board: Board
    action: int
    game: int | None
    player: str | None


def is_solvable(board: Board) -> bool:
    """Whether the solver handles a position without being forced to."""
    return board.size < 8 or empties(board) <= MAX_EMPTIES_ON_8X8 or not board.legal_moves


def review(
    moves: str | Iterable[int | str] | Game | Games | MatchResult | Path,
    *,
    size: int | None = None,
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
        size: The board size, where the games state none. By default the moves decide.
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
        given = load_games(given, size=size, progress=progress)
    if isinstance(given, Games):
        games = spread(given)
    else:
        games = {None: given if hasattr(given, "boards") else game_of(given, size)}
    reviewed = Moves()
    fill(reviewed, turns_in(games, player=player, first=first, estimates=estimates), progress)
    return reviewed


def game_of(moves: Any, size: int | None) -> Game:
    """A transcript or a list of moves as a game, which need not be finished."""
    start, actions = notation.read(moves, size)
    return Game(start.size, tuple(actions), UNKNOWN, UNKNOWN, 0)


def spread(games: Any, count: int | None = None) -> dict[int | None, Any]:
    """All games by their index, or `count` of them that are evenly spread."""
    count = len(games) if count is None else min(len(games), check_int("games", count))
    if count > MAX_GAMES:
        raise OthelloError(
            f"a review takes at most {MAX_GAMES:,} games, not {count:,};"
            " select some with --games or a slice"
        )
    return {index: games[index] for index in (n * len(games) // count for n in range(count))}


def turns_in(
    games: Mapping[int | None, Any], *, player: str | None, first: int, estimates: bool
) -> list[Turn]:
    """The moves to review. `games` has games or records by their index, or None for a lone one."""
    first, turns = check_int("first", first), []
    for index, game in games.items():
        labels = [None if name == UNKNOWN else name for name in (game.black, game.white)]
        played = list(zip(game.boards(), game.moves, strict=False))
        own_moves = played[getattr(game, "opening_plies", 0) :]
        turns += [Turn(board, action, index, labels[board.to_play]) for board, action in own_moves]
    chosen = filter(_chooser(player, {turn.player for turn in turns if turn.player}), turns)
    turns = [t for t in chosen if number_of(t.board) >= first]
    turns = [turn for turn in turns if estimates or is_solvable(turn.board)]
    if not turns:
        later, reach = f" from move {first} on" * (first > 1), " in the solver's reach"
        raise OthelloError(f"there is no move{later}{reach * (not estimates)} to review")
    return turns


def fill(moves: Moves, turns: list[Turn], progress: bool) -> None:
    """Review turns, and insert each into `moves`, which keeps them if the review is interrupted.

    The last moves are solved first: they are quick, and their results speed up earlier ones.
    """
    solve = functools.cache(Oracle().solve)
    estimator = None if all(is_solvable(turn.board) for turn in turns) else Player(ESTIMATOR)
    with growing(moves, len(turns), show=progress) as advance:
        for turn in sorted(turns, key=_effort):
            board, action = turn.board, turn.action
            if estimator and not is_solvable(board):
                move = ReviewedMove.among(estimator.values(board), board, action)
            else:
                after = board.play(action)
                value = solve(after).value * (1 if after.to_play == board.to_play else -1)
                best_value, best = solve(board)
                best = action if best is None or value == best_value else best
                move = ReviewedMove(number_of(board), board, action, value, best, best_value)
            move.exact, move.game, move.player = is_solvable(board), turn.game, turn.player
            bisect.insort(moves, move, key=lambda move: (move.game or 0, move.number))
            advance()


def _effort(turn: Turn) -> tuple[bool, int]:
    left = empties(turn.board)
    return turn.board.size == 8 and is_solvable(turn.board) and left > _QUICK_PROOFS, left


def _chooser(player: str | None, labels: set[str]) -> Callable[[Turn], bool]:
    if player is None or player in labels:
        return lambda turn: player in (None, turn.player)
    if (color := str(player).title()) in COLOR_NAMES:
        return lambda turn: COLOR_NAMES[turn.board.to_play] == color
    valid = ", ".join(["black", "white", *sorted(labels)[:12], *["..."] * (len(labels) > 12)])
    raise OthelloError(f"unknown player {player!r}; valid: {valid}")
