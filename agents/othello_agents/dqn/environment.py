"""The environment of self-play, whose boards and rewards must be those that the model expects."""

from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize

from othello_agents.base import digest
from othello_agents.dqn import probes
from othello_agents.dqn.config import NetworkConfig
from othello_agents.sb3.vec_env import SB3VecEnv, terms_of
from othello_gym import rewards
from othello_gym.data.views import Transitions
from othello_gym.engine import arrays
from othello_gym.envs.vector import OthelloVectorEnv
from othello_gym.errors import OthelloError
from othello_gym.rewards import Reward, Steps

BOARDS = 512


def default(design: NetworkConfig, buffer_size: int) -> VecEnv:
    boards = min(BOARDS, buffer_size)
    reward = "shaped" if isinstance(design.reward, str) else design.reward
    return SB3VecEnv(OthelloVectorEnv(boards, size=design.size, opponent=None, reward=reward))


def adapted(env: Any) -> Any:
    """An id or one of Gymnasium's vector environments as Stable-Baselines3 takes it."""
    if isinstance(env, str):
        terms_of(gym.make(env))
        return gym.make(env, opponent=None)
    return SB3VecEnv(env) if isinstance(env, gym.vector.VectorEnv) else env


def check(env: VecEnv, design: NetworkConfig) -> None:
    """Refuse an environment whose spaces, opponent or reward do not fit the model."""
    terms, space, size = terms_of(env), env.observation_space, design.size
    if terms.has_opponent:
        raise OthelloError(
            "OthelloDQN learns from both sides' moves, and an opponent's would give it wrong"
            " signs; make the environment with opponent=None"
        )
    plain = isinstance(space, gym.spaces.Box) and space.shape == (size, size)
    normalizer = unwrap_vec_normalize(env)
    if not plain or np.any(getattr(space, "low", 0) != -1) or (normalizer and normalizer.norm_obs):
        raise OthelloError(f"OthelloDQN needs the plain {size}x{size} board as its observation")
    if (normalizer and normalizer.norm_reward) or any(env.env_is_wrapped(gym.RewardWrapper)):
        raise _changed("rewards")
    if not isinstance(design.reward, str) and terms.reward != design.reward:
        raise OthelloError(
            f"the environment pays {rewards.name_of(terms.reward)}, but the model learns"
            f" {rewards.name_of(design.reward)}; give both the same reward and gamma"
        )


def after_step(
    boards: np.ndarray, actions: np.ndarray, step_rewards: np.ndarray, dones: np.ndarray
) -> Transitions:
    """The environment shows the next player's view; a row keeps the mover's."""
    size = boards.shape[1]
    after = arrays.to_boards(*arrays.play(*arrays.to_bitboards(boards), actions, size), size)
    return Transitions(boards, actions, after, step_rewards, dones)


def check_step(
    design: NetworkConfig, rows: Transitions, new_obs: Any, infos: list[dict[str, Any]]
) -> None:
    """Make sure that no wrapper has changed a step. A reward function is not asked twice."""
    size, after = design.size, arrays.to_bitboards(rows.next_states)
    own, other, moves, _ = arrays.next_turns(*after, size)
    cut = np.array([info.get("TimeLimit.truncated", False) for info in infos], np.bool_)
    differs = (new_obs != arrays.to_boards(own, other, size)).any(axis=(1, 2))
    if np.where(rows.dones, (moves != 0) & ~cut, differs).any():
        raise _changed("boards, moves or ends")
    if isinstance(design.reward, Reward):
        steps = Steps(*arrays.to_bitboards(rows.states), rows.actions, *after, moves == 0)
        if not np.allclose(rows.rewards, rewards.pay(design.reward, steps, size), atol=1e-5):
            raise _changed("rewards")


def fingerprint(env: VecEnv) -> str:
    """Identifies an environment by some random games, which show its boards, starts and limit."""
    env.seed(0)
    boards, rng, seen = np.asarray(env.reset()), np.random.default_rng(0), []
    for _ in range(boards[0].size):
        seen.append(boards.astype(np.int8))
        boards = np.asarray(env.step(probes.random_actions(arrays.legal_masks(boards), rng))[0])
    return digest(seen)


def _changed(what: str) -> OthelloError:
    return OthelloError(
        f"a wrapper changes the environment's {what}, which OthelloDQN also works out itself;"
        " remove it, and change rewards with reward= and inputs in your network"
    )
