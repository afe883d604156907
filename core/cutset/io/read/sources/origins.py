"""Where a file or a folder is, and which version of each of its files is there now."""

import os
import stat
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cutset.core.errors import InputError
from cutset.io.read.sources.catalogued_tables import CATALOGUED_TABLES
from cutset.io.read.sources.globs import Glob, split_glob
from cutset.io.read.sources.writers import Writer, writer_of
from cutset.io.text.messages import shown

if TYPE_CHECKING:
    from pyarrow.parquet import FileMetaData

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
    glob: Glob | None = None
    """If it is a folder, which of its files are meant."""

    @abstractmethod
    def list_files(self) -> Listing:
        """Return its files as they are now, or raise `FileNotFoundError`."""

    @abstractmethod
    def fetch(self, files: Listing) -> None:
        """Make these files readable under `path`."""

    @abstractmethod
    def read_footers(self, sizes: Mapping[str, int]) -> Iterable["FileMetaData | None"]:
        """Give the Parquet footer of each of these files without fetching it, or None if it has none."""

    @abstractmethod
    def names_in(self, location: str) -> list[str]:
        """Return the names in a folder nearby, or none if it is missing or may not be read."""

    @abstractmethod
    def rest_seconds(self, name: str) -> float:
        """Return how long one of its files must have stayed the same to count as whole."""

    def _matching(self, files: Listing) -> Listing:
        """Return the files that any glob takes, and the names around them that say what table they are of."""
        if self.glob is None:
            return files
        taken = {name for name in files if self.glob.takes(name) and not is_hidden(name)}
        if not taken:
            raise InputError(f"no file matches {shown('/'.join(self.glob.steps))}")
        if any(name.startswith(DELTA_LOG) for name in files):
            raise InputError(
                "these are files of a Delta table, and may hold deleted rows; name the table's folder"
            )
        folders = {"", *(name[:end] for name in taken for end, mark in enumerate(name) if mark == "/")}
        return {name: files[name] for name in files if name in taken or _folder_told_of(name) in folders}


class LocalOrigin(Origin, os.PathLike[str]):
    """A file, a folder or a glob on disk.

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
        self._place, self.glob = split_glob(os.fspath(path), os.path.lexists)
        self.path = path if isinstance(path, Path) and self.glob is None else Path(self._place)
        self._given, self._fresh_seconds, self._check_link = os.fspath(path), fresh_seconds, check_link
        self._is_pipe = False

    @cached_property
    def location(self) -> str:  # type: ignore[override]
        return os.path.realpath(self._place)

    def __fspath__(self) -> str:
        return self._given

    def list_files(self) -> Listing:
        if not self._is_pipe:
            self._check_link(self._place)
            facts = self.path.stat()
            if stat.S_ISREG(facts.st_mode) and self.glob is None:
                return {LONE_FILE: _stamp(facts)}
            if stat.S_ISDIR(facts.st_mode) or self.glob is not None:
                # The path may be a link such as `latest`, which now leads elsewhere.
                self.location = os.path.realpath(self.path)
                return self._matching(dict(self._walk(self.location, "", ())))
        # A pipe cannot be read again, so it has only one version.
        self._is_pipe = True
        return {LONE_FILE: Stamp(0, 0)}

    def fetch(self, files: Listing) -> None:
        pass

    def read_footers(self, sizes: Mapping[str, int]) -> Iterator["FileMetaData | None"]:
        return (read_footer(self.path / name) for name in sizes)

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
            if self.glob is not None and not self.glob.leads_on(name):
                yield name + "/" * entry.is_dir(follow_symlinks=False), Stamp(0, 0)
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
            if not is_hidden(inside) and (self.glob is None or self.glob.covers(inside, name)):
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


def read_footer(file: Path | bytes) -> "FileMetaData | None":
    """Return a Parquet file's footer, given its path or its end. Damage is reported when it is read."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    with (
        suppress(pa.ArrowException, OSError, UnicodeError),
        pa.OSFile(str(file)) if isinstance(file, Path) else pa.BufferReader(file) as stream,
    ):
        return pq.ParquetFile(stream).metadata
    return None


def _folder_told_of(name: str) -> str | None:
    """Return the folder that a writer's bookkeeping is about, or None for any other name."""
    for sign in CATALOGUED_TABLES.values():
        if found := sign.search(name):
            return name[: found.start()]
    steps = name.split("/")
    return next(("/".join(steps[:index]) for index, step in enumerate(steps) if is_hidden(step)), None)


def _stamp(facts: os.stat_result) -> Stamp:
    # A writer can put the time of modification back, but not the time of the last change.
    return Stamp(facts.st_size, facts.st_mtime, (facts.st_ino, facts.st_ctime_ns))
