"""The loop that removes files which no record names: those left by a process that died."""

import logging
import re
from time import time

from sqlalchemy import Connection, Table, select

from cutset.service.backend import Backend
from cutset.service.loops.loop import Loop
from cutset.service.models import ACTIVE
from cutset.service.records.common import chunks
from cutset.service.records.graphs import spent_uploads
from cutset.service.records.idempotency import expire_keys
from cutset.service.records.tables import graphs, jobs

logger = logging.getLogger(__name__)

UPLOAD_SECONDS = 24 * 3600
"""An upload has no record until its last byte arrives, so it is left alone for this long."""
_UPLOAD = re.compile(r"uploads/(\d+)-[0-9a-f]{20}(\.\w+\.partial)?")
_OF_RECORD = re.compile(r"\w+/((?:job|graph)_[0-9a-f]{20})(?:\.(\d+))?")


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
            orphans = [
                *spent_uploads(connection, old),
                *_orphans(connection, graphs, files["graphs"]),
                *_orphans(connection, jobs, files["results"] + files["checkpoints"]),
            ]
        if orphans:
            logger.info("removing %d orphaned files", len(orphans))
            self._backend.discard(orphans)
        with database.write() as connection:
            expire_keys(connection)


def _orphans(connection: Connection, table: Table, names: list[str]) -> list[str]:
    """Return the files that their record neither names nor may yet name. Foreign files are left alone."""
    orphans = []
    for chunk in chunks(filter(None, map(_OF_RECORD.fullmatch, names))):
        query = select(*table.c["id", "state", "attempt", "location"])
        rows = {row.id: row for row in connection.execute(query.where(table.c.id.in_(m[1] for m in chunk)))}
        for match in chunk:
            row = rows.get(match[1])
            active = (
                row and row.state in (*ACTIVE, "importing") and int(match[2] or row.attempt) >= row.attempt
            )
            if not active and (row is None or row.location != match[0]):
                orphans.append(match[0])
    return orphans
