"""Serialising a batch of games for another process, which may be on another machine."""

import functools
import inspect
import os
import pickle
import platform
import sys
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

import cloudpickle

from othello_gym.errors import AgentError, OthelloError, describe
from othello_gym.play.batches import Playable


def payload(batch: Playable[Any]) -> tuple[Callable[[bytes], Any], bytes]:
    """Return a function and its argument that play a batch when an executor calls them.

    The function comes from the standard library. So a worker that lacks this package, or has an
    older version, can still read its task and report a clear error.
    """
    return pickle.loads, pickle.dumps(
        _PlayWhenUnpickled(_pickle_with_local_modules(batch)), protocol=4
    )


class _PlayWhenUnpickled:
    """Plays a batch when it is unpickled."""

    def __init__(self, packed: bytes) -> None:
        self._packed = packed

    def __reduce__(self) -> tuple[Any, ...]:
        return _play, (_versions(), self._packed)


def _play(job_versions: str, packed: bytes) -> Any:
    if job_versions != _versions():  # another Python can crash on pickled bytecode
        raise OthelloError(
            f"a worker has {_versions()}, and this program has {job_versions};"
            " install the same on both"
        )
    return cloudpickle.loads(packed).play()


@functools.cache
def _versions() -> str:
    python = ".".join(platform.python_version_tuple()[:2])
    return f"Python {python} with othello-gym {version('othello-gym')}"


def _pickle_with_local_modules(batch: Playable[Any]) -> bytes:
    """Pickle a batch with its weights and the user's modules, since workers share no disk."""
    registered = cloudpickle.list_registry_pickle_by_value()
    here, others = Path.cwd(), (m for n, m in list(sys.modules.items()) if n not in registered)
    local = list({m.__name__: m for m in others if _is_local(m, here)}.values())
    for module in local:
        cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(batch)
    except Exception as error:
        raise AgentError(f"{batch.label} cannot be sent to a worker: {describe(error)}") from error
    finally:
        for module in local:
            cloudpickle.unregister_pickle_by_value(module)


def _is_local(module: Any, folder: Path) -> bool:
    """Whether a module was imported from the current folder, and is not one of ours."""
    spec = vars(module).get("__spec__") if inspect.ismodule(module) else None
    if spec is None or not spec.has_location or sys.modules.get(module.__name__) is not module:
        return False
    package = spec.name.partition(".")[0]
    here = os.path.join(folder, package)  # noqa: PTH118 (Path is slow, for thousands a batch)
    is_ours = package in ("othello_gym", "othello_agents")
    return spec.origin.startswith(here) and spec.origin[len(here)] in "./\\" and not is_ours
