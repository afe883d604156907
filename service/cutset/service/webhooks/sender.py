"""The loop that delivers the messages that are due. Every replica runs it.

Each attempt has a thread of its own, and each receiver its own limit, so a slow one holds up only itself.
"""

import asyncio
import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import Future, wait
from threading import Thread

from cutset.service.backend import Backend
from cutset.service.background_loop import Loop
from cutset.service.records.common import AnyRow
from cutset.service.webhooks import outbox
from cutset.service.webhooks.attempts import TIMEOUT_SECONDS, attempt
from cutset.service.webhooks.signing import signing_secrets

logger = logging.getLogger(__name__)

STEP_SECONDS = 0.25
CLAIM_SECONDS = 2 * TIMEOUT_SECONDS
STOPPING_SECONDS = 1.0
"""At shutdown, how long the attempts that are under way may go on."""
AT_ONCE_PER_URL, AT_ONCE_PER_ORIGIN = 4, 32
LOOKAHEAD = 500
"""How many of an origin's due messages are searched for one whose URL is not busy."""
_CUT_SHORT = outbox.Outcome("the service stopped before the receiver answered", retry_seconds=0)


class WebhookSender(Loop):
    def __init__(self, backend: Backend) -> None:
        super().__init__("webhook sender", STEP_SECONDS)
        self._database, self._roots = backend.database, backend.settings.notify_roots
        self._under_way: dict[Future[outbox.Outcome], AnyRow] = {}
        """Each attempt whose outcome is not yet recorded, with its claim."""

    def step(self) -> None:
        self._record([future for future in self._under_way if future.done()])
        with self._database.read() as connection:
            chosen = self._with_room(outbox.due_webhooks(connection, LOOKAHEAD))
        if not chosen:
            return
        with self._database.write() as connection:
            claims = outbox.claim_webhooks(connection, chosen, CLAIM_SECONDS)
            secrets = {origin: signing_secrets(connection, origin) for origin in {c.origin for c in claims}}
        for claimed in claims:
            self._start(claimed, secrets[claimed.origin])

    def stop(self) -> None:
        """Leave what has had no answer due at once, for another replica or the next start."""
        super().stop()
        wait(self._under_way, STOPPING_SECONDS)
        try:
            self._record(list(self._under_way))
        except Exception as error:
            logger.warning("the claims on webhooks are left to run out: %s", error)

    def _with_room(self, due: Iterable[AnyRow]) -> list[str]:
        urls = Counter(claimed.url for claimed in self._under_way.values())
        origins = Counter(claimed.origin for claimed in self._under_way.values())
        chosen = []
        for row in due:
            if urls[row.url] < AT_ONCE_PER_URL and origins[row.origin] < AT_ONCE_PER_ORIGIN:
                urls[row.url] += 1
                origins[row.origin] += 1
                chosen.append(row.id)
        return chosen

    def _start(self, claimed: AnyRow, secrets: Sequence[str]) -> None:
        future: Future[outbox.Outcome] = Future()

        async def deliver() -> None:
            future.set_result(await attempt(claimed, secrets, self._roots))
            self.wake()

        # A shared event loop would share its few threads for looking up names, which a dead host can hold.
        Thread(target=lambda: asyncio.run(deliver()), name="cutset-webhook", daemon=True).start()
        self._under_way[future] = claimed

    def _record(self, futures: Sequence[Future[outbox.Outcome]]) -> None:
        if not futures:
            return
        outcomes = {future: future.result() if future.done() else _CUT_SHORT for future in futures}
        with self._database.write() as connection:
            for future, outcome in outcomes.items():
                outbox.record_outcome(connection, self._under_way[future], outcome)
        for future, outcome in outcomes.items():
            _log(self._under_way.pop(future), outcome)


def _log(claimed: AnyRow, outcome: outbox.Outcome) -> None:
    verdict = {
        "delivered": "was delivered",
        "pending": f"will be sent again: {outcome.error}",
        "failed": f"is given up: {outcome.error}",
    }[outcome.state]
    level = logging.WARNING if outcome.state == "failed" else logging.INFO
    fields = {"webhook": claimed.id, "attempt": claimed.attempts}
    logger.log(level, "%s to %s %s", claimed.id, claimed.origin, verdict, extra=fields)
