"""A sharded job from its stored graph to its stored result. The driver holds no array of vertices."""

from collections.abc import Iterable, Iterator, Sequence
from time import perf_counter
from typing import Any

import numpy as np
import pyarrow as pa

from cutset.core.alignment import moved_rows
from cutset.core.catalog.leiden import LeidenParams
from cutset.core.labels import by_falling_size
from cutset.core.methods.sharded.driver import sharded_leiden
from cutset.core.methods.sharded.levels import load_labels
from cutset.core.methods.sharded.scoring import tally_shards, total_tally
from cutset.core.methods.sharded.site import Desk, Record, Shelf
from cutset.core.result import NEXT_STABLE_ID, STABLE_ID, Summary
from cutset.io import StoredAssignments
from cutset.io.stored import save_result_rows
from cutset.workers.cluster import Cluster
from cutset.workers.orders import Finished, JobOrder
from cutset.workers.pool import Lane
from cutset.workers.sharded.earlier import ABSENT, Vertices, follow_earlier, starting_point
from cutset.workers.sharded.scratch import SiteExecutor
from cutset.workers.tasks import write_output


class ShardedJob(SiteExecutor):
    def __init__(self, cluster: Cluster, lane: Lane, order: JobOrder) -> None:
        super().__init__(cluster, lane, order.attempt, order.retries)
        self._order = order

    def run_job(self) -> Finished:
        order, started = self._order, perf_counter()
        graph, params = order.graph, LeidenParams.model_validate(order.params)
        # An attempt whose dispatcher died has left its files.
        graph.store.discard(f"{order.checkpoints}/{number}" for number in range(1, order.number))
        with self.crew(graph, f"{order.checkpoints}/{order.number}", params.shards or 1) as crew:
            start, details = (
                (None, {}) if order.initial is None else crew.one(starting_point, graph, order.initial)
            )
            found, figures = sharded_leiden(crew, params, order.seed, start)
            partitioned = perf_counter()
            self.progress("scoring", None)
            labels = crew.one(_number, found)
            scores = crew.one(_score, order.without_partitions(), tally_shards(crew, labels))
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
                details=details | figures | {"bytes_moved": crew.bytes_moved},
            )
            self.progress("storing", None)
            return Finished(
                crew.one(_store, order.without_initial(), labels, summary, self._cluster.largest_bytes)
            )


def _number(desk: Desk, labels: Record) -> Record:
    return desk.keep(by_falling_size(load_labels(desk, labels)).astype(np.uint32))


def _score(desk: Desk, order: JobOrder, shards: Sequence[Shelf]) -> dict[str, Any]:
    sums = total_tally(desk, shards, order.graph.size.kind)
    return {"communities": len(sums.internal), "modularity": sums.modularity(), "cut": sums.cut}


def _store(
    desk: Desk, order: JobOrder, record: Record, summary: Summary, worker_bytes: float | None
) -> Summary:
    """Write the result a block of vertices at a time."""
    labels, vertices, store = load_labels(desk, record), Vertices.of(order.graph), order.graph.store
    following = None
    tables: dict[str, Iterable[pa.Table]] = {}
    if order.align_to is not None:
        started = perf_counter()
        following, before = follow_earlier(desk, order.graph, labels, order.align_to, worker_bytes)
        timings = {**summary.timings, "align": perf_counter() - started}
        summary = summary.model_copy(update={"alignment": following.alignment, "timings": timings})
        stable_ids = following.stable_ids

        def moved() -> Iterator[pa.Table]:
            for span, block in vertices.blocks(desk):
                shared = np.flatnonzero(before[span] != ABSENT)
                yield moved_rows(block, shared, before[span][shared], stable_ids[labels[span][shared]])

        tables = {"changes": [following.changes], "moved": moved()}

    def rows() -> Iterator[pa.Table]:
        for span, block in vertices.blocks(desk):
            block = block.add_column(1, "community", pa.array(own := labels[span].astype(np.int64)))
            for name, values in following.columns(own).items() if following else ():
                block = block.append_column(name, pa.array(values))
            yield block

    columns = [STABLE_ID, NEXT_STABLE_ID] if following else []
    save_result_rows(summary, rows(), columns, tables, *store.locate(order.location))
    store.flush([order.location])
    if order.output is not None:
        write_output(order.output, store, StoredAssignments(*store.locate(order.location)), desk.stop)
    return summary
