"""What the commands that run or copy a service need of the operating system."""

import sys


def refuse_windows(command: str) -> None:
    """The service relies on POSIX signals, on flushing folders, and on removing files that are open."""
    if sys.platform == "win32":
        from cutset.core.errors import CutsetError

        raise CutsetError(f"`cutset {command}` does not run on Windows: use WSL or a Linux container")
