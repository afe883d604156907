"""The parts that routes and loops work with: the database, the storage and the workers."""

import json
import logging
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from cutset.core.errors import CutsetError, ParameterError
from cutset.core.runtime.machine import usable_cores, usable_memory
from cutset.io import assignment_format
from cutset.io.write.dataset import TABLES, is_dataset
from cutset.service.records.common import AnyRow
from cutset.service.records.database import Database
from cutset.service.records.disk_reserve import LEAST_FREE_BYTES
from cutset.service.records.graphs import graph_size
from cutset.service.records.jobs import Policy, succeeded_job
from cutset.service.records.lease import deployment_id
from cutset.service.records.notifications import CommitNotifier
from cutset.service.settings import Settings
from cutset.service.webhook_urls import check_url
from cutset.workers.facade import (
    AREAS,
    MARKER,
    EmbeddedCluster,
    ExternalCluster,
    Store,
    StoredGraph,
    StoredResult,
    Workers,
    is_local,
    lies_within,
    security_from_files,
    under_roots,
)

logger = logging.getLogger(__name__)

PROBE = "probe"
"""The file that is written and removed to see whether the storage takes files."""


@dataclass(frozen=True)
class Backend:
    settings: Settings
    database: Database
    store: Store
    workers: Workers
    commits: CommitNotifier = field(default_factory=CommitNotifier)
    _remover: ThreadPoolExecutor = field(default_factory=lambda: ThreadPoolExecutor(1, "cutset-remover"))
    _unremoved: set[str] = field(default_factory=set)

    @classmethod
    def open(cls, settings: Settings) -> "Backend":
        """Open the database and the storage. The workers start with the app."""
        cluster, database, store = _cluster(settings), Database.open(settings), open_store(settings)
        workers = Workers(
            cluster, store, stop_seconds=settings.stop_seconds, frozen_seconds=settings.frozen_seconds
        )
        backend = cls(settings, database, store, workers)
        backend.database.listeners.append(backend.commits.announce)
        backend._pair_store()
        return backend

    def prepare_to_serve(self) -> None:
        """Do what only a service does to its files, and not a command that opens them."""
        self.database.keep_reserve()
        self.store.make_private()
        for root in (*self.settings.source_roots, *self.settings.output_roots):
            if any(lies_within(root, place) for place in self.private_locations):
                logger.warning(
                    "the root %s lies in the data folder or the storage, so it opens nothing", root
                )

    def close(self) -> None:
        self._remover.shutdown()
        self.workers.close()
        self.database.close()

    @property
    def policy(self) -> Policy:
        memory = self.workers.largest_bytes or self.settings.worker_memory
        return Policy(self.settings.max_queue_length, self.settings.retries, memory)

    @property
    def is_full(self) -> bool:
        """Whether the disk of the storage, or of a SQLite database, has no room for new work."""
        return self.store.free_bytes < LEAST_FREE_BYTES or self.database.is_full

    @cached_property
    def private_locations(self) -> tuple[str, ...]:
        """The service's own files and folders, which no source or output may reach."""
        settings, store = self.settings, self.store
        uses_data = None in (settings.database_url, settings.storage_url, settings.scheduler)
        paths = [settings.data if uses_data else None, settings.tls_key, *self.database.files]
        # An operator may have moved an area to another disk, and left a link.
        linked = [
            store.url(area) for area in AREAS if is_local(store.root) and Path(store.url(area)).is_symlink()
        ]
        return (store.root, *linked, *(str(path.absolute()) for path in paths if path))

    def result(self, job_id: str) -> StoredResult:
        """Find a job's result, or raise what becomes a 404 or a 409."""
        with self.database.read() as connection:
            return self.result_of(succeeded_job(connection, job_id))

    def result_of(self, job: AnyRow) -> StoredResult:
        return StoredResult(StoredGraph(self.store, job.graph_location, graph_size(job)), job.location)

    def check_source(self, uri: str) -> None:
        under_roots(
            uri, self.settings.source_roots, setting="CUTSET_SOURCE_ROOTS", private=self.private_locations
        )

    def check_output(self, uri: str, source: str | None = None) -> None:
        written = [f"{uri.rstrip('/')}/{table}/0.parquet" for table in TABLES] if is_dataset(uri) else [uri]
        if source is not None and any(lies_within(file, source) for file in written):
            raise ParameterError("the output would be written over the source, or into it")
        under_roots(
            uri, self.settings.output_roots, setting="CUTSET_OUTPUT_ROOTS", private=self.private_locations
        )
        if not is_dataset(uri):
            assignment_format(uri)

    def check_notify(self, url: str | None) -> None:
        if url is not None:
            check_url(url, self.settings.notify_roots)

    def discard(self, locations: Sequence[str], *, wait: bool = True) -> None:
        """Remove files that a committed transaction left unused, and the workers' copies of them."""
        if graphs := [location for location in locations if location.startswith("graphs/")]:
            self.workers.forget_graphs(graphs)
        if wait:
            self._remove(locations)
        elif locations:
            self._remover.submit(self._remove, locations)

    def take_unremoved(self) -> set[str]:
        """Return, once, the files that `discard` could not remove."""
        self._unremoved.difference_update(taken := self._unremoved.copy())
        return taken

    def _remove(self, locations: Sequence[str]) -> None:
        self._unremoved.update(self.store.discard(locations))

    def _pair_store(self) -> None:
        """Refuse storage that belongs to another database: the janitor would take all of it for orphans."""
        with self.database.read() as connection:
            ours = {"layout": 1, "deployment": deployment_id(connection)}
        try:
            if (marker := self.store.read(MARKER)) is None:
                self.store.write(MARKER, marker := json.dumps(ours).encode())
            theirs = json.loads(marker)
        except Exception as error:
            raise CutsetError(f"cannot use the storage {self.store.root}: {error}") from error
        if theirs != ours:
            raise CutsetError(
                f"the storage {self.store.root} belongs to another database than {self.database.url}: "
                "give the database that it was used with, or empty storage"
            )


def open_store(settings: Settings) -> Store:
    root = (settings.storage_url or str(settings.data / "storage")).removeprefix("file://")
    if is_local(root):
        if settings.storage_url is None:
            settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
        Path(root).mkdir(mode=0o700, parents=True, exist_ok=True)
        return Store(str(Path(root).resolve()), settings.storage_options)
    store = Store(root.rstrip("/"), settings.storage_options)
    try:
        store.locate(MARKER)
    except (ImportError, TypeError, ValueError) as error:
        hint = "; S3 needs an extra: pip install 'cutset[s3]'" if isinstance(error, ImportError) else ""
        raise ParameterError(f"cannot use the storage {root}: {error}{hint}") from error
    return store


def _cluster(settings: Settings) -> EmbeddedCluster | ExternalCluster:
    if settings.scheduler is not None:
        files = settings.tls_ca, settings.tls_cert, settings.tls_key
        return ExternalCluster(settings.scheduler, security_from_files(settings.scheduler, *files))
    settings.data.mkdir(mode=0o700, parents=True, exist_ok=True)
    return EmbeddedCluster(
        settings.workers or usable_cores(),
        int(settings.worker_memory or usable_memory()),
        settings.data.resolve() / "scratch",
    )
