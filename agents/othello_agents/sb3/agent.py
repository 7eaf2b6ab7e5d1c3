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

from othello_agents.base import ValueAgent, digest
from othello_agents.networks import weights
from othello_agents.sb3 import forms
from othello_agents.training import isolation
from othello_gym.errors import AgentError, DataError, describe
from othello_gym.system.storage import PathLike

_VALID = "valid: DQN, PPO, A2C and MaskablePPO"


class SB3Agent(ValueAgent):
    """Plays the legal move that a DQN, PPO, A2C or MaskablePPO model rates highest.

    The model's observation space tells which form of the board it gets, PettingZoo's included.
    A model that was shown anything else, such as normalised boards, is refused.

    Args:
        path: a saved model, or a live one, of which a frozen copy is taken. Loading a file runs
            the code pickled in it: load only files that you trust.
    """

    def __init__(self, path: PathLike | BaseAlgorithm, *, seed: int | None = None) -> None:
        super().__init__(seed)
        self._own: Any = None
        if isinstance(path, BaseAlgorithm) and hasattr(path, "as_agent"):  # an OthelloDQN
            self._own = own = path.as_agent()
            self.name, self.size, self.story = type(path).__name__, own.size, own.story
            self.value_unit = own.value_unit
            return
        if isinstance(path, BaseAlgorithm):
            self.name, about, state = type(path).__name__, vars(path), path.policy.state_dict()
        else:
            self.name, (about, state) = f"sb3:{path}", _read(Path(path).expanduser())
        self._form = forms.form_of(self.name, about["observation_space"], about.get("_last_obs"))
        self.size = self._form.size
        if isinstance(path, BaseAlgorithm):
            forms.check_wrappers(self.name, path, self._form)
        if about["action_space"] != gym.spaces.Discrete(self.size**2):
            raise AgentError(f"{self.name} does not have one action for each square")
        # Only the policy is built: an algorithm's own `load` would reseed the global generators.
        with isolation.building(0):
            spaces = self._form.space, about["action_space"]
            self._policy = about["policy_class"](*spaces, _no_learning, **about["policy_kwargs"])
        is_actor = hasattr(self._policy, "mlp_extractor") and not hasattr(
            self._policy, "lstm_actor"
        )
        if not (is_actor or isinstance(self._policy, DQNPolicy)):
            raise AgentError(f"{self.name} has a {type(self._policy).__name__}; {_VALID}")
        self._policy.load_state_dict(state)
        self._policy.set_training_mode(False)
        self.value_unit = "return" if isinstance(self._policy, DQNPolicy) else "logit"

    def fingerprint(self) -> str:
        if self._own:
            return self._own.fingerprint()
        return digest(repr(self._policy), self._policy.state_dict(), self._form.planes_last)

    @torch.no_grad()
    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        if self._own:
            return self._own.move_values_batch(boards, masks)
        policy = self._policy
        seen, _ = policy.obs_to_tensor(self._form.encode(boards))
        if isinstance(policy, DQNPolicy):
            return policy.q_net(seen).numpy()
        # The logits directly: `get_distribution` keeps state, which forks would share.
        features = BasePolicy.extract_features(policy, seen, policy.pi_features_extractor)
        return policy.action_net(policy.mlp_extractor.forward_actor(features)).numpy()


def _no_learning(progress: float) -> float:
    return 0.0


def _zipped_by_us(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, weights.MANIFEST).exists()


def _read(path: Path) -> tuple[dict[str, Any], Any]:
    if not path.is_file() and Path(f"{path}.zip").is_file():
        path = Path(f"{path}.zip")
    if (path / weights.MANIFEST).is_file() or _zipped_by_us(path):
        raise DataError(f"{path} holds one of our own models; an OthelloDQN plays as dqn:{path}")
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
