"""Points for learning curves."""

from collections.abc import Callable
from typing import Any

from othello_gym.agent_api.interface import AgentLike
from othello_gym.agent_api.player import derive_seed
from othello_gym.errors import check_int
from othello_gym.play.arena import match


def score_against(
    opponent: AgentLike, *, games: int = 240, seed: int = 0
) -> Callable[[Any], dict[str, float]]:
    """An `evaluate` for a model's training: a short match, on other seeds than a report's.

    The score is recorded as "score", and under a name that tells a report who the opponent was.
    """
    games, seed = check_int("games", games), check_int("seed", seed, 0)

    def evaluate(model: Any) -> dict[str, float]:
        agent, fresh = model.as_agent(), derive_seed(seed, len(model.history))
        result = match(agent, opponent, games=games, size=agent.size, seed=fresh, progress=False)
        return {"score": result.score, f"score against {result.opponent}": result.score}

    return evaluate
