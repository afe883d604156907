"""What surrounds the compiling of kernels, and needs no import of Numba."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Lock, local
from time import perf_counter

_listeners: list[Callable[[], None]] = []


class _CompileTime:
    """How long this process has spent compiling or loading kernels, on any of its threads."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._depth, self._since, self._seconds = 0, 0.0, 0.0

    def seconds(self) -> float:
        with self._lock:
            return self._seconds + (perf_counter() - self._since if self._depth else 0)

    @contextmanager
    def counting(self) -> Iterator[None]:
        self._nest(1)
        try:
            yield
        finally:
            self._nest(-1)

    def _nest(self, step: int) -> None:
        with self._lock:
            now = perf_counter()
            self._seconds += now - self._since if self._depth else 0
            self._depth, self._since = self._depth + step, now


compile_time = _CompileTime()
_thread = local()


def job_clock() -> float:
    """Return the seconds of a clock that stands still while kernels are compiled, to time a job's phases."""
    return perf_counter() - compile_time.seconds() - float(getattr(_thread, "elsewhere", 0))


def discount_compilation(seconds: float, since: float) -> None:
    """Take compiling that another process did off this thread's `job_clock`, but not back past `since`.

    That bound keeps workers that waited for one kernel at the same time from counting more than once.
    """
    _thread.elsewhere = getattr(_thread, "elsewhere", 0) + max(min(seconds, job_clock() - since), 0)


@contextmanager
def on_compilation(listener: Callable[[], None]) -> Iterator[None]:
    """Call `listener` whenever this process starts to compile a kernel that is not in the disk cache."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def announce_compilation() -> None:
    for listener in tuple(_listeners):
        listener()


@contextmanager
def collection_paused() -> Iterator[None]:
    """Hold off the garbage collector, for work that makes many objects and frees few, as compiling does."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
