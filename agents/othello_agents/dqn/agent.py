"""The `dqn` agent. Torch is imported only for a network that needs it."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from othello_agents.base import CompiledAgent, ValueAgent, digest
from othello_agents.dqn import probes
from othello_agents.dqn.config import BUILT_IN, NetworkConfig
from othello_agents.dqn.values import QFunction, playing_values
from othello_agents.networks import weights
from othello_agents.networks.patterns import files, stored
from othello_agents.networks.patterns.files import FORMAT, PLAYING_PREFIX
from othello_agents.networks.patterns.network import PatternNetwork
from othello_agents.training.story import Story
from othello_gym.engine.policy import Policy
from othello_gym.errors import OthelloError
from othello_gym.system import storage
from othello_gym.system.storage import PathLike

Tensors = Mapping[str, np.ndarray]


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
        folder = files.shipped_folder(6) if path is None else storage.as_path(path)
        about, tensors = weights.load(FORMAT, folder)
        with storage.reading(folder / weights.MANIFEST):
            design, q_function = NetworkConfig.from_dict(about["design"]), None
            if design.network != "afterstate":
                q_function = _torch_q_function(design, tensors, network, policy_kwargs)
            elif network not in (None, design.network) or policy_kwargs:
                raise OthelloError("the model has the afterstate network; leave out network=")
            elif path is not None:
                q_function = files.playing_network(design.to_dict(), tensors)
            self._adopt(design, q_function, tensors, Story.from_dict(about["story"]), symmetric)

    @classmethod
    def of(
        cls,
        design: NetworkConfig,
        q_function: QFunction,
        tensors: Tensors,
        story: Story,
        symmetric: bool,
    ) -> Self:
        """The agent of a model in memory."""
        agent = cls.__new__(cls)
        CompiledAgent.__init__(agent, None)
        agent._adopt(design, q_function, tensors, story, symmetric)
        return agent

    def _adopt(
        self,
        design: NetworkConfig,
        q_function: QFunction | None,
        tensors: Tensors,
        story: Story,
        symmetric: bool,
    ) -> None:
        """Without a `q_function` it plays both shipped networks; its story is that of 6x6."""
        self.size, self.name = None if q_function is None else design.size, f"dqn ({story.network})"
        self.story, self._design = story, design.to_dict()
        self._q_function, self.symmetric = q_function, symmetric
        kept = {} if design.network == "afterstate" else tensors  # compiled ones keep theirs
        self._tensors = {k: v.copy() for k, v in kept.items() if k.startswith(PLAYING_PREFIX)}

    def save(self, folder: PathLike, *, command: str | None = None) -> None:
        """Store only the story and what playing needs; for our networks, in lower precision."""
        q_function, tensors = self.q_function(self.story.size), self._tensors
        if isinstance(q_function, PatternNetwork):
            shrunk = stored.shrunk(stored.to_arrays(q_function))
            tensors = {PLAYING_PREFIX + name: array for name, array in shrunk.items()}
        elif self._design["network"] in BUILT_IN:
            tensors = weights.halved(tensors)
        about = {"command": command, "design": self._design, "story": self.story.to_dict()}
        weights.save(FORMAT, folder, about, tensors)

    def q_function(self, size: int) -> QFunction:
        """The network that plays boards of this size: a torch module, or a compiled one."""
        self._check_size(size)
        return files.shipped_network(size) if self._q_function is None else self._q_function

    def fingerprint(self) -> str:
        if self._q_function is None:
            return digest(files.shipped_names())
        if isinstance(self._q_function, PatternNetwork):
            return digest(self._design, stored.to_arrays(self._q_function))
        ours = self._design["network"] in BUILT_IN
        code = None if ours else probes.typical_value(self._q_function.rate, self.story.size)
        return digest(self._design, self._tensors, self.symmetric, code)

    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        return playing_values(self.q_function(boards.shape[1]), boards, symmetric=self.symmetric)

    def _compile(self, size: int) -> Policy:
        network = self.q_function(size)
        assert isinstance(network, PatternNetwork)
        return network.policy()

    def compiled_policy(self, size: int) -> Policy | None:
        is_compiled = self._design["network"] == "afterstate"
        return super().compiled_policy(size) if is_compiled else None


def _torch_q_function(
    design: NetworkConfig, tensors: Tensors, network: Any, policy_kwargs: Any
) -> QFunction:
    from othello_agents.dqn import arguments, policy
    from othello_agents.training import isolation

    with isolation.building(0):
        built = policy.build(arguments.completed(design, network, policy_kwargs))
    policy.load_weights(built, tensors, PLAYING_PREFIX)
    return built.requires_grad_(False).eval()
