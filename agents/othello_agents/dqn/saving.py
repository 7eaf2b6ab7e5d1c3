"""Stable-Baselines3's ways to save and load, on JSON and plain arrays."""

import io
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from stable_baselines3.common.utils import get_system_info

from othello_agents.dqn import arguments, buffers, environment, kinds
from othello_agents.dqn.algorithm import MaskedDQN
from othello_agents.dqn.settings import DEFAULTS, Design
from othello_agents.networks import weights
from othello_agents.networks.patterns.files import FORMAT, PLAYING_PREFIX
from othello_agents.sb3.vec_env import terms_of
from othello_agents.training import states
from othello_agents.training.learner import State
from othello_agents.training.story import UNRECORDED, Stage
from othello_gym.data.views import RECORDED
from othello_gym.errors import DataError, OthelloError
from othello_gym.rewards import Reward
from othello_gym.system import machine, storage

_COUNTERS = (
    "_n_updates",
    "num_timesteps",
    "_episode_num",
    "exploration_rate",
    "_current_progress_remaining",
)
_REPLACEABLE = (*DEFAULTS["plain"], *_COUNTERS, "network", "reward", "policy_kwargs")
_ROWS = "replay_buffer."


class SavedDQN(MaskedDQN):
    """The part of `OthelloDQN` that goes to disk and back, without a pickle."""

    def save(
        self, path: Any, exclude: Iterable[str] | None = None, include: Iterable[str] | None = None
    ) -> None:
        """Store the networks, the optimiser, the options, the counters and the story.

        Args:
            path: a folder; or a .zip or an open file, which gets the same content.
            exclude: options and counters to leave out.
            include: may name "replay_buffer".
        """
        (about, tensors), include = self._state(), set(include or ())
        for name in include - {"replay_buffer", *about["options"], *about["counters"]}:
            raise OthelloError(f"{name} cannot be stored without a pickle; pass it to load()")
        for name in set(exclude or ()) - include:
            about["options"].pop(name, None), about["counters"].pop(name, None)
        if "replay_buffer" in include:
            rows = self._buffer_arrays()
            about["replay_buffer"] = rows.pop("about")
            tensors |= {_ROWS + name: column for name, column in rows.items()}
        weights.save(FORMAT, path, about, tensors)

    @classmethod
    def load(
        cls,
        path: Any,
        env: Any = None,
        device: Any = "auto",
        custom_objects: Mapping[str, Any] | None = None,
        print_system_info: bool = False,
        force_reset: bool = True,
        **changes: Any,
    ) -> Self:
        """The model that `save` stored. Its games begin anew, whatever `force_reset` says.

        `changes` and `custom_objects` replace stored arguments and counters, and supply the classes
        and functions that a file cannot hold. With a `seed`, its randomness starts afresh.
        """
        if print_system_info:
            get_system_info()
        changes = {k: v for k, v in (custom_objects or {}).items() if k in _REPLACEABLE} | changes
        counters = {name: changes.pop(name) for name in _COUNTERS if name in changes}
        state, env = State(*weights.load(FORMAT, path)), environment.adapted(env)
        where = weights.place(path) / weights.MANIFEST
        with storage.reading(where):
            stored, given = Design.from_dict(state.about["design"]), changes.pop("network", None)
            design = arguments.completed(stored, given, changes.pop("policy_kwargs", None))
            options = _arguments(design, state.about.get("options", {}), changes, env)
            story = stored.new_story().or_stored(state.about)
        build: Any = cls
        model = build(env=env, device=device, _stored=design, **options)
        optimizers = (d.to_dict()["policy_kwargs"].get("optimizer_class") for d in (stored, design))
        with storage.reading(where):
            model._restore(state, optimizer=next(optimizers) == next(optimizers))
        vars(model).update(counters)
        model.story = replace(model.story, stages=story.stages)
        if changes.get("seed") is not None:
            model._reseed(model.seed)
        if "replay_buffer" in state.about:
            rows = {k.removeprefix(_ROWS): v for k, v in state.arrays.items()}
            model._fill_buffer(rows | {"about": state.about["replay_buffer"]}, where)
        model._tell_settings()
        return model

    def set_parameters(
        self, load_path_or_dict: Any, exact_match: bool = True, device: Any = "auto"
    ) -> None:
        """Take the weights and the optimiser's state from `get_parameters`, or a saved model."""
        if isinstance(load_path_or_dict, dict):
            super().set_parameters(load_path_or_dict, exact_match, device)
        else:
            tensors = weights.load(FORMAT, load_path_or_dict)[1]
            if not exact_match:
                tensors = states.of_module(self.policy) | tensors
                wanted = self.policy.state_dict()
                tensors = {name: array for name, array in tensors.items() if name in wanted}
            self._take_weights(tensors, optimizer=exact_match)
        if not self.story.stages or self.story.stages[-1].kind != UNRECORDED:
            self.story = replace(self.story, stages=(*self.story.stages, Stage.unrecorded()))

    def save_replay_buffer(self, path: Any) -> None:
        """Store the buffer's rows as arrays, in one file of this name, or in an open one."""
        if isinstance(path, io.IOBase):
            np.savez(path, **self._buffer_arrays())
        else:
            storage.write_arrays(Path(path), self._buffer_arrays(), compress=False)

    def load_replay_buffer(self, path: Any, truncate_last_traj: bool = True) -> None:
        """Replace the buffer's rows by stored ones."""
        where = weights.place(path)
        if not isinstance(path, io.IOBase):
            named = Path(f"{path}.pkl")  # as CheckpointCallback calls it
            path = where = named if named.exists() and not where.exists() else where
        self._fill_buffer(storage.read_arrays(path, machine.memory()), where)

    def _buffer_arrays(self) -> dict[str, Any]:
        return buffers.to_arrays(self._buffer, self.design.to_dict()["reward"], self.story.holds)

    def _fill_buffer(self, rows: Mapping[str, Any], path: Path) -> None:
        sources = buffers.from_arrays(self._buffer, rows, self.design.to_dict()["reward"], path)
        self.story = replace(self.story, holds=sources)

    def _state(self) -> State:
        about = {
            "design": self.design.to_dict(),
            "options": self._options(),
            "counters": {name: getattr(self, name) for name in _COUNTERS},
            "generator": self._rng.bit_generator.state,
            "history": self.history,
            "story": self.story.to_dict(),
        }
        return State(
            about, states.of_module(self.policy) | states.of_optimizer(self.policy.optimizer)
        )

    def _restore(self, state: State, *, optimizer: bool = True) -> None:
        self._take_weights(state.arrays, optimizer=optimizer)
        if "counters" in state.about:
            counters = state.about["counters"]
            vars(self).update({name: counters[name] for name in _COUNTERS if name in counters})
            self._rng.bit_generator.state = state.about["generator"]

    def _take_weights(self, tensors: Mapping[str, np.ndarray], *, optimizer: bool) -> None:
        """From an agent's folder, both networks get the weights that play."""
        whole = any(name.startswith("q_net.") for name in tensors)
        kinds.fill(self.q_net_target, tensors, PLAYING_PREFIX)
        kinds.fill(self.q_net, tensors, "q_net." if whole else PLAYING_PREFIX)
        if optimizer:
            states.into_optimizer(self.policy.optimizer, tensors)


def _arguments(
    design: Design, stored: Mapping[str, Any], changes: Mapping[str, Any], env: Any
) -> dict[str, Any]:
    """What to call `OthelloDQN` with, for a stored model."""
    kept = DEFAULTS[design.network].keys() - changes.keys()
    options = {name: getattr(design, name) for name in ("size", "gamma", "width", "hidden")}
    options |= {k: arguments.revived(k, v) for k, v in stored.items() if k in kept}
    reward, paid = design.reward, None if env is None else terms_of(env).reward
    if isinstance(reward, Reward) and reward.potential and "gamma" in changes:
        reward = replace(reward, gamma=changes["gamma"])
    if isinstance(reward, str) and reward != RECORDED and "reward" not in changes:
        if not callable(paid):
            raise DataError(f"the model learned from the function {reward}; pass it as reward=")
        reward = paid
    if env is not None and terms_of(env).size != design.size:
        raise DataError(f"the model plays {design.size}x{design.size}; give such an environment")
    network = design.module or design.network
    policy_kwargs = arguments.revived("policy_kwargs", dict(design.policy_kwargs))
    return options | {
        "network": network,
        "reward": reward,
        "policy_kwargs": policy_kwargs,
        **changes,
    }
