"""How kernels are compiled and cached."""

import functools
import hashlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import FunctionCache
from numba.core.ccallback import CFunc

F = TypeVar("F", bound=Callable[..., Any])

# Kernels never allocate, so they run without numba's reference counting, whose atomic operations
# would cost more than a move does.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_PACKAGES = ("othello_gym.", "othello_agents.")


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    dispatcher._cache = _SourceAwareCache(function)
    return cast(F, dispatcher)


def inline(function: F) -> F:
    """Compile a helper that only kernels call, into its callers."""
    wrapperless = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    return cast(F, numba.njit(forceinline=True, **wrapperless, **_OPTIONS)(function))


@functools.cache
def callback(function: Callable[..., None], signature: Any) -> Any:
    """Compile a function that kernels call through its `address`."""
    compiled = CFunc(function, (signature.args, signature.return_type), {}, dict(_OPTIONS))
    compiled._cache = _SourceAwareCache(function)
    compiled.compile()
    return compiled


class _SourceAwareCache(FunctionCache):
    """Numba's disk cache, which here also notices an edit to a helper in another file."""

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        return super()._index_key(signature, codegen), _digest(self._py_func.__module__)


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
