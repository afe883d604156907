"""Waking long polls and event streams when a record may have changed."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import suppress
from time import monotonic

OTHER_REPLICAS_SECONDS = 0.5
"""Another replica's commits are not announced here, so waiters also poll this often."""


class CommitNotifier:
    """Tells coroutines that this replica has committed a transaction."""

    def __init__(self) -> None:
        self.closing = False
        self._waiters: set[tuple[asyncio.AbstractEventLoop, asyncio.Event]] = set()

    def announce(self) -> None:
        """Wake every waiter. Call it from any thread."""
        for loop, event in self._waiters.copy():
            if not event.is_set():
                with suppress(RuntimeError):
                    loop.call_soon_threadsafe(event.set)

    def close(self) -> None:
        """End every wait, so that none holds up a shutdown."""
        self.closing = True
        self.announce()

    async def wakeups(self, seconds: float) -> AsyncGenerator[None, None]:
        """Yield now, then whenever a record may have changed, until `seconds` have passed."""
        started = monotonic()
        waiter = asyncio.get_running_loop(), asyncio.Event()
        self._waiters.add(waiter)
        try:
            yield
            while not self.closing and (left := started + seconds - monotonic()) > 0:
                # The longer a wait has lasted, the less a delay matters, so it polls less often.
                await asyncio.sleep(min((monotonic() - started) / 20, 0.2, left))
                with suppress(TimeoutError):
                    await asyncio.wait_for(waiter[1].wait(), min(left, OTHER_REPLICAS_SECONDS))
                waiter[1].clear()
                yield
        finally:
            self._waiters.discard(waiter)
