"""The records of webhooks: each message, when it is next due, and what became of it.

A claim moves a message's next attempt past the time that one can take. So no other replica sends it
meanwhile, and if the replica that claimed it dies, it simply comes due again.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, bindparam, func, select

from cutset.api.common import Page, to_json
from cutset.api.webhooks import Message, Webhook, WebhookState
from cutset.service.records.common import AnyRow, Listing, fetch_one, fetch_page, new_id, now
from cutset.service.records.database import shared_clock
from cutset.service.records.tables import webhook_secrets, webhooks
from cutset.service.webhook_urls import origin_of, shown_url

KEPT_FOR = timedelta(days=30)
"""How long a record stays after its message was delivered or given up."""
_PENDING = webhooks.c.state == "pending"
_NEXT_ORIGIN = select(func.min(webhooks.c.origin)).where(_PENDING, webhooks.c.origin > bindparam("after"))


@dataclass(frozen=True)
class Outcome:
    """How one attempt ended."""

    error: str | None = None
    retry_seconds: float | None = None
    """When to try again. None if there is to be no other attempt."""

    @property
    def state(self) -> WebhookState:
        if self.error is None:
            return "delivered"
        return "failed" if self.retry_seconds is None else "pending"


def add_webhook(connection: Connection, url: str, message: Message) -> None:
    row = {
        **message.data.model_dump(include={"job", "batch", "schedule", "labels"}),
        "id": new_id("msg"),
        "created_at": message.timestamp,
        "url": url,
        "origin": origin_of(url),
        "body": to_json(message),
        "state": "pending",
        "attempts": 0,
        "next_attempt_at": _in(connection, 0),
    }
    connection.execute(webhooks.insert(), row)


def due_webhooks(connection: Connection, limit: int) -> Iterator[AnyRow]:
    """Yield up to `limit` due messages for each origin, oldest first, so that no backlog hides another's."""
    origin = ""
    while (origin := connection.scalar(_NEXT_ORIGIN, {"after": origin})) is not None:
        query = select(*webhooks.c["id", "origin", "url"]).where(_PENDING, webhooks.c.origin == origin)
        query = query.where(webhooks.c.next_attempt_at <= _in(connection, 0))
        yield from connection.execute(query.order_by(webhooks.c.next_attempt_at).limit(limit)).all()


def claim_webhooks(connection: Connection, ids: Sequence[str], seconds: float) -> Sequence[AnyRow]:
    """Begin an attempt at those that are still due, and return them."""
    due = webhooks.update().where(webhooks.c.id.in_(ids), webhooks.c.next_attempt_at <= _in(connection, 0))
    claim = due.values(attempts=webhooks.c.attempts + 1, next_attempt_at=_in(connection, seconds))
    return connection.execute(claim.returning(*webhooks.c["id", "origin", "url", "body", "attempts"])).all()


def record_outcome(connection: Connection, claimed: AnyRow, outcome: Outcome) -> None:
    """Record how an attempt ended. A failure does not overrule a delivery or a later attempt."""
    update = webhooks.update().where(webhooks.c.id == claimed.id)
    if outcome.error is not None:
        update = update.where(_PENDING, webhooks.c.attempts == claimed.attempts)
    if outcome.retry_seconds is None:
        update = update.values(next_attempt_at=None, finished_at=now())
    else:
        update = update.values(next_attempt_at=_in(connection, outcome.retry_seconds))
    connection.execute(update.values(state=outcome.state, error=outcome.error))


def retry_webhook(connection: Connection, webhook_id: str) -> None:
    """Make a message due now, whatever has become of it."""
    due = {"state": "pending", "next_attempt_at": _in(connection, 0), "finished_at": None}
    connection.execute(webhooks.update().where(webhooks.c.id == webhook_id).values(due))


def find_webhook(connection: Connection, webhook_id: str) -> Webhook:
    query = select(webhooks).where(webhooks.c.id == webhook_id)
    return _as_webhook(fetch_one(connection, query, "webhook", webhook_id))


def list_webhooks(connection: Connection, listing: Listing, **equal: str | None) -> Page[Webhook]:
    rows, token = fetch_page(connection, select(webhooks), webhooks, listing, **equal)
    return Page(items=[_as_webhook(row) for row in rows], next_page_token=token)


def expire_webhooks(connection: Connection) -> None:
    """Delete old records, and the secrets that no longer sign."""
    connection.execute(webhooks.delete().where(webhooks.c.finished_at < now() - KEPT_FOR))
    connection.execute(webhook_secrets.delete().where(webhook_secrets.c.expires_at < now()))


def _as_webhook(row: AnyRow) -> Webhook:
    shown = {"url": shown_url(row.url), "message": Message.model_validate_json(row.body)}
    return Webhook.model_validate({**row._mapping, **shown})


def _in(connection: Connection, seconds: float) -> datetime:
    """Return the time that many seconds from now, by the clock that replicas share."""
    return datetime.fromtimestamp(shared_clock(connection) + seconds, UTC)
