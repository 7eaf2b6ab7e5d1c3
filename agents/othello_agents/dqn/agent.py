"""The `dqn` agent. Torch is imported only for a network that needs it."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from othello_agents.base import CompiledAgent, ValueAgent, digest
from othello_agents.dqn.values import playing_values
from othello_agents.networks import weights
from othello_agents.networks.patterns import files
from othello_agents.networks.patterns.network import PatternNetwork
from othello_agents.training import labels
from othello_agents.training.story import Story
from othello_gym.engine.policy import Policy
from othello_gym.errors import OthelloError
from othello_gym.system import storage
from othello_gym.system.storage import PathLike


class DQNAgent(ValueAgent, CompiledAgent):
    """Plays the legal move with the highest Q, without any search.

    Args:
        path: a model from `othello train dqn` or `OthelloDQN.save`. By default the agent uses the
            shipped networks for 6x6 and 8x8.
        symmetric: average Q over the board's 8 orientations, which evens out some of its noise.
            The afterstate network is symmetric by itself.
        network: the class of your own network or features extractor, or its MODULE:NAME.
        policy_kwargs: the ones used in training, if they held another class of your own.
        seed: unused, since the agent is deterministic.
    """

    value_unit = "return"

    def __init__(
        self,
        path: PathLike | None = None,
        *,
        symmetric: bool = True,
        network: str | Callable[..., Any] | None = None,
        policy_kwargs: Mapping[str, Any] | None = None,
        seed: int | None = None,
    ) -> None:
        super().__init__(seed)
        model = weights.load(folder := files.shipped_folder(6) if path is None else path, "dqn")
        with storage.reading(folder):
            config, story = model.metadata["config"], Story.from_dict(model.metadata["story"])
            is_compiled = config["network"] == "afterstate"
            q_function: Any = None
            if is_compiled and path is not None:
                q_function = files.playing_network(model)
        if not is_compiled:
            from othello_agents.dqn import policy

            q_function = policy.stored_network(model, network, policy_kwargs)
        elif network not in (None, "afterstate") or policy_kwargs:
            raise OthelloError("the model has the afterstate network; leave out network=")
        self._adopt(q_function, config, story, symmetric)

    @classmethod
    def of(cls, q_function: Any, config: Any, story: Story, symmetric: bool) -> Self:
        """The agent of a model in memory."""
        agent = cls.__new__(cls)
        CompiledAgent.__init__(agent, None)
        agent._adopt(q_function, labels.encode(config), story, symmetric)
        return agent

    def _adopt(self, q_function: Any, config: Any, story: Story, symmetric: bool) -> None:
        """Without a `q_function` it plays both shipped networks; its story is that of 6x6."""
        self.size, self.name = None if q_function is None else story.size, f"dqn ({story.network})"
        self.story, self.symmetric = story, symmetric
        self._q_function, self._config = q_function, config

    def save(self, folder: PathLike) -> None:
        """Store only the story and what playing needs; for our networks, in lower precision."""
        arrays = self.q_function(self.story.size).to_arrays(compact=True)
        metadata = {"story": self.story.to_dict(), "config": self._config}
        weights.save(
            folder, weights.Stored(metadata, {"network": arrays, "online_network": arrays})
        )

    def q_function(self, size: int) -> Any:
        """The network that plays boards of this size: a torch module, or a compiled one."""
        self._check_size(size)
        return files.shipped_network(size) if self._q_function is None else self._q_function

    def fingerprint(self) -> str | None:
        if self._q_function is None:
            return digest(files.shipped_names())
        parts = [self._config.get(name) for name in ("network", "policy_kwargs", "reward", "gamma")]
        if labels.holds_users_code(parts[:2]):
            return None
        return digest(parts, self._q_function.to_arrays(), self.symmetric)

    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return playing_values(self.q_function(boards.shape[1]), boards, symmetric=self.symmetric)

    def _compile(self, size: int) -> Policy:
        return self.q_function(size).policy()

    def compiled_policy(self, size: int) -> Policy | None:
        is_compiled = isinstance(self._q_function, PatternNetwork | None)
        return super().compiled_policy(size) if is_compiled else None
