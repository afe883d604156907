"""Secrets and signatures, as the Standard Webhooks specification 1.0.0 has them.

Each origin has a secret of its own, so that one receiver cannot forge a message to another. It is made when
it is first needed and kept in the database, so replicas share it and there is nothing to set up.
"""

import hmac
from base64 import b64decode, b64encode
from collections.abc import Sequence
from datetime import timedelta
from secrets import token_bytes
from time import time

from sqlalchemy import Connection, select

from cutset.service.records.common import now
from cutset.service.records.tables import webhook_secrets

PREFIX = "whsec_"
OVERLAP = timedelta(days=1)
"""How long a secret that has been replaced still signs."""
MOST_SIGNATURES = 10


def signing_secrets(connection: Connection, origin: str) -> list[str]:
    """Return the secrets that sign for an origin, newest first. It needs a write transaction."""
    columns = webhook_secrets.c
    live = columns.expires_at.is_(None) | (columns.expires_at > now())
    query = select(columns.secret).where(columns.origin == origin, live).order_by(columns.serial.desc())
    return list(connection.scalars(query.limit(MOST_SIGNATURES))) or [new_secret(connection, origin)]


def new_secret(connection: Connection, origin: str) -> str:
    current = (webhook_secrets.c.origin == origin) & webhook_secrets.c.expires_at.is_(None)
    connection.execute(webhook_secrets.update().where(current).values(expires_at=now() + OVERLAP))
    secret = PREFIX + b64encode(token_bytes(32)).decode()
    connection.execute(webhook_secrets.insert(), {"origin": origin, "secret": secret})
    return secret


def signed_headers(message_id: str, body: bytes, secrets: Sequence[str]) -> dict[str, str]:
    """Return the headers of an attempt that begins now."""
    timestamp = str(int(time()))
    content = f"{message_id}.{timestamp}.".encode() + body
    digests = (hmac.digest(b64decode(secret.removeprefix(PREFIX)), content, "sha256") for secret in secrets)
    signatures = " ".join(f"v1,{b64encode(digest).decode()}" for digest in digests)
    return {"webhook-id": message_id, "webhook-timestamp": timestamp, "webhook-signature": signatures}
