"""What surrounds the compiling of kernels, and needs no import of Numba."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[], None]] = []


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
