"""Evaluation during training, for learning curves."""

from collections.abc import Callable
from typing import Any

from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import derive_seed
from othello_gym.errors import check_int
from othello_gym.play.arena import match
from othello_gym.play.openings import OpeningsLike


def score_against(
    opponent: AgentLike, *, games: int = 240, seed: int = 0, openings: OpeningsLike = True
) -> Callable[[Any], dict[str, float]]:
    """Return an `evaluate` function for training, which plays a short match after each round.

    Args:
        opponent: A spec or an agent.
        games: The number of games in each match.
        seed: Each match gets its own seed, derived from this one.
        openings: As in `match`. Use "random" if you choose checkpoints by the score, so that the
            standard match remains an independent test.

    Returns:
        A function of the model. It returns the score as "score" and as "score against OPPONENT".
    """
    games, seed = check_int("games", games), check_int("seed", seed, 0)

    def evaluate(model: Any) -> dict[str, float]:
        result = match(
            model.as_agent(),
            opponent,
            games=games,
            size=model.size,
            seed=derive_seed(seed, len(model.history)),
            openings=openings,
            progress=False,
        )
        return {"score": result.score, f"score against {result.opponent}": result.score}

    return evaluate
