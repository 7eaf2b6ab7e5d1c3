"""Games as a Minari data set."""

import re
import warnings
from typing import Any

import gymnasium as gym
import numpy as np

from othello_gym import rewards
from othello_gym.data.games import Games
from othello_gym.data.views import RECORDED, transitions
from othello_gym.engine import arrays
from othello_gym.errors import DataError, OthelloError, one_of


def export_minari(games: Games, dataset_id: str, *, reward: str = "shaped") -> Any:
    """Create a local Minari data set, and return it.

    Each game gives two episodes in the next-turn view, Black's and then White's, with the legal
    moves in `infos["action_mask"]`. Minari stores it under `MINARI_DATASETS_PATH`.

    Args:
        dataset_id: such as "othello/grid-v0".
        reward: the name of a built-in reward, or "recorded".
    """
    try:
        import minari
        from minari.data_collector import EpisodeBuffer
    except ImportError:
        raise OthelloError("this needs Minari: install the extra [minari]") from None
    if not re.fullmatch(r"([-\w]{2,}/)*[-\w]+-v\d+", dataset_id):
        raise OthelloError(f"{dataset_id!r} is not a Minari id; valid: a form like othello/grid-v0")
    if dataset_id in minari.list_local_datasets():
        raise DataError(f"Minari already has {dataset_id}; choose another name or version")
    one_of("reward", reward, [*rewards.BUILT_IN, RECORDED])
    rows = transitions(games, "next-turn", reward=reward, augment="none")
    ends = np.flatnonzero(rows.dones) + 1
    episodes: list[Any] = []
    for start, end in zip([0, *ends[:-1]], ends, strict=True):
        boards = np.concatenate([rows.states[start:end], rows.next_states[end - 1 : end]])
        episodes.append(
            EpisodeBuffer(
                id=len(episodes),
                observations=boards,
                actions=rows.actions[start:end],
                rewards=rows.rewards[start:end].tolist(),
                terminations=rows.dones[start:end].tolist(),
                truncations=[False] * (end - start),
                infos={"action_mask": arrays.legal_masks(boards).view(np.int8)},
            )
        )
    name = f"othello_gym:Othello{games.size}x{games.size}-v0"
    env = gym.make(name, color="random", reward="shaped" if reward == RECORDED else reward)
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", r"`\w+` is set to None"
        )  # an author and such: not ours to give
        return minari.create_dataset_from_buffers(
            dataset_id,
            episodes,
            env=env,
            algorithm_name=", ".join(sorted(set(games.players.flat))),
            description=f"{len(games):,} games of Othello, one episode for each player.",
        )
