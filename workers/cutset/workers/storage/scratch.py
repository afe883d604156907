"""A sharded run's site in the service's storage, and the executor whose tasks work there."""

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, cast

import numpy as np

from cutset.core.blocks.exchange import EdgeBlock, StageRunner
from cutset.core.executor import Context
from cutset.core.graph.arrays import Flags
from cutset.core.graph.graph import Graph
from cutset.core.runtime.compilation import on_compilation
from cutset.io.stored_graph import GraphFiles
from cutset.workers.cluster.task_runner import watched
from cutset.workers.scheduling.executor import ClusterExecutor
from cutset.workers.scheduling.memory import free_memory
from cutset.workers.scheduling.orders import StoredGraph
from cutset.workers.storage.store import is_local, writing

_UPLOAD_BYTES = 2**23


@dataclass(frozen=True)
class StoredWorkspace:
    graph: StoredGraph
    folder: str
    """It is one attempt's alone, so its files need not survive a power cut."""

    def edges(self, start: int, stop: int) -> Iterable[EdgeBlock]:
        return GraphFiles(*self.graph.store.locate(self.graph.location)).edges(start, stop)

    def write(self, name: str, chunks: Iterable[Flags]) -> None:
        store = self.graph.store
        with writing(store.url(f"{self.folder}/{name}"), store.options, durable=False) as file:
            for chunk in chunks:
                # A remote file keeps a copy of all that one call gives it.
                for start in range(0, len(chunk), _UPLOAD_BYTES):
                    file.write(chunk[start : start + _UPLOAD_BYTES].data)

    def read(self, name: str, start: int, stop: int) -> Flags:
        filesystem, path = self.graph.store.locate(f"{self.folder}/{name}")
        if is_local(self.graph.store.root):
            content = np.fromfile(path, np.uint8, stop - start, offset=start)
        else:
            content = np.frombuffer(filesystem.cat_file(path, start=start, end=stop), np.uint8).copy()
        if len(content) != stop - start:
            raise OSError(f"the scratch file {path} is cut short")
        return content

    def remove(self, names: Collection[str]) -> None:
        filesystem, path = self.graph.store.locate(self.folder)
        # What cannot be removed now goes with the folder.
        with suppress(Exception):
            filesystem.rm([f"{path}/{name}" for name in names])


class WorkspaceExecutor(ClusterExecutor):
    """Its tasks are not given the graph. They keep their work in files, which outlive any worker."""

    def submit(self, key: str, task: Callable[..., Any], /, *args: Any, **kwargs: Any) -> None:
        self.tasks += 1
        self._send(key, partial(_run_without_graph, self._attempt, task, args, kwargs))

    def as_completed(self) -> Iterator[tuple[str, Any]]:
        return self._answers()

    @contextmanager
    def stages(self, graph: StoredGraph, folder: str, shards: int) -> Iterator[StageRunner]:
        """Give a crew the scratch `folder`, and remove it once none of its tasks is left."""
        try:
            yield StageRunner(self, StoredWorkspace(graph, folder), graph.size, shards)
        finally:
            self._end_tasks()
            graph.store.discard([folder])


def _run_without_graph(
    attempt: str, task: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> Any:
    free_memory()
    with watched(attempt) as watch, on_compilation(watch.compiling):
        answer = task(Context(cast(Graph, None), watch.stop), *args, **kwargs)
        # A kernel that was stopped returns early, with what only looks like an answer.
        watch.stop.check()
    return answer
