"""Games as the rows that a learner trains on: transitions, or positions with their results."""

from typing import NamedTuple

import numpy as np

from othello_gym import rewards
from othello_gym.data.games import Games
from othello_gym.data.plies import NO_MOVE, after_plies, plies_of
from othello_gym.engine import arrays, symmetry
from othello_gym.errors import OthelloError, check_choice
from othello_gym.rewards import DEFAULT_GAMMA, RewardLike, Steps
from othello_gym.system import machine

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


class Positions(NamedTuple):
    """Decisions, in the view of the player who made them. From `actions` on, int64 `(n,)`."""

    observations: np.ndarray
    """int8 `(n, size, size)`"""
    masks: np.ndarray
    """bool `(n, size * size)`"""
    actions: np.ndarray
    to_play: np.ndarray
    """`BLACK` or `WHITE`"""
    outcomes: np.ndarray
    """1, 0 or -1, as the mover won, drew or lost the game."""
    margins: np.ndarray
    """The mover's final lead in discs, with empty squares counted for the winner."""
    game: np.ndarray
    """The game's index."""
    ply: np.ndarray
    """The move's index in its game, from 0; passes do not count."""


def positions(games: Games, augment: str = "none") -> Positions:
    """Every decision of the games, in the row order of after-step `transitions`.

    Args:
        augment: as in `transitions`.
    """
    images, size = symmetries_of(augment), games.size
    rows = games.move_count * len(images)
    machine.require_memory(f"{rows:,} positions", rows * (2 * size * size + 48))
    plies = plies_of(games.moves, size)
    legal = arrays.legal_moves(plies.own, plies.other, size)
    black, white = games.discs.T.astype(np.int64)
    leads = black - white + np.sign(black - white) * (size * size - black - white)
    margins = leads[plies.games] * (1 - 2 * plies.colors)
    ply = np.nonzero(games.moves != NO_MOVE)[1]
    labels = (plies.colors, np.sign(margins), margins, plies.games, ply)
    masks = _images(arrays.to_masks(legal, size).reshape(-1, size, size), images)
    return Positions(
        _images(arrays.to_boards(plies.own, plies.other, size), images),
        masks.reshape(rows, size * size),
        _action_images(plies.actions, images, size),
        *(np.tile(label, len(images)) for label in labels),
    )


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
    return Transitions(
        states=_images(arrays.to_boards(steps.own, steps.other, size), images),
        actions=_action_images(steps.actions, images, size),
        next_states=_images(arrays.to_boards(steps.next_own, steps.next_other, size), images),
        rewards=np.tile(paid, len(images)),
        dones=np.tile(steps.dones, len(images)),
    )


def symmetries_of(augment: str) -> tuple[int, ...]:
    """The symmetries that an augmentation stands for."""
    return AUGMENTATIONS[check_choice("augmentation", augment, AUGMENTATIONS)]


def steps_of(games: Games, view: str) -> tuple[Steps, np.ndarray]:
    """A view's rows as bitboards, and each row's place among the moves in the order of play."""
    plies = plies_of(games.moves, games.size)
    moved, waiting = after_plies(plies, games.size)
    ends_game = _last_of_run(plies.games)
    if check_choice("view", view, VIEWS) == "after-step":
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


def _images(boards: np.ndarray, images: tuple[int, ...]) -> np.ndarray:
    return np.concatenate([symmetry.transform_boards(boards, image) for image in images])


def _action_images(actions: np.ndarray, images: tuple[int, ...], size: int) -> np.ndarray:
    return symmetry.destinations(size)[list(images)][:, actions].ravel()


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
