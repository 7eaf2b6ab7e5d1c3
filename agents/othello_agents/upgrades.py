"""What earlier releases stored, turned into today's formats. No other module knows the old ones.

The functions take and return what JSON and safetensors files hold: dicts and numpy arrays.
"""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from othello_gym import rewards
from othello_gym.system import storage

Manifest = dict[str, Any]
Tensors = dict[str, np.ndarray]

UNRECORDED = "unrecorded training"
"""The kind of a stage that is known only from its weights."""
ANY_JOB = "unrecorded"
"""The job of a stage that was stored before models recorded their jobs."""

_DQN_NETWORKS = ("q_net.", "q_net_target.")
_FIRST_AFTERSTATE_GAIN = 6  # its rows were stored divided by this
_FIRST_AFTERSTATE_DEFAULTS = {
    "batch_size": 1024,
    "learning_rate": 2e-3,
    "target_update_interval": 4,
    "tau": 0.35,
}
# The updates of the first main experiment, for a full and for a quick run.
_FIRST_STEPS = {
    False: {"plain": 20_000, "afterstate": 6_000, "self-play": 12_000},
    True: {"plain": 600, "afterstate": 300, "self-play": 200},
}
_PLAIN_PATTERN_ROWS = {4: 35_584, 6: 111_872, 8: 267_520}
_FIRST_ZERO_NETWORKS = {"alphazero": "plain", "muzero": "rays"}
_NTUPLE_GAMES_PER_ROUND = 50_000


def model(kind: str, manifest: Manifest, tensors: Tensors) -> tuple[Manifest, Tensors]:
    """A stored model or checkpoint of the format `kind`, as this release would have written it."""
    return _MODELS[kind](manifest, tensors) if kind in _MODELS else (manifest, tensors)


def implied_settings(kind: str, job: Mapping[str, Any]) -> dict[str, Any]:
    """What a run's job file means by leaving out a setting that did not exist yet."""
    if kind == "dqn-run":
        return {} if job.get("data") else {"size": 6}
    if kind == "dqn-training":
        first_release = {"self-play": False, "policy_kwargs": {}, "name": None}
        first_release |= {"exploration_fraction": 0.1, "max_grad_norm": None}
        first_release |= {"edition": 1 if job.get("network") == "afterstate" else None}
        return first_release | {
            "double": False,
            "dueling": False,
            "n_steps": 1,
            "prioritized": False,
        }
    if kind == "zero-run" and earlier_zero_options(job):
        return _first_zero_options(job) | {"self-play": True, "subclass": None}
    return {}


def earlier_dqn_defaults(job: Mapping[str, Any]) -> dict[str, Any]:
    """The settings in a DQN's job file that were defaults then, and are no longer."""
    if job.get("network") != "afterstate" or "edition" in job:
        return {}
    return {"edition": 1} | {k: v for k, v in _FIRST_AFTERSTATE_DEFAULTS.items() if job.get(k) == v}


def earlier_experiment_steps(job: Mapping[str, Any]) -> dict[str, int]:
    """The default updates of each stage when this main experiment began, if they have changed."""
    return _FIRST_STEPS[bool(job["quick"])] if job and "size" not in job else {}


def ntuple_checkpoint(
    folder: Path, agent: Callable[[], tuple[Manifest, Tensors]], games: int
) -> tuple[Manifest, Tensors] | None:
    """The first n-tuple runs kept a `checkpoint.npz`, and once finished only their `agent`."""
    if (folder / "checkpoint.npz").exists():
        tensors = storage.read_arrays(folder / "checkpoint.npz")
        games = int(tensors["played"])
    elif (folder / "model.json").exists() and "story" not in (folder / "model.json").read_text():
        tensors = {"weights": agent()[1]["tables"]}
    else:
        return None
    ends = [*range(_NTUPLE_GAMES_PER_ROUND, games, _NTUPLE_GAMES_PER_ROUND), games]
    work = {"updates": games, "own_games": games, "history": [{"updates": end} for end in ends]}
    return {"story": _story("ntuple", "n-tuple", 6, "margin", **work)}, tensors


def _story(learner: str, network: str, size: int, reward: str, **work: Any) -> dict[str, Any]:
    stage: dict[str, Any] = {
        "kind": UNRECORDED,
        "sources": [],
        "history": [],
        "own_moves": None,
        "job": ANY_JOB,
    }
    design = {"learner": learner, "network": network, "size": size, "reward": reward}
    return design | {"holds": [], "stages": [stage | work]}


def _dqn(manifest: Manifest, tensors: Tensors) -> tuple[Manifest, Tensors]:
    design = manifest["design"]
    if "story" not in manifest:
        counters, reward = manifest.get("counters", {}), design["reward"]
        manifest["story"] = _story(
            "dqn",
            design["network"],
            design["size"],
            reward if isinstance(reward, str) else rewards.name_of(rewards.Reward(**reward)),
            updates=counters.get("_n_updates", 0),
            own_games=counters.get("_episode_num", 0),
            own_moves=counters.get("num_timesteps"),
            history=manifest.get("history", []),
        )
    if design["network"] == "afterstate" and "edition" not in design:
        design["edition"] = 1
    if design["network"] == "afterstate" and "q_net_target.table.rows" in tensors:
        tensors = _first_afterstate_network(tensors)  # its optimiser was another one
    if design["network"] == "plain" and "q_net_target.patterns.0.rows" not in tensors:
        tensors = tensors | _patterns_without_effect(tensors, design)
    return manifest, tensors


def _first_afterstate_network(tensors: Tensors) -> Tensors:
    """It was a torch module with all rows, one phase and no linear path."""
    upgraded: Tensors = {}
    for prefix in (p for p in _DQN_NETWORKS if f"{p}table.rows" in tensors):
        rows = tensors[f"{prefix}table.rows"].astype(np.float32) * _FIRST_AFTERSTATE_GAIN
        layers: Tensors = {
            "reached": np.packbits(np.ones(len(rows), np.bool_)),
            "rows": rows,
            "units": np.ones(1),
            "matrix": tensors[f"{prefix}layers.1.weight"].T[None],
            "biases": tensors[f"{prefix}layers.1.bias"][None],
            "outputs": tensors[f"{prefix}layers.3.weight"],
            "linear": np.zeros((1, rows.shape[1])),
            "offset": tensors[f"{prefix}layers.3.bias"],
        }
        upgraded |= {prefix + name: array for name, array in layers.items()}
    return upgraded


def _patterns_without_effect(tensors: Tensors, design: Manifest) -> Tensors:
    """The first plain network had no patterns. With a table of zeros it plays the same moves."""
    rows, numbers = _PLAIN_PATTERN_ROWS[design["size"]], 8
    weight = np.random.default_rng(0).uniform(-1, 1, (design["hidden"] + 1, numbers)) / numbers**0.5
    added = {"patterns.0.rows": np.zeros((rows, numbers)), "patterns.1.weight": weight}
    prefixes = [prefix for prefix in _DQN_NETWORKS if f"{prefix}table.rows" in tensors]
    return {p + name: array.astype(np.float32) for p in prefixes for name, array in added.items()}


def _ntuple(manifest: Manifest, tensors: Tensors) -> tuple[Manifest, Tensors]:
    return {"story": _story("ntuple", "n-tuple", 6, "margin")} | manifest, tensors


def earlier_zero_options(job: Mapping[str, Any]) -> dict[str, Any]:
    """The options that resume an AlphaZero or MuZero run of format 1; none for a newer run."""
    if not job or "network" in job:
        return {}
    not_options = ("format", "version", "agent", "seed", "checksum of the data")
    return _first_zero_options(job) | {k: v for k, v in job.items() if k not in not_options}


def zero_checksum_is_of_other_games(job: Mapping[str, Any]) -> bool:
    """Format 1 hashed the given data even if unused, and never the games that MuZero collected."""
    collected = job.get("agent") == "muzero" and job.get("checksum of the data") is None
    return bool(job) and "network" not in job and (collected or not job.get("stored_steps"))


def _first_zero_options(job: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "network": _FIRST_ZERO_NETWORKS[job["agent"]],
        "margin_weight": 0.0,
        "search": {"noise": 0.25, "temperature": 0.5},
        "opening_moves": 8,
        "exploration": 0.0,
        "td_lambda": 0.85,
        "games_per_job": job["games"],
        "unroll": 3 if job["agent"] == "muzero" else 0,
    }


def _zero_agent(name: str) -> Callable[[Manifest, Tensors], tuple[Manifest, Tensors]]:
    def upgrade(manifest: Manifest, tensors: Tensors) -> tuple[Manifest, Tensors]:
        if "network" not in manifest["design"]:
            layers, network = manifest["design"], _FIRST_ZERO_NETWORKS[name]
            size = layers.pop("size")
            design = {"network": network, "size": size, "margin_weight": 0.0, "layers": layers}
            story = manifest.get("story") or _story(name, network, size, "outcome")
            manifest |= {"design": design, "story": story | {"network": network}}
        return manifest, tensors

    return upgrade


def _zero_checkpoint(manifest: Manifest, tensors: Tensors) -> tuple[Manifest, Tensors]:
    if "story" not in manifest:  # only the stage is read, so the rest may stay blank
        work = {"updates": manifest["updates"], "own_games": manifest["games"]}
        manifest["story"] = _story("", "", 0, "outcome", history=manifest["history"], **work)
    if "config" not in manifest and "network.patterns.rows" in tensors:
        moves = tensors["rows.actions"] < tensors["rows.boards"].shape[1]  # AlphaZero kept passes
        tensors = {k: v[moves] if k.startswith("rows.") else v for k, v in tensors.items()}
    return manifest, tensors


_MODELS = {
    "dqn": _dqn,
    "ntuple": _ntuple,
    "alphazero": _zero_agent("alphazero"),
    "muzero": _zero_agent("muzero"),
    "zero-checkpoint": _zero_checkpoint,
}
