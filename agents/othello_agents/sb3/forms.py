"""Detects the form of observation that a Stable-Baselines3 model was trained on."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm

from othello_gym import replay
from othello_gym.envs import observations
from othello_gym.envs.single import OthelloEnv
from othello_gym.errors import AgentError

_OPENINGS = {4: "b1 a1", 6: "e4 c5", 8: "f5 d6"}  # each leads to an asymmetric position


@dataclass(frozen=True)
class ObservationForm:
    """A form of observation: one of our environments', or PettingZoo's if `planes_last`."""

    space: gym.Space
    planes_last: bool

    @property
    def size(self) -> int:
        return observations.board_size(self._planes_first_space())

    def encode(self, boards: np.ndarray) -> Any:
        """Convert boards `(n, size, size)` to observations in this form."""
        observed = observations.encode(boards, self._planes_first_space())
        if not self.planes_last:
            return observed
        planes = np.moveaxis(observations.planes(boards), 1, -1)
        cells = planes.reshape(len(boards), *_box(self.space).shape)
        return observed | {"observation": cells} if isinstance(observed, dict) else cells

    def matches(self, observed: Any) -> bool:
        """Whether these could be observations in this form. The centre is never empty in a game."""
        size, cells = self.size, np.asarray(_cells(observed))
        if _box(self.space).low.min() < 0:
            boards = cells.reshape(-1, size, size)
        else:
            last = np.moveaxis(cells.reshape(-1, size, size, 2), -1, 1)
            planes = last if self.planes_last else cells.reshape(-1, 2, size, size)
            boards = planes[:, 0].astype(float) - planes[:, 1]
        centre, boards = slice(size // 2 - 1, size // 2 + 1), np.sign(boards).astype(np.int8)
        encoded = _cells(self.encode(boards))
        return bool(boards[:, centre, centre].all() and (encoded.ravel() == cells.ravel()).all())

    def _planes_first_space(self) -> gym.Space:
        """The space with its planes first."""
        box = _box(self.space)
        if not self.planes_last or len(box.shape) == 1:
            return self.space
        first = gym.spaces.Box(0, 1, (2, *box.shape[:2]), np.int8)
        others: Any = self.space
        return first if box is self.space else gym.spaces.Dict({**others, "observation": first})


def by_shape(space: gym.Space) -> ObservationForm:
    """The form that the space's shape suggests."""
    shape = getattr(_box(space), "shape", None) or ()
    return ObservationForm(space, planes_last=shape[1:] == (*shape[:1], 2))


def detect(name: str, space: gym.Space, last_observations: Any) -> ObservationForm:
    """The form that fits a model's space and, if it was trained, its last observations."""
    forms = [by_shape(space)]
    if (2 * forms[0].size ** 2,) == _box(space).shape:  # flattened planes may be in either order
        forms.append(ObservationForm(space, planes_last=True))
    if last_observations is None:
        box = _box(space)
        forms = forms if box.low.min() in (-1, 0) and box.high.max() == 1 else []
    else:
        forms = [form for form in forms if form.matches(last_observations)]
    if not forms:
        raise _unsupported_observations(name)
    return forms[0]


def check_wrappers(name: str, model: BaseAlgorithm, form: ObservationForm) -> None:
    """Refuse a model whose wrappers change a test board. Subprocesses cannot be checked."""
    normalizer = model.get_vec_normalize_env()
    if normalizer and normalizer.norm_obs:
        raise _unsupported_observations(name)
    env = vars(getattr(model.env, "unwrapped", model)).get("envs", [None])[0]
    wrappers: list[gym.ObservationWrapper] = []
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.wrappers.NormalizeObservation):
            raise _unsupported_observations(name)
        if isinstance(env, gym.ObservationWrapper):
            wrappers.insert(0, env)
        elif env.observation_space != env.env.observation_space:
            return  # it changes observations in a way that we cannot test
        env = env.env
    if isinstance(env, OthelloEnv):
        observed = board = replay(_OPENINGS[form.size], form.size)[-1].to_array()
        for wrapper in wrappers:
            observed = wrapper.observation(observed)
        if not np.array_equal(_cells(observed), _cells(form.encode(board[None]))[0]):
            raise _unsupported_observations(name)


def _box(space: Any) -> Any:
    return space.get("observation") if isinstance(space, gym.spaces.Dict) else space


def _cells(observed: Any) -> Any:
    return observed["observation"] if isinstance(observed, dict) else observed


def _unsupported_observations(name: str) -> AgentError:
    return AgentError(
        f"{name} was trained on normalised or otherwise changed boards, which we cannot reproduce;"
        " train it without that wrapper, or write an agent that applies it"
    )
