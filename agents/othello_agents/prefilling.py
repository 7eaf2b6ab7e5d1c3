"""`prefill`: stored games into the replay buffer of any learner."""

from typing import Any

from stable_baselines3.common.buffers import ReplayBuffer

from othello_agents.dqn import prefilling
from othello_agents.dqn.model import OthelloDQN
from othello_agents.sb3.vec_env import terms_of
from othello_agents.training.learner import Learner
from othello_gym import rewards
from othello_gym.data.games import Games
from othello_gym.data.views import RECORDED, symmetries_of
from othello_gym.envs import observations
from othello_gym.errors import OthelloError
from othello_gym.rewards import RewardLike


def prefill(
    model: Any,
    games: Games,
    *,
    augment: str = "rotations",
    reward: RewardLike | None = None,
    illegal_rows: int | None = None,
) -> int:
    """Add stored games to a model's replay buffer.

    An `OthelloDQN` gets after-step transitions. Stable-Baselines3's own DQN gets next-turn
    transitions in its own form of observation. Its target takes the maximum over illegal moves too,
    so it also gets transitions in which it plays one and forfeits, as in its environment. With
    several environments, a few transitions are repeated to give each the same number.

    Args:
        model: an `OthelloDQN`, `AlphaZero`, `MuZero`, or a DQN of Stable-Baselines3.
        games: from `collect` or `load_games`.
        augment: 4 "rotations", all 8 "symmetries", the 4 "start-symmetries" that keep the start
            position, or "none". AlphaZero and MuZero always sample all 8.
        reward: by default the model's own, and no other is accepted, except "recorded" for a DQN
            of Stable-Baselines3.
        illegal_rows: for such a DQN; by default one for each real transition, or as many as fit.

    Returns:
        The number of rows that were added.
    """
    ours, buffer = isinstance(model, Learner), getattr(model, "replay_buffer", None)
    if not ours and (
        not isinstance(buffer, ReplayBuffer) or buffer.optimize_memory_usage or model.env is None
    ):
        raise OthelloError(
            "prefill needs one of our learners, or a DQN with an environment and without"
            " optimize_memory_usage"
        )
    if not isinstance(games, Games) or not len(games):
        raise OthelloError("prefill needs one or more games, from collect() or load_games()")
    size = model.story.size if ours else observations.board_size(model.observation_space)
    if size != games.size:
        raise OthelloError(f"the games are {games.size}x{games.size}, the model {size}x{size}")
    symmetries_of(augment)
    if ours:
        learned = (
            model.design.reward if isinstance(model, OthelloDQN) else rewards.resolve("outcome")
        )
        _check_reward(reward, learned, model)
        if illegal_rows not in (None, 0):
            raise OthelloError("illegal rows are for a stock DQN under illegal='forfeit'; give 0")
        return model._prefill(games, augment)
    terms = terms_of(model.env)
    if not terms.has_opponent:
        raise OthelloError("a stock DQN learns wrong signs with opponent=None; give it an opponent")
    if reward != RECORDED:
        _check_reward(reward, terms.reward, model)
    learned = RECORDED if reward == RECORDED else terms.reward
    return prefilling.fill(model, games, augment, "next-turn", learned, illegal_rows)


def _check_reward(asked: RewardLike | None, own: Any, model: Any) -> None:
    if asked is None:
        return
    resolved = RECORDED if asked == RECORDED else rewards.resolve(asked, getattr(model, "gamma", 1))
    if resolved != own:
        names = (r if isinstance(r, str) else rewards.name_of(r) for r in (resolved, own))
        raise OthelloError("the reward {} is not the model's, {}; leave it out".format(*names))
