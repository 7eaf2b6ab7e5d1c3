"""The `sb3` agent."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import BasePolicy
from stable_baselines3.dqn.policies import DQNPolicy

from othello_agents import isolation
from othello_agents.base import ValueAgent, digest
from othello_agents.sb3 import files, forms
from othello_gym.agent_api import plugins
from othello_gym.envs.observations import encode
from othello_gym.errors import AgentError, describe
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

_SUPPORTED = "valid: DQN, PPO, A2C and MaskablePPO"
_KNOWN_PACKAGES = {"torch", "stable_baselines3", "sb3_contrib", "othello_agents"}


class SB3Agent(ValueAgent):
    """Plays the legal move that a DQN, PPO, A2C or MaskablePPO model rates highest.

    The model gets observations in the form that its observation space describes: one of our
    environments' or PettingZoo's. A model trained on others, such as normalised boards, is refused.

    Args:
        path: the .zip file of a saved model, or a model object, which is copied. No code in the
            file is run.
        network: for a file, the class of your own features extractor, policy or activation
            function, or its MODULE:NAME.
        policy_kwargs: for a file, the entries that held further classes of your own.
        seed: has no effect, because the agent is deterministic.
    """

    def __init__(
        self,
        path: PathLike | BaseAlgorithm,
        *,
        network: str | Callable[..., Any] | None = None,
        policy_kwargs: Mapping[str, Any] | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed)
        self._dqn_agent: Any = path.as_agent() if hasattr(path, "as_agent") else None
        if agent := self._dqn_agent:  # an OthelloDQN has an agent of its own
            self.name, self.size, self.story = type(path).__name__, agent.size, agent.story
            self.value_unit = agent.value_unit
            return
        if isinstance(path, BaseAlgorithm):
            self.name, attributes, state = type(path).__name__, vars(path), path.policy.state_dict()
        else:
            self.name, (attributes, state) = f"sb3:{path}", files.read(storage.as_path(path))
            _complete(self.name, attributes, network, policy_kwargs or {})
        space = attributes["observation_space"]
        self.size, self._planes_last = forms.detect(self.name, space, attributes.get("_last_obs"))
        if isinstance(path, BaseAlgorithm):
            forms.check_wrappers(self.name, path, self._planes_last)
        if attributes["action_space"] != gym.spaces.Discrete(self.size**2):
            raise AgentError(f"{self.name} does not have one action for each square")
        # Only the policy is built: an algorithm's own `load` would reseed the global generators.
        try:
            with isolation.building(0):
                self._policy = policy = attributes["policy_class"](
                    space, attributes["action_space"], lambda _: 0.0, **attributes["policy_kwargs"]
                )
            policy.load_state_dict(state)
        except Exception as error:
            cause = describe(error)[:300]
            raise AgentError(f"{self.name} does not fit its network ({cause})") from error
        is_actor = hasattr(policy, "mlp_extractor") and not hasattr(policy, "lstm_actor")
        if not (is_actor or isinstance(self._policy, DQNPolicy)):
            raise AgentError(f"{self.name} has a {type(self._policy).__name__}; {_SUPPORTED}")
        self._policy.set_training_mode(False)
        self.value_unit = "return" if isinstance(self._policy, DQNPolicy) else "logit"

    def fingerprint(self) -> str | None:
        """Return a hash of the network and its weights, or None if it has a class of your own."""
        if self._dqn_agent:
            return self._dqn_agent.fingerprint()
        packages = {type(part).__module__.partition(".")[0] for part in self._policy.modules()}
        if not packages <= _KNOWN_PACKAGES:
            return None
        return digest(repr(self._policy), self._policy.state_dict(), self._planes_last)

    @torch.no_grad()
    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        if self._dqn_agent:
            return self._dqn_agent.move_values_batch(boards, masks)
        policy = self._policy
        encoded = encode(boards, policy.observation_space, self._planes_last)
        observations, _ = policy.obs_to_tensor(encoded)
        if isinstance(policy, DQNPolicy):
            return policy.q_net(observations).numpy()
        # `get_distribution` keeps state, which forks would share, so compute the logits here.
        features = BasePolicy.extract_features(policy, observations, policy.pi_features_extractor)
        return policy.action_net(policy.mlp_extractor.forward_actor(features)).numpy()


def _complete(name: str, stored: dict[str, Any], network: Any, given: Mapping[str, Any]) -> None:
    """Put the caller's own classes in the places where the file only names them."""
    kwargs = stored["policy_kwargs"] = stored["policy_kwargs"] | dict(given)
    missing = [key for key, value in (stored | kwargs).items() if value is files.OWN]
    if len(missing) > (network is not None):
        raise AgentError(
            f"{name} needs your own {' and '.join(missing)}, and we run no code from a file; pass"
            " it as network= (in a spec, network=MODULE:NAME), and any more in policy_kwargs="
        )
    if network is not None:
        if not missing:
            raise AgentError(f"{name} needs no further class of your own; leave out network=")
        network = plugins.load_python(network) if isinstance(network, str) else network
        (kwargs if missing[0] in kwargs else stored)[missing[0]] = network
