"""What a worker is told of an attempt at an import or a job, and its answer. Both refer to stored files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Any, Self

from cutset.core.errors import CutsetError
from cutset.core.graph.graph import GraphSize
from cutset.core.results.summary import Summary
from cutset.core.runtime.machine import usable_cores
from cutset.io import ImportReport, ReadLimits, ReadOptions
from cutset.io.group_keys import GroupKey
from cutset.io.read.first_rows import FirstRows
from cutset.io.write.assignments import check_result_fits
from cutset.io.write.dataset import is_dataset
from cutset.workers.storage.checkpoint import StoredCheckpoint
from cutset.workers.storage.references import StoredGraph, StoredResult
from cutset.workers.storage.store import Store
from cutset.workers.version import VERSION

EarlierPartition = str | bytes
"""Where an earlier result is stored, or a partition that a request held, as an Arrow stream.

A second stream may follow it, with its table `dormant`.
"""


@dataclass(frozen=True)
class UploadedFile:
    """One file among those that a request uploaded, which are stored end to end."""

    filename: str
    offset: int
    size: int


@dataclass(frozen=True)
class Upload:
    location: str
    graph: UploadedFile
    vertices: UploadedFile | None = None
    is_group: bool = False
    """Whether the file holds one group's rows, which the import of a table with `group_by` has written."""


@dataclass(frozen=True)
class ExternalUri:
    """A source or an output outside the storage, with the roots that it must lie under."""

    uri: str
    roots: tuple[str, ...]
    private: tuple[str, ...] = ()
    """The service's own files and folders, which stay closed even under a root."""


@dataclass(frozen=True)
class ResultCommunity:
    """One community of a job's result, to be copied as a graph."""

    job_id: str
    community: int
    result: StoredResult | None
    """None if the job has been deleted."""
    level: int = 1


@dataclass(frozen=True)
class ImportAttempt:
    graph_id: str
    number: int
    store: Store
    origin: Upload | ExternalUri | ResultCommunity
    options: ReadOptions
    limits: ReadLimits
    max_source_bytes: int
    worker_bytes: float = inf
    """The memory of the largest worker."""
    reserved_bytes: float = inf
    """The memory that is reserved for it. An import that needs more comes back to ask for it."""
    shard_from_bytes: float = inf
    """A table that needs more is imported in shards, even if it would fit."""
    retries: int = 0
    timeout: float | None = None
    """That of the schedule's run which the graph is imported for."""
    preview: bool = False
    """Whether its answer, or its error, is to have the file's first rows."""

    @property
    def name(self) -> str:
        return f"{self.graph_id}.{self.number}"

    @property
    def location(self) -> str:
        return f"graphs/{self.name}"


@dataclass(frozen=True)
class JobAttempt:
    job_id: str
    number: int
    """Attempts count from 1. Only the latest may write to the job's record."""
    graph: StoredGraph
    method: str
    params: dict[str, Any]
    seed: int
    initial: EarlierPartition | None
    output: ExternalUri | None
    retries: int
    checkpoint_seconds: float
    """A task that took this long has its answer stored."""
    align_to: EarlierPartition | None = None
    timeout: float | None = None
    all_cores: bool = False
    """Whether, as one task, it may use every core of its worker's host."""
    tasks_at_once: int | None = None
    """If it has `all_cores` in place of fanning out, how many of its tasks have memory reserved."""
    output_columns: tuple[str, ...] = ()
    """The further values per vertex that `output` gets."""
    later_result: EarlierPartition | None = None
    """For a schedule's run at a past time: a result whose stable ids its new communities may take."""
    counter_result: EarlierPartition | None = None
    """A result that may have given out more stable ids than `align_to`. None of them is given again."""
    output_run: str | None = None
    """If `output` is a dataset, the path of the partition that belongs to its schedule's run."""
    in_batch: bool = False
    """The jobs of a batch only prepare for its dataset, which is written once they have all ended."""

    @property
    def threads(self) -> int:
        """How many threads it may use on the worker that reads this."""
        return usable_cores() if self.all_cores else 1

    @property
    def name(self) -> str:
        return f"{self.job_id}.{self.number}"

    @property
    def location(self) -> str:
        return f"results/{self.name}"

    @property
    def result(self) -> StoredResult:
        return StoredResult(self.graph, self.location)

    def check_output(self) -> None:
        """Refuse an output that cannot hold the result, before the work of finding it."""
        if self.output is not None:
            check_result_fits(self.output.uri, self.graph.size.vertices)

    @property
    def writes_dataset(self) -> bool:
        return self.output is not None and is_dataset(self.output.uri)

    @property
    def checkpoints(self) -> str:
        return f"checkpoints/{self.job_id}"

    def open_checkpoint(self) -> StoredCheckpoint:
        # The rest of a job cannot change, but a retry may resolve its parameters anew.
        identity = VERSION, self.params
        return StoredCheckpoint(
            self.graph.store, self.checkpoints, self.number, identity, self.checkpoint_seconds
        )

    def without_initial(self) -> Self:
        return replace(self, initial=None)

    def without_partitions(self) -> Self:
        return replace(self, initial=None, align_to=None)


@dataclass(frozen=True)
class Imported:
    size: GraphSize
    report: ImportReport | None
    """None for a graph that came from no file."""
    first_rows: FirstRows | None = None


@dataclass(frozen=True)
class SplitIntoGroups:
    """The answer to importing a table with `group_by`: each group's rows, or why it can have no graph."""

    location: str
    groups: Sequence[tuple[GroupKey, UploadedFile | CutsetError]]
    first_rows: FirstRows | None = None


@dataclass(frozen=True)
class GroupResult:
    """What a dataset says of one job."""

    key: GroupKey
    job_id: str
    result: StoredResult | str
    """Or the error with which it failed."""
    is_new: bool = True
    """False if it has been written before, and is only to be listed in the summary."""


@dataclass(frozen=True)
class DatasetOutput:
    name: str
    """That of the attempt or the batch which writes it."""
    output: ExternalUri
    columns: Sequence[str]
    run: str | None
    results: Sequence[GroupResult]


@dataclass(frozen=True)
class Finished:
    summary: Summary
    reused_tasks: int = 0
