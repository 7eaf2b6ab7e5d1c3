"""What earlier releases stored, turned into today's formats. No other module knows the old ones.

Each learner had a format of its own, with one flat file of tensors. The functions take and return
what JSON and safetensors files hold: dicts and numpy arrays.
"""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from othello_gym import rewards
from othello_gym.errors import DataError
from othello_gym.system import storage

Json = dict[str, Any]
Tensors = dict[str, Any]

UNRECORDED = "unrecorded training"
"""The kind of a stage that is known only from its weights."""
SIGNS_OF_A_RUN = ("training.json", "checkpoint/model.json", "checkpoint.npz")
"""A folder with one of these holds the work of a run that can be loaded, but not resumed."""

_VERSIONS = {"dqn": 3, "alphazero": 2, "muzero": 2, "ntuple": 1}
_VERSIONS |= {"zero-checkpoint": 2, "checkpoint": 1}
_FIRST_AFTERSTATE_GAIN = 6  # its rows were stored divided by this
_PLAIN_PATTERN_ROWS = {4: 35_584, 6: 111_872, 8: 267_520}
_FIRST_ZERO_NETWORKS = {"alphazero": "plain", "muzero": "rays"}


def metadata(manifest: Any, path: Path) -> Json | None:
    """The metadata in a manifest of an earlier format; None for any other manifest."""
    if not isinstance(manifest, dict) or (kind := _kind(manifest)) not in _VERSIONS:
        return None
    storage.Format(kind, _VERSIONS[kind]).check(manifest, path)
    design, config = manifest.get("design", {}), {}
    if kind == "dqn":
        config = _dqn_config(design, manifest.get("options", {}))
    elif kind in _FIRST_ZERO_NETWORKS:
        config = _zero_config(kind, design, manifest.get("config", {}))
    story = dict(manifest.get("story") or _unrecorded_story(kind, manifest, config))
    if kind in _FIRST_ZERO_NETWORKS and "network" not in design:
        story["network"] = config["network"]
    story["buffer_sources"] = story.pop("holds")
    story["stages"] = [
        {"run": stage.get("job"), **{k: v for k, v in stage.items() if k != "job"}}
        | {"subclass": story.get("subclass") if stage is story["stages"][-1] else None}
        for stage in story["stages"]
    ]
    story["seed"] = config.pop("seed", story.get("seed"))
    return {"story": story, "config": config, "generator": manifest.get("generator")}


def state(manifest: Json, tensors: Tensors) -> Json:
    """The state of a model of an earlier format."""
    if _kind(manifest) == "dqn":
        return _dqn_state(manifest, tensors)
    if _kind(manifest) in ("ntuple", "checkpoint"):
        return {"network": {"tables": tensors.get("tables", tensors.get("weights"))}}
    return _zero_state(manifest, tensors)


def with_checkpoint(
    folder: Path, metadata: Json, state: Json, load: Callable[[Path], tuple[Json, Json]]
) -> tuple[Json, Json]:
    """A model, with what an earlier release kept beside it in its run's folder."""
    if "optimizer" not in state and (folder / "checkpoint/model.json").exists():
        more, state = load(folder / "checkpoint")
        story = metadata["story"] | {"stages": more["story"]["stages"]}
        return metadata | {"story": story, "generator": more["generator"]}, state
    if (file := folder / f"buffer-{state.get('counters', {}).get('_n_updates')}.npz").exists():
        state |= {"replay_buffer": dqn_buffer(storage.read_arrays(file, np.inf))}
    return metadata, state


def unfinished_ntuple(folder: Path) -> tuple[Json, Json] | None:
    """The first n-tuple runs kept only a `checkpoint.npz` until they had finished."""
    if not (folder / "checkpoint.npz").exists():
        return None
    manifest = {"format": "othello-gym/ntuple", "version": 1}
    tensors = storage.read_arrays(folder / "checkpoint.npz")
    return metadata(manifest, folder) or {}, state(manifest, tensors)


def refuse_to_replace_checkpoint(folder: Path) -> None:
    """A DQN's run kept its checkpoint under the name of a saved model."""
    if (folder / "training.json").exists():
        raise DataError(f"{folder} holds the checkpoint of a run; choose another folder")


def dqn_buffer(columns: Tensors) -> Json:
    """The columns of a replay buffer of version 1. It did not mark which rows were stored ones."""
    about = json.loads(str(columns.pop("about")))
    for name in ("observations", "next_observations"):
        cells = columns[name].reshape(*columns["dones"].shape, -1)
        columns[name] = np.packbits(np.concatenate([cells == 1, cells == -1], axis=2), axis=2)
    columns["origins"] = _origins(len(columns["dones"]), about.get("sources", []))
    about["reward"] = _reward(about["reward"])
    return columns | {"sources": [], "size": round(cells.shape[2] ** 0.5), **about}


def _kind(manifest: Json) -> str:
    return str(manifest.get("format")).removeprefix("othello-gym/")


def _below(tensors: Tensors, prefix: str) -> Tensors:
    return {k.removeprefix(prefix): v for k, v in tensors.items() if k.startswith(prefix)}


def _origins(rows: int, sources: list[Any]) -> np.ndarray:
    return np.resize(np.arange(1, len(sources) + 1) if sources else 0, rows).astype(np.int16)


def _optimizer(tensors: Tensors) -> Json:
    """Torch's state is by the number of the parameter. The compiled optimiser's has names."""
    flat = _below(tensors, "optimizer.")
    numbers = {int(name.partition(".")[0]) for name in flat if "." in name}
    return {"optimizer": {n: _below(flat, f"{n}.") for n in numbers} or flat} if flat else {}


def _unrecorded_story(kind: str, manifest: Json, config: Json) -> Json:
    counters, reward = manifest.get("counters", {}), config.get("reward", "outcome")
    if isinstance(reward, dict):
        reward = reward.get("python object") or rewards.name_of(rewards.Reward(**reward))
    stage = {
        "kind": UNRECORDED,
        "sources": [],
        "updates": manifest.get("updates", counters.get("_n_updates", 0)),
        "own_games": manifest.get("games", counters.get("_episode_num", 0)),
        "own_moves": counters.get("num_timesteps"),
        "history": manifest.get("history", []),
    }
    return {
        "learner": kind,
        "network": config.get("network", "n-tuple"),
        "size": manifest.get("design", {}).get("size", 6),
        "reward": "margin" if kind == "ntuple" else reward,
        "holds": [],
        "stages": [stage],
    }


def _network(design: Json) -> Any:
    return {"python object": design["name"]} if design["network"] == "own" else design["network"]


def _reward(reward: Any) -> Any:
    return {"python object": reward} if isinstance(reward, str) and reward != "recorded" else reward


def _dqn_config(design: Json, options: Json) -> Json:
    config = {k: v for k, v in design.items() if k not in ("name", "edition", "size")}
    if design["network"] == "afterstate":
        config["pattern_version"] = design.get("edition", 1)
    return options | config | {"network": _network(design), "reward": _reward(design["reward"])}


def _dqn_state(manifest: Json, tensors: Tensors) -> Json:
    design, parts = manifest["design"], _optimizer(tensors)
    target = _below(tensors, "q_net_target.")
    networks = [target, _below(tensors, "q_net.") or target]
    if design["network"] == "afterstate" and "table.rows" in target:
        networks, parts = list(map(_first_afterstate_network, networks)), {}  # another optimiser
    if design["network"] == "plain" and "table.rows" in target and "patterns.0.rows" not in target:
        networks = [network | _patterns_without_effect(design) for network in networks]
    if "counters" in manifest:
        parts["counters"] = manifest["counters"]
    if "replay_buffer" in manifest:
        columns = _below(tensors, "replay_buffer.") | {"about": manifest["replay_buffer"]}
        parts["replay_buffer"] = dqn_buffer(columns)
    return parts | {"network": networks[0], "online_network": networks[1]}


def _first_afterstate_network(tensors: Tensors) -> Tensors:
    """It was a torch module with all rows, one phase and no linear path."""
    rows = tensors["table.rows"].astype(np.float32) * _FIRST_AFTERSTATE_GAIN
    return {
        "reached": np.packbits(np.ones(len(rows), np.bool_)),
        "rows": rows,
        "units": np.ones(1),
        "matrix": tensors["layers.1.weight"].T[None],
        "biases": tensors["layers.1.bias"][None],
        "outputs": tensors["layers.3.weight"],
        "linear": np.zeros((1, rows.shape[1])),
        "offset": tensors["layers.3.bias"],
    }


def _patterns_without_effect(design: Json) -> Tensors:
    """The first plain network had no patterns. With a table of zeros it plays the same moves."""
    rows, numbers = _PLAIN_PATTERN_ROWS[design["size"]], 8
    weight = np.random.default_rng(0).uniform(-1, 1, (design["hidden"] + 1, numbers)) / numbers**0.5
    added = {"patterns.0.rows": np.zeros((rows, numbers)), "patterns.1.weight": weight}
    return {name: array.astype(np.float32) for name, array in added.items()}


def _zero_config(kind: str, design: Json, options: Json) -> Json:
    if "network" not in design:
        layers = {name: units for name, units in design.items() if name != "size"}
        design = {"network": _FIRST_ZERO_NETWORKS[kind], "margin_weight": 0.0, "layers": layers}
    config = {name: value for name, value in options.items() if name != "stored_steps"}
    if "search" in config:  # it held only the options that differed from these
        usual = {"method": "puct", "gumbel_scale": 1.0, "noise": 0.0, "temperature": 0.0}
        config["search"] = usual | {"proofs": True} | config["search"]
        if "rule" in config["search"]:
            config["search"]["rule"] = {"python object": config["search"]["rule"]}
    config |= {"network": _network(design), "margin_weight": design["margin_weight"]}
    return config | design["layers"] | {"prior_temperature": 1.0}


def _zero_state(manifest: Json, tensors: Tensors) -> Json:
    network, rows = _below(tensors, "network.") or tensors, _below(tensors, "rows.")
    if rows and "config" not in manifest and "patterns.rows" in network:
        moves = rows["actions"] < rows["boards"].shape[1]  # the first AlphaZero kept passes
        rows = {name: column[moves] for name, column in rows.items()}
    if "head_weights" not in network:  # our torch networks are now wrapped as a user's are
        network = {f"module.{k}": v for k, v in (_below(network, "module.") or network).items()}
    parts = _optimizer(tensors) | {"network": network}
    if rows:
        story, count = manifest.get("story", {}), len(rows["values"])
        rows["final_boards"] = rows.pop("last_boards")
        rows["origins"] = _origins(count, story.get("holds", []))
        rows["symmetries"] = np.zeros(count, np.int8)
        games = sum(stage["own_games"] for stage in story.get("stages", []))
        parts["replay_buffer"] = {"rows": rows, "games": manifest.get("games", games)}
    return parts
