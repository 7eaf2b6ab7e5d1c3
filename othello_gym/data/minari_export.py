"""Games as a Minari data set."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from othello_gym import rewards
from othello_gym.data.games import Games
from othello_gym.data.views import RECORDED, transitions
from othello_gym.display.progress import track
from othello_gym.engine import arrays
from othello_gym.errors import DataError, OthelloError, check_choice
from othello_gym.system import storage

_GAMES_AT_A_TIME = 200


def export_minari(
    games: Games, dataset_id: str, *, reward: str = "shaped", progress: bool = True
) -> Any:
    """Create a local Minari data set, and return it. An interrupted export leaves nothing.

    Each game gives two episodes in the next-turn view, Black's and then White's, with float32
    observations and the legal moves in `infos["action_mask"]`. Minari stores it under
    `MINARI_DATASETS_PATH`.

    Args:
        games: the games to export.
        dataset_id: Minari's name for the data set, such as "othello/grid-v0".
        reward: the name of a built-in reward, or "recorded".
        progress: show a progress bar.
    """
    try:
        import minari
        from minari.namespace import create_namespace, list_local_namespaces
        from minari.storage import get_dataset_path
    except ImportError:
        raise OthelloError("this needs Minari: install the extra [minari]") from None
    if not re.fullmatch(r"([-\w]{2,}/)*[-\w]+-v\d+", dataset_id):
        raise OthelloError(f"{dataset_id!r} is not a Minari id; valid: a form like othello/grid-v0")
    check_choice("reward", reward, [*rewards.BUILT_IN, RECORDED])
    if not len(games):
        raise OthelloError("there are no games to export")
    with storage.writing(Path(dataset_id)):
        folder = get_dataset_path(dataset_id)
    data, draft = folder / "data", folder.with_name(f".{folder.name}.draft") / "data"
    if data.exists():
        raise DataError(
            f"Minari already has {dataset_id}; choose another name or version, or delete {folder}"
        )
    namespace = dataset_id.rpartition("/")[0]
    with storage.writing(folder):
        with storage.locked(draft.parent):
            try:
                shutil.rmtree(draft, ignore_errors=True)
                _write(games, dataset_id, reward, draft, progress)
                if namespace and namespace not in list_local_namespaces():
                    create_namespace(namespace)
                folder.mkdir(exist_ok=True)
                draft.rename(data)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(draft.parent, ignore_errors=True)
    return minari.load_dataset(dataset_id)


def _write(games: Games, dataset_id: str, reward: str, data: Path, progress: bool) -> None:
    import minari
    from minari.dataset.minari_storage import MinariStorage

    env = gym.make(
        f"othello_gym:Othello{games.size}x{games.size}-v0",
        color="random",
        reward="shaped" if reward == RECORDED else reward,
        max_episode_steps=games.size**2,  # d3rlpy's needs a limit; no game reaches this one
    )
    data.mkdir()
    store = MinariStorage.new(data, env.observation_space, env.action_space, env.spec)
    with track("Games exported", len(games), show=progress) as advance:
        for start in range(0, len(games), _GAMES_AT_A_TIME):
            some = games[start : start + _GAMES_AT_A_TIME]
            store.update_episodes(list(_episodes(some, reward)))
            advance(len(some))
    store.update_metadata(
        {
            "dataset_id": dataset_id,
            "minari_version": minari.__version__,
            "algorithm_name": ", ".join(sorted(set(games.players.flat))),
            "description": f"{len(games):,} games of Othello, one episode for each player.",
            "dataset_size": store.get_size(),
        }
    )


def _episodes(games: Games, reward: str) -> Iterator[Any]:
    from minari.data_collector import EpisodeBuffer

    rows = transitions(games, "next-turn", reward=reward, augment="none")
    ends = np.flatnonzero(rows.dones) + 1
    for start, end in zip([0, *ends[:-1]], ends, strict=True):
        boards = np.concatenate([rows.states[start:end], rows.next_states[end - 1 : end]])
        yield EpisodeBuffer(
            observations=boards.astype(np.float32),
            actions=rows.actions[start:end],
            rewards=rows.rewards[start:end].tolist(),
            terminations=rows.dones[start:end].tolist(),
            truncations=[False] * (end - start),
            infos={"action_mask": arrays.legal_masks(boards).view(np.int8)},
        )
