"""What the dispatcher tells a worker, and what it hears back. Orders name files and never hold a graph."""

from dataclasses import dataclass, replace
from math import inf
from typing import Any, Self

from cutset.core.graph.graph import GraphSize
from cutset.core.results.result import Summary
from cutset.core.runtime.machine import usable_cores
from cutset.io import ImportReport, ReadLimits, ReadOptions
from cutset.workers.storage.store import Store


@dataclass(frozen=True)
class Piece:
    """One file among those that a request uploaded, which are stored end to end."""

    filename: str
    offset: int
    size: int


@dataclass(frozen=True)
class Upload:
    location: str
    graph: Piece
    vertices: Piece | None = None


@dataclass(frozen=True)
class Outside:
    """A URI beyond the store, with the roots that it must lie under."""

    uri: str
    roots: tuple[str, ...]


@dataclass(frozen=True)
class Part:
    """One community of a stored result."""

    job_id: str
    community: int
    stored: "tuple[StoredGraph, str] | None" = None
    """The job's graph and where its result is, unless the job has been deleted."""


@dataclass(frozen=True)
class ImportOrder:
    graph_id: str
    number: int
    store: Store
    origin: Upload | Outside | Part
    options: ReadOptions
    limits: ReadLimits
    max_source_bytes: int
    worker_bytes: float = inf
    """The memory of the largest worker."""
    reserved_bytes: float = inf
    """What the dispatcher has set aside. An import that needs more comes back to ask for it."""
    shard_from_bytes: float = inf
    """A table that needs more is imported in shards, even if it would fit."""
    retries: int = 0

    @property
    def attempt(self) -> str:
        return f"{self.graph_id}.{self.number}"

    @property
    def location(self) -> str:
        return f"graphs/{self.attempt}"


@dataclass(frozen=True)
class StoredGraph:
    store: Store
    location: str
    size: GraphSize


@dataclass(frozen=True)
class JobOrder:
    job_id: str
    number: int
    """Which attempt this is. Only the latest may write to the job's record."""
    graph: StoredGraph
    method: str
    params: dict[str, Any]
    seed: int
    initial: str | dict[str, Any] | None
    """Where an earlier result is stored, or the columns of a partition."""
    output: Outside | None
    retries: int
    checkpoint_seconds: float
    """A task that took this long has its answer stored."""
    align_to: str | dict[str, Any] | None = None
    """The earlier run, in the same forms as `initial`."""
    all_cores: bool = False
    """Whether, as one task, it may use every core of its worker's host."""

    @property
    def threads(self) -> int:
        """How many threads it may use on the worker that reads this."""
        return usable_cores() if self.all_cores else 1

    @property
    def attempt(self) -> str:
        return f"{self.job_id}.{self.number}"

    @property
    def location(self) -> str:
        return f"results/{self.attempt}"

    @property
    def checkpoints(self) -> str:
        return f"checkpoints/{self.job_id}"

    def without_initial(self) -> Self:
        return replace(self, initial=None)

    def without_partitions(self) -> Self:
        return replace(self, initial=None, align_to=None)


@dataclass(frozen=True)
class Imported:
    size: GraphSize
    report: ImportReport | None
    """None for a graph that came from no file."""


@dataclass(frozen=True)
class Finished:
    summary: Summary
    reused_tasks: int = 0
