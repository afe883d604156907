"""The progress bar that the command and the client show."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from cutset.core.executor import Progress, no_progress


def printable(text: str) -> str:
    """Escape control characters, so that an id or a file name cannot steer the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


@contextmanager
def progress_bar(subject: str) -> Iterator[Progress]:
    """Yield a function that shows a phase and its share done, in a terminal or a notebook."""
    if not sys.stderr.isatty() and "ipykernel" not in sys.modules:
        yield no_progress
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
    )
    # Rich's own notebook display needs ipywidgets, and a notebook redraws a line as a terminal does.
    console = Console(stderr=True, force_terminal=True, force_jupyter=False)
    with progress.Progress(*columns, console=console, transient=True, redirect_stdout=False) as bar:
        bar.add_task(printable(subject), total=None)
        task = bar.tasks[0]

        def show(phase: str, done: float | None) -> None:
            # `update` cannot take a total away again, and a full bar would stop the clock.
            task.total = None if done is None else 1.0
            bar.update(task.id, description=printable(f"{subject}: {phase}"), completed=min(done or 0, 0.999))

        yield show
