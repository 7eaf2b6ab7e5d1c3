"""Our Q-networks as a Stable-Baselines3 policy."""

from typing import Any

import torch
from stable_baselines3.dqn.policies import DQNPolicy

from othello_agents.dqn.settings import Design


class MaskedPolicy(DQNPolicy):
    """Greedy among the legal moves, which it works out from the board."""

    def __init__(
        self, observations: Any, actions: Any, schedule: Any, design: Design, weight_decay: float
    ) -> None:
        self.design = design
        optimizer = {"weight_decay": weight_decay, "fused": True}
        super().__init__(
            observations,
            actions,
            schedule,
            optimizer_class=torch.optim.AdamW,
            optimizer_kwargs=optimizer,
        )

    def make_q_net(self) -> Any:
        return self.design.build()

    def _predict(self, obs: Any, deterministic: bool = True) -> torch.Tensor:
        return self.q_net(obs).argmax(dim=1)
