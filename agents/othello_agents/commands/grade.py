"""`othello grade`."""

import itertools
import re
from json import dumps
from pathlib import Path
from typing import Any, Literal

from othello_agents.measuring import grades, plots, review
from othello_agents.measuring.moves import Moves
from othello_agents.networks.weights import MANIFEST
from othello_gym.agent_api import plugins
from othello_gym.data import loading
from othello_gym.errors import OthelloError, check_int
from othello_gym.game import notation
from othello_gym.system import storage

_TRANSCRIPTS = (".txt", ".csv", ".tsv")
_DATA_SETS = (".pth", ".zip", ".json", ".wtb", ".pgn", ".ggf")


def grade(
    *subject: str,
    plot: Path | None = None,
    json: bool = False,
    size: int | None = None,
    seed: int = 0,
    sample: int | None = None,
    illegal: Literal["raise", "forfeit", "random"] = "raise",
    worst: int | None = None,
    player: str | None = None,
    first: int = 1,
    games: int | None = None,
    exact: bool = False,
    encoding: str | None = None,
    skip_illegal: bool = False,
) -> None:
    """Compare an agent with perfect play, or find the mistakes in games.

    Args:
        subject: An agent, such as mcts:100. Or games: a list of moves, a file, or the folder of a
            data set or a match.
        plot: The file for an agent's plot. The default is grade.png, or no plot with --json.
        json: Print JSON instead of a table.
        size: The board size. By default that of the agent or the games, or else 6; moves that begin
            with d3, c4, f5 or e6 are 8x8. On 8x8, an agent is graded on endgames.
        seed: Seeds the agent and the orientations of the boards.
        sample: Grade an agent on only this many positions.
        illegal: What an agent's illegal answer does: stop, count as a blunder, or become random.
        worst: How many of the worst moves to show; by default 3 for an agent or a data set.
        player: Review only this player's moves: black, white, or a label from the games.
        first: The number of the first move to review. Each move earlier doubles the time.
        games: Review only this many games, evenly spread over the data.
        exact: On 8x8, leave out the early moves, whose values can only be estimated.
        encoding: The encoding of a text file that is not UTF-8.
        skip_illegal: Leave out games with an illegal or unreadable move.
    """
    text = " ".join(subject).strip()
    if not text:
        raise OthelloError("name an agent such as mcts:100, moves such as e4 c5, or a file")
    worst = None if worst is None else check_int("worst", worst, 0)
    damaged = "skip" if skip_illegal else "refuse"
    found, together = _games_in(text, size, encoding=encoding, illegal=damaged)
    if found is None:
        if player is not None or first != 1 or games is not None or exact:
            raise OthelloError("--player, --first, --games and --exact are for games, not agents")
        options = {"size": size, "seed": seed, "sample": sample, "illegal": illegal}
        _grade_agent(text, plot or (None if json else Path("grade.png")), json, worst, options)
        return
    if plot or sample is not None or illegal != "raise":
        raise OthelloError("--plot, --sample and --illegal are for agents; games get a table")
    chosen = review.spread(found, games)
    turns = review.turns_in(chosen, player=player, first=first, estimates=not exact)
    together = together and len(found) > 1
    for _, some in itertools.groupby(turns, lambda turn: together or turn.game):
        moves, table = Moves(), [turn if together else turn._replace(game=None) for turn in some]
        try:
            review.fill(moves, table, progress=True)
        finally:  # after Ctrl-C too
            if moves:
                _print_review(moves, json, 3 if worst is None and together else worst)


def _games_in(text: str, size: int | None, **reading: Any) -> tuple[Any, bool]:
    """The games that the text is or names, None for a spec; and whether they are a data set."""
    if re.split("[:,]", text)[0] in ("py", *plugins.installed(plugins.AGENTS)):
        return None, False
    path = storage.as_path(text)
    suffix, exists = path.suffix.lower(), len(text) < 250 and path.exists()
    if exists and (path / MANIFEST).is_file():
        raise OthelloError(f"{path} holds a model; name it in a spec, such as dqn,path={path}")
    if (exists and path.is_dir()) or suffix in _DATA_SETS:
        return loading.load_games(path, size=size, unfinished="skip", **reading), True
    if exists or suffix in _TRANSCRIPTS:
        return loading.load_records(path, size=size, **reading), False
    if re.match(r"[\W\d]*[a-z]\d", notation.normalize(text)):
        return [review.game_of(text, size)], False
    if len(path.parts) > 1 and ":" not in text:
        raise OthelloError(f"{path} does not exist")
    return None, False


def _print_review(moves: Moves, json: bool, worst: int | None) -> None:
    if json:
        print(dumps(review.FORMAT.stamp({"moves": [move.to_dict() for move in moves]})))
    else:
        print(moves, *([moves.worst(worst)] if worst else []), sep="\n\n")


def _grade_agent(
    spec: str, plot: Path | None, json: bool, worst: int | None, options: dict[str, Any]
) -> None:
    if plot:
        plots.image_format(plot)
        storage.make_folder(plot.parent)
    result = grades.grade(spec, **options)
    if json:
        moves = {"worst": [move.to_dict() for move in result.worst(worst)]} if worst else {}
        print(dumps(result.to_dict() | moves, indent=2))
    else:
        print(result, *([] if worst == 0 else [result.worst(worst or 3)]), sep="\n\n")
    if plot:
        plots.save(plots.grades({result.agent: result.by_move}), plot)
    if not json:
        print(f"\nPlot: {plot}")
