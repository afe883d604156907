"""The work that a request hands to a worker, because it needs a graph or a whole result in memory."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from math import inf
from typing import Any, TypeVar

from cutset.core.arrays import Indices
from cutset.core.blocks.shard_sizes import is_sharded
from cutset.core.blocks.stages import GraphStages
from cutset.core.comparison import Comparison
from cutset.core.errors import CutsetError
from cutset.core.memberships import rounds
from cutset.core.results.assignment import Side
from cutset.core.results.levels import community_count
from cutset.core.results.summary import Summary
from cutset.io import ReadLimits
from cutset.io.store.edge_index import edge_index_bytes, write_edge_index
from cutset.io.store.result_index import write_index
from cutset.io.store.search_index import search_index_bytes, write_search_index
from cutset.io.store.stored_memberships import write_memberships
from cutset.io.write.dendrograms import TreeFormat
from cutset.workers.attempts import UploadedFile
from cutset.workers.errors import Interrupted
from cutset.workers.memory import NeedsMemory, check_memory, usable_bytes
from cutset.workers.scheduling.executor import ClusterExecutor
from cutset.workers.scheduling.pool import Pool
from cutset.workers.scheduling.reservations import short_call_bytes
from cutset.workers.scheduling.runs import drive_in_thread
from cutset.workers.scheduling.task_set import TaskSet
from cutset.workers.storage.references import StoredGraph, StoredResult
from cutset.workers.storage.scratch import StoredScratch
from cutset.workers.tasks import comparisons, dendrograms, drawing, exporting, indexing
from cutset.workers.tasks.calls import with_memory_freed

Answer = TypeVar("Answer")

_TREE_ADVICE = "find the tree with `cutset run` on a larger machine"


class WorkerQueries:
    """A method for each kind of work. Each estimates its memory, and waits for that to be reserved."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    async def compare(self, first: StoredResult, second: StoredResult, side: Side | None) -> Comparison:
        sizes, largest = (first.graph.size, second.graph.size), self._pool.largest_bytes
        room = usable_bytes(largest or inf)
        need = sum(map(comparisons.partition_bytes, sizes))
        check_memory(
            "comparing these results", sum(map(comparisons.block_bytes, sizes)), largest, comparisons.ADVICE
        )
        call = partial(comparisons.compare_results, first, second, side, largest, need <= room)
        return await self._call(call, need)

    async def compare_with_upload(
        self, first: StoredResult, upload: str, file: UploadedFile, limits: ReadLimits, side: Side | None
    ) -> Comparison:
        own, largest = comparisons.partition_bytes(first.graph.size), self._pool.largest_bytes
        check_memory("comparing these partitions", 2 * own, largest, comparisons.ADVICE)
        call = partial(comparisons.compare_upload, first, upload, file.filename, limits, side, largest)
        need: float = own + max(2 * own, comparisons.BYTES_PER_UPLOADED_BYTE * file.size, 2**20)
        while True:
            try:
                return await self._call(partial(call, need), need)
            except NeedsMemory as shortfall:
                need = shortfall.memory_bytes

    async def export_graph(
        self, graph: StoredGraph, result: StoredResult | None, format: str, location: str
    ) -> None:
        """Write a graph, with a result's communities, to `location` in the storage."""
        need, size = exporting.export_bytes(graph.size), graph.size
        work = f"exporting {size.vertices:,} vertices and {size.edges:,} edges"
        check_memory(work, need, self._pool.largest_bytes, "export the subgraph of one community")
        await self._call(partial(exporting.export_stored, graph, result, format, location), need)

    async def draw(
        self,
        result: StoredResult,
        kind: str,
        format: str,
        level: int = 1,
        k: int | None = None,
        marks: drawing.Marks | None = None,
    ) -> bytes:
        need, size = drawing.drawing_bytes(result.graph.size, kind, level, marks), result.graph.size
        need += 0 if k is None else dendrograms.CUT_BYTES_PER_VERTEX * size.vertices
        work = f"the {kind} picture of {size.vertices:,} vertices and {size.edges:,} edges"
        check_memory(work, need, self._pool.largest_bytes, "draw the subgraph of one community")
        return await self._call(partial(drawing.draw_result, result, kind, format, level, k, marks), need)

    async def draw_sweep(
        self, summaries: Sequence[Summary], graphs: Sequence[str], by: str | None, format: str
    ) -> bytes:
        need, work = drawing.sweep_bytes(summaries), f"the picture of {len(summaries):,} runs"
        check_memory(work, need, self._pool.largest_bytes, "draw a smaller batch")
        return await self._call(partial(drawing.draw_sweep, summaries, graphs, by, format), need)

    async def export_dendrogram(self, result: StoredResult, format: TreeFormat, location: str) -> None:
        """Write a result's tree to `location` in the storage."""
        need, size = dendrograms.export_bytes(result.graph.size, format), result.graph.size
        work = f"exporting a dendrogram of {size.vertices:,} vertices"
        check_memory(work, need, self._pool.largest_bytes, _TREE_ADVICE)
        await self._call(partial(dendrograms.export_dendrogram, result, format, location), need)

    async def cut_dendrogram(self, result: StoredResult, k: int) -> Indices:
        """Return each vertex's community in the cut of a result's tree at `k`."""
        return await self._cut(dendrograms.cut_labels, result, k)

    async def store_cut(self, result: StoredResult, k: int) -> None:
        """Store that cut as a result of its own, at `result.cut(k)`."""
        await self._cut(dendrograms.store_cut, result, k)

    async def _cut(self, cut: Callable[[StoredResult, int], Answer], result: StoredResult, k: int) -> Answer:
        size = result.graph.size
        need, work = (
            dendrograms.CUT_BYTES_PER_VERTEX * size.vertices,
            f"cutting a tree of {size.vertices:,} vertices",
        )
        check_memory(work, need, self._pool.largest_bytes, _TREE_ADVICE)
        return await self._call(partial(cut, result, k), need)

    async def write_index(
        self, result: StoredResult, summary: Summary, scratch: str, retries: int, level: int = 1
    ) -> None:
        """Write a level's index. A sharded result needs `scratch`, a new folder of the storage."""
        shards = summary.params["shards"] if is_sharded(summary.params) else 1
        need = indexing.index_bytes(result.graph.size, community_count(summary, level), shards, level)
        if shards == 1:
            # It is never refused, since a job has held the graph.
            await self._call(partial(indexing.write_in_one_task, write_index, result, level, 1), need)
            return
        least = indexing.BYTES_PER_COMMUNITY * summary.communities
        work = f"listing {summary.communities:,} communities"
        check_memory(work, least, self._pool.largest_bytes, "use the assignments")
        await self._write_in_shards(write_index, result, level, shards, need, scratch, retries)

    async def write_memberships(
        self, result: StoredResult, summary: Summary, scratch: str, retries: int, level: int = 1
    ) -> None:
        """Write a level's memberships: in shards if the result was found so, or if they fit no worker."""
        size, communities = result.graph.size, community_count(summary, level)
        room, shards = usable_bytes(self._pool.largest_bytes or inf), rounds.shards_in_one_process(size)
        need = rounds.bytes_in_one_process(size, communities)
        if need <= room and not is_sharded(summary.params):
            call = partial(indexing.write_in_one_task, write_memberships, result, level, shards)
            await self._call(call, need)
            return
        shards = rounds.shards_that_fit(size, communities, summary.params.get("shards") or 2, room)
        need = rounds.task_bytes(size, communities, shards)
        work = f"finding the memberships of {size.vertices:,} vertices"
        check_memory(work, need, self._pool.largest_bytes, "partition the subgraph of one community")
        await self._write_in_shards(write_memberships, result, level, shards, need, scratch, retries)

    async def write_search_index(
        self, result: StoredResult, summary: Summary, scratch: str, retries: int, level: int = 1
    ) -> None:
        need, work = search_index_bytes(result.graph.size), f"searching {summary.vertices:,} vertices"
        check_memory(work, need, self._pool.largest_bytes, "look vertices up by their whole ids")
        await self._call(partial(indexing.write_with_scratch, write_search_index, result, 1, scratch), need)

    async def write_edge_index(
        self, result: StoredResult, summary: Summary, scratch: str, retries: int, level: int = 1
    ) -> None:
        """Write the files that list each vertex's neighbours. The level's index must be there."""
        need, work = edge_index_bytes(result.graph.size), f"indexing {summary.edges:,} edges"
        check_memory(work, need, self._pool.largest_bytes, "partition the subgraph of one community")
        await self._call(partial(indexing.write_with_scratch, write_edge_index, result, level, scratch), need)

    async def _write_in_shards(
        self,
        write: indexing.WriteFiles,
        result: StoredResult,
        level: int,
        shards: int,
        need: float,
        scratch: str,
        retries: int,
    ) -> None:
        """Run the stages of `write` as tasks on the cluster, each with `need` bytes reserved."""
        if not self._pool.has_workers:
            raise Interrupted("no worker is connected")
        store, tasks = self._pool.store, TaskSet(need, attempts=[scratch])

        def driver() -> None:
            try:
                with ClusterExecutor(self._pool, tasks, scratch, retries) as executor:
                    stages = GraphStages(executor, StoredScratch(store, scratch), result.graph, shards)
                    write(stages, indexing.folder_of(result, level))
            finally:
                store.discard([scratch])

        written: Future[list[Any]] = Future()
        written.set_running_or_notify_cancel()
        drive_in_thread(scratch, [driver], store, written)
        if isinstance(error := (await asyncio.wrap_future(written))[0], CutsetError):
            raise error

    async def _call(self, call: Callable[[], Answer], need: float) -> Answer:
        """Make a small call beside the jobs. A large one waits for a worker's thread, as a job does."""
        if need <= short_call_bytes(self._pool.largest_bytes):
            future = self._pool.submit(TaskSet(need, quick=True, spare_thread=True), call)
        else:
            future = self._pool.submit(TaskSet(need), partial(with_memory_freed, call))
        return await asyncio.wrap_future(future)
