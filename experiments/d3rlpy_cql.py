"""Export games to Minari, train d3rlpy's discrete CQL on them offline, and take it to the arena.

It needs the extra [d3rlpy].
"""

import os
from pathlib import Path
from typing import Any

import d3rlpy
import minari
import numpy as np

import othello_gym
from othello_gym.cli import run_script

TEACHER = "mcts:200"
LAYERS, BATCH, LEARNING_RATE = [256, 128], 128, 1e-3
CONSERVATISM = 0.3  # holds down the values of moves that were never played, the illegal ones too


def features(boards: np.ndarray) -> np.ndarray:
    """Boards `(n, 6, 6)` as the flat rows that d3rlpy takes: own discs, then the other's."""
    cells = boards.reshape(len(boards), -1)
    return np.concatenate([cells == 1, cells == -1], axis=1).astype(np.float32)


def as_d3rlpy(dataset: Any) -> Any:
    """A Minari data set in d3rlpy's form.

    `d3rlpy.datasets.get_minari` would keep each episode's last observation, which has no action.
    That puts all later boards out of step with their actions, and raises no error.
    """
    episodes = [
        d3rlpy.dataset.Episode(
            observations=features(episode.observations[:-1]),
            actions=episode.actions[:, None],
            rewards=episode.rewards[:, None].astype(np.float32),
            terminated=True,
        )
        for episode in dataset
    ]
    return d3rlpy.dataset.ReplayBuffer(
        d3rlpy.dataset.InfiniteBuffer(),
        episodes=episodes,
        action_space=d3rlpy.ActionSpace.DISCRETE,
        action_size=int(dataset.action_space.n),
    )


def main(
    *, out: Path = Path("runs/d3rlpy"), games: int = 2000, updates: int = 4000, seed: int = 0
) -> None:
    """Collect, export, learn without playing, and play.

    Args:
        out: Receives the Minari data set, which a second run uses again, and model.d3.
        games: Of MCTS against MCTS.
        updates: Of the network.
        seed: The same seed repeats the run.
    """
    out.mkdir(parents=True, exist_ok=True)
    os.environ["MINARI_DATASETS_PATH"] = str(out.resolve())
    name = f"othello/{TEACHER.replace(':', '')}-games{games}-seed{seed}-v0"
    if name not in minari.list_local_datasets():
        played = othello_gym.collect([(TEACHER, TEACHER)], games=games, seed=seed)
        othello_gym.export_minari(played, name, reward="margin")

    d3rlpy.seed(seed)
    cql = d3rlpy.algos.DiscreteCQLConfig(
        encoder_factory=d3rlpy.models.VectorEncoderFactory(LAYERS),
        batch_size=BATCH,
        learning_rate=LEARNING_RATE,
        alpha=CONSERVATISM,
        gamma=1.0,
        target_update_interval=100,
    ).create()
    cql.fit(
        as_d3rlpy(minari.load_dataset(name)),
        n_steps=updates,
        n_steps_per_epoch=updates,
        logger_adapter=d3rlpy.logging.NoopAdapterFactory(),
    )
    cql.save(str(out / "model.d3"))

    def d3rlpy_cql(observation: np.ndarray, mask: np.ndarray) -> int:
        """The best legal move; `cql.predict` knows no mask."""
        legal = np.flatnonzero(mask)
        rows = features(observation[None]).repeat(len(legal), axis=0)
        return int(legal[cql.predict_value(rows, legal).argmax()])

    print(othello_gym.match(d3rlpy_cql, "random", seed=seed))


if __name__ == "__main__":
    run_script(main)
