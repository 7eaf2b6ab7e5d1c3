"""The smallest complete learner: one weight for each square, fitted to the results of games.

It shows what a subclass of `Learner` must provide. In return it gets rounds, evaluation,
checkpoints, resuming, TensorBoard logs and reports.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np

import othello_gym
from othello_agents.base import ValueAgent, digest
from othello_agents.networks import weights
from othello_agents.training.folder import RunFolder
from othello_agents.training.learner import Learner, StageConfig
from othello_agents.training.loop import State, Update
from othello_agents.training.story import Source, Story
from othello_gym import Games, OthelloError, batch
from othello_gym.system import storage

MODEL_FORMAT, RUN_FORMAT = storage.Format("squares", 1), storage.Format("squares-run", 1)
SIZE, BATCH_SIZE, LEARNING_RATE = 6, 256, 0.02


class SquaresAgent(ValueAgent):
    """Plays the move after which its discs have the highest sum of weights."""

    name, size = "squares", SIZE

    def __init__(self, squares: np.ndarray, story: Story) -> None:
        super().__init__(seed=None)
        self.squares, self.story = squares.copy(), story

    def _values(self, boards: np.ndarray, masks: np.ndarray) -> np.ndarray:
        rows, actions = np.nonzero(masks)
        after = batch.play(boards[rows], actions)
        sums = after.observations.reshape(len(rows), -1) @ self.squares
        values = np.zeros(masks.shape)
        values[rows, actions] = np.where(after.turn_changed, -sums, sums)
        return values

    def fingerprint(self) -> str:
        return digest(self.name, self.squares)


class SquaresLearner(Learner):
    """Linear regression from a board to the game's result, by stochastic gradient descent."""

    def __init__(self, *, seed: int = 0) -> None:
        self.story = Story(
            learner="squares", network="linear", size=SIZE, reward="outcome", seed=seed
        )
        self.seed, self.squares = seed, np.zeros(SIZE**2)
        self.boards, self.outcomes = np.empty((0, SIZE**2)), np.empty(0)

    # 1. The algorithm

    def _prefill(self, games: Games, augment: str) -> int:
        rows = othello_gym.positions(games, augment=augment)
        self.boards = np.concatenate([self.boards, rows.observations.reshape(-1, SIZE**2)])
        self.outcomes = np.concatenate([self.outcomes, rows.outcomes])
        self.story = replace(self.story, holds=(*self.story.holds, Source.of(games, augment)))
        return len(rows.outcomes)

    @contextlib.contextmanager
    def _training(self, stage: StageConfig) -> Iterator[None]:
        if stage.self_play or not len(self.outcomes):
            raise OthelloError("this learner needs stored games; use prefill and learn_offline")
        yield

    def _update(self, step: int, steps: int) -> Update:
        rng = np.random.default_rng([self.seed, step])  # so no generator has to be stored
        rows = rng.integers(len(self.outcomes), size=BATCH_SIZE)
        errors = self.boards[rows] @ self.squares - self.outcomes[rows]
        self.squares -= LEARNING_RATE * errors @ self.boards[rows] / BATCH_SIZE
        return Update({"loss": float(np.mean(errors**2))})

    # 2. Checkpoints

    def _weights(self) -> dict[str, np.ndarray]:
        return {"squares": self.squares}

    def _state(self) -> State:
        return State({}, self._weights())

    def _restore(self, state: State) -> None:
        self.squares = state.arrays["squares"].copy()

    def _starting_point(self) -> dict[str, Any]:
        return {"weights": digest(self.squares), "data": digest(self.boards, self.outcomes)}

    def _open_folder(self, stage: StageConfig, job: dict[str, Any]) -> RunFolder:
        assert stage.out is not None
        settings = {"seed": self.seed, "batch_size": BATCH_SIZE, "learning_rate": LEARNING_RATE}
        return RunFolder(stage.out, RUN_FORMAT, job | settings)

    # 3. The trained model

    def as_agent(self) -> SquaresAgent:
        return SquaresAgent(self.squares, self.story)

    def save(self, path: Any) -> None:
        weights.save(MODEL_FORMAT, path, {"story": self.story.to_dict()}, self._weights())

    def _save_agent(self, folder: Path) -> None:
        self.save(folder)

    @classmethod
    def load(cls, path: Any) -> Self:
        about, arrays = weights.load(MODEL_FORMAT, path)
        model = cls(seed=about["story"]["seed"])
        model._restore(State(about, arrays))
        model.story = replace(Story.from_dict(about["story"]), holds=())  # without the games
        return model
