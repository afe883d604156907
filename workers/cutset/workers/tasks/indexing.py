"""The task that writes the index of a result that was not sharded."""

from cutset.core.blocks.exchange import MemoryScratch
from cutset.core.blocks.stages import GraphStages
from cutset.core.executor import Context, InlineExecutor
from cutset.io.store.result_index import ResultFolder, write_index
from cutset.workers.storage.references import StoredResult

BYTES_PER_COMMUNITY = 160
"""What writing an index takes, however many shards there are."""


def folder_of(result: StoredResult, level: int = 1) -> ResultFolder:
    return ResultFolder(*result.locate(), result.create, level)


def index_in_one_task(result: StoredResult, level: int = 1) -> None:
    executor = InlineExecutor(Context.without_graph())
    write_index(GraphStages(executor, MemoryScratch(), result.graph, 1), folder_of(result, level))
