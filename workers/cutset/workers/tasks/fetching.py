"""Bringing an upload or a source to a worker's disk, where the readers can open it."""

import os
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import get_ident
from typing import Any

from cutset.core.errors import InputError, LimitError
from cutset.workers.attempts import ExternalUri, ImportAttempt, Upload, UploadedFile
from cutset.workers.storage.roots import under_roots
from cutset.workers.storage.store import is_local, locate
from cutset.workers.tasks.attempt_monitors import Monitor
from cutset.workers.tasks.local_folder import worker_folder

_BLOCK_BYTES = 2**23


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


def fetch_uploaded(
    attempt: ImportAttempt, upload: Upload, file: UploadedFile, target: Path, monitor: Monitor
) -> Path:
    filesystem, path = attempt.store.locate(upload.location)
    if is_local(attempt.store.root) and file.size == Path(path).stat().st_size:
        return Path(path)
    _copy(filesystem, path, file.offset, file.size, target, monitor)
    return target


def fetch_source(
    attempt: ImportAttempt,
    source: ExternalUri,
    target: Path,
    monitor: Monitor,
    before_download: Callable[[int], None],
) -> Path:
    """Return a source, which is a file or a folder of Parquet files, on this host's disk.

    `before_download` is given a remote source's size, and may raise.
    """
    url = under_roots(source.uri, source.roots, setting="CUTSET_SOURCE_ROOTS")
    filesystem, path = locate(url, attempt.store.options)
    try:
        is_folder = filesystem.info(path)["type"] == "directory"
        files = filesystem.find(path, detail=True) if is_folder else {path: filesystem.info(path)}
    except (FileNotFoundError, NotADirectoryError, PermissionError) as error:
        cause = "it may not be read" if isinstance(error, PermissionError) else "there is no such file"
        raise InputError(f"{source.uri}: {cause}") from error
    if is_local(url):
        # A link inside a folder may lead out of the roots.
        for name in files:
            under_roots(name, source.roots, setting="CUTSET_SOURCE_ROOTS")
        return Path(path)
    if (size := sum(facts["size"] for facts in files.values())) > attempt.max_source_bytes:
        raise LimitError(f"{source.uri} is over the limit of {attempt.max_source_bytes:,} bytes")
    before_download(size)
    for name, facts in files.items():
        inside = Path(name).relative_to(path)
        if ".." not in inside.parts and not name.endswith("/"):
            (target / inside).parent.mkdir(parents=True, exist_ok=True)
            _copy(filesystem, name, 0, facts["size"], target / inside, monitor)
    return target


def _copy(filesystem: Any, path: str, offset: int, size: int, target: Path, monitor: Monitor) -> None:
    end = offset + size
    with target.open("wb") as file:
        for start in range(offset, end, _BLOCK_BYTES):
            monitor.stop.check()
            file.write(filesystem.cat_file(path, start=start, end=min(start + _BLOCK_BYTES, end)))
