"""Training in rounds, each of which ends with an evaluation and a checkpoint."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from stable_baselines3.common.utils import configure_logger

from othello_agents.dqn import checkpoints
from othello_agents.training import weights
from othello_agents.training.schedules import rate_share, round_ends
from othello_gym.progress import track
from othello_gym.storage import PathLike

if TYPE_CHECKING:
    from othello_agents.dqn.model import OthelloDQN

Evaluate = Callable[["OthelloDQN"], Mapping[str, float]]


def train(
    model: "OthelloDQN",
    steps: int,
    rounds: int,
    *,
    self_play: bool,
    out: PathLike | None,
    evaluate: Evaluate | None,
    progress: bool,
) -> None:
    """Make the updates that `out` does not hold yet, with a move on all boards before each."""
    ends, first = round_ends(steps, rounds), model._n_updates
    if not hasattr(model, "_logger"):
        model._logger = configure_logger(model.verbose, model.tensorboard_log, "DQN")
    if out is not None:
        schedule = {"steps": steps, "rounds": rounds} | ({"self-play": True} if self_play else {})
        first = checkpoints.claim(model, Path(out), schedule)
        if (Path(out) / weights.MANIFEST).exists():
            checkpoints.restore(model, Path(out), with_buffer=self_play)
    label = "Self-play" if self_play else f"Training the {model.design.network} network"
    with track(label, steps, done=model._n_updates - first, show=progress) as advance:
        for end in (end for end in ends if first + end > model._n_updates):
            losses, model._last_obs = [], None  # no game outlasts a round, or a checkpoint
            for step in range(model._n_updates - first, end):
                left = 1 - step / steps
                if self_play:
                    model.exploration_rate = model.exploration_schedule(left)
                    model._play()
                for group in model.policy.optimizer.param_groups:
                    group["lr"] = rate_share(step, steps) * model.lr_schedule(left)
                losses.append(model._update(model.batch_size))
                advance(1)
            _record(model, float(np.mean(losses)), evaluate(model) if evaluate else {})
            if out is not None:
                checkpoints.save(model, Path(out), with_buffer=self_play)
    model._stop_warming_up()


def _record(model: "OthelloDQN", loss: float, figures: Mapping[str, float]) -> None:
    model.history.append({"updates": model._n_updates, "loss": loss, **figures})
    model.logger.record("train/loss", loss)
    for name, figure in figures.items():
        model.logger.record(f"eval/{name}", figure)
    model.logger.dump(model._n_updates)
