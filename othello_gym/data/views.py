"""Games as the transitions that a learner trains on."""

from typing import NamedTuple

import numpy as np

from othello_gym import machine, rewards
from othello_gym.data.games import Games
from othello_gym.data.plies import NO_MOVE, after_plies, plies_of
from othello_gym.engine import arrays, symmetry
from othello_gym.errors import OthelloError, one_of
from othello_gym.rewards import DEFAULT_GAMMA, RewardLike, Steps

VIEWS = ("after-step", "next-turn")
AUGMENTATIONS = {
    "rotations": symmetry.ROTATIONS,
    "symmetries": symmetry.ALL,
    "start-symmetries": symmetry.KEEPING_START,
    "none": (0,),
}
RECORDED = "recorded"


class Transitions(NamedTuple):
    """Rows for a replay buffer. Both boards of a row are in the view of the player who acted."""

    states: np.ndarray
    """int8 `(n, size, size)`"""
    actions: np.ndarray
    """int64 `(n,)`"""
    next_states: np.ndarray
    """int8 `(n, size, size)`"""
    rewards: np.ndarray
    """float64 `(n,)`"""
    dones: np.ndarray
    """bool `(n,)`"""


def transitions(
    games: Games,
    view: str = "after-step",
    *,
    reward: RewardLike = "shaped",
    augment: str = "rotations",
    gamma: float = DEFAULT_GAMMA,
) -> Transitions:
    """One row for each move and symmetry: all rows as played, then all under the next symmetry.

    Args:
        view: in "after-step" the next state is the board right after the move, and only the move
            that ends a game is done. In "next-turn" it is the same player's next decision, as the
            environment shows it against an opponent; a game is Black's episode, then White's.
        reward: as in the environment, or "recorded" for the rewards of imported history files.
        augment: 4 "rotations", all 8 "symmetries", the 4 "start-symmetries" that keep the start
            position, or "none".
        gamma: the learner's discount, for the potential reward.
    """
    images, size = symmetries_of(augment), games.size
    rows = games.move_count * len(images)
    machine.require_memory(f"{rows:,} transitions", rows * (2 * size * size + 17))
    steps, order = steps_of(games, view)
    if reward == RECORDED:
        paid = _recorded(games, view)[order]
    else:
        paid = rewards.pay(rewards.resolve(reward, gamma), steps, size)

    def boards(own: np.ndarray, other: np.ndarray) -> np.ndarray:
        played = arrays.to_boards(own, other, size)
        return np.concatenate([symmetry.transform_boards(played, image) for image in images])

    return Transitions(
        states=boards(steps.own, steps.other),
        actions=symmetry.destinations(size)[list(images)][:, steps.actions].ravel(),
        next_states=boards(steps.next_own, steps.next_other),
        rewards=np.tile(paid, len(images)),
        dones=np.tile(steps.dones, len(images)),
    )


def symmetries_of(augment: str) -> tuple[int, ...]:
    """The symmetries that an augmentation stands for."""
    return AUGMENTATIONS[one_of("augmentation", augment, AUGMENTATIONS)]


def steps_of(games: Games, view: str) -> tuple[Steps, np.ndarray]:
    """A view's rows as bitboards, and each row's place among the moves in the order of play."""
    plies = plies_of(games.moves, games.size)
    moved, waiting = after_plies(plies, games.size)
    ends_game = _last_of_run(plies.games)
    if one_of("view", view, VIEWS) == "after-step":
        steps = Steps(plies.own, plies.other, plies.actions, moved, waiting, ends_game)
        return steps, np.arange(len(moved))
    episodes = 2 * plies.games + plies.colors
    order = np.argsort(episodes, kind="stable")
    own, other, dones = plies.own[order], plies.other[order], _last_of_run(episodes[order])
    next_own, next_other = np.roll(own, -1), np.roll(other, -1)
    end = np.flatnonzero(ends_game)[plies.games[order][dones]]
    moved_last = plies.colors[end] == plies.colors[order][dones]
    next_own[dones] = np.where(moved_last, moved[end], waiting[end])
    next_other[dones] = np.where(moved_last, waiting[end], moved[end])
    return Steps(own, other, plies.actions[order], next_own, next_other, dones), order


def _last_of_run(labels: np.ndarray) -> np.ndarray:
    return np.diff(labels, append=-1) != 0


def _recorded(games: Games, view: str) -> np.ndarray:
    """Recorded rewards in the order of play.

    A history file pays the result on each player's last move. The after-step view must pay it
    once, so it is taken off the move that did not end the game, wherever that move's figure is
    the shaped reward with the result. Figures from any other formula cannot be taken apart.
    """
    if games.recorded_rewards is None:
        raise OthelloError(
            "only games from history files have recorded rewards;"
            f" valid here: {', '.join(rewards.BUILT_IN)}"
        )
    recorded = games.recorded_rewards[games.moves != NO_MOVE]
    if view == "next-turn":
        return recorded
    shaped = rewards.BUILT_IN["shaped"]
    once = rewards.pay(shaped, steps_of(games, "after-step")[0], games.size)
    steps, order = steps_of(games, "next-turn")
    twice = np.empty_like(once)
    twice[order] = rewards.pay(shaped, steps, games.size)
    return np.where(np.isclose(recorded, twice) & ~np.isclose(once, twice), once, recorded)
