"""The one way that kernels are compiled and cached.

Numba's disk cache misses changes to a callee in another file and has no writer lock. So each kernel
module gets a folder named after its own source and that of the kernel modules it imports, and a
kernel is compiled under a file lock, which also keeps two workers from doing the same work.
"""

import os
import re
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from filelock import FileLock
from numba.core.caching import FunctionCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.runtime import rtsys
from platformdirs import user_cache_path

from cutset.core.compiling import announce_compilation, collection_paused

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile `function` on its first call, to run without the GIL, and keep it on disk."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    folder = _cache_folder(function.__code__.co_filename)
    if folder is None:
        return cast(Function, dispatcher)
    configured, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        dispatcher._cache = _Cache(function)
    finally:
        numba.config.CACHE_DIR = configured
    compile_unlocked = dispatcher.compile

    def compile_locked(signature: Any) -> Any:
        # Numba's own lock comes first, as it does when a caller is being compiled.
        with global_compiler_lock, FileLock(folder / f"{function.__name__}.lock"), collection_paused():
            return compile_unlocked(signature)

    dispatcher.compile = compile_locked
    return cast(Function, dispatcher)


def inline(function: Function) -> Function:
    """Compile a small function that only kernels call into each of its callers."""
    return cast(
        Function, numba.njit(**_OPTIONS, no_cpython_wrapper=True, forceinline=True, _nrt=False)(function)
    )


@cache
def _digest(path: Path) -> str:
    source = path.read_bytes()
    imported = re.findall(rb"^from cutset\.core\.(kernels\.\w+|arrays) import", source, re.MULTILINE)
    core = Path(__file__).parent.parent
    below = "".join(_digest(core / f"{name.decode().replace('.', '/')}.py") for name in imported)
    return sha256(source + below.encode()).hexdigest()[:16]


@cache
def _cache_folder(filename: str) -> Path | None:
    """Return the folder for a module's kernels, or None if it cannot be written."""
    root = Path(os.environ.get("CUTSET_CACHE_DIR") or user_cache_path("cutset"))
    folder = root / "kernels" / f"{Path(filename).stem}-{_digest(Path(filename))}-{numba.__version__}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


class _Cache(FunctionCache):  # type: ignore[misc]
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
