"""`othello collect`, `othello inspect` and `othello export`."""

import re
from pathlib import Path
from typing import Annotated

import numpy as np
from cyclopts import Parameter

import othello_gym
from othello_gym.cli.flags import PLAYING, READING, Playing, Reading
from othello_gym.data import summaries
from othello_gym.data.games import UNKNOWN, Games
from othello_gym.display.markdown import table
from othello_gym.errors import OthelloError, check_int
from othello_gym.game import drawing
from othello_gym.system import storage
from othello_gym.system.log import counted, printable

_MAX_PAIRS_OF_FILES = 100


def collect(
    black: str | None = None,
    white: str | None = None,
    /,
    *,
    games: Annotated[int, Parameter(alias="-n")] = 100,
    openings: str | None = None,
    out: Path | None = None,
    black_simulations: Annotated[int | None, Parameter(name="--miA")] = None,
    white_simulations: Annotated[int | None, Parameter(name="--miB")] = None,
    history: Annotated[str | None, Parameter(name="--rh")] = None,
    playing: Playing = PLAYING,
) -> None:
    """Play games between two agents and save them. Without agents, play the published MCTS grid.

    Args:
        black: The agent that plays Black, such as mcts:900.
        white: The agent that plays White.
        games: The number of games for each pairing.
        openings: none, standard, random, balanced (8x8 only), or a file with one transcript per
            line. By default none if an agent is mcts or random, and otherwise random.
        out: The data set's folder; by default one under data/. An interrupted run resumes.
        black_simulations: Black is MCTS with this many simulations.
        white_simulations: White is MCTS with this many simulations.
        history: Also write history files, PREFIX_P1_....pth and PREFIX_P2_....pth.
    """
    budgets = [f"mcts:{n}" for n in (black_simulations, white_simulations) if n is not None]
    named = [spec for spec in (black, white) if spec is not None]
    if sorted((len(named), len(budgets))) not in ([0, 0], [0, 2]):
        raise OthelloError("give two agents, or both --miA and --miB, or neither for the grid")
    pair = named + budgets
    pairings = [(pair[0], pair[1])] if pair else othello_gym.published_grid()
    if out is None:
        changed = {"x": (games, 100), "size": (playing.size, 6), "seed": (playing.seed, 0)}
        words = [
            " vs ".join(pair) or "grid",
            *(f"{k}{v}" for k, (v, usual) in changed.items() if v != usual),
            *([Path(openings).stem] if openings else []),
        ]
        out = Path("data", re.sub(r"\W+", "-", " ".join(words))[:120])
    if history is not None:
        storage.make_folder(Path(f"{history}_").parent)
    with playing.options() as options:
        played = othello_gym.collect(pairings, games=games, openings=openings, out=out, **options)
    print(f"{counted(len(played), 'game')}, {played.move_count:,} moves, in {out}")
    if history is not None:
        _write_history(played, history)


def inspect(
    *paths: Path,
    game: int | None = None,
    gif: Path | None = None,
    reading: Reading = READING,
) -> None:
    """Summarise a data set, or show one of its games.

    Args:
        paths: A data set's folder, or files, folders or zips of transcripts, WTHOR, PGN, GGF, CSV
            or history files.
        game: Show this game, counting from 0.
        gif: Write the game as an animation to this file.
    """
    games = reading.load(paths)
    if game is None and gif is None:
        print(_summary(games))
        return
    chosen = games[check_int("--game", game or 0, 0, len(games) - 1)]
    boards = chosen.boards()
    if gif is None:
        for number, (board, action) in enumerate(zip(boards[1:], chosen.moves, strict=True), 1):
            print(f"{number}. {board.square(action)}\n{board}\n")
    else:
        drawing.write_gif(gif, boards, chosen.moves)
        print(f"Wrote {gif}")
    print(printable(f"Black: {chosen.black}, White: {chosen.white}. {boards[-1].outcome}"))
    print(chosen.transcript)


def export(
    *paths: Path,
    out: Path | None = None,
    transcripts: Path | None = None,
    history: str | None = None,
    minari: str | None = None,
    reward: str | None = None,
    reading: Reading = READING,
) -> None:
    """Convert games to another format.

    Args:
        paths: A data set's folder, or files, folders or zips of transcripts, WTHOR, PGN, GGF, CSV
            or history files.
        out: A new folder in which to save the games as a data set.
        transcripts: A new text file, with one game per line.
        history: The prefix of history files.
        minari: The id of a Minari data set, such as othello/grid-v0.
        reward: The reward in history files and Minari; by default the recorded one, or shaped.
    """
    if not (out or transcripts or history or minari):
        raise OthelloError("say what to write: --out, --transcripts, --history or --minari")
    if transcripts and storage.as_path(transcripts).exists():
        raise OthelloError(f"{transcripts} already exists; choose another name")
    games = reading.load(paths)
    reward = reward or ("shaped" if games.recorded_rewards is None else "recorded")
    if out:
        othello_gym.save_games(games, out)
    if transcripts:
        othello_gym.write_transcripts(games, transcripts)
    if history:
        _write_history(games, history, reward)
    if minari:
        othello_gym.export_minari(games, minari, reward=reward)
    print(f"Exported {counted(len(games), 'game')}")


def _write_history(games: Games, prefix: str, reward: str | None = None) -> None:
    """Write a pair of files for each pairing. Several pairs are named like the published files."""
    pairings = summaries.by_pairing(games.players)
    if len(pairings) > _MAX_PAIRS_OF_FILES and not any(map(_budgets, pairings)):  # an archive
        pairings = {(UNKNOWN, UNKNOWN): list(range(len(games)))}
    for number, (labels, indices) in enumerate(pairings.items()):
        name = f"{prefix}{_budgets(labels)}_x{len(indices)}_{number:010d}_History"
        for path in othello_gym.write_history(
            games[indices], name if len(pairings) > 1 else prefix, reward=reward
        ):
            print(f"Wrote {path}")


def _budgets(labels: tuple[str, str]) -> str:
    found = re.fullmatch(r"(?:published )?mcts:(\d+) (?:published )?mcts:(\d+)", " ".join(labels))
    return f"_MCTS_{found[1]}_vs_{found[2]}" if found else ""


def _summary(games: Games) -> str:
    return (
        f"{counted(len(games), 'game')} on {games.size}x{games.size}"
        f" ({len(np.unique(games.moves, axis=0)):,} distinct), {games.move_count:,} moves"
        + ("" if games.recorded_rewards is None else ", with recorded rewards")
        + "\n\n"
        + table(summaries.HEADER, summaries.results(games.players, games.discs), left=2)
    )
