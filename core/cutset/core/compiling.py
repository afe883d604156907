"""Telling the user that kernels are being compiled, without importing Numba to listen for it."""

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
