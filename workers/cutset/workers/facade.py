"""All that the service uses of the workers. The service imports no other module of this package."""

from collections.abc import Collection, Sequence
from functools import partial

from cutset.workers.attempts import (
    DatasetOutput,
    ExternalUri,
    Finished,
    GroupResult,
    ImportAttempt,
    Imported,
    JobAttempt,
    ResultCommunity,
    SplitIntoGroups,
    Upload,
    UploadedFile,
)
from cutset.workers.cluster.connection import Cluster, EmbeddedCluster, ExternalCluster
from cutset.workers.cluster.security import security_from_files
from cutset.workers.errors import (
    MAX_EXCUSED_CRASHES,
    Collateral,
    Crashed,
    HandedBack,
    Interrupted,
    PreviewRefused,
    StorageFailed,
    StorageFull,
    explain,
    gave_up,
)
from cutset.workers.logs import attempt_fields
from cutset.workers.memory import check_memory, usable_bytes
from cutset.workers.scheduling import runs
from cutset.workers.scheduling.queries import WorkerQueries
from cutset.workers.scheduling.reservations import Capacity, Reservations
from cutset.workers.scheduling.runs import Run
from cutset.workers.scheduling.task_set import TaskSet
from cutset.workers.storage import roots
from cutset.workers.storage.hung_mounts import DiskSilent, in_good_time
from cutset.workers.storage.multipart import UnfinishedFile, unfinished_files
from cutset.workers.storage.references import StoredGraph, StoredResult
from cutset.workers.storage.roots import OutsideRoots
from cutset.workers.storage.store import AREAS, MARKER, Store, flush_files, is_local, writing
from cutset.workers.tasks.graph_cache import forget_graphs
from cutset.workers.tasks.imports.importing import IMPORT_BYTES_PER_BYTE
from cutset.workers.version import VERSION

__all__ = [
    "AREAS",
    "IMPORT_BYTES_PER_BYTE",
    "MARKER",
    "MAX_EXCUSED_CRASHES",
    "VERSION",
    "Capacity",
    "Collateral",
    "Crashed",
    "DatasetOutput",
    "DiskSilent",
    "EmbeddedCluster",
    "ExternalCluster",
    "ExternalUri",
    "Finished",
    "GroupResult",
    "HandedBack",
    "ImportAttempt",
    "Imported",
    "Interrupted",
    "JobAttempt",
    "OutsideRoots",
    "PreviewRefused",
    "Reservations",
    "ResultCommunity",
    "Run",
    "SplitIntoGroups",
    "StorageFailed",
    "StorageFull",
    "Store",
    "StoredGraph",
    "StoredResult",
    "TaskSet",
    "UnfinishedFile",
    "Upload",
    "UploadedFile",
    "Workers",
    "attempt_fields",
    "check_memory",
    "explain",
    "flush_files",
    "gave_up",
    "is_local",
    "lies_within",
    "security_from_files",
    "under_roots",
    "unfinished_files",
    "usable_bytes",
    "writing",
]

# The service checks paths within write transactions, which every other writer waits for.
lies_within, under_roots = in_good_time(roots.lies_within), in_good_time(roots.under_roots)


class Workers(Cluster):
    """A cluster's workers, as the service sees them. Every method may be called from any thread."""

    def __init__(
        self,
        target: EmbeddedCluster | ExternalCluster,
        store: Store,
        *,
        stop_seconds: float,
        frozen_seconds: float,
    ) -> None:
        super().__init__(target, store, stop_seconds=stop_seconds, frozen_seconds=frozen_seconds)
        self.reservations = self._pool.reservations
        self.queries = WorkerQueries(self._pool)

    @property
    def capacity(self) -> Capacity:
        return self.reservations.capacity

    @property
    def largest_bytes(self) -> float | None:
        """The highest memory limit that any worker has had, or None before the first has joined."""
        return self._pool.largest_bytes

    def start_imports(self, tasks: TaskSet, imports: Sequence[ImportAttempt]) -> Run:
        return runs.start_imports(self._pool, tasks, imports)

    def start_jobs(self, tasks: TaskSet, jobs: Sequence[JobAttempt], *, spread: bool) -> Run:
        """Run the jobs one after another in one task, or `spread` one job's tasks over the workers."""
        if spread:
            return runs.start_spread(self._pool, tasks, jobs[0])
        return runs.start_group(self._pool, tasks, jobs)

    def start_dataset(self, dataset: DatasetOutput) -> Run:
        return runs.start_dataset(self._pool, dataset)

    def unknown_attempts(self) -> set[str]:
        """Return the attempts that are in the way of this replica's tasks, and that it did not send."""
        return self._pool.unknown_attempts()

    def stop_strays(self, attempts: Collection[str]) -> None:
        """Stop attempts that were left running when their dispatcher died or was cut off."""
        self._pool.stop_strays(attempts)

    def forget_graphs(self, locations: list[str]) -> None:
        """Remove the workers' copies of graphs that were deleted."""
        self._pool.broadcast(partial(forget_graphs, locations))
