"""Which form of the board a Stable-Baselines3 model was shown, so that we can show it the same."""

from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.base_class import BaseAlgorithm

from othello_gym import replay
from othello_gym.envs import observations
from othello_gym.envs.single import OthelloEnv
from othello_gym.errors import AgentError

_OPENINGS = {4: "b1 a1", 6: "e4 c5", 8: "f5 d6"}  # which end in a position without symmetry


@dataclass(frozen=True)
class Form:
    """One of our environments' forms, or with `planes_last`, PettingZoo's."""

    space: gym.Space
    planes_last: bool

    @property
    def size(self) -> int:
        return observations.board_size(self._ours())

    def encode(self, boards: np.ndarray) -> Any:
        seen = observations.encode(boards, self._ours())
        if not self.planes_last:
            return seen
        planes = np.moveaxis(observations.planes(boards), 1, -1)
        cells = planes.reshape(len(boards), *_box(self.space).shape)
        return seen | {"observation": cells} if isinstance(seen, dict) else cells

    def could_show(self, seen: Any) -> bool:
        """Whether these are observations of some games, in which the centre is always taken."""
        size, cells = self.size, np.asarray(_cells(seen))
        if _box(self.space).low.min() < 0:
            boards = cells.reshape(-1, size, size)
        else:
            last = np.moveaxis(cells.reshape(-1, size, size, 2), -1, 1)
            planes = last if self.planes_last else cells.reshape(-1, 2, size, size)
            boards = planes[:, 0].astype(float) - planes[:, 1]
        centre, boards = slice(size // 2 - 1, size // 2 + 1), np.sign(boards).astype(np.int8)
        again = _cells(self.encode(boards))
        return bool(boards[:, centre, centre].all() and (again.ravel() == cells.ravel()).all())

    def _ours(self) -> gym.Space:
        """The space with its planes first."""
        box = _box(self.space)
        if not self.planes_last or len(box.shape) == 1:
            return self.space
        first = gym.spaces.Box(0, 1, (2, *box.shape[:2]), np.int8)
        others: Any = self.space
        return first if box is self.space else gym.spaces.Dict({**others, "observation": first})


def by_shape(space: gym.Space) -> Form:
    shape = getattr(_box(space), "shape", None) or ()
    return Form(space, planes_last=shape[1:] == (*shape[:1], 2))


def form_of(name: str, space: gym.Space, last_seen: Any) -> Form:
    """The form that fits a model's space, and its training's last observations if it had any."""
    forms = [by_shape(space)]
    if (2 * forms[0].size ** 2,) == _box(space).shape:  # flattened planes may be in either order
        forms.append(Form(space, planes_last=True))
    if last_seen is None:
        box = _box(space)
        forms = forms if box.low.min() in (-1, 0) and box.high.max() == 1 else []
    else:
        forms = [form for form in forms if form.could_show(last_seen)]
    if not forms:
        raise _changed(name)
    return forms[0]


def check_wrappers(name: str, model: BaseAlgorithm, form: Form) -> None:
    """A live model's wrappers in this process can be tried on a board."""
    normalizer = model.get_vec_normalize_env()
    if normalizer and normalizer.norm_obs:
        raise _changed(name)
    env = vars(getattr(model.env, "unwrapped", model)).get("envs", [None])[0]
    wrappers: list[gym.ObservationWrapper] = []
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.wrappers.NormalizeObservation):
            raise _changed(name)
        if isinstance(env, gym.ObservationWrapper):
            wrappers.insert(0, env)
        elif env.observation_space != env.env.observation_space:
            return  # it changes observations in a way that cannot be tried
        env = env.env
    if isinstance(env, OthelloEnv):
        seen = board = replay(_OPENINGS[form.size], form.size)[-1].to_array()
        for wrapper in wrappers:
            seen = wrapper.observation(seen)
        if not np.array_equal(_cells(seen), _cells(form.encode(board[None]))[0]):
            raise _changed(name)


def _box(space: Any) -> Any:
    return space.get("observation") if isinstance(space, gym.spaces.Dict) else space


def _cells(seen: Any) -> Any:
    return seen["observation"] if isinstance(seen, dict) else seen


def _changed(name: str) -> AgentError:
    return AgentError(
        f"{name} was shown normalised or otherwise changed boards, which we cannot reproduce;"
        " train it without that wrapper, or write an agent that applies it"
    )
