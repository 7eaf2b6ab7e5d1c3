"""Train Tianshou's DQN by self-play on the PettingZoo environment, and play a match.

It needs the extra [tianshou].

Tianshou's buffer has a row for each move of either side, and its DQN adds the value of a later
position as if the learner were to move there. One row later it is usually the opponent, whose
gain is the learner's loss. So the stock DQN learns little; `TwoPlayerDQN` corrects the sign.
"""

from typing import Any

import numpy as np
import torch
from tianshou.algorithm import DQN, MultiAgentOffPolicyAlgorithm
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory, LRSchedulerFactoryLinear
from tianshou.data import Collector, ReplayBuffer, VectorReplayBuffer
from tianshou.env import DummyVectorEnv, PettingZooEnv
from tianshou.trainer import OffPolicyTrainerParams
from torch import nn

import othello_gym
from othello_gym import pettingzoo
from othello_gym.cli import run_script

BOARDS, MOVES_PER_ROUND, BUFFER = 64, 2048, 40_000
BATCH, UPDATES_PER_MOVE = 1024, 12 / MOVES_PER_ROUND  # a batch is split between the colours
LEARNING_RATE, EPSILON, HORIZON = 2e-3, 0.15, 12


class Network(nn.Module):
    """A Q-network that sees each board in a random orientation, as data augmentation."""

    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Linear(72, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 37)
        )
        squares = np.arange(36).reshape(6, 6)
        turned = [np.rot90(side, turns) for side in (squares, squares.T) for turns in range(4)]
        self.orders = torch.tensor(np.reshape(turned, (8, 36)))

    def forward(self, planes: np.ndarray, **unused: Any) -> tuple[torch.Tensor, None]:
        """The moves' values `(n, 36)` for planes `(n, 6, 6, 2)`, and no recurrent state."""
        cells = torch.as_tensor(planes, dtype=torch.float32).flatten(1, 2)
        order = self.orders[torch.randint(8, (len(cells),))]
        outputs = self.layers(cells.take_along_dim(order[..., None], dim=1).flatten(1))
        values = outputs[:, :1] + outputs[:, 1:]  # the position's value plus the advantages
        return values.scatter(1, order, values), None


class TwoPlayerDQN(DQN):
    """One colour's DQN. It negates the value of a position in which the opponent is to move."""

    def __init__(self, color: str, **options: Any) -> None:
        super().__init__(**options)
        self.color = color

    def _target_q(self, buffer: ReplayBuffer, indices: np.ndarray) -> torch.Tensor:
        values = super()._target_q(buffer, indices)
        mine = torch.as_tensor(buffer.obs_next.agent_id[indices] == self.color)
        return torch.where(mine, values, -values)


def make_env() -> PettingZooEnv:
    return PettingZooEnv(pettingzoo.env(reward="margin"))


def main(*, rounds: int = 40, stock: bool = False, seed: int = 0) -> None:
    """Train one network for both colours, and play against random.

    Args:
        rounds: The number of rounds, each of 2,048 moves.
        stock: Use Tianshou's unchanged DQN with one-step targets, which fails to learn.
        seed: The same seed repeats the run.
    """
    np.random.seed(seed)  # noqa: NPY002 (Tianshou draws from the global generator)
    torch.manual_seed(seed)
    env, network, moves = make_env(), Network(), rounds * MOVES_PER_ROUND
    schedule = LRSchedulerFactoryLinear(1, round(moves * UPDATES_PER_MOVE), 1)
    options: dict[str, Any] = {
        "policy": DiscreteQLearningPolicy(
            model=network, action_space=env.action_space, eps_training=EPSILON
        ),
        "optim": AdamOptimizerFactory(lr=LEARNING_RATE).with_lr_scheduler_factory(schedule),
        "gamma": 1.0,
    }
    learners = [
        DQN(**options) if stock else TwoPlayerDQN(color, n_step_return_horizon=HORIZON, **options)
        for color in env.agents
    ]
    both = MultiAgentOffPolicyAlgorithm(algorithms=learners, env=env)
    envs, buffer = DummyVectorEnv([make_env] * BOARDS), VectorReplayBuffer(BUFFER, BOARDS)
    both.run_training(
        OffPolicyTrainerParams(
            training_collector=Collector(both, envs, buffer, exploration_noise=True),
            max_epochs=1,
            epoch_num_steps=moves,
            collection_step_num_env_steps=MOVES_PER_ROUND,
            update_step_num_gradient_steps_per_sample=UPDATES_PER_MOVE,
            batch_size=BATCH,
        )
    )

    @torch.no_grad()
    def tianshou_dqn(observation: np.ndarray, mask: np.ndarray) -> int:
        values, _ = network(np.stack([observation == 1, observation == -1], axis=-1)[None])
        return int(np.where(mask, values[0], -np.inf).argmax())

    print(othello_gym.match(tianshou_dqn, "random", seed=seed, workers=1))


if __name__ == "__main__":
    run_script(main)
