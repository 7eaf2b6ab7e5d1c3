"""How kernels are compiled and cached."""

import contextlib
import functools
import hashlib
import inspect
import logging
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.core.ccallback import CFunc

F = TypeVar("F", bound=Callable[..., Any])

# Kernels never allocate, so they run without numba's reference counting, whose atomic operations
# would cost more than a move does.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_PACKAGES = ("othello_gym.", "othello_agents.")


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = _cache_for(function)
    return cast(F, dispatcher)


def inline(function: F) -> F:
    """Compile a helper that only kernels call, into its callers."""
    wrapperless = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(forceinline=True, **wrapperless, **_OPTIONS)(function))


@functools.cache
def callback(function: Callable[..., None], signature: Any) -> Any:
    """Compile a function that kernels call through its `address`."""
    compiled = CFunc(function, (signature.args, signature.return_type), {}, dict(_OPTIONS))
    compiled._cache = _cache_for(function)
    compiled.compile()
    return compiled


def _cache_for(function: Callable[..., Any]) -> Any:
    try:
        return _SourceAwareCache(function)
    except (RuntimeError, OSError):  # numba found no folder that it may write to
        return _NoCache()


class _NoCache(NullCache):
    def load_overload(self, signature: Any, context: Any) -> None:
        _say_uncached()
        _say_compiling()


class _SourceAwareCache(FunctionCache):
    """Numba's disk cache, which here also notices an edit to a helper in another file."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            if (found := super().load_overload(signature, context)) is not None:
                return found
        except (OSError, EOFError, pickle.UnpicklingError):  # unreadable or cut off
            with contextlib.suppress(OSError):
                self.flush()
        _say_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except (OSError, EOFError, pickle.UnpicklingError):
            _say_uncached()

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), _digest(self._py_func.__module__)


class _CheckedFiles(IndexDataCacheFile):
    """Code that is stored with its key.

    Numba writes its index before the code. After a full disk, or beside another process, the index
    can therefore point to the code of an older source.
    """

    def save(self, key: Any, code: Any) -> None:
        super().save(key, (key, code))

    def load(self, key: Any) -> Any:
        entry = super().load(key)
        return entry[1] if entry and entry[0] == key else None


@functools.cache  # once is enough
def _say_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        print("Compiling for this processor, which takes some seconds...", file=sys.stderr)


@functools.cache
def _say_uncached() -> None:
    logging.getLogger(__name__).warning(
        "othello-gym cannot store its compiled code, so every start compiles it again;"
        " set NUMBA_CACHE_DIR to a writable folder with some room"
    )


@functools.cache
def _digest(module_name: str) -> str:
    """A hash of a module's source and that of the modules of ours that it draws on."""
    found, pending = {module_name}, [module_name]
    while pending:
        for value in list(vars(sys.modules[pending.pop()]).values()):
            name = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
            if isinstance(name, str) and name.startswith(_PACKAGES) and name not in found:
                found.add(name)
                pending.append(name)
    sources = (Path(inspect.getfile(sys.modules[name])).read_bytes() for name in sorted(found))
    return hashlib.sha256(b"".join(sources)).hexdigest()
