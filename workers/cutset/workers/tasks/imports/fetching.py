"""Bringing an upload or a source to a worker's disk, where the readers can open it."""

import os
import select
import shutil
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from threading import get_ident
from time import monotonic
from typing import TypeVar

from cutset.core.errors import InputError, LimitError
from cutset.io.read.faults import prefix_errors
from cutset.io.read.importing.dispatch import part_filter_of
from cutset.io.read.sources.origins import LocalOrigin
from cutset.io.read.sources.parts import Snapshot
from cutset.io.read.sources.versions import read_one_version
from cutset.io.store.files import read_range
from cutset.workers.attempts import ExternalUri, ImportAttempt, Upload, UploadedFile
from cutset.workers.storage.remote_origin import RemoteOrigin
from cutset.workers.storage.roots import under_roots
from cutset.workers.storage.store import is_local, locate
from cutset.workers.tasks.attempt_monitors import Monitor
from cutset.workers.tasks.local_folder import worker_folder

Answer = TypeVar("Answer")
_BLOCK_BYTES = 2**23
_SMALL_BYTES = 2**18
_FRESH_SECONDS = 1.0
"""Longer than the commands wait, since a schedule may fire at any point of the export that it reads."""
PIPE_IDLE_SECONDS = 60.0
"""How long a named pipe may give nothing. It is as long as an HTTP server may."""
_PIPE_POLL_SECONDS = 0.1


@contextmanager
def empty_folder() -> Iterator[Path]:
    """Lend this thread's folder. Making and removing one costs a tenth of a small import."""
    folder = worker_folder() / f"import-{get_ident()}"
    folder.mkdir(exist_ok=True)
    try:
        yield folder
    finally:
        for path in folder.iterdir():
            (shutil.rmtree if path.is_dir() else os.unlink)(path)


def read_if_small(attempt: ImportAttempt, upload: Upload) -> bytes | None:
    """Return the content of a small graph file. A copy on the disk would cost a third of its import."""
    file = upload.graph
    if not 0 < file.size <= _SMALL_BYTES:
        return None
    return read_range(*attempt.store.locate(upload.location), file.offset, file.size)


def fetch_uploaded(
    attempt: ImportAttempt, upload: Upload, file: UploadedFile, target: Path, monitor: Monitor
) -> Path:
    filesystem, path = attempt.store.locate(upload.location)
    if is_local(attempt.store.root) and file.size == Path(path).stat().st_size:
        return Path(path)
    end = file.offset + file.size
    with target.open("wb") as copy:
        for start in range(file.offset, end, _BLOCK_BYTES):
            monitor.stop.check()
            copy.write(read_range(filesystem, path, start, min(_BLOCK_BYTES, end - start)))
    return target


def source_name(source: ExternalUri) -> str:
    return source.uri.rstrip("/").rpartition("/")[2]


def read_source(
    attempt: ImportAttempt,
    source: ExternalUri,
    read: Callable[[Snapshot], Answer],
    target: Path,
    monitor: Monitor,
    before_download: Callable[[int], None],
) -> Answer:
    """Return what `read` makes of one whole version of a source, which is a file, a folder or a glob.

    A pipe or a remote source is copied to `target`. `before_download` is given a remote one's size, and may
    raise.
    """

    def check_size(size: int) -> None:
        if size > attempt.max_source_bytes:
            raise LimitError(f"it is over the limit of {attempt.max_source_bytes:,} bytes")

    def admit(size: int) -> None:
        check_size(size)
        before_download(size)

    check_roots = partial(
        under_roots, roots=source.roots, setting="CUTSET_SOURCE_ROOTS", private=source.private
    )
    url, name, check = check_roots(source.uri), source_name(source), monitor.stop.check
    part_filter = part_filter_of(attempt.options)
    if is_local(url):
        local = LocalOrigin(url, fresh_seconds=_FRESH_SECONDS, check_link=check_roots)
        with _reporting_absence(source):
            is_pipe = stat.S_ISFIFO(local.path.stat().st_mode)
            if is_pipe:
                with prefix_errors(name):
                    _copy_pipe(url, target, check_size, check)
        if is_pipe:
            return read(target)
        return read_one_version(local, read, name, check, part_filter)
    with _reporting_absence(source):
        if url.startswith(("http://", "https://")):
            from cutset.workers.storage.http_download import download_whole

            with prefix_errors(name):
                snapshot: Snapshot = download_whole(url, target, check_roots, admit, check)
        else:
            filesystem, path = locate(url, attempt.store.options_for(url))
            origin = RemoteOrigin(filesystem, path, url, target, admit, check)
            # The folder above a glob's first wildcard is listed whole.
            check_roots(origin.location)
            # Once the copy is known to be whole, the source may change as it likes.
            snapshot = read_one_version(origin, lambda fetched: fetched, name, check, part_filter)
    return read(snapshot)


def _copy_pipe(pipe: str, target: Path, check_size: Callable[[int], None], check: Callable[[], None]) -> None:
    """Copy a named pipe. A plain read would wait for its writer for ever, and could not be stopped."""
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as source, target.open("wb") as copy:
        poller, heard = select.poll(), monotonic()
        poller.register(source, select.POLLIN)
        while monotonic() - heard < PIPE_IDLE_SECONDS:
            check()
            chunk = source.read(2**16) if poller.poll(1000 * _PIPE_POLL_SECONDS) else None
            if chunk == b"":
                return
            if chunk:
                copy.write(chunk)
                check_size(copy.tell())
                heard = monotonic()
    raise InputError(f"it is a named pipe, and nothing was written to it for {PIPE_IDLE_SECONDS:g} s")


@contextmanager
def _reporting_absence(source: ExternalUri) -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        cause = "it may not be read" if isinstance(error, PermissionError) else "there is no such file"
        raise InputError(f"{source.uri}: {cause}") from error
