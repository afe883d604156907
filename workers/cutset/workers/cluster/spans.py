"""Keeping the scheduler's memory flat. Dask holds a span and a group for every task that it ever ran."""

from collections.abc import Iterable
from typing import Any

from distributed.spans import SpansSchedulerExtension

KEY_PREFIX = "cutset-"


class _OthersSpans(SpansSchedulerExtension):
    """Records spans for the scheduler's other clients only."""

    def observe_tasks(self, tss: Iterable[Any], *args: Any, **kwargs: Any) -> Any:
        others = [task for task in tss if not str(task.key).startswith(KEY_PREFIX)]
        return super().observe_tasks(others, *args, **kwargs)

    def heartbeat(self, ws: Any, data: dict[Any, float]) -> None:
        super().heartbeat(ws, {key: value for key, value in data.items() if key[1] in self.spans})


def exempt_from_spans(dask_scheduler: Any) -> None:
    """Run this on the scheduler."""
    if type(extension := dask_scheduler.extensions.get("spans")) is SpansSchedulerExtension:
        extension.__class__ = _OthersSpans
