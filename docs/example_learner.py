"""A complete algorithm on `Learner`: Monte Carlo learning of a position's value, by self-play."""

import copy

import numpy as np
import torch
from torch import nn

from othello_agents import Learner
from othello_gym import Board, batch


def best_moves(network, boards, masks):
    """On each board, the move that leads to the position with the best value for the mover."""
    rows, actions = np.nonzero(masks)
    after = batch.play(boards[rows], actions)
    with torch.no_grad():
        values = network(torch.tensor(after.observations).float())[:, 0].numpy()
    scores = np.full(masks.shape, -np.inf)
    scores[rows, actions] = np.where(after.turn_changed, -values, values)
    return scores.argmax(axis=1)


class MonteCarlo(Learner):
    def __init__(self, learning_rate=3e-3, exploration=0.2, games=32, **common):
        super().__init__(**common)
        self.config = {"learning_rate": learning_rate, "exploration": exploration, "games": games}
        hidden = nn.Linear(self.size**2, 64), nn.ReLU()
        self.network = nn.Sequential(nn.Flatten(), *hidden, nn.Linear(64, 1), nn.Tanh())
        self.optimizer = torch.optim.Adam(self.network.parameters(), learning_rate)

    def update(self, step):
        """Play some games, and fit the value of each of their positions to the game's result."""
        count = self.config["games"]
        boards = np.tile(Board(size=self.size).to_array(), (count, 1, 1))
        masks = np.tile(Board(size=self.size).mask(), (count, 1))
        games, signs, results, seen = np.arange(count), np.ones(count), np.zeros(count), []
        while len(games):  # a sign is +1 while Black is to act, and a result is Black's
            random = (masks + step.rng.random(masks.shape)).argmax(axis=1)
            explores = step.rng.random(len(games)) < self.config["exploration"]
            after = batch.play(
                boards, np.where(explores, random, best_moves(self.network, boards, masks))
            )
            signs = np.where(after.turn_changed, -signs, signs)
            seen.append((after.observations, games, signs))
            results[games] = signs * np.sign(after.observations.sum(axis=(1, 2)))
            going = after.masks.any(axis=1)
            boards, masks = after.observations[going], after.masks[going]
            games, signs = games[going], signs[going]

        boards, games, signs = map(np.concatenate, zip(*seen, strict=True))
        values = self.network(torch.tensor(boards).float())[:, 0]
        loss = nn.functional.mse_loss(values, torch.tensor(signs * results[games]).float())
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        step.record(games=count, moves=len(boards))
        return {"loss": loss.item(), "Black's result": results.mean()}

    def state_dict(self):
        return {"network": self.network.state_dict(), "optimizer": self.optimizer.state_dict()}

    def load_state_dict(self, state):
        self.network.load_state_dict(state["network"])
        self.optimizer.load_state_dict(state["optimizer"])

    def as_agent(self):
        network = copy.deepcopy(self.network)
        return lambda board, mask: best_moves(network, board[None], mask[None])[0]
