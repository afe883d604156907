"""How a reader asks for memory that its file's size does not foretell, before it allocates any.

A few bytes can declare a hundred million vertices, or repeat a long value in every row. By default a claim is
judged against the machine. A worker judges it against its own memory, and against what it has reserved.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from cutset.core.errors import LimitError
from cutset.core.runtime.machine import usable_memory

JudgeClaim = Callable[[str, float, str], None]
"""Takes what `claim_memory` does, and raises if the reader may not go on."""

_FREE_BYTES = 2**24


def _against_machine(work: str, need: float, advice: str) -> None:
    if need > (memory := usable_memory()):
        raise LimitError(
            f"{work} is estimated to need {need / 1e9:,.2f} GB of memory, and this machine has "
            f"{memory / 1e9:,.2f} GB; {advice}"
        )


_judge: ContextVar[JudgeClaim] = ContextVar("judge", default=_against_machine)


def claim_memory(work: str, need: float, advice: str) -> None:
    """Raise unless the read may take `need` bytes in all. Call it on the thread that began the read."""
    if need > _FREE_BYTES:
        _judge.get()(work, need, advice)


def claim_repeated_ids(id_bytes: float) -> None:
    """Claim for a block of lines that name a vertex once, and whose edges each get a copy of its id."""
    claim_memory("repeating each id for its neighbours", 4 * id_bytes, "use shorter ids")


@contextmanager
def claims_judged_by(judge: JudgeClaim) -> Iterator[None]:
    token = _judge.set(judge)
    try:
        yield
    finally:
        _judge.reset(token)
