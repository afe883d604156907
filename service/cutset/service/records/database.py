"""SQLite or PostgreSQL, with one rule for both: write transactions run one at a time, across all replicas.

So a transaction may read, decide and write with no row locks, no deadlocks and no retries. They are short,
and the dispatcher groups its commits, so the lock is not what limits the service.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from pydantic_core import from_json, to_json
from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError, DBAPIError

from cutset.core.errors import CutsetError, ParameterError
from cutset.service.settings import Settings

_WRITE_LOCK = 0x637574736574
_WAIT_SECONDS = 60
_JSON: dict[str, Any] = {
    "json_serializer": lambda value: to_json(value, inf_nan_mode="null").decode(),
    "json_deserializer": from_json,
}


class Database:
    def __init__(self, url: URL) -> None:
        self.url = url
        self.listeners: list[Callable[[], None]] = []
        """Called after each of this process's commits."""
        if url.get_backend_name() == "sqlite":
            # One writing connection: with several, older versions of SQLite can corrupt a write-ahead log.
            self._writer, self._reader = _sqlite(url, "BEGIN IMMEDIATE", 1), _sqlite(url, "BEGIN", 8)
        else:
            self._writer, self._reader = _postgresql(url, 1), _postgresql(url, 8)

    @classmethod
    def open(cls, settings: Settings, *, create: bool = True) -> "Database":
        """Connect to the settings' database, and bring its tables up to date."""
        if not create and settings.database_url is None and not (settings.data / "cutset.db").exists():
            raise ParameterError(f"{settings.data} holds no service: give --data, or set CUTSET_DATABASE_URL")
        database = cls(database_url(settings))
        try:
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
            if connection.dialect.name == "postgresql":
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Yield the only write transaction. Do not nest it, or touch the storage or the cluster in it."""
        with self._writer.begin() as connection:
            if connection.dialect.name == "postgresql":
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITE_LOCK})")
            yield connection
        for listener in self.listeners:
            listener()

    def migrate(self, revision: str = "head") -> None:
        config = Config()
        config.set_main_option("script_location", "cutset.service.records:migrations")
        with self.write() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, revision)

    def close(self) -> None:
        self._reader.dispose()
        self._writer.dispose()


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


def _sqlite(url: URL, begin: str, size: int) -> Engine:
    options = {"timeout": _WAIT_SECONDS, "isolation_level": None, "check_same_thread": False}
    engine = create_engine(
        url, pool_size=size, max_overflow=0, pool_timeout=_WAIT_SECONDS, connect_args=options, **_JSON
    )

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON"):
            connection.execute(f"PRAGMA {pragma}")

    event.listen(engine, "begin", lambda connection: connection.exec_driver_sql(begin))
    return engine


def _postgresql(url: URL, size: int) -> Engine:
    try:
        engine = create_engine(
            url,
            pool_size=size,
            max_overflow=0,
            pool_timeout=_WAIT_SECONDS,
            pool_pre_ping=True,
            connect_args={"connect_timeout": 10},
            **_JSON,
        )
    except ImportError:
        raise ParameterError("PostgreSQL needs an extra: pip install 'cutset[postgres]'") from None

    @event.listens_for(engine, "connect")
    def configure(connection: Any, _: Any) -> None:
        # A replica that freezes in a transaction must not hold the write lock for ever.
        connection.execute("SET idle_in_transaction_session_timeout = '30s'")
        connection.commit()

    return engine
