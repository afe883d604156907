"""How a driver keeps its state, so that a later attempt at the same job can go on from there."""

from typing import Any, Protocol


class Checkpoint(Protocol):
    def load(self) -> Any:
        """Return the last state that an earlier attempt saved, or None."""

    def is_due(self) -> bool:
        """Tell whether enough work has been done since the last `save` to be worth another."""

    def save(self, state: Any, tasks: int) -> bool:
        """Store a state that can be pickled, and which took this many tasks. Tell whether that worked."""
