"""A driver's state in the service's storage, from which a later attempt at its job goes on."""

import logging
import pickle
from collections.abc import Callable
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from cutset.workers.storage.store import Store

logger = logging.getLogger(__name__)

WORK_PER_SAVE = 50
"""The time between two saves is at least this many times what the last one took."""


@dataclass
class StoredCheckpoint:
    """Each attempt has a file of its own, since one that was given up for dead may still be writing."""

    store: Store
    folder: str
    attempt: int
    identity: object
    """All that the state depends on. A state that was saved under another identity is not used."""
    least_seconds: float
    """The work between two saves takes at least this long."""
    reused_tasks: int = 0
    _saved_at: float = field(default_factory=monotonic)
    _saving_seconds: float = 0.0

    def load(self) -> Any:
        for number in range(self.attempt - 1, 0, -1):
            if (stored := self.store.read(self._name(number))) is not None:
                identity, tasks, state = pickle.loads(stored)
                if identity != self.identity:
                    return None
                self.reused_tasks = tasks
                return pickle.loads(state)
        return None

    def is_due(self, *, at_any_cost: bool = False) -> bool:
        work = 0 if at_any_cost else WORK_PER_SAVE * self._saving_seconds
        return monotonic() - self._saved_at >= max(self.least_seconds, work)

    def save(self, state: Any, tasks: int, prepare: Callable[[], None] = lambda: None) -> bool:
        """`prepare` is called first, to flush the files that the state refers to."""
        started = monotonic()
        # The state is packed apart, since another version may lack its classes.
        packed = pickle.dumps((self.identity, tasks, pickle.dumps(state, pickle.HIGHEST_PROTOCOL)))
        try:
            prepare()
            self.store.write(self._name(self.attempt), packed)
        except Exception as error:
            logger.warning("a checkpoint in %s was not stored: %s", self.folder, error)
            return False
        finally:
            self._saved_at, self._saving_seconds = monotonic(), monotonic() - started
        return True

    def forget(self) -> None:
        """Remove the states of this attempt and the earlier ones, so that the next starts afresh."""
        for number in range(1, self.attempt + 1):
            self.store.remove(self._name(number))

    def _name(self, attempt: int) -> str:
        return f"{self.folder}/state-{attempt}"
