"""/v1/webhooks"""

from contextlib import suppress

from fastapi import APIRouter, Response

from cutset.api.common import Name, Page
from cutset.api.errors import NotFound
from cutset.api.webhooks import SecretSpec, SigningSecret, Webhook, WebhookState
from cutset.service.http.dependencies import Paging, UseBackend
from cutset.service.records.schedules import find_schedule
from cutset.service.webhook_urls import origin_of
from cutset.service.webhooks import outbox
from cutset.service.webhooks.signing import new_secret, signing_secrets

router = APIRouter(prefix="/webhooks", tags=["webhooks"])


@router.get("")
def list_webhooks(
    backend: UseBackend,
    listing: Paging,
    state: WebhookState | None = None,
    job: Name | None = None,
    batch: Name | None = None,
    schedule: Name | None = None,
) -> Page[Webhook]:
    """List the messages that `notify` asked for, and whether each was delivered."""
    with backend.database.read() as connection:
        with suppress(NotFound):
            schedule = schedule and find_schedule(connection, schedule).id
        return outbox.list_webhooks(connection, listing, state=state, job=job, batch=batch, schedule=schedule)


@router.post("/secret")
def get_secret(spec: SecretSpec, response: Response, backend: UseBackend) -> SigningSecret:
    """Get the secret that signs the messages to a URL. A read-only token may not."""
    backend.check_notify(spec.url)
    response.headers["Cache-Control"] = "no-store"
    with backend.database.write() as connection:
        if spec.rotate:
            new_secret(connection, origin_of(spec.url))
        return SigningSecret(secret=signing_secrets(connection, origin_of(spec.url))[0])


@router.get("/{webhook_id}")
def get_webhook(webhook_id: str, backend: UseBackend) -> Webhook:
    with backend.database.read() as connection:
        return outbox.find_webhook(connection, webhook_id)


@router.post("/{webhook_id}/retry")
def retry_webhook(webhook_id: str, backend: UseBackend) -> Webhook:
    """Send a message now, under the same id, even if it was delivered or given up."""
    with backend.database.write() as connection:
        outbox.retry_webhook(connection, webhook_id)
        return outbox.find_webhook(connection, webhook_id)
