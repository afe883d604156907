"""Showing that work is going on: progress bars, and the notice that kernels are being compiled."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from typing import TYPE_CHECKING

from cutset.cli.output.console import say

if TYPE_CHECKING:
    from cutset.core.executor import Progress

COMPILATION_NOTICE = "Compiling kernels. This happens once; later runs start at once."


def progress_bar(subject: str) -> AbstractContextManager["Progress"]:
    from cutset.core import terminal

    return terminal.progress_bar(subject)


@contextmanager
def compilation_notice() -> Iterator[None]:
    """Say once that kernels are being compiled, if any are."""
    from cutset.core.runtime.compile_hooks import on_compilation

    with on_compilation(cache(lambda: say(COMPILATION_NOTICE))):
        yield
