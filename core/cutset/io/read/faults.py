"""Errors about a file: counting its bad lines, and putting its name in the message."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from cutset.core.errors import InputError
from cutset.io.text.messages import counted


@dataclass
class FaultLog:
    """Collects the faults in a file, so that one error can name the first and say how many are like it."""

    unit: str = "line"
    """What the messages call a place in the file: a line, a row or an item."""
    _kinds: dict[str, tuple[int, str, int]] = field(default_factory=dict)
    """For each kind of fault: its first line, the cause there, and how many lines have it."""

    def __bool__(self) -> bool:
        return bool(self._kinds)

    def add(self, kind: str, line: int, cause: str, count: int = 1) -> None:
        """Record `count` faults of one kind, of which the first is at `line`."""
        first, first_cause, earlier = self._kinds.get(kind, (line, cause, 0))
        self._kinds[kind] = (*min((first, first_cause), (line, cause)), earlier + count)

    def update(self, other: "FaultLog") -> None:
        for kind, fault in other._kinds.items():
            self.add(kind, *fault)

    @property
    def count(self) -> int:
        return sum(count for _, _, count in self._kinds.values())

    def first(self) -> str:
        """Return the place and the cause of the earliest fault."""
        line, cause, _ = self._earliest()
        return f"{self.unit} {line}: {cause}"

    def check(self) -> None:
        """Raise for the earliest fault, if there is one."""
        if self._kinds:
            raise self.error()

    def error(self) -> InputError:
        return InputError(f"{self.first()} ({counted(self._earliest()[2], f'such {self.unit}')})")

    def _earliest(self) -> tuple[int, str, int]:
        return min(self._kinds.values(), key=lambda fault: fault[0])


@contextmanager
def prefix_errors(filename: str) -> Iterator[None]:
    """Start each error about a file with the user's name for it, and never show its path on a server."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{filename}: {' '.join(str(error).splitlines())}") from error.__cause__
    except OSError as error:
        if error.filename is None:
            raise
        raise InputError(f"{filename}: {error.strerror}") from error
