"""/healthz and /readyz. They need no token, so the causes of failures go to the log."""

import logging
from collections.abc import Callable

from fastapi import APIRouter, Response

from cutset.api.health import Readiness
from cutset.service.http.dependencies import UseBackend
from cutset.service.records.lease import deployment_id
from cutset.workers.facade import MARKER, VERSION

logger = logging.getLogger(__name__)
router = APIRouter(tags=["health"])


@router.get("/healthz")
async def alive() -> dict[str, str]:
    """Say that the process answers."""
    return {"status": "ok"}


@router.get("/readyz", responses={503: {"model": Readiness}})
def ready(backend: UseBackend, response: Response) -> Readiness:
    """Say whether the database, the storage and at least one worker can be used."""

    def database() -> object:
        with backend.database.read() as connection:
            return deployment_id(connection)

    cluster = backend.workers
    workers, refused = cluster.capacity.workers, cluster.refused
    lacking = (
        f"the only workers are refused: one {min(refused.values())}" if refused else "no worker has joined"
    )
    checks = {
        "database": _check("database", database),
        "storage": _check("storage", lambda: backend.store.read(MARKER)),
        "workers": "ok" if workers else "no connection to the scheduler" if cluster.problem else lacking,
    }
    if backend.commits.closing:
        checks["service"] = "shutting down"
    passed = set(checks.values()) == {"ok"}
    response.status_code = 200 if passed else 503
    return Readiness(ready=passed, version=VERSION, workers=workers, checks=checks, refused_workers=refused)


def _check(part: str, probe: Callable[[], object]) -> str:
    try:
        return "ok" if probe() else "its contents are missing"
    except Exception as error:
        logger.warning("the %s is not ready: %s", part, error)
        return "it cannot be reached"
