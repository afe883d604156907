"""Running tasks in stages. Each stage ends before the next begins, and reads the files that it left."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, TypeVar

from cutset.core.blocks.exchange import ArrayFile, ArrayRef, Scratch, TaskIO
from cutset.core.blocks.graph_source import EdgeRange, GraphSource
from cutset.core.blocks.shard_sizes import WAVES
from cutset.core.executor import Context, Executor

Answer = TypeVar("Answer")


class Stages:
    """What a driver runs its stages with."""

    def __init__(self, executor: Executor, scratch: Scratch, *, prefix: str = "") -> None:
        self.executor, self.scratch = executor, scratch
        self.bytes_moved = self.finished_stages = 0
        self._prefix = prefix

    def map(self, task: Callable[..., Answer], calls: Iterable[tuple[Any, ...]]) -> list[Answer]:
        """Run `task` with a `TaskIO` and each tuple of arguments, and return the answers in order."""
        replies = self._run_stage(task, list(calls))
        self.finished_stages += 1
        self.bytes_moved += sum(moved for _, moved in replies)
        return [answer for answer, _ in replies]

    def one(self, task: Callable[..., Answer], *arguments: Any) -> Answer:
        """Run a stage of one task."""
        return self.map(task, [arguments])[0]

    def discard(self, *stored: ArrayRef | ArrayFile | None) -> None:
        """Remove the files of records that no later task reads."""
        self._remove({item.file for item in stored if item is not None})

    def end_level(self) -> None:
        """Mark the end of a large piece of work. Stages that can be resumed keep a checkpoint here."""

    def _run_stage(self, task: Callable[..., Any], calls: Sequence[tuple[Any, ...]]) -> list[tuple[Any, int]]:
        """Return each task's answer, and the bytes that it moved."""
        stage = f"{self._prefix}{self.finished_stages}-{task.__name__.strip('_')}"
        keys = [f"{stage}-{number}" for number in range(len(calls))]
        for key, arguments in zip(keys, calls, strict=True):
            self.executor.submit(key, _run_with_io, self.scratch, key, task, arguments)
        replies = dict(self.executor.as_completed())
        return [replies[key] for key in keys]

    def _remove(self, names: Collection[str]) -> None:
        if names:
            self.scratch.remove(names)


class GraphStages(Stages):
    """Stages that work on a graph in shards."""

    def __init__(
        self, executor: Executor, scratch: Scratch, graph: GraphSource, shards: int, *, prefix: str = ""
    ) -> None:
        super().__init__(executor, scratch, prefix=prefix)
        self.graph, self.size, self.shards = graph, graph.size, shards
        self.rounds = 0
        """How many rounds of local moving have run."""

    def spans(self, each: int = WAVES) -> list[EdgeRange]:
        """Return the edge table cut into `each` equal ranges for every shard."""
        edges, parts = self.size.edges, each * self.shards
        return [
            EdgeRange(edges * part // parts, edges * (part + 1) // parts, self.graph) for part in range(parts)
        ]


def _run_with_io(
    context: Context, scratch: Scratch, name: str, task: Callable[..., Answer], arguments: tuple[Any, ...]
) -> tuple[Answer, int]:
    task_io = TaskIO(scratch, name, context.stop)
    return task(task_io, *arguments), task_io.bytes_moved
