"""Our Q-networks as a Stable-Baselines3 policy."""

import copy
from typing import Any

import torch
from stable_baselines3.dqn.policies import DQNPolicy

from othello_agents.dqn import kinds
from othello_agents.dqn.agent import playing_values
from othello_agents.dqn.settings import Design
from othello_gym.engine import arrays


class MaskedPolicy(DQNPolicy):
    """Greedy among the legal moves, which it works out from the board.

    A deterministic choice is the saved agent's. Any other is that of the network being trained.
    """

    q_net: Any
    q_net_target: Any

    def __init__(self, *spaces_and_schedule: Any, design: Design, weight_decay: float, **_: Any):
        self.design, self.weight_decay = design, weight_decay
        super().__init__(*spaces_and_schedule)

    def _build(self, lr_schedule: Any) -> None:
        self.q_net = kinds.build(self.design)
        self.q_net_target = copy.deepcopy(self.q_net).eval()
        given = self.design.policy_kwargs
        options = {"weight_decay": self.weight_decay} if self.weight_decay else {}
        options |= given.get("optimizer_kwargs") or {}
        self.optimizer = self.q_net.make_optimizer(
            given.get("optimizer_class"), lr=lr_schedule(1), **options
        )

    def _predict(self, obs: Any, deterministic: bool = True) -> torch.Tensor:
        boards = obs.cpu().numpy()
        if deterministic:
            values = playing_values(self.q_net_target, boards, symmetric=True)
        else:
            values = self.q_net.rate(*arrays.to_bitboards(boards))
        return torch.from_numpy(values.argmax(axis=1))
