"""The loop that removes files which no record refers to, such as those left by a process that died."""

import json
import logging
import re
from collections.abc import Sequence
from time import time

from sqlalchemy import Connection, Table, select

from cutset.api.jobs import ACTIVE
from cutset.io.write.destination import ABANDONED_SECONDS
from cutset.service.backend import PROBE, Backend
from cutset.service.background_loop import Loop
from cutset.service.records.common import chunks
from cutset.service.records.graphs import delete_expired_previews, unneeded_uploads
from cutset.service.records.idempotency import expire_keys
from cutset.service.records.tables import graphs, jobs
from cutset.service.webhooks.outbox import expire_webhooks
from cutset.workers.facade import AREAS, UnfinishedFile, unfinished_files

logger = logging.getLogger(__name__)

UNKNOWN_FILES = "unknown.json"
"""This file holds the time at which each graph or result that has no record at all was first seen."""
_UPLOAD = re.compile(r"uploads/(\d+)-[0-9a-f]{20}(\.\w+\.partial)?")
_RECORD_FILE = re.compile(r"\w+/((?:job|graph)_[0-9a-f]{20})(?:\.(\d+))?")


class Janitor(Loop):
    def __init__(self, backend: Backend) -> None:
        super().__init__("janitor", backend.settings.janitor_seconds)
        self._backend = backend
        self._first_seen: dict[str, float] = {}
        """When each multipart upload was first listed, for a server that does not say when it began."""

    def step(self) -> None:
        backend, store = self._backend, self._backend.store
        # Files are listed before records are read: an attempt is recorded before it writes anything.
        files = {name for area in AREAS for name in store.entries(area)}
        roots = dict.fromkeys((store.root, *backend.settings.output_roots))
        unfinished = {file.upload_id: file for root in roots for file in self._unfinished(root)}
        names = sorted(files.union(filter(None, map(self._entry_of, unfinished.values()))))
        # An upload has no record until its last byte arrives, so it is left alone for a while.
        old = [
            name
            for name in names
            if (match := _UPLOAD.fullmatch(name)) and int(match[1]) < time() - ABANDONED_SECONDS
        ]
        with backend.database.read() as connection:
            found = _orphans(connection, graphs, [name for name in names if name.startswith("graphs/")])
            of_jobs = [name for name in names if name.startswith(("results/", "checkpoints/"))]
            found |= _orphans(connection, jobs, of_jobs)
            orphans = {*unneeded_uploads(connection, old), *(name for name, known in found.items() if known)}
        # These need not wait for `orphan_days`. But a retried job uses its checkpoints' folder again.
        orphans |= {name for name in backend.take_unremoved() if name in found or name.startswith("uploads/")}
        # On a full disk, nothing can be written until these have gone.
        self._remove(sorted(orphans & files))
        self._abort_abandoned(list(unfinished.values()), orphans)
        self._remove(self._expired_unknown(sorted(files.intersection(found) - orphans)))
        with backend.database.write() as connection:
            expire_keys(connection)
            expire_webhooks(connection)
            unused = delete_expired_previews(connection)
        backend.discard(unused)

    def _remove(self, orphans: list[str]) -> None:
        if orphans:
            logger.info("removing %d orphaned files", len(orphans))
            self._backend.discard(orphans)

    def _unfinished(self, root: str) -> list[UnfinishedFile]:
        try:
            return list(unfinished_files(root, self._backend.store.options_for(root)))
        except Exception as error:
            logger.warning("cannot look for abandoned multipart uploads in %s: %s", root, error)
            return []

    def _entry_of(self, file: UnfinishedFile) -> str | None:
        """Return the entry of the storage that a file belongs to, or None if it is not the storage's."""
        area, _, rest = file.url.removeprefix(self._backend.store.url("")).partition("/")
        return f"{area}/{rest.partition('/')[0]}" if area in AREAS or area == PROBE else None

    def _abort_abandoned(self, files: Sequence[UnfinishedFile], orphans: set[str]) -> None:
        """Abort the multipart uploads of attempts that have ended, and any other of Cutset's that is old."""
        started = self._first_seen = {
            file.upload_id: file.started or self._first_seen.get(file.upload_id, time()) for file in files
        }
        old = [file for file in files if started[file.upload_id] < time() - ABANDONED_SECONDS]
        # Other programs may write under an output root too.
        with self._backend.database.read() as connection:
            outputs = {
                output
                for chunk in chunks(file.url for file in old)
                for output in connection.scalars(select(jobs.c.output).where(jobs.c.output.in_(chunk)))
            }
        abandoned = {file for file in files if self._entry_of(file) in orphans}
        abandoned |= {file for file in old if self._entry_of(file) or file.url in outputs}
        if abandoned:
            logger.info("aborting %d abandoned multipart uploads", len(abandoned))
        for file in abandoned:
            try:
                file.abort()
            except OSError as error:
                logger.warning("cannot abort the multipart upload of %s: %s", file.url, error)

    def _expired_unknown(self, names: list[str]) -> list[str]:
        """Return those of `names` that have had no record for `orphan_days`.

        They may be left from an interrupted deletion. But the service may also have been started on an old
        copy of its database by mistake, so they are not removed at once.
        """
        store, days = self._backend.store, self._backend.settings.orphan_days
        before = json.loads(store.read(UNKNOWN_FILES) or "{}")
        seen = {name: before.get(name, time()) for name in names}
        if seen != before:
            store.write(UNKNOWN_FILES, json.dumps(seen).encode())
        if new := len(seen.keys() - before.keys()):
            advice = "if this database is older than the storage, put the newer one back"
            logger.warning("%d graphs and results have no record, and go in %g days: %s", new, days, advice)
        return [name for name, since in seen.items() if since <= time() - days * 24 * 3600]


def _orphans(connection: Connection, table: Table, names: list[str]) -> dict[str, bool]:
    """Return the files that no record or running attempt needs, and whether their graph or job exists.

    Files that are not named after a graph or a job are left alone.
    """
    orphans = {}
    for chunk in chunks(filter(None, map(_RECORD_FILE.fullmatch, names))):
        query = select(*table.c["id", "state", "attempt", "location"])
        rows = {row.id: row for row in connection.execute(query.where(table.c.id.in_(m[1] for m in chunk)))}
        for match in chunk:
            row = rows.get(match[1])
            active = (
                row and row.state in (*ACTIVE, "importing") and int(match[2] or row.attempt) >= row.attempt
            )
            if not active and (row is None or row.location != match[0]):
                orphans[match[0]] = row is not None
    return orphans
