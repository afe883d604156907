"""The first rows of a file, as its reader saw them, for a preview.

A reader notes them as soon as it knows them, and again when it knows better. So they are there even if the
file is then refused, which is when they help most. Unless somebody is watching, noting them costs nothing.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from itertools import islice

from pydantic import BaseModel, Field

from cutset.core.errors import InputError

MAX_ROWS = 10
MAX_COLUMNS = 50
MAX_CHARACTERS = 120


class FirstRows(BaseModel):
    """The top of a file. A long cell is cut short, and ends in an ellipsis."""

    columns: list[str] = Field(
        description="Their names, or their numbers from 1. If the file is no table there are none, and each "
        "row is one line of its text."
    )
    rows: list[list[str]]
    more_columns: int = Field(default=0, description="How many further columns are left out.")


@dataclass
class Watcher:
    first_rows: FirstRows | None = None


_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


@contextmanager
def watching_first_rows() -> Iterator[Watcher]:
    """Keep the first rows of the graph file that this thread reads."""
    token = _watcher.set(watcher := Watcher())
    try:
        yield watcher
    finally:
        _watcher.reset(token)


def note_first_rows(columns: Sequence[str], read_rows: Callable[[], Iterable[Iterable[str]]]) -> None:
    """Tell any watcher. `read_rows` need give only `MAX_ROWS` rows of `MAX_COLUMNS` cells."""
    if (watcher := _watcher.get()) is None:
        return
    # A fault may be in a column that the import ignores. If it is not, the import reports it.
    with suppress(InputError):
        watcher.first_rows = FirstRows(
            columns=_shortened(columns),
            rows=[_shortened(row) for row in islice(read_rows(), MAX_ROWS)],
            more_columns=max(len(columns) - MAX_COLUMNS, 0),
        )


def _shortened(cells: Iterable[str]) -> list[str]:
    return [
        cell if len(cell) <= MAX_CHARACTERS else f"{cell[: MAX_CHARACTERS - 1]}…"
        for cell in islice(cells, MAX_COLUMNS)
    ]
