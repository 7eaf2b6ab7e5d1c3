"""AlphaZero's default network: the compiled pattern network with a policy head."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from othello_agents import isolation
from othello_agents.networks.patterns import policy_head, stored
from othello_agents.networks.patterns.network import PatternNetwork, padded
from othello_agents.networks.patterns.optimizer import PatternOptimizer, adam_step
from othello_agents.puct import Nodes
from othello_agents.puct.real_rules import check_actions, final_rewards
from othello_agents.zero.experience import Rows
from othello_gym.board import as_boards
from othello_gym.engine import arrays, rules
from othello_gym.errors import OthelloError, check_choice
from othello_gym.rewards import Reward
from othello_gym.system.log import logger

_MAX_VALUE = 0.995  # of a target, since the squashing never reaches 1
_HEAD_SHARE = 32  # the head has so few weights that one position in this many is enough for it
_HIDDEN_RATE, _Q_RATE = 1, 50  # its learning rates, as multiples of the dense layers'
_INITIAL_Q_WEIGHT = 10


class AfterstateNetwork:
    """Applies the rules for one move, and rates each position that can follow. It needs no torch.

    It is also the model that is searched. A state is the two bitboards of a position.
    """

    thread_safe = True

    def __init__(
        self, size: int, margin_weight: float, width: int, hidden: int, seed: int | None = 0
    ) -> None:
        self.size, self.margin_weight = size, margin_weight
        self.rewards = final_rewards(size, margin_weight)
        self.patterns = PatternNetwork(size, Reward(), 1.0, width, hidden)
        self.patterns.randomise(np.random.default_rng(seed))
        shape = len(self.patterns.dense), padded(self.patterns.hidden) + 1
        self.head_weights = np.zeros(shape, np.float32)
        self.head_weights[:, -1] = _INITIAL_Q_WEIGHT

    def model(self, temperature: float = 1, *, for_self_play: bool = False) -> Self:
        return self

    def roots(self, observations: np.ndarray, masks: np.ndarray) -> Nodes:
        boards, size = as_boards(observations), self.size
        check_choice("board size", boards.shape[1], [size])
        return self._evaluate(*arrays.to_bitboards(boards))

    def expand(self, states: np.ndarray, actions: np.ndarray) -> Nodes:
        size, states = self.size, arrays.words(states)
        if states.shape[1:] != (2,) or (states & ~rules.FULL[size]).any():
            raise OthelloError("these are not states from this network's `roots` or `expand`")
        own, other = states.T
        after = arrays.play(own, other, check_actions(own, other, actions, size), size)
        own, other, moves, changed = arrays.next_turns(*after, size)
        leaves = self._evaluate(own, other)
        return leaves._replace(rewards=leaves.values * (moves == 0), changed=changed)

    def _evaluate(self, own: np.ndarray, other: np.ndarray) -> Nodes:
        priors, values = np.zeros((len(own), self.size**2), np.float32), np.empty(len(own))
        address = self.patterns.address
        policy_head.evaluate(address, self.head_weights, self.rewards, own, other, priors, values)
        return Nodes(np.stack([own, other], axis=1), priors, values)

    def trainer(self, learner: Any, device: Any) -> "AfterstateTrainer":
        config = learner.config
        has_hook = not type(learner).compute_loss.__module__.startswith("othello_agents.")
        if has_hook or config.optimizer_class or config.optimizer_kwargs:
            raise OthelloError(
                "the afterstate network trains in compiled code, which cannot use your compute_loss"
                " or optimizer_class; use the plain network or your own"
            )
        if str(device) not in ("auto", "cpu"):
            isolation.find_device(device)
            logger.warning(f"The afterstate network runs on the CPU; only torch can use {device}")
        return AfterstateTrainer(self, config.max_grad_norm)

    def frozen(self, *, cpu: bool = True) -> Self:
        copy = type(self)(self.size, self.margin_weight, self.patterns.width, self.patterns.hidden)
        copy.patterns.table[:], copy.patterns.dense[:] = self.patterns.table, self.patterns.dense
        copy.head_weights[:] = self.head_weights
        return copy

    def to_arrays(self, *, compact: bool = False) -> dict[str, np.ndarray]:
        return self.patterns.to_arrays(compact=compact) | {"head_weights": self.head_weights.copy()}

    def load_arrays(self, arrays: Mapping[str, np.ndarray]) -> None:
        stored.fill(self.patterns, arrays)
        self.head_weights[:] = arrays["head_weights"].reshape(self.head_weights.shape)
        self.patterns.require_finite()
        if not np.isfinite(self.head_weights).all():
            raise OthelloError("the policy head's weights are not finite")


class AfterstateTrainer:
    """The value loss trains the pattern network, and the policy loss trains the head."""

    def __init__(self, network: AfterstateNetwork, max_grad_norm: float | None) -> None:
        self._network, self._max_norm = network, np.inf if max_grad_norm is None else max_grad_norm
        self._patterns = PatternOptimizer(network.patterns, saturation=1.0)
        self._head_moments = np.zeros((2, *network.head_weights.shape), np.float32)

    def update(
        self, rows: Rows, index: np.ndarray, learning_rate: float, rng: np.random.Generator
    ) -> dict[str, float]:
        size = self._network.size
        own, other = arrays.to_bitboards(rows.boards.take(index, axis=0).reshape(-1, size, size))
        targets = rows.values[index].clip(-_MAX_VALUE, _MAX_VALUE).astype(np.float64)
        unsquashed = targets / np.sqrt(1 - targets**2)
        value_loss = self._patterns.fit(
            own, other, unsquashed, rate=learning_rate, max_norm=self._max_norm
        )
        some = slice(1 + len(index) // _HEAD_SHARE)
        policies = rows.policies[index[some], :-1].astype(np.float32)
        return {
            "policy": self._fit_head(own[some], other[some], policies, learning_rate),
            "value": value_loss,
        }

    def state_dict(self) -> dict[str, np.ndarray]:
        state = {name: getattr(self._patterns, name) for name in ("squares", "moments", "updates")}
        return state | {"head_moments": self._head_moments}

    def load_state_dict(self, state: Mapping[str, np.ndarray]) -> None:
        for name, array in self.state_dict().items():
            array[:] = state[name]

    def _fit_head(self, own: Any, other: Any, policies: np.ndarray, rate: float) -> float:
        """One update on the cross-entropy to the search's policies; returns that loss."""
        network, weights = self._network, self._network.head_weights
        priors, gradient = network._evaluate(own, other).priors, np.zeros_like(weights)
        errors = (priors - policies) / len(own)
        address = network.patterns.address
        policy_head.add_gradient(address, network.rewards, own, other, errors, gradient)
        updates = int(self._patterns.updates[0])
        rates = rate * np.append(np.full(weights.shape[1] - 1, _HIDDEN_RATE), _Q_RATE)
        adam_step(weights, self._head_moments, gradient, rates, updates)
        return -float(np.sum(policies[priors > 0] * np.log(priors[priors > 0]))) / len(own)
