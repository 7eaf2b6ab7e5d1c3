"""A DQN in files: JSON and plain arrays, without a pickle."""

import io
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from stable_baselines3.common.buffers import ReplayBuffer

from othello_agents.base import digest
from othello_agents.dqn import arguments, buffers, environment, policy, probes
from othello_agents.dqn.config import DEFAULTS, LABEL, NetworkConfig, labelled
from othello_agents.dqn.priorities import PrioritizedBuffer
from othello_agents.networks import weights
from othello_agents.networks.patterns.files import FORMAT
from othello_agents.sb3.vec_env import terms_of
from othello_agents.training.folder import STAGE_JOB
from othello_agents.training.loop import State
from othello_agents.training.story import Source, Story
from othello_gym import rewards
from othello_gym.data.views import RECORDED
from othello_gym.errors import DataError, OthelloError
from othello_gym.rewards import Reward
from othello_gym.system import machine, storage

JOB = storage.Format("dqn-training", 1)
COUNTERS = (
    "_n_updates",
    "num_timesteps",
    "_episode_num",
    "exploration_rate",
    "_current_progress_remaining",
)

_BUFFER_PREFIX = "replay_buffer."
_REPLACEABLE = (*DEFAULTS["plain"], *COUNTERS, "network", "reward", "policy_kwargs")
_LOGGING = ("verbose", "tensorboard_log", "stats_window_size")
_ONLY_IN_LEARN = ("learning_starts", "train_freq", "gradient_steps")


def options_of(model: Any) -> dict[str, Any]:
    """A model's hyperparameters as they are now, in a form that JSON can hold."""
    attributes = vars(model) | {"stats_window_size": vars(model)["_stats_window_size"]}
    options = {name: attributes[name] for name in model.design.defaults()}
    if isinstance(model.train_freq, tuple):
        count, unit = (
            model.train_freq[0],
            getattr(model.train_freq[1], "value", model.train_freq[1]),
        )
        options["train_freq"] = count if unit == "step" else [count, unit]
    rates = arguments.SampledSchedule.of(model.lr_schedule).values
    options["learning_rate"] = rates[0] if len(set(rates)) == 1 else {"schedule": rates}
    options["tensorboard_log"] = model.tensorboard_log and str(model.tensorboard_log)
    if model.replay_buffer_class in (ReplayBuffer, PrioritizedBuffer):
        options["replay_buffer_class"] = None
    return labelled(options)


def changed_settings(
    design: NetworkConfig, options: Mapping[str, Any], *, trained: bool
) -> dict[str, Any]:
    """Those that a report should name, because they differ from the defaults."""
    defaults, ignored = design.defaults(), {"seed", *_LOGGING}
    if trained and options["exploration_initial_eps"] == options["exploration_final_eps"]:
        ignored.add("exploration_initial_eps")  # training changed it, to end the warm-up
    if trained and not options["learning_starts"]:
        ignored.add("learning_starts")
    settings = {k: v for k, v in options.items() if v != defaults.get(k) and k not in ignored}
    if isinstance(rate := options["learning_rate"], dict):
        settings["learning_rate"] = (
            f"a schedule from {rate['schedule'][-1]:g} to {rate['schedule'][0]:g}"
        )
    settings |= labelled(design.policy_kwargs)
    return {k: v.get(LABEL, v) if isinstance(v, dict) else v for k, v in settings.items()}


def job_settings(
    design: NetworkConfig, options: Mapping[str, Any], self_play: bool, env: Any
) -> dict[str, Any]:
    """What a run's folder records. Code is recorded by a hash of its outputs on fixed inputs.

    Args:
        env: the user's environment, if the stage plays in one.
    """
    ignored = (*_LOGGING, *_ONLY_IN_LEARN, "exploration_initial_eps")  # the last is in the start
    settings = design.to_dict() | {k: v for k, v in options.items() if k not in ignored}
    settings |= {"schedule": None, "layers": policy.fingerprint(design), "reward function": None}
    if isinstance(rate := options["learning_rate"], dict):
        settings |= {"learning_rate": rate["schedule"][-1], "schedule": digest(rate)}
    if self_play and callable(design.reward):
        outputs = rewards.pay(design.reward, probes.steps(design.size), design.size)
        settings["reward function"] = digest(outputs)
    return settings | {"environment": env and environment.fingerprint(env)}


def job_in(folder: Path) -> dict[str, Any]:
    """The job that began in a folder; empty if none did."""
    return JOB.read(folder / STAGE_JOB) if (folder / STAGE_JOB).exists() else {}


def write_checkpoint(
    folder: Path, state: State, save_buffer: Callable[[Path], None] | None
) -> None:
    """A checkpoint is a saved model. Its buffer is written first, named after the updates."""
    buffer_file = _buffer_file(folder, state.about)
    if save_buffer:
        save_buffer(buffer_file)
    weights.save(FORMAT, folder, *state)
    for older in set(folder.glob("buffer-*.npz")) - {buffer_file} if save_buffer else ():
        older.unlink()


def read_checkpoint(folder: Path, *, with_buffer: bool) -> State | None:
    if not (folder / weights.MANIFEST).exists():
        return None
    about, tensors = weights.load(FORMAT, folder)
    if "counters" not in about:
        raise DataError(f"{folder} already holds another model; choose another folder")
    return State(
        about | ({"buffer file": _buffer_file(folder, about)} if with_buffer else {}), tensors
    )


def save(model: Any, state: State, path: Any, exclude: set[str], include: set[str]) -> None:
    about, tensors = state
    for name in include - {"replay_buffer", *about["options"], *about["counters"]}:
        raise OthelloError(f"{name} cannot be stored without a pickle; pass it to load()")
    for name in exclude - include:
        about["options"].pop(name, None), about["counters"].pop(name, None)
    if "replay_buffer" in include:
        columns = _buffer_arrays(model)
        about["replay_buffer"] = columns.pop("about")
        tensors |= {_BUFFER_PREFIX + name: column for name, column in columns.items()}
    weights.save(FORMAT, path, about, tensors)


class StoredModel:
    """A saved model, with the changes that the caller of `load` asks for.

    Attributes:
        arguments: what to call `OthelloDQN` with.
        fixed: the fields of its `NetworkConfig` that no argument can set.
        counters: the counters that the caller replaces.
    """

    def __init__(
        self, path: Any, env: Any, custom_objects: Mapping[str, Any], changes: Mapping[str, Any]
    ) -> None:
        changes = {k: v for k, v in custom_objects.items() if k in _REPLACEABLE} | dict(changes)
        self.counters = {name: changes.pop(name) for name in COUNTERS if name in changes}
        self.reseeds = changes.get("seed") is not None
        self.state, self.manifest = (
            State(*weights.load(FORMAT, path)),
            weights.place(path) / weights.MANIFEST,
        )
        with storage.reading(self.manifest):
            stored = NetworkConfig.from_dict(self.state.about["design"])
            design = arguments.completed(
                stored, changes.pop("network", None), changes.pop("policy_kwargs", None)
            )
            self.arguments = _arguments(design, self.state.about.get("options", {}), changes, env)
            self.story = Story.from_dict(self.state.about["story"])
        self.fixed: dict[str, Any] = {"name": stored.name, "edition": stored.edition}
        if isinstance(stored.reward, Reward) and not changes.keys() & {"reward", "gamma"}:
            self.fixed["reward"] = stored.reward
        old, new = (labelled(d.policy_kwargs).get("optimizer_class") for d in (stored, design))
        self.has_same_optimizer = old == new

    def fill_buffer(self, model: Any) -> tuple[Source, ...]:
        """Give a model the saved replay buffer, if there is one; returns its stored games."""
        if "replay_buffer" not in self.state.about:
            return ()
        columns = {k.removeprefix(_BUFFER_PREFIX): v for k, v in self.state.arrays.items()}
        return _fill_buffer(
            model, columns | {"about": self.state.about["replay_buffer"]}, self.manifest
        )


def write_buffer(model: Any, path: Any) -> None:
    if isinstance(path, io.IOBase):
        np.savez(path, **_buffer_arrays(model))
    else:
        storage.write_arrays(Path(path), _buffer_arrays(model), compress=False)


def read_buffer(model: Any, path: Any) -> tuple[Source, ...]:
    """Replace the transitions in a model's replay buffer; returns their stored games."""
    name = weights.place(path)
    if not isinstance(path, io.IOBase):
        pkl = Path(f"{name}.pkl")  # as CheckpointCallback calls it
        path = name = pkl if pkl.exists() and not name.exists() else name
    return _fill_buffer(model, storage.read_arrays(path, machine.memory()), name)


def _buffer_file(folder: Path, about: Mapping[str, Any]) -> Path:
    return folder / f"buffer-{about['counters']['_n_updates']}.npz"


def _buffer_arrays(model: Any) -> dict[str, Any]:
    return buffers.to_arrays(
        model.replay_buffer, model.design.to_dict()["reward"], model.story.holds
    )


def _fill_buffer(model: Any, columns: Mapping[str, Any], path: Path) -> tuple[Source, ...]:
    return buffers.from_arrays(model.replay_buffer, columns, model.design.to_dict()["reward"], path)


def _arguments(
    design: NetworkConfig, stored: Mapping[str, Any], changes: Mapping[str, Any], env: Any
) -> dict[str, Any]:
    kept = DEFAULTS[design.network].keys() - changes.keys()
    options = {
        name: getattr(design, name) for name in ("size", "gamma", "width", "hidden", "dueling")
    }
    options |= {k: arguments.restored(k, v) for k, v in stored.items() if k in kept}
    reward, env_reward = design.reward, None if env is None else terms_of(env).reward
    if isinstance(reward, Reward) and reward.potential:
        reward = replace(reward, gamma=changes.get("gamma", design.gamma))
    if isinstance(reward, str) and reward != RECORDED and "reward" not in changes:
        if not callable(env_reward):
            raise DataError(f"the model learned from the function {reward}; pass it as reward=")
        reward = env_reward
    if env is not None and terms_of(env).size != design.size:
        raise DataError(f"the model plays {design.size}x{design.size}; give such an environment")
    policy_kwargs = arguments.restored("policy_kwargs", dict(design.policy_kwargs))
    network = design.module or design.network
    return options | {
        "network": network,
        "reward": reward,
        "policy_kwargs": policy_kwargs,
        **changes,
    }
