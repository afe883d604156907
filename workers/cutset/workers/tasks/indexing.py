"""The task that writes files beside a result, such as its index, when one worker can do all of it."""

from collections.abc import Callable

from cutset.core.blocks.exchange import MemoryScratch
from cutset.core.blocks.shard_sizes import task_bytes
from cutset.core.blocks.stages import GraphStages
from cutset.core.executor import Context, InlineExecutor
from cutset.core.explanations import MAX_VALUES, explanation_bytes
from cutset.core.graph.graph import GraphSize
from cutset.core.methods.estimates import VERTEX_TABLE_COPIES, estimate
from cutset.core.methods.registry import find_method
from cutset.io.store.parquet_file import VERTICES_PER_BLOCK
from cutset.io.store.result_index import MEMBER_PASSES, ResultFolder
from cutset.workers.storage.references import StoredResult
from cutset.workers.storage.scratch import StoredScratch

BYTES_PER_COMMUNITY = 160
"""What writing an index takes, however many shards there are."""

WriteFiles = Callable[[GraphStages, ResultFolder], None]


def index_bytes(size: GraphSize, communities: int, shards: int, level: int = 1) -> float:
    """Return the memory of a task that writes an index, with the names and the attributes that it reads."""
    if shards == 1:
        # It takes about the memory of `leiden`, whose estimate has the whole table of vertices.
        method = find_method("leiden")
        need = estimate(method, size, method.resolve({"levels": level}), any_graph=False).memory_bytes
    else:
        # The names are read a share at a time, and an attribute until it has too many distinct values.
        rows = max(MAX_VALUES + VERTICES_PER_BLOCK, size.vertices / MEMBER_PASSES)
        need = max(task_bytes(size, shards), BYTES_PER_COMMUNITY * communities)
        need += VERTEX_TABLE_COPIES * size.attribute_bytes * min(rows / size.vertices, 1)
    return need + explanation_bytes(size, communities)


def folder_of(result: StoredResult, level: int = 1) -> ResultFolder:
    return ResultFolder(*result.locate(), result.create, result.graph.vertices, level)


def write_in_one_task(write: WriteFiles, result: StoredResult, level: int, shards: int) -> None:
    executor = InlineExecutor(Context.without_graph())
    write(GraphStages(executor, MemoryScratch(), result.graph, shards), folder_of(result, level))


def write_with_scratch(write: WriteFiles, result: StoredResult, level: int, scratch: str) -> None:
    """Write files whose sort may hold more than the task can. `scratch` is a new folder of the storage."""
    executor, store = InlineExecutor(Context.without_graph()), result.graph.store
    try:
        write(GraphStages(executor, StoredScratch(store, scratch), result.graph, 1), folder_of(result, level))
    finally:
        store.discard([scratch])
