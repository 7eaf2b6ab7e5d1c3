"""`othello match` and `othello tournament`."""

from json import dumps
from pathlib import Path

import othello_gym
from othello_gym.errors import OthelloError
from othello_gym.play.arena import STANDARD_GAMES
from othello_gym.play.cluster import connect


def match(
    agent: str,
    opponent: str,
    /,
    *,
    games: int = STANDARD_GAMES,
    openings: str | None = None,
    from_start: bool = False,
    size: int = 6,
    seed: int = 0,
    json: bool = False,
    out: Path | None = None,
    workers: int | None = None,
    cluster: str | None = None,
) -> None:
    """Play the standard match between two agents.

    Args:
        agent: The spec of the agent whose score is shown, such as mcts:1000.
        opponent: The spec of the other one.
        games: Half of them with each colour.
        openings: A file of openings, one transcript a line, or balanced (on 8x8).
        from_start: Play from the start position, not from the standard openings.
        size: 4, 6 or 8.
        seed: The same seed gives the same games.
        json: Print JSON.
        out: A folder that keeps the games, and from which a stopped match goes on.
        workers: Threads; by default one for each core.
        cluster: The address of a Dask scheduler to play on.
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
            out=out,
            workers=workers,
            executor=executor,
        )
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
    """Play a round robin of standard matches, and rate the agents with mcts:100 at 0.

    Args:
        agents: Their specs. mcts:100 always takes part.
        games: For each pairing.
        openings: A file of openings, one transcript a line, or balanced (on 8x8).
        size: 4, 6 or 8.
        seed: The same seed gives the same games.
        json: Print JSON.
        out: A folder that keeps the games, and from which a stopped tournament goes on.
        workers: Threads; by default one for each core.
        cluster: The address of a Dask scheduler to play on.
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
