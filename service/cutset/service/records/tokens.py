"""Token records. Only a token's hash is stored: it is 256 random bits, so a fast hash is enough."""

from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256
from secrets import token_urlsafe
from typing import Literal

from sqlalchemy import Connection, select

from cutset.api.errors import Conflict
from cutset.service.records.common import AnyRow, fetch_one, new_id, now
from cutset.service.records.tables import tokens

Access = Literal["read-only", "read-write"]


def digest(secret: str) -> str:
    return sha256(secret.encode(errors="replace")).hexdigest()


def create_token(connection: Connection, name: str, access: Access, expires_at: datetime | None) -> str:
    """Record a new token, and return its secret."""
    if connection.scalar(select(tokens.c.id).where(tokens.c.name == name, tokens.c.revoked_at.is_(None))):
        raise Conflict(f"there is already a token named {name!r}: revoke it, or pick another name")
    secret = f"cutset_{token_urlsafe(32)}"
    row = {"name": name, "access": access, "digest": digest(secret), "expires_at": expires_at}
    connection.execute(tokens.insert(), {"id": new_id("token"), "created_at": now(), **row})
    return secret


def all_tokens(connection: Connection) -> Sequence[AnyRow]:
    return connection.execute(select(tokens).order_by(tokens.c.created_at)).all()


def revoke_token(connection: Connection, reference: str) -> None:
    """Revoke a token by id or name. Its record stays, so revoking the last one does not open the service."""
    named = select(tokens.c.id).where((tokens.c.id == reference) | (tokens.c.name == reference))
    fetch_one(connection, named, "token", reference)
    live = tokens.update().where(tokens.c.id.in_(named), tokens.c.revoked_at.is_(None))
    connection.execute(live.values(revoked_at=now()))


def revoke_all_tokens(connection: Connection) -> None:
    connection.execute(tokens.update().where(tokens.c.revoked_at.is_(None)).values(revoked_at=now()))


def token_state(row: AnyRow) -> Literal["active", "expired", "revoked"]:
    if row.revoked_at is not None:
        return "revoked"
    return "expired" if row.expires_at is not None and row.expires_at <= now() else "active"
