"""`othello match` and `othello tournament`."""

from json import dumps
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter

import othello_gym
from othello_gym.cli.flags import PLAYING, Playing
from othello_gym.errors import OthelloError
from othello_gym.play.arena import STANDARD_GAMES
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
    illegal: Literal["raise", "forfeit", "random"] = "raise",
    json: bool = False,
    out: Path | None = None,
    playing: Playing = PLAYING,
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
        illegal: What an illegal answer or a resignation does: stop the match, lose that game, or
            become a random move.
        json: Print JSON instead of a table.
        out: A folder that stores the games. An interrupted match resumes from it.
    """
    if from_start and openings is not None:
        raise OthelloError("give --openings or --from-start, not both")
    chosen = not from_start if openings is None else openings
    with playing.options() as options:
        options |= {"games": games, "openings": chosen, "sprt": sprt, "illegal": illegal}
        result = othello_gym.match(agent, opponent, out=out, **options)
    if json and result.repeats_games:
        logger.warning(f"This match {REPEATS_NOTICE}")
    print(dumps(result.to_dict(), indent=2) if json else result)


def tournament(
    *agents: str,
    games: int = STANDARD_GAMES,
    openings: str | None = None,
    json: bool = False,
    out: Path | None = None,
    playing: Playing = PLAYING,
) -> None:
    """Play a match between every two agents, and rate them with mcts:100 at 0 Elo.

    Args:
        agents: The agents, such as dqn greedy. mcts:100 always takes part.
        games: The number of games in each match.
        openings: Instead of the standard openings: random, balanced (8x8 only), or a file with one
            transcript per line.
        json: Print JSON instead of a table.
        out: A folder that stores the games. An interrupted tournament resumes from it.
    """
    chosen = True if openings is None else openings
    with playing.options() as options:
        result = othello_gym.tournament(agents, games=games, openings=chosen, out=out, **options)
    print(dumps(result.to_dict(), indent=2) if json else result)
