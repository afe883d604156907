"""Limiting BLAS to one thread, so that sums keep one order and concurrent tasks do not compete for cores."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from threading import Lock
from typing import Any

from threadpoolctl import ThreadpoolController

_lock = Lock()
_limit = ExitStack()
_holders = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Limit BLAS to one thread inside the block.

    The limit applies to the whole process, so it is lifted only when the last thread leaves its block.
    """
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()


@cache
def _libraries() -> Any:
    # SciPy brings a BLAS of its own, which the controller sees only once it is loaded.
    import_module("scipy.linalg")
    return ThreadpoolController().select(user_api="blas")
