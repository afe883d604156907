"""SQLite or PostgreSQL, with one rule for both: write transactions run one at a time, across all replicas.

So a transaction may read, decide and write with no row locks, no deadlocks and no retries. They are short,
and the dispatcher groups its commits, so the lock is not what limits the service.

On PostgreSQL nothing outlasts a transaction, since a pooler may give the next one another session.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from math import inf
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from pydantic_core import from_json, to_json
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from cutset.core.errors import CutsetError, ParameterError
from cutset.service.records.disk_reserve import DiskReserve
from cutset.service.settings import Settings

# A replica that freezes in a transaction must not hold the lock for ever.
_TAKE_WRITE_LOCK = (
    "SELECT set_config('idle_in_transaction_session_timeout', '30s', true), "
    f"pg_advisory_xact_lock({0x637574736574})"
)
_WAIT_SECONDS = 60
_ENGINE_OPTIONS: dict[str, Any] = {
    # An error would otherwise carry a statement's values, such as a webhook's URL, into the log.
    "hide_parameters": True,
    "json_serializer": lambda value: to_json(value, inf_nan_mode="null").decode(),
    "json_deserializer": from_json,
}


class Database:
    def __init__(self, url: URL) -> None:
        self.url = url
        self.last_steps: list[Callable[[Connection], None]] = []
        """Called at the end of each write transaction, as a part of it."""
        self.listeners: list[Callable[[], None]] = []
        """Called after each of this process's commits."""
        self.files: list[Path] = []
        """The files that SQLite may have, the database first."""
        self.ran_out_of_room_at = -inf
        """When a write last failed on a full disk, by the monotonic clock, unless one has succeeded since."""
        self._reserve: DiskReserve | None = None
        if url.get_backend_name() == "sqlite":
            path = Path(str(url.database)).resolve()
            self.files = [Path(f"{path}{ending}") for ending in ("", "-wal", "-shm")]
            _make_private(self.files)
            self._reserve = DiskReserve(path)
            # One writing connection: with several, older versions of SQLite can corrupt a write-ahead log.
            self._writer, self._reader = _sqlite(url, "BEGIN IMMEDIATE", 1), _sqlite(url, "BEGIN", 8)
        else:
            # At a stricter level, a writer would see the records as they were before it waited for the lock.
            self._writer = _postgresql(url, "READ COMMITTED", 1)
            self._reader = _postgresql(url, "REPEATABLE READ", 8)

    @classmethod
    def open(cls, settings: Settings, *, create: bool = True) -> "Database":
        """Connect to the settings' database, and bring its tables up to date."""
        if not create and settings.database_url is None and not (settings.data / "cutset.db").exists():
            raise ParameterError(f"{settings.data} holds no service: give --data, or set CUTSET_DATABASE_URL")
        database = cls(database_url(settings))
        try:
            database._connect()
            database.migrate()
        except DBAPIError as error:
            cause = " ".join(str(error.orig).split())
            raise CutsetError(f"cannot open the database {database.url}: {cause}") from error
        except CommandError as error:
            raise CutsetError(f"the database was written by a newer Cutset: {error}") from error
        return database

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Yield a connection that sees one moment's state, and waits for no writer."""
        with self._reader.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Yield the only write transaction. Do not nest it, or touch the storage or the cluster in it."""
        try:
            lent = self._reserve.lent() if self._reserve else nullcontext()
            with self._writer.connect() as connection, lent, connection.begin():
                if self._reserve:
                    self._reserve.allocate_log()
                else:
                    connection.exec_driver_sql(_TAKE_WRITE_LOCK)
                yield connection
                for step in self.last_steps:
                    step(connection)
        except DBAPIError as error:
            if means_full_disk(error):
                self.ran_out_of_room_at = time.monotonic()
            raise
        self.ran_out_of_room_at = -inf
        for listener in self.listeners:
            listener()

    @property
    def is_full(self) -> bool:
        """Whether SQLite's disk has only the reserve left."""
        return self._reserve is not None and self._reserve.is_full

    def keep_reserve(self) -> None:
        if self._reserve:
            self._reserve.create()
            with self.write():
                pass

    def migrate(self, revision: str = "head") -> None:
        config = Config()
        config.set_main_option("script_location", "cutset.service.records:migrations")
        with self.write() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, revision)

    def close(self) -> None:
        self._reader.dispose()
        self._writer.dispose()

    def _connect(self) -> None:
        """Make the first connection, and refuse a database that cannot serve."""
        if self._reserve:
            # SQLite's first connection creates files.
            with self._reserve.lent():
                self._writer.connect().close()
            return
        with self.read() as connection:
            encoding = connection.exec_driver_sql("SHOW server_encoding").scalar_one()
        if encoding != "UTF8":
            raise CutsetError(
                f"the database {self.url} is in {encoding}, which cannot hold every name: "
                "give one that was created with ENCODING 'UTF8'"
            )


def means_full_disk(error: Exception) -> bool:
    cause = getattr(error, "orig", None)
    return (
        getattr(cause, "sqlite_errorname", None) == "SQLITE_FULL"
        or getattr(cause, "sqlstate", None) == "53100"
    )


def shared_clock(connection: Connection) -> float:
    """Return the time by the database's clock, which replicas agree on even if their own differ."""
    if connection.dialect.name == "sqlite":
        return time.time()
    return float(connection.exec_driver_sql("SELECT extract(epoch FROM clock_timestamp())").scalar_one())


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        return URL.create("sqlite", database=str(Path(settings.data, "cutset.db").absolute()))
    try:
        url = make_url(settings.database_url.get_secret_value())
    except (ArgumentError, ValueError):
        url = URL.create("unknown")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite" or url.database in (None, "", ":memory:"):
        raise ParameterError("CUTSET_DATABASE_URL must be postgresql://… or sqlite:///FILE")
    return url


def _make_private(files: list[Path]) -> None:
    """Close SQLite's files to other users, whatever their folder allows. New ones copy the first's mode."""
    with suppress(OSError):
        files[0].touch(0o600, exist_ok=False)
    for file in files:
        with suppress(OSError):
            if (mode := file.stat().st_mode) & 0o077:
                file.chmod(mode & 0o700)


def _sqlite(url: URL, begin: str, size: int) -> Engine:
    options = {"timeout": _WAIT_SECONDS, "isolation_level": None, "check_same_thread": False}
    engine = create_engine(
        url,
        pool_size=size,
        max_overflow=0,
        pool_timeout=_WAIT_SECONDS,
        connect_args=options,
        **_ENGINE_OPTIONS,
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
    return engine


def _postgresql(url: URL, isolation: str, size: int) -> Engine:
    try:
        return create_engine(
            url,
            isolation_level=isolation,
            pool_size=size,
            max_overflow=0,
            pool_timeout=_WAIT_SECONDS,
            pool_pre_ping=True,
            connect_args={"connect_timeout": 10, "client_encoding": "utf8", "prepare_threshold": None},
            **_ENGINE_OPTIONS,
        )
    except ImportError:
        raise ParameterError("PostgreSQL needs an extra: pip install 'cutset[postgres]'") from None
