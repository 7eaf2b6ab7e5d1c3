"""Export games to Minari, train d3rlpy's discrete CQL on them offline, and play a match.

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
CONSERVATISM = 0.3  # lowers the values of moves that were never played, including illegal ones


def features(boards: np.ndarray) -> np.ndarray:
    """Flatten boards `(n, 6, 6)` for d3rlpy: the player's discs, then the opponent's."""
    cells = boards.reshape(len(boards), -1)
    return np.concatenate([cells == 1, cells == -1], axis=1).astype(np.float32)


def as_d3rlpy(dataset: Any) -> Any:
    """Convert a Minari data set to d3rlpy's replay buffer.

    `d3rlpy.datasets.get_minari` would keep each episode's last observation, which has no action.
    All later boards would then be paired with the wrong actions, without an error.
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
    """Collect and export games, train CQL on them offline, and play against random.

    Args:
        out: The folder for model.d3 and the Minari data set, which a second run reuses.
        games: The number of games of MCTS against MCTS.
        updates: The number of gradient updates.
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
        """Choose the best legal move. `cql.predict` could choose an illegal one."""
        legal = np.flatnonzero(mask)
        rows = features(observation[None]).repeat(len(legal), axis=0)
        return int(legal[cql.predict_value(rows, legal).argmax()])

    print(othello_gym.match(d3rlpy_cql, "random", seed=seed))


if __name__ == "__main__":
    run_script(main)
