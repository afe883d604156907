"""Remembering what a request created, so that sending it again creates nothing."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta

from sqlalchemy import Connection, select

from cutset.core.errors import InputError
from cutset.service.records.common import now
from cutset.service.records.tables import idempotency_keys as keys

KEPT_FOR = timedelta(days=7)


@dataclass(frozen=True)
class IdempotentRequest:
    """A request that creates records: its route, its Idempotency-Key if any, and hashes of its content."""

    route: str
    key: str | None
    fingerprints: tuple[str, ...]
    """The first is stored. The others are what earlier versions stored for the same request."""


def create_once(
    connection: Connection, request: IdempotentRequest, create: Callable[[], list[str]]
) -> list[str]:
    """Return the ids that `create` makes, or that it made when the request's key was first used."""
    if request.key is None:
        return create()
    query = select(keys).where(keys.c.route == request.route, keys.c.key == request.key)
    if earlier := connection.execute(query).first():
        if earlier.fingerprint not in request.fingerprints:
            raise InputError(f"the Idempotency-Key {request.key!r} was already used for a different request")
        return list(earlier.created)
    created = create()
    row = {"route": request.route, "key": request.key, "fingerprint": request.fingerprints[0]}
    connection.execute(keys.insert(), {**row, "created": created, "created_at": now()})
    return created


def expire_keys(connection: Connection) -> None:
    connection.execute(keys.delete().where(keys.c.created_at < now() - KEPT_FOR))
