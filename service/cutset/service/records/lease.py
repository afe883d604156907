"""The lease that makes one replica the dispatcher."""

from sqlalchemy import Connection, select

from cutset.service.records.database import shared_clock
from cutset.service.records.tables import deployment


def deployment_id(connection: Connection) -> str:
    return str(connection.scalar(select(deployment.c.id)))


def holds_lease(connection: Connection, dispatcher: str) -> bool:
    """Say whether no other has taken the lease. Within a write transaction, that stays true."""
    return bool(connection.scalar(select(deployment.c.dispatcher)) == dispatcher)


def lease_is_open(connection: Connection, dispatcher: str) -> bool:
    """Say whether this dispatcher could take the lease: it is free, its own, or has run out."""
    lease = connection.execute(select(deployment)).one()
    return lease.dispatcher in (None, dispatcher) or lease.lease_ends < shared_clock(connection)


def take_lease(connection: Connection, dispatcher: str, seconds: float) -> bool:
    """Take or renew the lease, unless another holds it."""
    if not lease_is_open(connection, dispatcher):
        return False
    connection.execute(
        deployment.update().values(dispatcher=dispatcher, lease_ends=shared_clock(connection) + seconds)
    )
    return True


def release_lease(connection: Connection, dispatcher: str) -> None:
    connection.execute(
        deployment.update().where(deployment.c.dispatcher == dispatcher).values(dispatcher=None)
    )
