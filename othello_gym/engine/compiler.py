"""How kernels are compiled and cached."""

import contextlib
import functools
import hashlib
import inspect
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import FunctionCache, IndexDataCacheFile, NullCache
from numba.core.ccallback import CFunc
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

from othello_gym.system.log import logger

F = TypeVar("F", bound=Callable[..., Any])

# Kernels never allocate, so they run without numba's reference counting, whose atomic operations
# would cost more than a move does.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_NO_ROOM = "set NUMBA_CACHE_DIR to a writable folder with some room"
_PACKAGES = ("othello_gym.", "othello_agents.")

if numba.config.DISABLE_JIT:
    raise SystemExit("error: othello-gym's kernels only run compiled; unset NUMBA_DISABLE_JIT")


def kernel(function: F) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(nogil=True, no_cfunc_wrapper=True, **_OPTIONS)(function)
    dispatcher._cache = _cache_for(function)
    return cast(F, dispatcher)


def inline(function: F) -> F:
    """Compile a helper that only kernels call, into its callers."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, **_OPTIONS}
    dispatcher = numba.njit(forceinline=True, pipeline_class=_InlineCompiler, **options)(function)
    # Numba would compile the helper again for each constant argument. Inlining folds those anyway.
    template = dispatcher.get_call_template
    dispatcher.get_call_template = lambda arguments, keywords: template(
        tuple(map(numba.types.unliteral, arguments)), keywords
    )
    return cast(F, dispatcher)


@functools.cache
def callback(function: Callable[..., None], signature: Any) -> Any:
    """Compile a function that kernels call through its `address`."""
    compiled = CFunc(function, (signature.args, signature.return_type), {}, dict(_OPTIONS))
    compiled._cache = _cache_for(function)
    compiled.compile()
    return compiled


class _InlineCompiler(Compiler):
    """Numba's usual pipeline, which here compiles into an `_InlineLibrary`."""

    def define_pipelines(self) -> Any:
        self.state.library = _InlineLibrary(self.state.targetctx.codegen(), "inline")
        return super().define_pipelines()


class _InlineLibrary(JITCodeLibrary):
    """LLVM code that is only ever linked into a kernel, and optimised there.

    Numba would optimise each helper and generate its machine code, and do both again for every
    helper that calls it. That is about a quarter of the compilation time.
    """

    def _optimize_final_module(self) -> None:
        self._shared_module = self._final_module.clone()  # the copy that callers link
        for function in self._shared_module.functions:
            if not function.is_declaration and function.linkage.name == "external":
                function.linkage = "linkonce_odr"  # a caller drops it after inlining
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = "available_externally"  # gets no machine code


def _cache_for(function: Callable[..., Any]) -> Any:
    """Our cache extends private parts of numba, which is why pyproject.toml bounds its version.

    Should they be missing all the same, compiling again is safe, and using stale code is not.
    """
    try:
        return _SourceAwareCache(function)
    except (RuntimeError, OSError):  # numba found no folder that it may write to
        return _NoCache(_NO_ROOM)
    except (AttributeError, TypeError):
        return _NoCache(f"its cache does not fit numba {numba.__version__}; install an older one")


class _NoCache(NullCache):
    def __init__(self, advice: str) -> None:
        self._advice = advice

    def load_overload(self, signature: Any, context: Any) -> None:
        _warn_uncached(self._advice)
        _announce_compiling()


class _SourceAwareCache(FunctionCache):
    """Numba's disk cache, which here also notices an edit to a helper in another file."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        if not (hasattr(FunctionCache, "_index_key") and hasattr(self, "_cache_file")):
            raise AttributeError("numba would not use the parts that we replace")
        stamp = self._impl.locator.get_source_stamp()
        self._cache_file = _CheckedFiles(self.cache_path, self._impl.filename_base, stamp)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            if (found := super().load_overload(signature, context)) is not None:
                return found
        except (OSError, EOFError, pickle.UnpicklingError):  # unreadable or cut off
            with contextlib.suppress(OSError):
                self.flush()
        _announce_compiling()
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except (OSError, EOFError, pickle.UnpicklingError):
            _warn_uncached(_NO_ROOM)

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
def _announce_compiling() -> None:
    if sys.stderr is not None and sys.stderr.isatty():
        logger.info("Compiling for this processor, which takes some seconds...")


@functools.cache
def _warn_uncached(advice: str) -> None:
    logger.warning(
        "othello-gym cannot store its compiled code, so every start compiles it again; %s", advice
    )


@functools.cache
def _digest(module_name: str) -> str:
    """A hash of the source and the constants of a module, and of those of ours that it uses."""
    names, pending, constants = {module_name}, [module_name], {}
    while pending:
        module = sys.modules[pending.pop()]
        for key, value in list(vars(module).items()):
            name = value.__name__ if inspect.ismodule(value) else getattr(value, "__module__", "")
            if isinstance(name, str) and name.startswith(_PACKAGES) and name not in names:
                names.add(name)
                pending.append(name)
            if key.isupper():  # an imported constant does not say which file it came from
                constants[module.__name__, key] = _constant_bytes(value)
    sources = [Path(inspect.getfile(sys.modules[name])).read_bytes() for name in sorted(names)]
    return hashlib.sha256(
        b"".join([*sources, *map(constants.__getitem__, sorted(constants))])
    ).hexdigest()


def _constant_bytes(value: Any) -> bytes:
    """The content of a value that numba would compile into a kernel; empty for any other."""
    if isinstance(value, tuple):
        return b"(%b)" % b",".join(map(_constant_bytes, value))
    if isinstance(value, np.ndarray):
        return repr((value.dtype, value.shape)).encode() + value.tobytes()
    return repr(value).encode() if isinstance(value, int | float | np.generic | np.dtype) else b""
