"""Counting the bad lines of a file, so that one error can name the first and say how many there are."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from cutset.core.errors import InputError
from cutset.io.text.messages import counted


@dataclass
class Faults:
    unit: str = "line"
    _kinds: dict[str, tuple[int, str, int]] = field(default_factory=dict)
    """For each kind of fault: its first line, the cause there, and how many lines have it."""

    def __bool__(self) -> bool:
        return bool(self._kinds)

    def add(self, kind: str, line: int, cause: str, count: int = 1) -> None:
        first, first_cause, earlier = self._kinds.get(kind, (line, cause, 0))
        self._kinds[kind] = (*min((first, first_cause), (line, cause)), earlier + count)

    def update(self, other: "Faults") -> None:
        for kind, fault in other._kinds.items():
            self.add(kind, *fault)

    def check(self) -> None:
        """Raise for the earliest fault, if there is one."""
        if self._kinds:
            line, cause, count = min(self._kinds.values(), key=lambda fault: fault[0])
            raise InputError(f"{self.unit} {line}: {cause} ({counted(count, f'such {self.unit}')})")


@contextmanager
def prefix_errors(filename: str) -> Iterator[None]:
    """Put the user's name for a file, and never its place on a server, in the errors about it."""
    try:
        yield
    except InputError as error:
        raise type(error)(f"{filename}: {' '.join(str(error).splitlines())}") from error.__cause__
    except OSError as error:
        if error.filename is None:
            raise
        raise InputError(f"{filename}: {error.strerror}") from error
