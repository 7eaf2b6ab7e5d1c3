"""The `sb3` agent."""

import zipfile
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.common.save_util import load_from_zip_file
from stable_baselines3.dqn.policies import DQNPolicy

from othello_agents.base import ValueAgent
from othello_gym.envs import observations
from othello_gym.errors import AgentError, DataError, describe
from othello_gym.storage import PathLike

_VALID = "valid: DQN, PPO, A2C and MaskablePPO"


class SB3Agent(ValueAgent):
    """Plays the legal move that a DQN, PPO, A2C or MaskablePPO model rates highest.

    The model's observation space tells which form of the board it gets.

    Args:
        path: a saved model, or a live one, of which a frozen copy is taken. Loading a file runs
            the code pickled in it: load only files that you trust.
    """

    def __init__(self, path: PathLike | BaseAlgorithm, *, seed: int | None = None) -> None:
        super().__init__(seed)
        if isinstance(path, BaseAlgorithm):
            self.name, about, state = type(path).__name__, vars(path), path.policy.state_dict()
        else:
            self.name, (about, state) = f"sb3:{path}", _read(Path(path).expanduser())
        self._space = about["observation_space"]
        self.size = observations.board_size(self._space)
        if about["action_space"] != gym.spaces.Discrete(self.size**2):
            raise AgentError(f"{self.name} does not have one action for each square")
        # Only the policy is built: an algorithm's own `load` would reseed the global generators.
        with torch.random.fork_rng(devices=[]):
            spaces = self._space, about["action_space"]
            self._policy = about["policy_class"](*spaces, _no_learning, **about["policy_kwargs"])
        is_actor = hasattr(self._policy, "mlp_extractor") and not hasattr(
            self._policy, "lstm_actor"
        )
        if not (is_actor or isinstance(self._policy, DQNPolicy)):
            raise AgentError(f"{self.name} has a {type(self._policy).__name__}; {_VALID}")
        self._policy.load_state_dict(state)
        self._policy.set_training_mode(False)

    @torch.no_grad()
    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        policy = self._policy
        seen, _ = policy.obs_to_tensor(observations.encode(boards, self._space))
        if isinstance(policy, DQNPolicy):
            return policy.q_net(seen).numpy()
        # The logits directly: `get_distribution` keeps state, which forks would share.
        features = BasePolicy.extract_features(policy, seen, policy.pi_features_extractor)
        return policy.action_net(policy.mlp_extractor.forward_actor(features)).numpy()


def _no_learning(progress: float) -> float:
    return 0.0


def _read(path: Path) -> tuple[dict[str, Any], Any]:
    if not path.is_file() and Path(f"{path}.zip").is_file():
        path = Path(f"{path}.zip")
    if not path.is_file():
        raise DataError(f"{path} does not exist; give the .zip that model.save() wrote")
    if not zipfile.is_zipfile(path):
        raise DataError(f"{path} is cut off, or not the .zip that model.save() wrote")
    unused = dict.fromkeys(["lr_schedule", "learning_rate", "clip_range", "exploration_schedule"])
    try:
        about, parameters, _ = load_from_zip_file(path, custom_objects=unused, device="cpu")
        return dict(about or {}), parameters["policy"]
    except Exception as error:
        raise DataError(f"{path} cannot be loaded ({describe(error)}); {_VALID}") from error
