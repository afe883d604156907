"""The errors that Cutset raises on purpose. Each message is one line that names the cause."""

from collections.abc import Iterable
from difflib import get_close_matches


class CutsetError(Exception):
    """Base of every error whose message is meant for the user."""

    code = "failed"
    """The kind of error, for programs. A message may be reworded, but a code never changes its meaning."""


class InputError(CutsetError, ValueError):
    """A graph, file or partition that cannot be used as given."""

    code = "invalid_input"


class ParameterError(InputError):
    """An unknown method or option, or a value that it cannot take."""

    code = "invalid_parameter"


class LimitError(InputError):
    """Input past a stated limit, or a job estimated not to fit."""

    code = "limit_exceeded"


class SourceChanging(InputError):
    """A file or a folder went on changing, so that no whole version of it could be read."""

    code = "source_changing"


class ConvergenceError(CutsetError):
    """A solver and its fallbacks did not reach the required accuracy."""

    code = "not_converged"


class Stopped(CutsetError):
    """The job was asked to stop before it finished."""

    code = "stopped"


class TimedOut(CutsetError):
    """The job ran for longer than its timeout."""

    code = "timed_out"


class OutOfMemory(CutsetError):
    """A worker could not allocate the memory that its task needed."""

    code = "out_of_memory"


class TaskLost(CutsetError):
    """A task on the user's own Dask cluster was lost each time that it was tried."""

    def __init__(self, message: str, key: str = "") -> None:
        super().__init__(message)
        self.key = key


def unknown_name(kind: str, name: object, known: Iterable[str]) -> ParameterError:
    """Build the error for a misspelt name, with the nearest known one."""
    choices = sorted(known)
    nearest = get_close_matches(str(name), choices, n=1, cutoff=0.5)
    hint = f"did you mean {nearest[0]!r}? " if nearest else ""
    return ParameterError(f"unknown {kind} {name!r}: {hint}(known: {', '.join(choices) or 'none'})")
