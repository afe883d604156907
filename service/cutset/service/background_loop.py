"""A thread that repeats one step. After an error it logs it, waits and tries again."""

import logging
from threading import Event, Thread

logger = logging.getLogger(__name__)


class Loop:
    """Subclasses define `step`. It runs on start, then every `seconds`, and at once after `wake`."""

    def __init__(self, name: str, seconds: float) -> None:
        self.name = name
        self._seconds = seconds
        self._woken = Event()
        self._stopping = Event()
        self._thread = Thread(target=self._repeat, name=f"cutset-{name}", daemon=True)

    def step(self) -> None:
        raise NotImplementedError

    def start(self) -> None:
        self._thread.start()

    def wake(self) -> None:
        self._woken.set()

    def stop(self) -> None:
        """Return once the current step has ended."""
        self._stopping.set()
        self.wake()
        self._thread.join()

    def _repeat(self) -> None:
        failures = 0
        while not self._stopping.is_set():
            self._woken.clear()
            try:
                self.step()
                failures = 0
            except Exception as error:
                logger.error("the %s failed, and will try again: %s", self.name, error, exc_info=not failures)
                failures += 1
                self._stopping.wait(min(0.25 * failures, 5))
            self._woken.wait(self._seconds)
