"""The loop that removes files which no record refers to, such as those left by a process that died."""

import json
import logging
import re
from time import time

from sqlalchemy import Connection, Table, select

from cutset.api.jobs import ACTIVE
from cutset.service.backend import Backend
from cutset.service.background_loop import Loop
from cutset.service.records.common import chunks
from cutset.service.records.graphs import unneeded_uploads
from cutset.service.records.idempotency import expire_keys
from cutset.service.records.tables import graphs, jobs

logger = logging.getLogger(__name__)

UPLOAD_SECONDS = 24 * 3600
"""An upload has no record until its last byte arrives, so it is left alone for this long."""
UNKNOWN_FILES = "unknown.json"
"""This file holds the time at which each graph or result that has no record at all was first seen."""
_UPLOAD = re.compile(r"uploads/(\d+)-[0-9a-f]{20}(\.\w+\.partial)?")
_RECORD_FILE = re.compile(r"\w+/((?:job|graph)_[0-9a-f]{20})(?:\.(\d+))?")


class Janitor(Loop):
    def __init__(self, backend: Backend) -> None:
        super().__init__("janitor", backend.settings.janitor_seconds)
        self._backend = backend

    def step(self) -> None:
        store, database = self._backend.store, self._backend.database
        # Files are listed before records are read: an attempt is recorded before it writes anything.
        files = {area: store.entries(area) for area in ("uploads", "graphs", "results", "checkpoints")}
        old = [
            name
            for name in files["uploads"]
            if (match := _UPLOAD.fullmatch(name)) and int(match[1]) < time() - UPLOAD_SECONDS
        ]
        with database.read() as connection:
            found = _orphans(connection, graphs, files["graphs"])
            found |= _orphans(connection, jobs, files["results"] + files["checkpoints"])
            orphans = [*unneeded_uploads(connection, old), *(name for name, known in found.items() if known)]
        orphans += self._expired_unknown([name for name, known in found.items() if not known])
        if orphans:
            logger.info("removing %d orphaned files", len(orphans))
            self._backend.discard(orphans)
        with database.write() as connection:
            expire_keys(connection)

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
