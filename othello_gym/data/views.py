"""Converts games to training data: transitions, or positions with their results."""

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

_WORK_BYTES_PER_MOVE = 140  # bitboards, indices and one copy of the boards, besides the result


class Transitions(NamedTuple):
    """Rows for a replay buffer. In both boards of a row, +1 marks the player who moved."""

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
    """Positions for supervised learning, each from the view of the player to move."""

    observations: np.ndarray
    """int8 `(n, size, size)`"""
    masks: np.ndarray
    """bool `(n, size * size)`"""
    actions: np.ndarray
    """int64 `(n,)`, like all fields below: the move that was played."""
    to_play: np.ndarray
    """`BLACK` or `WHITE`"""
    outcomes: np.ndarray
    """1 if the mover won the game, 0 for a draw, and -1 for a loss."""
    margins: np.ndarray
    """The mover's final lead in discs, with empty squares counted for the winner."""
    game: np.ndarray
    """The game's index."""
    ply: np.ndarray
    """The move's index in its game, from 0; passes do not count."""


def positions(games: Games, augment: str = "none") -> Positions:
    """Return the position before every move, in the row order of after-step `transitions`.

    Args:
        games: from `collect` or `load_games`.
        augment: which symmetric copies to add, as in `transitions`.
    """
    symmetries, size = symmetries_of(augment), games.size
    _require_memory(games, "positions", len(symmetries), bytes_per_row=2 * size * size + 48)
    plies = plies_of(games.moves, size)
    legal = arrays.legal_moves(plies.own, plies.other, size)
    black, white = games.discs.T.astype(np.int64)
    leads = black - white + np.sign(black - white) * (size * size - black - white)
    margins = leads[plies.games] * (1 - 2 * plies.colors)
    ply = np.nonzero(games.moves != NO_MOVE)[1]
    labels = (plies.colors, np.sign(margins), margins, plies.games, ply)
    masks = _augmented(arrays.to_masks(legal, size).reshape(-1, size, size), symmetries)
    return Positions(
        _augmented(arrays.to_boards(plies.own, plies.other, size), symmetries),
        masks.reshape(-1, size * size),
        _augmented_actions(plies.actions, symmetries, size),
        *(np.tile(label, len(symmetries)) for label in labels),
    )


def transitions(
    games: Games,
    view: str = "after-step",
    *,
    reward: RewardLike = "shaped",
    augment: str = "rotations",
    gamma: float = DEFAULT_GAMMA,
) -> Transitions:
    """Return one transition for each move and symmetry.

    All moves come first as they were played, then all under the next symmetry, and so on.

    Args:
        games: from `collect` or `load_games`.
        view: in "after-step" the next state is the board right after the move, and only the move
            that ends a game is done. In "next-turn" it is the same player's next decision, as the
            environment shows it against an opponent; a game is Black's episode, then White's.
        reward: as in the environment, or "recorded" for the rewards of imported history files.
        augment: 4 "rotations", all 8 "symmetries", the 4 "start-symmetries" that keep the start
            position, or "none".
        gamma: the learner's discount factor, for the potential reward.
    """
    symmetries, size = symmetries_of(augment), games.size
    _require_memory(games, "transitions", len(symmetries), bytes_per_row=2 * size * size + 17)
    recorded = _recorded(games, view) if reward == RECORDED else None
    steps, order = steps_of(games, view)
    if recorded is not None:
        values = recorded[order]
    else:
        values = rewards.pay(rewards.resolve(reward, gamma), steps, size)
    return Transitions(
        states=_augmented(arrays.to_boards(steps.own, steps.other, size), symmetries),
        actions=_augmented_actions(steps.actions, symmetries, size),
        next_states=_augmented(
            arrays.to_boards(steps.next_own, steps.next_other, size), symmetries
        ),
        rewards=np.tile(values, len(symmetries)),
        dones=np.tile(steps.dones, len(symmetries)),
    )


def symmetries_of(augment: str) -> tuple[int, ...]:
    """The indices of the symmetries that an `augment` option selects."""
    return AUGMENTATIONS[check_choice("augmentation", augment, AUGMENTATIONS)]


def steps_of(games: Games, view: str) -> tuple[Steps, np.ndarray]:
    """A view's rows as bitboards, and the index of each among the moves in order of play."""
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


def _require_memory(games: Games, what: str, copies: int, bytes_per_row: int) -> None:
    rows, work = games.move_count * copies, games.move_count * _WORK_BYTES_PER_MOVE
    machine.require_memory(f"{rows:,} {what}", rows * bytes_per_row + work)


def _augmented(boards: np.ndarray, symmetries: tuple[int, ...]) -> np.ndarray:
    """All boards under the first symmetry, then all under the next, and so on."""
    return np.concatenate([symmetry.transform_boards(boards, index) for index in symmetries])


def _augmented_actions(actions: np.ndarray, symmetries: tuple[int, ...], size: int) -> np.ndarray:
    return symmetry.destinations(size)[list(symmetries)][:, actions].ravel()


def _last_of_run(labels: np.ndarray) -> np.ndarray:
    return np.diff(labels, append=-1) != 0


def _recorded(games: Games, view: str) -> np.ndarray:
    """Recorded rewards in the order of play.

    A history file adds the game's result to both players' last moves, but the after-step view must
    count it only once. So it is removed from the move that did not end the game, if that move's
    reward equals our shaped reward with the result. Rewards from other formulas are left unchanged.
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
