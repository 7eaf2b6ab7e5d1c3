"""Train TorchRL's PPO with masks on the Gymnasium environment, and play a match.

It needs the extra [torchrl].
"""

import gymnasium as gym
import numpy as np
import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import GymWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor, ValueOperator
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value import GAE

import othello_gym
from othello_gym.cli import run_script
from othello_gym.wrappers import MaskInObservation

ROWS_PER_ROLLOUT, BATCH, EPOCHS = 2048, 256, 4


class Network(torch.nn.Module):
    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.layers = MLP(36, outputs, num_cells=[128, 128], activation_class=torch.nn.ReLU)

    def forward(self, boards: torch.Tensor) -> torch.Tensor:
        return self.layers(boards.flatten(-2).float())


def main(*, rollouts: int = 25, seed: int = 0) -> None:
    """Train against random, and play a match against it.

    Args:
        rollouts: The number of rollouts, each of 2,048 steps.
        seed: The same seed repeats the run.
    """
    torch.manual_seed(seed)
    game = MaskInObservation(gym.make("Othello6x6-v0", color="random", reward="margin"))
    env = GymWrapper(game, categorical_action_encoding=True)
    env.set_seed(seed)

    network = Network(36)
    actor = ProbabilisticActor(
        TensorDictModule(
            lambda boards, mask: (network(boards), mask.bool()),
            in_keys=["observation", "action_mask"],
            out_keys=["logits", "mask"],
        ),
        in_keys=["logits", "mask"],
        distribution_class=MaskedCategorical,
        return_log_prob=True,
    )
    critic = ValueOperator(Network(1), in_keys=["observation"])
    advantage = GAE(gamma=1.0, lmbda=0.8, value_network=critic, average_gae=True)
    objective = ClipPPOLoss(actor, critic, functional=False)
    optimizer = torch.optim.Adam([*network.parameters(), *critic.parameters()], lr=1e-3)

    for number in range(1, rollouts + 1):
        with torch.no_grad():
            rows = advantage(env.rollout(ROWS_PER_ROLLOUT, actor, break_when_any_done=False))
        for _ in range(EPOCHS):
            for batch in torch.randperm(len(rows)).split(BATCH):
                losses = objective(rows[batch])
                optimizer.zero_grad()
                (
                    losses["loss_objective"] + losses["loss_critic"] + losses["loss_entropy"]
                ).backward()
                optimizer.step()
        margin = rows["next", "reward"].sum() / rows["next", "done"].sum()
        print(f"Rollout {number}: mean margin {margin:+.2f}", flush=True)

    @torch.no_grad()
    def torchrl_ppo(observation: np.ndarray, mask: np.ndarray) -> int:
        """Any function like this one is an agent."""
        return int(np.where(mask, network(torch.from_numpy(observation)), -np.inf).argmax())

    print(othello_gym.match(torchrl_ppo, "random", seed=seed))


if __name__ == "__main__":
    run_script(main)
