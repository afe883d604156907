"""The one way that kernels are compiled and cached.

Numba's disk cache misses changes to a callee in another file and has no writer lock. So each kernel
module gets a folder named after its own source and that of the modules it imports, and a kernel is
compiled under a file lock, which also keeps two workers from doing the same work.

Numba has no public way to do either, so this module uses its private names. pyproject.toml bounds Numba
to the releases on which tests/core/runtime/test_jit.py has passed.
"""

import os
import re
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, Self, TypeVar, cast

import numba
from filelock import FileLock
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

from cutset.core.runtime.compile_hooks import announce_compilation, collection_paused, compile_time

Function = TypeVar("Function", bound=Callable[..., Any])

OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_CORE = Path(__file__).parent.parent


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, to run without the GIL, and keep it on disk."""
    dispatcher = numba.njit(**OPTIONS)(function)
    folder = _cache_folder(function.__module__, function.__code__.co_filename)
    if folder is None:
        return cast(Function, dispatcher)
    dispatcher._cache = _Cache(function)
    compile_unlocked = dispatcher.compile

    def compile_locked(signature: Any) -> Any:
        # Numba's own lock comes first, as it does when a caller is being compiled.
        lock = FileLock(folder / f"{function.__name__}.lock")
        with compile_time.counting(), global_compiler_lock, lock, collection_paused():
            return compile_unlocked(signature)

    dispatcher.compile = compile_locked
    return cast(Function, dispatcher)


@cache
def _is_on_disk(dispatcher: Any) -> bool:
    index = dispatcher._cache._cache_file._load_index() if isinstance(dispatcher._cache, _Cache) else ()
    # The folder may also hold the kernel for other processors.
    return any(target == dispatcher.targetctx.codegen().magic_tuple() for _, target, _ in index)


def is_compiled(function: Any) -> bool:
    """Tell whether a kernel has been loaded, or was on disk when this process first asked."""
    return bool(function.overloads) or _is_on_disk(function)


def inline(function: Function) -> Function:
    """Compile a small function that only kernels call into each of its callers."""
    return cast(
        Function, numba.njit(**OPTIONS, no_cpython_wrapper=True, forceinline=True, _nrt=False)(function)
    )


@cache
def _digest(path: Path) -> str:
    """Return a hash of a module's source, and of every module of the core that it imports at its top."""
    source = path.read_bytes()
    digest = sha256(source)
    for name in re.findall(r"(?m)^from cutset\.core\.([\w.]+) import", source.decode()):
        module = _CORE.joinpath(*name.split("."))
        digest.update(
            _digest(module / "__init__.py" if module.is_dir() else module.with_suffix(".py")).encode()
        )
    return digest.hexdigest()[:16]


@cache
def _cache_folder(module: str, filename: str) -> Path | None:
    """Return the folder for a module's kernels, or None if it cannot be written.

    A cached kernel imports its module by name, so a module that has moved must not find its old folder.
    """
    root = Path(os.environ.get("CUTSET_CACHE_DIR") or user_cache_path("cutset"))
    folder = root / "kernels" / f"{module}-{_digest(Path(filename))}-{numba.__version__}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


class _Locator:
    """Tells Numba where a kernel is cached. Installations with the same source share the folder."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._module, self._code = function.__module__, function.__code__

    @classmethod
    def from_function(cls, function: Callable[..., Any], filename: str) -> Self:
        return cls(function)

    def get_cache_path(self) -> str:
        return str(_cache_folder(self._module, self._code.co_filename))

    def ensure_cache_path(self) -> None:
        Path(self.get_cache_path()).mkdir(parents=True, exist_ok=True)

    def get_source_stamp(self) -> str:
        return _digest(Path(self._code.co_filename))

    def get_disambiguator(self) -> str:
        return str(self._code.co_firstlineno)


class _CacheImpl(CompileResultCacheImpl):  # type: ignore[misc]
    _locator_classes = (_Locator,)


class _Cache(FunctionCache):  # type: ignore[misc]
    _impl_class = _CacheImpl

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first import its whole compiler and SciPy. A finished kernel needs only the runtime.
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


class _Announcer(numba.core.event.Listener):  # type: ignore[misc]
    def on_start(self, event: Any) -> None:
        if event.data["dispatcher"].py_func.__module__.startswith("cutset."):
            announce_compilation()

    def on_end(self, event: Any) -> None:
        pass


numba.core.event.register("numba:compile", _Announcer())
