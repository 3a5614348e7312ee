"""The `kernel` decorator: Numba's `njit`, with this project's options and a safe disk cache.

Numba's own cache goes stale when a callee in another file changes, fails when no folder is
writable or a file is damaged, and loads the whole compiler even to read finished code.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, TypeVar, cast, overload

import llvmlite
import numba
import numpy as np
from numba.core import config, serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

from untaught.core import progress
from untaught.core.atomic import write_atomic
from untaught.core.errors import InputError

Function = TypeVar("Function", bound=Callable[..., Any])

_SEAL_BYTES = 32

# Types and overloads reach a kernel without being named in it. They all live in this folder.
_SHARED_SOURCES = [
    hashlib.sha256(path.read_bytes()).digest()
    for path in sorted(Path(__file__).parent.glob("[!.]*.py"))
]
_INNER: dict[str, Any] = {
    "error_model": "numpy",
    "no_cpython_wrapper": True,
    "no_cfunc_wrapper": True,
    "_nrt": False,
}


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile a function on first use. It releases the GIL and divides as NumPy does.

    Use it bare, or with Numba's options: `@kernel(fastmath=True, inline="always")`.
    """
    options = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, **options}

    def decorate(function: Function) -> Function:
        if function.__closure__:
            # Machine code is linked by name, so the products of one factory need a name each.
            function.__qualname__ += "_" + _digest(_describe(function)).hex()[:12]
        dispatcher: Any = numba.njit(**options)(function)
        dispatcher._cache = _DiskCache(cast(FunctionType, function))
        return cast(Function, dispatcher)

    return decorate if function is None else decorate(function)


def inner(function: Function) -> Function:
    """Compile a function that only kernels call. It cannot allocate, and so it counts no
    references, which would cost an atomic operation for each array on each call."""
    return cast(Function, numba.njit(**_INNER)(function))


def inlined(function: Function) -> Function:
    """Like `inner`, and merged into its callers, so that vectors stay in registers."""
    return cast(Function, numba.njit(forceinline=True, **_INNER)(function))


class _DiskCache(NullCache):
    """One file per kernel, signature and CPU, sealed with a hash of its code and its sources."""

    def __init__(self, function: FunctionType) -> None:
        self._function = function
        _source_digest(function)  # Now: by the first call, an upgrade may have replaced the file.

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        paths = self._paths(sig, target_context)
        for path in paths:
            with suppress(OSError):
                stored = path.read_bytes()
                code = stored[_SEAL_BYTES:]
                if stored[:_SEAL_BYTES] == self._seal(path, code):
                    rtsys.initialize(target_context)
                    return CompileResult._rebuild(target_context, *pickle.loads(code))
        progress.notice(
            "Compiling for this CPU. This happens only once."
            if any(_writable(path.parent) for path in paths)
            else "Compiling for this CPU. To do so only once, set NUMBA_CACHE_DIR to a folder "
            "that you can write to."
        )
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:  # Addresses mean nothing to another process.
            return
        code = serialize.dumps(cres._reduce())
        for path in self._paths(sig, cres.target_context):
            with suppress(OSError, InputError):
                path.parent.mkdir(parents=True, exist_ok=True)
                write_atomic(path, self._seal(path, code) + code, durable=False)
                return

    def _paths(self, sig: Any, target_context: Any) -> list[Path]:
        """Where this variant may be kept, best first."""
        function = self._function
        source = Path(function.__code__.co_filename)
        if not _source_digest(function):  # Typed at a prompt: nothing would tell when it changes.
            return []
        variant = _digest(
            function.__module__,
            function.__qualname__,
            sig,
            target_context.codegen().magic_tuple(),
            (sys.version, numba.__version__, llvmlite.__version__, np.__version__),
            (config.BOUNDSCHECK, config.OPT, config.ENABLE_AVX),
        )
        name = f"{source.stem}.{function.__name__}.{variant.hex()[:16]}.kernel"
        if chosen := os.environ.get("NUMBA_CACHE_DIR"):
            return [Path(chosen, "untaught", name)]
        return [source.parent / "__pycache__" / name, user_cache_path("untaught") / name]

    def _seal(self, path: Path, code: bytes) -> bytes:
        sources = _digest(path.name, _SHARED_SOURCES, _ingredients(self._function, set()))
        return hashlib.sha256(sources + code).digest()


def _ingredients(function: FunctionType, seen: set[FunctionType]) -> list[object]:
    """The source files and constants that are compiled into `function` and into its callees."""
    seen.add(function)
    names = sorted(_names(function.__code__))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    for module in [value for value in values if isinstance(value, ModuleType)]:
        if module.__name__.partition(".")[0] not in ("numpy", "numba"):
            values += [vars(module)[name] for name in names if name in vars(module)]

    found: list[object] = [_source_digest(function)]
    for value in values:
        if callee := _python_function(value):
            found += [] if callee in seen else _ingredients(callee, seen)
        elif isinstance(value, int | float | str | tuple | np.generic | np.ndarray):
            found.append(_describe(value))
    return found


def _names(code: CodeType) -> set[str]:
    inner = (_names(item) for item in code.co_consts if isinstance(item, CodeType))
    return set(code.co_names).union(*inner)


def _python_function(value: object) -> FunctionType | None:
    """The function behind a kernel or an intrinsic."""
    function = getattr(value, "__wrapped__", value)
    return function if isinstance(function, FunctionType) else None


def _describe(value: Any) -> object:
    """A value whose `repr` is complete, and the same in every process."""
    if function := _python_function(value):
        cells = [_describe(cell.cell_contents) for cell in function.__closure__ or ()]
        return function.__module__, function.__qualname__, cells
    if isinstance(value, tuple):
        return [_describe(item) for item in value]
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tobytes()
    return value


def _source_digest(function: FunctionType) -> bytes:
    """The hash of the function's file, as it was when first asked for."""
    if "_source_digest" not in vars(function):
        path = Path(function.__code__.co_filename)
        digest = hashlib.sha256(path.read_bytes()).digest() if os.path.isfile(path) else b""
        vars(function)["_source_digest"] = digest
    return bytes(vars(function)["_source_digest"])


def _digest(*parts: object) -> bytes:
    return hashlib.sha256(repr(parts).encode()).digest()


def _writable(folder: Path) -> bool:
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
    return os.path.isdir(folder) and os.access(folder, os.W_OK)
