"""Reward functions: the built-in rewards, rewards with your own weights, and custom functions."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from othello_gym.engine import arrays, rules
from othello_gym.engine.bits import count
from othello_gym.engine.compiler import inline, kernel
from othello_gym.errors import OthelloError, check_choice, check_float

DEFAULT_GAMMA = 0.99


@dataclass(frozen=True, kw_only=True)
class Reward:
    """A reward that is a weighted sum of the terms below, from the view of the player who moved.

    For example, `Reward(win=1, border=0.02)` gives 1 for a win, -1 for a loss, and 0.02 for each
    border square gained.
    """

    flips: float = 0.0
    """For each disc that the move flips."""
    discs: float = 0.0
    """For each disc by which the mover leads right after the move."""
    border: float = 0.0
    """For each border square that the move gains, by placing or flipping."""
    win: float = 0.0
    """For a win. A loss gives the negative of this, and a draw gives 0."""
    margin: float = 0.0
    """For the final lead divided by the number of squares. Empty squares count for the winner."""
    potential: float = 0.0
    """For `gamma * phi(next state) - phi(state)`, where phi is 0 at the end and elsewhere
    `(lead in corners) / 8 + (lead in legal moves) / (size * size)`."""
    gamma: float = DEFAULT_GAMMA
    """The learner's discount factor. Only the `potential` term uses it."""

    def __post_init__(self) -> None:
        for name, weight in asdict(self).items():
            limits = (0, 1) if name == "gamma" else ()
            vars(self)[name] = check_float(f"the reward's {name}", weight, *limits)


class Turn(NamedTuple):
    """The argument of a custom reward function.

    All boards are int8 `(size, size)`, with +1 for the discs of the player who moved.
    """

    state: np.ndarray
    """The board before the move."""
    action: int
    """The move, as `row * size + column`."""
    after: np.ndarray
    """The board right after the move."""
    next_state: np.ndarray
    """The board after the opponent's replies where there is an opponent, else `after`."""
    done: bool
    """Whether the game is over in `next_state`."""


RewardFunction = Callable[[Turn], float]
RewardLike = str | Reward | Mapping[str, float] | RewardFunction

BUILT_IN = {
    "shaped": Reward(flips=0.2, discs=0.05, border=0.5, win=10),
    "outcome": Reward(win=1),
    "margin": Reward(margin=1),
    "potential": Reward(win=1, potential=1),
}
WEIGHTS = np.dtype([(field.name, np.float64) for field in fields(Reward)])


def resolve(reward: RewardLike, gamma: float = DEFAULT_GAMMA) -> Reward | RewardFunction:
    """Convert a `reward` argument to weights or a function. Equivalent weights compare equal."""
    gamma = check_float("gamma", gamma, 0, 1)
    if isinstance(reward, str):
        reward = asdict(BUILT_IN[check_choice("reward", reward, BUILT_IN)]) | {"gamma": gamma}
    if isinstance(reward, Mapping):
        weights = {
            check_choice("reward weight", k, WEIGHTS.names or ()): v for k, v in reward.items()
        }
        reward = Reward(**{"gamma": gamma} | weights)
    if isinstance(reward, Reward):
        return reward if reward.potential else Reward(**asdict(reward) | {"gamma": DEFAULT_GAMMA})
    if not callable(reward):
        raise OthelloError(
            f"a reward is one of {', '.join(BUILT_IN)}, weights or a function, not {reward!r}"
        )
    return reward


def name_of(reward: Reward | RewardFunction) -> str:
    """A short name of the reward, for messages."""
    names = (name for name in BUILT_IN if resolve(name) == reward)
    return next(names, getattr(reward, "__name__", None) or repr(reward))


def as_record(reward: Reward) -> np.ndarray:
    """The weights as a structured array of length 1, for compiled code."""
    return np.array([tuple(vars(reward).values())], WEIGHTS)


def below_any_return(weights: Reward | RewardFunction, size: int) -> float:
    """A reward below the lowest return of any legal play: the default for an illegal move."""
    if not isinstance(weights, Reward):
        raise OthelloError(
            "with a reward function, give illegal_reward= too, below the lowest return of legal"
            ' play, or an illegal move could pay better than losing; or give illegal="raise"'
        )
    worst = -abs(weights.win) - abs(weights.margin) - 1.5 * abs(weights.potential)
    for discs in range(5, size * size + 1):  # on the board after a move; the mover has 3 or more
        lead = min(weights.discs * (6 - discs), weights.discs * discs)
        flips = min(weights.flips, weights.flips * discs)
        worst += min(0, lead + flips + min(0, weights.border * discs))
    return round(worst - 1, 6)


@inline
def shaping(weights: Any, own: int, moved: int, waiting: int, size: int) -> float:
    """The shaping terms of a move: the mover's discs go from `own` to `moved`.

    `waiting` has the opponent's discs after the move.
    """
    gained = moved ^ own
    return (
        weights.flips * (count(gained) - 1)
        + weights.discs * (count(moved) - count(waiting))
        + weights.border * count(gained & rules.BORDER[size])
    )


@inline
def potential(weights: Any, own: int, other: int, size: int) -> float:
    """The weighted potential of an unfinished game. The opponent's is the negative of this."""
    if not weights.potential:
        return 0.0
    corners = count(own & rules.CORNERS[size]) - count(other & rules.CORNERS[size])
    moves = count(rules.legal_moves(own, other, size)) - count(rules.legal_moves(other, own, size))
    return weights.potential * (corners / 8 + moves / (size * size))


@inline
def arrival(weights: Any, own: int, other: int, done: bool, size: int) -> float:
    """The reward for a step's next state: the game's result, or else the discounted potential."""
    if not done:
        return weights.gamma * potential(weights, own, other, size)
    margin = rules.final_margin(own, other, size)
    return weights.win * rules.sign(margin) + weights.margin * margin / (size * size)


class Steps(NamedTuple):
    """A batch of transitions as bitboards `(n,)`, each from the view of the player who moved."""

    own: np.ndarray
    other: np.ndarray
    actions: np.ndarray
    next_own: np.ndarray
    next_other: np.ndarray
    dones: np.ndarray


def pay(reward: Reward | RewardFunction, steps: Steps, size: int) -> np.ndarray:
    """Compute the rewards of a batch of transitions, float64 `(n,)`."""
    if isinstance(reward, Reward):
        result = np.empty(len(steps.own))
        _weighted_rewards(as_record(reward), Steps._make(map(arrays.words, steps)), size, result)
        return result
    turns = zip(
        arrays.to_boards(steps.own, steps.other, size),
        steps.actions.tolist(),
        arrays.to_boards(*arrays.play(steps.own, steps.other, steps.actions, size), size),
        arrays.to_boards(steps.next_own, steps.next_other, size),
        steps.dones.astype(bool).tolist(),
        strict=True,
    )
    return np.array([check_float("a reward function's result", reward(Turn(*t))) for t in turns])


@kernel
def _weighted_rewards(record: np.ndarray, steps: Steps, size: int, result: np.ndarray) -> None:
    weights = record[0]
    for i in range(len(result)):
        own, other = steps.own[i], steps.other[i]
        moved, waiting = rules.place(own, other, 1 << steps.actions[i], size)
        result[i] = shaping(weights, own, moved, waiting, size) - potential(
            weights, own, other, size
        )
        result[i] += arrival(weights, steps.next_own[i], steps.next_other[i], steps.dones[i], size)
