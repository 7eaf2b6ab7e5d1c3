"""`othello match` and `othello tournament`."""

from json import dumps
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import othello_gym
from othello_gym.errors import OthelloError
from othello_gym.play.arena import STANDARD_GAMES
from othello_gym.play.cluster import connect
from othello_gym.play.results import REPEATS_NOTICE
from othello_gym.system.log import logger


def match(
    agent: str,
    opponent: str,
    /,
    *,
    games: int | None = None,
    sprt: Annotated[tuple[float, float] | None, Parameter(allow_leading_hyphen=True)] = None,
    openings: str | None = None,
    from_start: bool = False,
    size: int = 6,
    seed: int = 0,
    json: bool = False,
    out: Path | None = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> None:
    """Play a match between two agents.

    Args:
        agent: The agent whose score is shown, such as mcts:1000.
        opponent: The other agent.
        games: How many games, half with each colour; 1200 by default. With --sprt it is the upper
            limit, 20000 by default.
        sprt: Two Elo differences, such as 0 20. Stop as soon as a sequential test accepts one.
        openings: Instead of the standard openings: random, balanced (8x8 only), or a file with one
            transcript per line.
        from_start: Play every game from the start position.
        size: The board size: 4, 6 or 8.
        seed: The same seed gives the same games.
        json: Print JSON instead of a table.
        out: A folder that stores the games. An interrupted match resumes from it.
        workers: The number of threads, by default one per core.
        cluster: The address of a Dask scheduler that plays the games.
    """
    if from_start and openings is not None:
        raise OthelloError("give --openings or --from-start, not both")
    with connect(cluster) as executor:
        result = othello_gym.match(
            agent,
            opponent,
            games=games,
            size=size,
            seed=seed,
            openings=not from_start if openings is None else openings,
            sprt=sprt,
            out=out,
            workers=workers,
            executor=executor,
        )
    if json and result.repeats_games:
        logger.warning(f"This match {REPEATS_NOTICE}")
    print(dumps(result.to_dict(), indent=2) if json else result)


def tournament(
    *agents: str,
    games: int = STANDARD_GAMES,
    openings: str | None = None,
    size: int = 6,
    seed: int = 0,
    json: bool = False,
    out: Path | None = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> None:
    """Play a match between every two agents, and rate them with mcts:100 at 0 Elo.

    Args:
        agents: The agents, such as dqn greedy. mcts:100 always takes part.
        games: The number of games in each match.
        openings: Instead of the standard openings: random, balanced (8x8 only), or a file with one
            transcript per line.
        size: The board size: 4, 6 or 8.
        seed: The same seed gives the same games.
        json: Print JSON instead of a table.
        out: A folder that stores the games. An interrupted tournament resumes from it.
        workers: The number of threads, by default one per core.
        cluster: The address of a Dask scheduler that plays the games.
    """
    with connect(cluster) as executor:
        result = othello_gym.tournament(
            agents,
            games=games,
            size=size,
            seed=seed,
            openings=True if openings is None else openings,
            out=out,
            workers=workers,
            executor=executor,
        )
    print(dumps(result.to_dict(), indent=2) if json else result)
