"""/healthz and /readyz. They need no token, so the causes of failures go to the log."""

import logging
from collections.abc import Callable
from math import inf
from threading import Lock
from time import monotonic

from fastapi import APIRouter, Request, Response

from cutset.api.health import Readiness
from cutset.service.backend import PROBE
from cutset.service.http.dependencies import UseBackend
from cutset.service.records.disk_reserve import LEAST_FREE_BYTES
from cutset.service.records.lease import deployment_id
from cutset.workers.facade import MARKER, VERSION, StorageFull, Store, explain

logger = logging.getLogger(__name__)
router = APIRouter(tags=["health"])

FULL = "its disk is full"
PROBE_SECONDS = 30
"""How long a write that succeeded in the storage, or found no room in the database, decides the answer."""


class StorageProbe:
    """Tries a write now and then, since storage that can be read may still refuse every file."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = Lock()
        self._due, self._state = -inf, "ok"

    def state(self) -> str:
        if self._store.read(MARKER) is None:
            return "its contents are missing"
        if self._store.free_bytes < LEAST_FREE_BYTES:
            return FULL
        if monotonic() >= self._due and self._lock.acquire(blocking=False):
            try:
                self._state = self._try_writing()
                self._due = monotonic() + (PROBE_SECONDS if self._state == "ok" else 1)
            finally:
                self._lock.release()
        return self._state

    def _try_writing(self) -> str:
        try:
            self._store.write(PROBE, b"ok")
        except OSError as error:
            logger.warning("the storage takes no files: %s", error)
            return FULL if isinstance(explain(error), StorageFull) else "it cannot be written"
        self._store.discard([PROBE])
        return "ok"


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """Say that the process answers."""
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"model": Readiness}})
def ready(request: Request, backend: UseBackend, response: Response) -> Readiness:
    """Say whether the database, the storage and at least one worker can be used."""

    def database() -> str:
        with backend.database.read() as connection:
            deployment_id(connection)
        has_just_failed = monotonic() - backend.database.ran_out_of_room_at < PROBE_SECONDS
        return FULL if has_just_failed or backend.database.is_full else "ok"

    cluster = backend.workers
    workers, refused = cluster.capacity.workers, cluster.refused
    lacking = (
        f"the only workers are refused: one {min(refused.values())}" if refused else "no worker has joined"
    )
    checks = {
        "database": _check("database", database),
        "storage": _check("storage", request.app.state.storage_probe.state),
        "workers": "ok" if workers else "no connection to the scheduler" if cluster.problem else lacking,
    }
    if backend.commits.closing:
        checks["service"] = "shutting down"
    passed = set(checks.values()) == {"ok"}
    response.status_code = 200 if passed else 503
    return Readiness(ready=passed, version=VERSION, workers=workers, checks=checks, refused_workers=refused)


def _check(part: str, probe: Callable[[], str]) -> str:
    try:
        return probe()
    except Exception as error:
        logger.warning("the %s is not ready: %s", part, error)
        return "it cannot be reached"
