"""A sharded job from its stored graph to its stored result. The driver holds no array of vertices."""

from collections.abc import Iterable, Iterator, Sequence
from time import perf_counter
from typing import Any

import numpy as np
import pyarrow as pa

from cutset.core.blocks.exchange import ArrayFile, ArrayRef, TaskIO
from cutset.core.blocks.scoring import tally_shards, total_tally
from cutset.core.blocks.sharded_network import load_labels
from cutset.core.methods.leiden.params import LeidenParams
from cutset.core.methods.leiden.sharded.driver import sharded_leiden
from cutset.core.results.alignment import moved_rows
from cutset.core.results.numbering import by_falling_size
from cutset.core.results.result import NEXT_STABLE_ID, STABLE_ID, Summary
from cutset.io import StoredAssignments
from cutset.io.store.layouts import save_result_rows
from cutset.workers.cluster.connection import Cluster
from cutset.workers.scheduling.orders import Finished, JobOrder
from cutset.workers.scheduling.pool import Lane
from cutset.workers.storage.scratch import WorkspaceExecutor
from cutset.workers.tasks.jobs import write_output
from cutset.workers.tasks.sharded_alignment import ABSENT, Vertices, follow_earlier, starting_point


class ShardedJob(WorkspaceExecutor):
    def __init__(self, cluster: Cluster, lane: Lane, order: JobOrder) -> None:
        super().__init__(cluster, lane, order.attempt, order.retries)
        self._order = order

    def run_job(self) -> Finished:
        order, started = self._order, perf_counter()
        graph, params = order.graph, LeidenParams.model_validate(order.params)
        # An attempt whose dispatcher died has left its files.
        graph.store.discard(f"{order.checkpoints}/{number}" for number in range(1, order.number))
        with self.stages(graph, f"{order.checkpoints}/{order.number}", params.shards or 1) as stages:
            start, details = (
                (None, {}) if order.initial is None else stages.one(starting_point, graph, order.initial)
            )
            found, figures = sharded_leiden(stages, params, order.seed, start)
            partitioned = perf_counter()
            self.progress("scoring", None)
            labels = stages.one(_number, found)
            scores = stages.one(_score, order.without_partitions(), tally_shards(stages, labels))
            summary = Summary(
                vertices=graph.size.vertices,
                edges=graph.size.edges,
                directed=graph.size.kind == "directed",
                modularity_form=graph.size.kind,
                **scores,
                method=order.method,
                params=params.model_dump(mode="json"),
                seed=order.seed,
                tasks=self.tasks + 1,
                timings={"partition": partitioned - started, "score": perf_counter() - partitioned},
                details=details | figures | {"bytes_moved": stages.bytes_moved},
            )
            self.progress("storing", None)
            return Finished(
                stages.one(_store, order.without_initial(), labels, summary, self._cluster.largest_bytes)
            )


def _number(task_io: TaskIO, labels: ArrayRef) -> ArrayRef:
    return task_io.keep(by_falling_size(load_labels(task_io, labels)).astype(np.uint32))


def _score(task_io: TaskIO, order: JobOrder, shards: Sequence[ArrayFile]) -> dict[str, Any]:
    sums = total_tally(task_io, shards, order.graph.size.kind)
    return {"communities": len(sums.internal), "modularity": sums.modularity(), "cut": sums.cut}


def _store(
    task_io: TaskIO, order: JobOrder, record: ArrayRef, summary: Summary, worker_bytes: float | None
) -> Summary:
    """Write the result a block of vertices at a time."""
    labels, vertices, store = load_labels(task_io, record), Vertices.of(order.graph), order.graph.store
    following = None
    tables: dict[str, Iterable[pa.Table]] = {}
    if order.align_to is not None:
        started = perf_counter()
        following, before = follow_earlier(task_io, order.graph, labels, order.align_to, worker_bytes)
        timings = {**summary.timings, "align": perf_counter() - started}
        summary = summary.model_copy(update={"alignment": following.alignment, "timings": timings})
        stable_ids = following.stable_ids

        def moved() -> Iterator[pa.Table]:
            for span, block in vertices.blocks(task_io):
                shared = np.flatnonzero(before[span] != ABSENT)
                yield moved_rows(block, shared, before[span][shared], stable_ids[labels[span][shared]])

        tables = {"changes": [following.changes], "moved": moved()}

    def rows() -> Iterator[pa.Table]:
        for span, block in vertices.blocks(task_io):
            block = block.add_column(1, "community", pa.array(own := labels[span].astype(np.int64)))
            for name, values in following.columns(own).items() if following else ():
                block = block.append_column(name, pa.array(values))
            yield block

    columns = [STABLE_ID, NEXT_STABLE_ID] if following else []
    save_result_rows(summary, rows(), columns, tables, *store.locate(order.location))
    store.flush([order.location])
    if order.output is not None:
        write_output(order.output, store, StoredAssignments(*store.locate(order.location)), task_io.stop)
    return summary
