"""The client's methods for webhooks."""

from collections.abc import Iterator
from typing import Unpack

from cutset.api.webhooks import SigningSecret, Webhook, WebhookState
from cutset.client.connection import Connection, ListFilters


class Webhooks(Connection):
    def webhook(self, webhook_id: str) -> Webhook:
        return self.call(Webhook, "GET", "webhooks", webhook_id)

    def webhooks(
        self,
        *,
        state: WebhookState | None = None,
        job: str | None = None,
        batch: str | None = None,
        schedule: str | None = None,
        **listing: Unpack[ListFilters],
    ) -> Iterator[Webhook]:
        """Yield the messages that `notify` asked for, and whether each was delivered."""
        return self.each(Webhook, "webhooks", state=state, job=job, batch=batch, schedule=schedule, **listing)

    def retry_webhook(self, webhook_id: str) -> Webhook:
        """Send a message now, even if it was delivered or given up."""
        return self.call(Webhook, "POST", "webhooks", webhook_id, "retry")

    def webhook_secret(self, url: str, *, rotate: bool = False) -> str:
        """Return the secret that signs the messages to a URL, or with `rotate` a new one."""
        return self.call(
            SigningSecret, "POST", "webhooks", "secret", json={"url": url, "rotate": rotate}
        ).secret
