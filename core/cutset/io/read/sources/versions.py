"""Reading one whole version of a file or a folder that another program may be writing."""

import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Protocol, TypeVar

from cutset.core.errors import CutsetError, InputError, SourceChanging
from cutset.io.read.faults import prefix_errors
from cutset.io.read.sources import origins
from cutset.io.read.sources.folders import find_parts, is_delta
from cutset.io.read.sources.origins import LONE_FILE, Listing, LocalOrigin, Origin
from cutset.io.read.sources.parts import Parts, Snapshot

PATIENCE_SECONDS = 30.0
"""How long after its first change a source may go on changing, before reading it fails."""
_LOOK_SECONDS = 0.25
_PAUSE_SECONDS = 0.05
Answer = TypeVar("Answer")


class PartFilter(Protocol):
    """Says which parts of a table are wanted."""

    def relevant(self, files: Listing) -> Listing:
        """Leave out the files that their names rule out, such as today's, which may still be written."""

    def choose(self, parts: Parts, origin: Origin) -> Parts:
        """Return the parts to fetch and to read."""


class Patience:
    """Waits for a source that changes, but not for ever. `check` is called meanwhile, and may raise."""

    def __init__(self, check: Callable[[], None] = lambda: None) -> None:
        self._check = check
        self._deadline: float | None = None

    @property
    def has_seen_change(self) -> bool:
        return self._deadline is not None

    def note_change(self) -> None:
        self._deadline = self._deadline or time.monotonic() + PATIENCE_SECONDS
        if time.monotonic() > self._deadline:
            raise SourceChanging(
                f"it is still being written: it kept changing for over {PATIENCE_SECONDS:g} s; "
                "try again once its writer has finished"
            )

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self._check()
            time.sleep(min(left, _PAUSE_SECONDS))


def read_one_version(
    origin: Origin,
    read: Callable[[Snapshot], Answer],
    name: str | None = None,
    check: Callable[[], None] = lambda: None,
    part_filter: PartFilter | None = None,
) -> Answer:
    """Return what `read` makes of a source that stayed the same meanwhile, calling it again if need be.

    `name` is put before any error but those of `read`. `check` is called while waiting, and may raise.
    The parts of a table that `part_filter` leaves out are not fetched.
    """

    def naming() -> AbstractContextManager[None]:
        return nullcontext() if name is None else prefix_errors(name)

    patience = Patience(check)
    while True:
        with naming():
            files = wait_for_rest(origin, patience, part_filter)
        # A commit to a Delta table leaves the files of the versions before it as they are.
        may_change = not is_delta(files)
        try:
            with naming():
                snapshot = _take_snapshot(origin, files, part_filter)
            answer = read(snapshot)
        except Exception as error:
            # Half of a file can fail in any way. Being told to stop, or to ask for memory, is no failure.
            is_signal = isinstance(error, CutsetError) and not isinstance(error, InputError)
            if is_signal or not (may_change and has_changed(origin, files, part_filter)):
                raise
        else:
            if not (may_change and has_changed(origin, files, part_filter)):
                return answer
            del answer
        with naming():
            patience.note_change()


def wait_for_rest(origin: Origin, patience: Patience, part_filter: PartFilter | None = None) -> Listing:
    """Return a source's files once no writer seems to be at work. Old files are not waited for."""
    files = _look(origin) if patience.has_seen_change else origin.list_files()
    since = time.monotonic()
    while files is None or not is_delta(files):
        relevant = _relevant(files, part_filter)
        left = _seconds_to_wait(origin, relevant or {}, time.monotonic() - since, patience.has_seen_change)
        if left <= 0:
            break
        patience.pause(min(left, _LOOK_SECONDS))
        if _relevant(files := _look(origin), part_filter) != relevant:
            patience.note_change()
            since = time.monotonic()
    return origin.list_files() if files is None else files


def has_changed(origin: Origin, files: Listing, part_filter: PartFilter | None = None) -> bool:
    latest = _look(origin)
    return latest != files and _relevant(latest, part_filter) != _relevant(files, part_filter)


def _relevant(files: Listing | None, part_filter: PartFilter | None) -> Listing | None:
    return files if files is None or part_filter is None else part_filter.relevant(files)


def as_snapshot(given: Snapshot) -> Snapshot:
    """Turn the path of a folder into the parts that it has now."""
    if isinstance(given, Path) and given.is_dir():
        return _take_snapshot(origin := LocalOrigin(given), origin.list_files())
    return given


def _take_snapshot(origin: Origin, files: Listing, part_filter: PartFilter | None = None) -> Snapshot:
    """Fetch the file, or the parts of the table, that `files` lists."""
    if LONE_FILE in files:
        origin.fetch(files)
        return origin.path
    if is_delta(files):
        from cutset.io.read.sources.delta import find_delta_parts

        parts, files = find_delta_parts(origin, files)
    else:
        parts = find_parts(origin, files)
    if part_filter is not None:
        parts = part_filter.choose(parts, origin)
    origin.fetch({name: files[name] for name in parts.sizes})
    return parts


def _look(origin: Origin) -> Listing | None:
    """List a source that was there before. Its writer may have removed it, to write it anew."""
    try:
        return origin.list_files()
    except (FileNotFoundError, InputError):
        return None


def _seconds_to_wait(origin: Origin, files: Listing, watched: float, has_seen_change: bool) -> float:
    """Return how much longer files must stay the same, which they have been seen to for `watched` seconds."""
    left, now = origins.CHANGING_SECONDS - watched if has_seen_change else 0, time.time()
    for name, stamp in files.items():
        # Another machine's clock may have given a time in the future.
        if (age := max(abs(now - stamp.modified), watched)) < origins.OPEN_SECONDS:
            left = max(left, origin.rest_seconds(name) - age)
    return left
