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
class Ticket:
    route: str
    key: str | None
    fingerprint: str


def once(connection: Connection, ticket: Ticket, create: Callable[[], list[str]]) -> list[str]:
    """Return the ids that `create` makes, or that it made when this ticket's key was first used."""
    if ticket.key is None:
        return create()
    query = select(keys).where(keys.c.route == ticket.route, keys.c.key == ticket.key)
    if earlier := connection.execute(query).first():
        if earlier.fingerprint != ticket.fingerprint:
            raise InputError(f"the Idempotency-Key {ticket.key!r} was already used for a different request")
        return list(earlier.created)
    created = create()
    connection.execute(keys.insert(), {**vars(ticket), "created": created, "created_at": now()})
    return created


def expire_keys(connection: Connection) -> None:
    connection.execute(keys.delete().where(keys.c.created_at < now() - KEPT_FOR))
