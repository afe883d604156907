"""Where a file or a folder is, and which version of each of its files is there now."""

import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cutset.core.errors import InputError
from cutset.io.read.sources.writers import Writer, writer_of
from cutset.io.text.messages import shown

DELTA_LOG = "_delta_log/"
LONE_FILE = ""
"""The name under which an origin that is one file lists it."""
FRESH_SECONDS = 0.5
"""A file that changed this recently may be between two writes, even if no program has it open."""
CHANGING_SECONDS = 2.0
"""How long a file must stay the same after it was seen to change, or if its writers cannot be seen."""
OPEN_SECONDS = 5.0
"""How long a file must stay the same while another program has it open for writing."""


class Stamp(NamedTuple):
    """What tells one version of a file from another."""

    size: int
    modified: float
    tag: object = None
    """Such as an ETag."""


Listing = dict[str, Stamp]
"""Files by their paths within a folder. A name that ends in a slash is a folder, perhaps left unlisted."""


class Origin(ABC):
    """A file or a folder, on disk or elsewhere."""

    location: str
    """Its real path, or its URL."""
    path: Path
    """Where it is on this host's disk, once fetched."""

    @abstractmethod
    def list_files(self) -> Listing:
        """Return its files as they are now, or raise `FileNotFoundError`."""

    @abstractmethod
    def fetch(self, files: Listing) -> None:
        """Make these files readable under `path`."""

    @abstractmethod
    def names_in(self, location: str) -> list[str]:
        """Return the names in a folder nearby, or none if it is missing or may not be read."""

    @abstractmethod
    def rest_seconds(self, name: str) -> float:
        """Return how long one of its files must have stayed the same to count as whole."""


class LocalOrigin(Origin, os.PathLike[str]):
    """A file or a folder on disk.

    A program that has just written a file knows that it is whole. For a file that others write,
    `fresh_seconds` is how long it must have stayed the same even if it is closed. `check_link` is given the
    path, and each link below it that would be followed, and may raise.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        fresh_seconds: float = 0,
        check_link: Callable[[str], object] = lambda link: None,
    ) -> None:
        self.path, self.location = Path(path), os.path.realpath(path)
        self._given, self._fresh_seconds, self._check_link = os.fspath(path), fresh_seconds, check_link
        self._is_pipe = False

    def __fspath__(self) -> str:
        return self._given

    def list_files(self) -> Listing:
        if not self._is_pipe:
            self._check_link(self._given)
            facts = self.path.stat()
            if stat.S_ISREG(facts.st_mode):
                return {LONE_FILE: _stamp(facts)}
            if stat.S_ISDIR(facts.st_mode):
                # The path may be a link such as `latest`, which now leads elsewhere.
                self.location = os.path.realpath(self.path)
                return dict(self._walk(self.location, "", ()))
        # A pipe cannot be read again, so it has only one version.
        self._is_pipe = True
        return {LONE_FILE: Stamp(0, 0)}

    def fetch(self, files: Listing) -> None:
        pass

    def names_in(self, location: str) -> list[str]:
        try:
            return [entry.name for entry in Path(location).iterdir()]
        except OSError:
            return []

    def rest_seconds(self, name: str) -> float:
        match writer_of(self.path / name):
            case Writer.OTHER_PROCESS:
                return OPEN_SECONDS
            case Writer.THIS_PROCESS:
                # Most likely it is the caller, with a temporary file that it has flushed and not closed.
                return max(FRESH_SECONDS, self._fresh_seconds)
            case Writer.UNKNOWN:
                return CHANGING_SECONDS if self._fresh_seconds else 0
            case Writer.NONE:
                return self._fresh_seconds

    def _walk(self, folder: str, prefix: str, above: tuple[str, ...]) -> Iterator[tuple[str, Stamp]]:
        """Yield the files under the real path `folder`, which was reached through the folders `above`."""
        with os.scandir(folder) as scan:
            entries = list(scan)
        for entry in entries:
            name = prefix + entry.name
            if is_hidden(entry.name) and not f"{name}/".startswith(DELTA_LOG):
                yield name + "/" * entry.is_dir(), Stamp(0, 0)
                continue
            target = self._follow(entry.path, name, (*above, folder)) if entry.is_symlink() else entry.path
            # A file that has just been deleted makes this listing differ from the next, or is not missed.
            with suppress(FileNotFoundError):
                if target is not None and entry.is_dir():
                    yield from self._walk(target, f"{name}/", (*above, folder))
                elif entry.is_file():
                    yield name, _stamp(entry.stat())

    def _follow(self, link: str, name: str, above: tuple[str, ...]) -> str | None:
        """Return where a link leads, or None if it is only another name for a folder that is read anyway."""
        self._check_link(link)
        target = Path(os.path.realpath(link))
        if not target.exists():
            raise InputError(f"the link {shown(name)} leads to nothing")
        if any(Path(folder).is_relative_to(target) for folder in above):
            raise InputError(f"the link {shown(name)} leads to a folder that holds it")
        if target.is_dir() and target.is_relative_to(self.location):
            inside = target.relative_to(self.location).as_posix()
            if not is_hidden(inside):
                if "=" in Path(name).name:
                    raise InputError(f"{shown(name)} is a link to {shown(inside)}, which would count twice")
                return None
        return str(target)


def named_by_user(path: Path) -> LocalOrigin:
    """Return the origin of a path on the command line. Starting the command takes up most of the wait."""
    return LocalOrigin(path, fresh_seconds=FRESH_SECONDS)


def as_origin(path: str | os.PathLike[str]) -> LocalOrigin:
    return path if isinstance(path, LocalOrigin) else LocalOrigin(path)


def is_hidden(name: str) -> bool:
    """Whether a path within a table's folder is its writer's bookkeeping. `_day=1` is a partition."""
    return name.endswith("_$folder$") or any(
        step.startswith(".") or (step.startswith("_") and "=" not in step) for step in name.split("/")
    )


def _stamp(facts: os.stat_result) -> Stamp:
    # A writer can put the time of modification back, but not the time of the last change.
    return Stamp(facts.st_size, facts.st_mtime, (facts.st_ino, facts.st_ctime_ns))
