"""Messages for the person at the terminal. They go to stderr, so that stdout holds only results."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


def printable(text: str) -> str:
    """Escape control characters. Most text has none, and is returned without loading the library."""
    if text.isprintable():
        return text
    from cutset.core import terminal

    return terminal.printable(text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


@contextmanager
def printing_warnings(logger_name: str) -> Iterator[None]:
    """Print what the named logger emits as warnings and notes, until the block ends."""
    import logging

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            say(f"{'warning' if record.levelno >= logging.WARNING else 'note'}: {record.getMessage()}")

    logger, handler = logging.getLogger(logger_name), Handler()
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


def report_error(error: BaseException | str, subject: str | None = None) -> None:
    """Print an error as one line, naming the file or job that it is about."""
    if isinstance(error, OSError) and error.filename and error.strerror:
        message = f"{error.filename}: {error.strerror}"
    else:
        message = "out of memory" if isinstance(error, MemoryError) else str(error)
    say(f"error: {message}" if subject is None or subject in message else f"error: {subject}: {message}")
