"""`othello grade`."""

import re
from json import dumps
from pathlib import Path

from othello_agents.measuring import grades, review
from othello_gym import notation, storage
from othello_gym.agent_api import plugins
from othello_gym.data import transcripts
from othello_gym.errors import OthelloError


def grade(
    *subject: str, plot: Path | None = None, json: bool = False, size: int = 6, seed: int = 0
) -> None:
    """Tell how far an agent is from perfect, or mark the mistakes in a game.

    Args:
        subject: An agent's spec; or a game's moves, or a file with one game a line.
        plot: Where an agent's plot goes; grade.png by default, and with --json only if given.
        json: Print JSON.
        size: The board size of games. Agents are graded on 6x6.
        seed: For the agent's randomness and the boards' orientations.
    """
    text = " ".join(subject).strip()
    if not text:
        raise OthelloError("name an agent such as mcts:100, moves such as e4 c5, or a file")
    games = _games_in(text, size)
    if games is None:
        if size != 6:
            raise OthelloError("agents are graded on 6x6 only; leave out --size")
        _grade_agent(text, plot or (None if json else Path("grade.png")), json, seed)
        return
    if plot:
        raise OthelloError("--plot is for agents; a game gets a table")
    for moves in games:
        reviewed = review.review(moves, size=size)
        rows = [move._asdict() | {"board": move.board.to_text()} for move in reviewed]
        print(
            dumps(review.FORMAT.stamp({"moves": rows})) if json else review.review_table(reviewed)
        )


def _games_in(text: str, size: int) -> list[list[int]] | None:
    """The games that the text is or names; None if it is meant as a spec."""
    if re.split("[:,]", text)[0] in ("py", *plugins.installed(plugins.AGENTS)):
        return None
    if len(text) < 250 and (Path(text).is_file() or re.search(r"\.(txt|csv|tsv)$", text)):
        return list(transcripts.read_lines(Path(text), size).values())
    if re.match(r"[\W\d]*[a-z]\d", notation.normalize(text)):
        return [notation.parse_moves(text, size)]
    return None


def _grade_agent(spec: str, plot: Path | None, json: bool, seed: int) -> None:
    from othello_agents.measuring import plots

    if plot:
        plots.image_format(plot)
        storage.make_folder(plot.parent)
    result = grades.grade(spec, seed=seed)
    print(dumps(result.to_dict(), indent=2) if json else result)
    if plot:
        plots.plot_grades({spec: result}, plot)
    if not json:
        print(f"\nPlot: {plot}")
