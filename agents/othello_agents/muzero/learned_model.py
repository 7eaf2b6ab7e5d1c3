"""A learned model of the game as something to search, and the wrapper of a user's model.

The sides strictly alternate in it, and the action `size * size` is the pass.
"""

from abc import abstractmethod
from typing import Self

import numpy as np
import torch
from torch.nn import functional

from othello_agents.puct import Nodes
from othello_agents.zero.experience import Rows, joined
from othello_agents.zero.own import OwnNetwork
from othello_agents.zero.torch_network import Prediction, TorchNetwork

_MIN_PRIOR = 0.005  # below the root, an action with less is taken to be illegal
_REWARD_WEIGHT = 4


class LearnedModel(TorchNetwork):
    """The root's legal moves are all that its search ever gets from the rules."""

    @abstractmethod
    def initial_inference(self, boards: np.ndarray) -> tuple[torch.Tensor, Prediction]:
        """The states of int8 boards, and what is predicted from them."""

    @abstractmethod
    def recurrent_inference(
        self, states: torch.Tensor, actions: torch.Tensor
    ) -> tuple[torch.Tensor, Prediction, torch.Tensor]:
        """The states after the actions, what is predicted from them, and the actions' rewards."""

    def model(self) -> Self:
        return self

    @torch.inference_mode()
    def roots(self, observations: np.ndarray, masks: np.ndarray) -> Nodes:
        states, prediction = self.initial_inference(observations)
        priors = prediction.logits.softmax(dim=1).cpu().numpy() + 1e-9
        priors *= np.pad(masks, [(0, 0), (0, 1)])
        priors /= priors.sum(axis=1, keepdims=True)
        return Nodes(states.cpu().numpy(), priors, prediction.values.cpu().numpy())

    @torch.inference_mode()
    def expand(self, states: np.ndarray, actions: np.ndarray) -> Nodes:
        following, prediction, rewards = self.recurrent_inference(
            self.tensor(states), self.tensor(actions)
        )
        priors = prediction.logits.softmax(dim=1).cpu().numpy()
        priors *= priors >= _MIN_PRIOR
        values, moved = prediction.values.cpu().numpy(), actions < self.size**2
        return Nodes(following.cpu().numpy(), priors, values, rewards.cpu().numpy() * moved)

    def reward_loss(self, rewards: torch.Tensor, rows: Rows) -> torch.Tensor:
        """For the predicted rewards of the first rows' actions. A pass always pays 0."""
        moved = self.tensor(rows.actions[: len(rewards)] < self.size**2)
        targets = self.tensor(rows.rewards[: len(rewards)]).float()
        return _REWARD_WEIGHT * functional.mse_loss(rewards * moved, targets)


class OwnLearnedModel(OwnNetwork, LearnedModel):
    """A user's module with the methods `represent`, `dynamics` and `predict`."""

    def initial_inference(self, boards: np.ndarray) -> tuple[torch.Tensor, Prediction]:
        states = self.module.represent(
            self.tensor(boards.reshape(-1, self.size, self.size)).float()
        )
        return states, self._predict(states)

    def recurrent_inference(
        self, states: torch.Tensor, actions: torch.Tensor
    ) -> tuple[torch.Tensor, Prediction, torch.Tensor]:
        states, rewards = self.module.dynamics(states, actions)
        return states, self._predict(states), rewards.float()

    def losses(self, steps: list[Rows]) -> dict[str, torch.Tensor]:
        states, first = self.initial_inference(steps[0].boards)
        logits, values, rewards = [first.logits], [first.values], []
        for step in steps[:-1]:
            states, prediction, reward = self.recurrent_inference(states, self.tensor(step.actions))
            states = (states + states.detach()) / 2  # halves the gradient, as the paper does
            logits.append(prediction.logits)
            values.append(prediction.values)
            rewards.append(reward)
        rows = joined(steps)
        losses = self.prediction_losses(Prediction(torch.cat(logits), torch.cat(values)), rows)
        return losses | {"reward": self.reward_loss(torch.cat(rewards), rows)}

    def checked_outputs(self, boards: torch.Tensor) -> list[torch.Tensor]:
        (states,) = self.checked_call("represent", [boards], {"states": None})
        passes = torch.full((len(boards),), self.size**2, device=boards.device)
        shapes = {"states": tuple(states.shape[1:]), "rewards": ()}
        states, rewards = self.checked_call("dynamics", [states, passes], shapes)
        shapes = {"logits": (self.size**2 + 1,), "values": ()}
        return [rewards, *self.checked_call("predict", [states], shapes)]

    def _predict(self, states: torch.Tensor) -> Prediction:
        logits, values = self.module.predict(states)
        return Prediction(logits.float(), values.float())
