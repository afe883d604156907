"""Backup and restore: one copy of a deployment's records and files, run in either direction.

A backup is laid out as a data folder, whatever it was made from, so it restores to either database and
either storage. Files never change and are removed only after their record, which is what lets a running
service be copied.
"""

import shutil
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from sqlalchemy import Connection, func, select, union

from cutset.core.errors import CutsetError, ParameterError
from cutset.service.backend import Backend
from cutset.service.records.database import Database
from cutset.service.records.lease import lease_is_open
from cutset.service.records.tables import deployment, graphs, jobs, label_index, metadata, possible_endings
from cutset.service.records.tokens import revoke_all_tokens
from cutset.service.settings import Settings
from cutset.workers.facade import MARKER, Store, flush_files, writing

MAX_ROUNDS = 20
COPYING_THREADS = 8
_BLOCK_BYTES = 2**23
_LOCK = "cutset-backup.lock"
# The target keeps its own deployment id. With the source's, it could open the source's storage, and its
# janitor would delete files there. Triggers fill the label index.
_TABLES = [
    *(table for table in metadata.sorted_tables if table not in (deployment, label_index, possible_endings)),
    possible_endings,
]


@dataclass(frozen=True)
class Copied:
    counts: dict[str, int]
    """The rows of each table."""
    missing: list[str]
    """Files that a record refers to and the source did not have."""


def back_up(settings: Settings, folder: Path) -> Copied:
    """Write a backup into a new folder, which appears only once it is whole."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise ParameterError(f"{folder} exists: a backup goes into a new folder")
    Database.open(settings, create=False).close()
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    _remove_killed_backups(folder.parent)
    with (
        TemporaryDirectory(dir=folder.parent, prefix=f"{folder.name}.", suffix=".partial") as temporary,
        FileLock(Path(temporary, _LOCK)),
    ):
        building = Path(temporary, "backup")
        with _opened(settings) as source, _opened(_folder_settings(building)) as target:
            copied = _copy(source, target)
        building.replace(folder)
    flush_files([folder, folder.parent])
    return copied


def restore(settings: Settings, folder: Path, *, keep_tokens: bool = False) -> Copied:
    """Copy a backup into a deployment that is empty and stopped. Its records appear in one transaction.

    A backup cannot know which tokens were revoked after it, so all come back revoked, unless `keep_tokens`.
    """
    if not (folder / "cutset.db").is_file() or not (folder / "storage" / MARKER).is_file():
        raise ParameterError(f"{folder} is not a backup: it must hold cutset.db and storage/{MARKER}")
    with TemporaryDirectory() as temporary, _opened(settings) as target:
        with target.database.read() as connection:
            _check_empty(connection)
        target.store.make_private()
        # Opening a database upgrades it, and the backup is to stay as it is.
        for file in folder.glob("cutset.db*"):
            shutil.copyfile(file, Path(temporary, file.name))
        with _opened(_folder_settings(Path(temporary), storage=folder / "storage")) as source:
            if not keep_tokens:
                with source.database.write() as connection:
                    revoke_all_tokens(connection)
            return _copy(source, target)


def _remove_killed_backups(parent: Path) -> None:
    """Remove the unfinished backups in a folder. One that is under way holds its lock."""
    for building in parent.glob("*.partial/backup"):
        if (lock := building.with_name(_LOCK)).exists():
            with suppress(OSError):
                with FileLock(lock, blocking=False):
                    shutil.rmtree(building)
                shutil.rmtree(building.parent)


def _folder_settings(data: Path, storage: Path | None = None) -> Settings:
    url = None if storage is None else str(storage)
    # Unlike `load`, this reads no variables, which describe the live deployment and not the backup.
    return Settings.model_construct(data=data, storage_url=url)


def _opened(settings: Settings) -> closing[Backend]:
    return closing(Backend.open(settings))


def _check_empty(connection: Connection) -> None:
    for table in _TABLES:
        if connection.execute(select(table).limit(1)).first():
            raise CutsetError(f"the database already has {table.name}: restore into an empty one")
    if not lease_is_open(connection, "restore"):
        raise CutsetError("a service is running on this database: stop it first")


def _copy(source: Backend, target: Backend) -> Copied:
    done: dict[str, bool] = {}
    """Whether each entry was there to copy."""
    for _ in range(MAX_ROUNDS):
        with _snapshot(source.database) as snapshot, ThreadPoolExecutor(COPYING_THREADS) as threads:
            referenced = _referenced_files(snapshot)
            # Reverse order copies uploads first, since each is deleted as soon as its import ends.
            wanted = sorted(referenced - done.keys(), reverse=True)
            found = list(threads.map(partial(_copy_entry, source.store, target.store), wanted))
            # A file that is still referenced after it was copied cannot have been half deleted meanwhile.
            with source.database.read() as connection:
                still_referenced = _referenced_files(connection)
            done |= {
                name: there for name, there in zip(wanted, found, strict=True) if name in still_referenced
            }
            target.store.discard(set(wanted) - still_referenced)
            if referenced <= done.keys():
                counts = _copy_records(snapshot, target.database)
                target.store.discard(done.keys() - referenced)
                return Copied(counts, sorted(name for name in referenced if not done[name]))
    raise CutsetError(
        f"files were deleted during each of {MAX_ROUNDS} tries: try when the service is less busy"
    )


@contextmanager
def _snapshot(database: Database) -> Iterator[Connection]:
    with database.read() as connection:
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
        yield connection


def _referenced_files(connection: Connection) -> set[str]:
    uploads = select(graphs.c.upload).where(graphs.c.state == "importing")
    # All that a table with `group_by` stores is the upload of its groups.
    stored = select(graphs.c.location).where(graphs.c.groups.is_(None))
    return set(filter(None, connection.scalars(union(stored, select(jobs.c.location), uploads))))


def _copy_entry(source: Store, target: Store, name: str) -> bool:
    """Copy a file or a folder, and say whether it was there."""
    filesystem, path = source.locate(name)
    files: Collection[str] = [file for file in filesystem.find(path) if not file.endswith((".partial", "/"))]
    try:
        for file in files:
            url = target.url(name + file.removeprefix(path))
            with filesystem.open(file, "rb") as original, writing(url, target.options) as copy:
                shutil.copyfileobj(original, copy, _BLOCK_BYTES)
    except FileNotFoundError:
        return False
    return bool(files)


def _copy_records(snapshot: Connection, target: Database) -> dict[str, int]:
    counts = dict.fromkeys((table.name for table in _TABLES), 0)
    with target.write() as connection:
        _check_empty(connection)
        for table in _TABLES:
            if table is possible_endings:
                # Triggers took the copied records for new ones, whose messages would all be sent again.
                connection.execute(table.delete())
            rows = snapshot.execute(select(table).execution_options(yield_per=1000))
            for chunk in rows.mappings().partitions():
                connection.execute(table.insert(), [dict(row) for row in chunk])
                counts[table.name] += len(chunk)
            if connection.dialect.name == "postgresql" and "serial" in table.c and counts[table.name]:
                sequence = func.pg_get_serial_sequence(table.name, "serial")
                connection.execute(select(func.setval(sequence, func.max(table.c.serial))))
    return counts
