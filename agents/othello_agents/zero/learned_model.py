"""A learned model of the game as something to search.

The sides strictly alternate in it, and the action `size * size` is the pass.
"""

import copy
from typing import Any, Self

import numpy as np
import torch

from othello_agents.networks import own
from othello_agents.puct import Nodes
from othello_agents.puct.searching import MIN_PRIOR
from othello_agents.zero.torch_network import TorchNetwork

_LEGAL_PRIOR = 0.005  # below the root, an action with less is taken to be illegal


class LearnedModel(TorchNetwork):
    """A module with `represent`, `dynamics` and `predict`. Only the root's moves are given."""

    module: Any
    thread_safe, _exact, _temperature = True, True, 1.0

    def model(self, temperature: float = 1, *, for_self_play: bool = False) -> Self:
        model = copy.copy(self)
        model._exact, model._temperature = not for_self_play, temperature
        return model

    @torch.inference_mode()
    def roots(self, observations: np.ndarray, masks: np.ndarray) -> Nodes:
        boards = self.tensor(observations).float()
        states, logits, values = self.evaluate(self._root, boards, exact=self._exact)
        legal = np.pad(np.asarray(masks, np.bool_), [(0, 0), (0, 1)])
        logits = (logits / self._temperature).masked_fill(self.tensor(~legal), -torch.inf)
        priors = logits.softmax(dim=1).cpu().numpy()
        priors = np.maximum(priors, MIN_PRIOR) * legal
        return Nodes(states.cpu().numpy(), priors, values.cpu().numpy())

    @torch.inference_mode()
    def expand(self, states: np.ndarray, actions: np.ndarray) -> Nodes:
        inputs = self.tensor(states), self.tensor(actions)
        following, logits, values, rewards = self.evaluate(self._step, *inputs, exact=self._exact)
        priors = (logits / self._temperature).softmax(dim=1).cpu().numpy()
        priors *= priors >= _LEGAL_PRIOR
        paid = rewards.cpu().numpy() * (actions < self.size**2)
        return Nodes(following.cpu().numpy(), priors, values.cpu().numpy(), paid)

    def outputs(self, boards: torch.Tensor) -> list[torch.Tensor]:
        actions = torch.arange(len(boards), device=boards.device)
        return self._step(self.module.represent(boards), actions)[1:]

    def check(self, name: str, boards: torch.Tensor) -> None:
        (states,) = own.check_method(self.module, name, "represent", [boards], {"states": None})
        inputs = [states, torch.full((len(boards),), self.size**2)]
        shapes = {"states": tuple(states.shape[1:]), "rewards": ()}
        states, _ = own.check_method(self.module, name, "dynamics", inputs, shapes)
        shapes = {"logits": (self.size**2 + 1,), "values": ()}
        own.check_method(self.module, name, "predict", [states], shapes)

    def _root(self, boards: torch.Tensor) -> list[torch.Tensor]:
        states = self.module.represent(boards)
        return [states, *(output.float() for output in self.module.predict(states)[:2])]

    def _step(self, states: torch.Tensor, actions: torch.Tensor) -> list[torch.Tensor]:
        """The next states, their logits and values, and the actions' rewards."""
        states, rewards = self.module.dynamics(states, actions)[:2]
        logits, values, *extras = self.module.predict(states)
        rewards = extras[0] if rewards is None else rewards  # None in "rays"
        return [states, logits.float(), values.float(), rewards.float()]
