"""The task that writes files beside a result, such as its index, when one worker can do all of it."""

from collections.abc import Callable

from cutset.core.blocks.exchange import MemoryScratch
from cutset.core.blocks.stages import GraphStages
from cutset.core.executor import Context, InlineExecutor
from cutset.io.store.result_index import ResultFolder
from cutset.workers.storage.references import StoredResult
from cutset.workers.storage.scratch import StoredScratch

BYTES_PER_COMMUNITY = 160
"""What writing an index takes, however many shards there are."""

WriteFiles = Callable[[GraphStages, ResultFolder], None]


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
