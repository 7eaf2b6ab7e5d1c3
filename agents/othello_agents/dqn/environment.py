"""The environment of self-play, whose boards and rewards must be those that the model expects."""

import math
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.vec_env import VecEnv, unwrap_vec_normalize

from othello_agents.base import digest
from othello_agents.dqn.config import NetworkConfig
from othello_agents.dqn.values import random_actions
from othello_agents.sb3.vec_env import SB3VecEnv, terms_of
from othello_gym import rewards
from othello_gym.data.views import Transitions
from othello_gym.engine import arrays, rules
from othello_gym.envs.vector import OthelloVectorEnv
from othello_gym.errors import OthelloError
from othello_gym.rewards import Steps

BOARDS = 512


def default(config: NetworkConfig, buffer_size: int) -> VecEnv:
    boards = min(BOARDS, buffer_size)
    reward = "shaped" if isinstance(config.reward, str) else config.reward
    options: Any = {"size": config.size, "reward": reward, "illegal_reward": 0}  # none is illegal
    return SB3VecEnv(OthelloVectorEnv(boards, opponent=None, **options))


def identity(env: Any) -> Any:
    """What decides the games of our bare vector environment. Any other is the user's code."""
    is_bare = type(env) is SB3VecEnv and type(env.env) is OthelloVectorEnv
    return [env.num_envs, digest(env.env._starts)] if is_bare else env


def adapted(env: Any) -> Any:
    """An id or one of Gymnasium's vector environments as Stable-Baselines3 takes it."""
    if isinstance(env, str):
        terms_of(gym.make(env))
        return gym.make(env, opponent=None)
    return SB3VecEnv(env) if isinstance(env, gym.vector.VectorEnv) else env


def check(env: VecEnv, config: NetworkConfig) -> None:
    """Refuse an environment whose spaces, opponent or reward do not fit the model."""
    terms, space, size = terms_of(env), env.observation_space, config.size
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
    if not isinstance(config.reward, str) and terms.reward != config.reward:
        raise OthelloError(
            f"the environment pays {rewards.name_of(terms.reward)}, but the model learns"
            f" {rewards.name_of(config.reward)}; give both the same reward and gamma"
        )


def after_step(
    boards: np.ndarray, actions: np.ndarray, step_rewards: np.ndarray, dones: np.ndarray
) -> Transitions:
    """The environment shows the next player's view; a row keeps the mover's."""
    size = boards.shape[1]
    after = arrays.to_boards(*arrays.play(*arrays.to_bitboards(boards), actions, size), size)
    return Transitions(boards, actions, after, step_rewards, dones)


def check_step(
    config: NetworkConfig, rows: Transitions, new_obs: Any, infos: list[dict[str, Any]]
) -> None:
    """Make sure that no wrapper has changed a step."""
    size, after = config.size, arrays.to_bitboards(rows.next_states)
    own, other, moves, _ = arrays.next_turns(*after, size)
    cut = np.array([info.get("TimeLimit.truncated", False) for info in infos], np.bool_)
    differs = (new_obs != arrays.to_boards(own, other, size)).any(axis=(1, 2))
    if np.where(rows.dones, (moves != 0) & ~cut, differs).any():
        raise _changed("boards, moves or ends")
    if not isinstance(config.reward, str):
        steps = Steps(*arrays.to_bitboards(rows.states), rows.actions, *after, moves == 0)
        if not np.allclose(rows.rewards, rewards.pay(config.reward, steps, size), atol=1e-5):
            raise _changed("rewards")


def try_out(env: VecEnv, config: NetworkConfig) -> float:
    """Check the steps of some random games; returns the environment's limit on a game's moves."""
    env.seed(0)
    boards, rng = np.asarray(env.reset()), np.random.default_rng(0)
    moves = np.zeros(env.num_envs, np.int64)
    for _ in range(3 * rules.longest_game(config.size)):
        actions = random_actions(arrays.legal_masks(boards), rng)
        following, paid, dones, infos = env.step(actions)
        check_step(config, after_step(boards, actions, paid, dones), following, infos)
        for count, info in zip(moves + 1, infos, strict=True):
            if info.get("TimeLimit.truncated"):
                return int(count)
        boards, moves = np.asarray(following), (moves + 1) * ~dones
    return math.inf


def starts(env: VecEnv, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """A first position from each of the environment's boards."""
    env.seed(int(rng.integers(2**31)))
    return arrays.to_bitboards(np.asarray(env.reset()))


def _changed(what: str) -> OthelloError:
    return OthelloError(
        f"a wrapper changes the environment's {what}, which OthelloDQN also works out itself;"
        " remove it, and change rewards with reward= and inputs in your network"
    )
