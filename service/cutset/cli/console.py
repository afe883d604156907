"""Messages for the person at the terminal. They go to stderr, so that stdout holds only results."""

import sys


def printable(text: str) -> str:
    """Return text that is safe to print. Most is, and then the library need not be loaded."""
    if text.isprintable():
        return text
    from cutset.core import terminal

    return terminal.printable(text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def report_error(error: BaseException | str, subject: str | None = None) -> None:
    """Print an error as one line, naming the file or job that it is about."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        message = f"{error.filename}: {error.strerror}"
    else:
        message = "out of memory" if isinstance(error, MemoryError) else str(error)
    say(f"error: {message}" if subject is None or subject in message else f"error: {subject}: {message}")
