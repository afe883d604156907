"""Looking at a user's path without waiting for a mount that hangs, since others may wait for the caller."""

from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import wraps
from threading import Thread
from typing import Concatenate, ParamSpec, TypeVar

from cutset.core.errors import CutsetError

Answer = TypeVar("Answer")
Rest = ParamSpec("Rest")

PATIENCE_SECONDS = 5.0

_unanswered: set[str] = set()
"""The folders in which a look still hangs. Its thread cannot be ended, so no other is sent after it."""


class DiskSilent(CutsetError):
    """The disk that holds a source or an output does not answer."""

    code = "file_failed"


def in_good_time(look: Callable[Concatenate[str, Rest], Answer]) -> Callable[Concatenate[str, Rest], Answer]:
    """Return a function like `look`, which raises `DiskSilent` if its URI's disk does not answer."""

    @wraps(look)
    def bounded(uri: str, /, *args: Rest.args, **kwargs: Rest.kwargs) -> Answer:
        folder, answer = uri.rpartition("/")[0], Future[Answer]()

        def run() -> None:
            try:
                answer.set_result(look(uri, *args, **kwargs))
            except Exception as error:
                answer.set_exception(error)

        if folder not in _unanswered:
            Thread(target=run, name="cutset-look", daemon=True).start()
            if wait([answer], PATIENCE_SECONDS).done:
                return answer.result()
            _unanswered.add(folder)
            answer.add_done_callback(lambda _: _unanswered.discard(folder))
        raise DiskSilent(f"{uri}: the disk that holds it has not answered for {PATIENCE_SECONDS:g} s")

    return bounded
