"""The one account of the workers' threads and memory. All work reserves here before it runs.

Work is served by priority, and within a priority the job with the fewest running tasks goes first. Work that
is next and does not fit has its thread and memory *held* on one worker: nothing behind it may take them as
they come free. Quick work may use them meanwhile, for as long as slow tasks are in the way in any case.
A job that is between two tasks keeps the room for its next from all queued work of no higher priority.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from threading import Lock
from time import monotonic

SPARE_THREADS = 4
"""How many short calls a worker runs at once, beside its tasks."""
SMALL_CALL_BYTES = 2**26
"""A worker's margin, which short calls that need no more may take together when no memory is free."""
SHORT_CALL_SHARE = 1 / 16
"""A call that needs no more than this share of a worker's memory runs beside the jobs, on a spare thread."""


def short_call_bytes(worker_bytes: float | None) -> float:
    """Return the most that a call on a spare thread may need."""
    return max(SMALL_CALL_BYTES, SHORT_CALL_SHARE * (worker_bytes or 0))


@dataclass(eq=False)
class Worker:
    address: str
    threads: int
    memory_bytes: float
    """What its tasks may use."""
    shared_bytes: Mapping[str, float]
    """The memory of its machine and its container, by name. The workers in one keep within it together."""
    cores: int = 1
    """How many cores its process may use."""
    accepting: bool = True
    """False while it finishes its tasks in order to leave."""
    responsive: bool = True
    """False while it seems to be frozen, or is being replaced. It is then given nothing at all."""
    last_used: float = 0.0


@dataclass(eq=False)
class Demand:
    """What each task of one job, group of jobs, import or query needs."""

    memory_bytes: float = 0
    priority: int = 0
    quick: bool = False
    """Whether a task is expected to end within about a second."""
    spare_thread: bool = False
    """Whether it is a short call that runs beside a worker's tasks. Those go before all other work."""
    running: int = 0
    """How many reservations it has."""


@dataclass(frozen=True, eq=False)
class Reservation:
    """A thread and some memory on one worker, for one task."""

    demand: Demand
    worker: Worker
    memory_bytes: float


@dataclass(frozen=True)
class Capacity:
    workers: int = 0
    threads: int = 0
    memory_bytes: float = 0
    worker_cores: int = 1
    """The cores that any one of the workers may use."""


class _Usage:
    """The threads and memory that some reservations take."""

    def __init__(self, reservations: Iterable[Reservation]) -> None:
        self.threads: Counter[tuple[Worker, bool]] = Counter()
        self.memory: defaultdict[Worker | str, float] = defaultdict(float)
        """By worker, and by the name of what workers share."""
        for reservation in reservations:
            self.add(reservation)

    def add(self, reservation: Reservation) -> None:
        worker = reservation.worker
        self.threads[worker, reservation.demand.spare_thread] += 1
        self.memory[worker] += reservation.memory_bytes
        for name in worker.shared_bytes:
            self.memory[name] += reservation.memory_bytes

    def fits(self, reservation: Reservation) -> bool:
        worker, spare = reservation.worker, reservation.demand.spare_thread
        if self.threads[worker, spare] >= (SPARE_THREADS if spare else worker.threads):
            return False
        margin = SMALL_CALL_BYTES if spare and reservation.memory_bytes <= SMALL_CALL_BYTES else 0
        return self.missing_bytes(reservation) <= margin

    def free_bytes(self, worker: Worker) -> float:
        shared = (limit - self.memory[name] for name, limit in worker.shared_bytes.items())
        return min([worker.memory_bytes - self.memory[worker], *shared])

    def missing_bytes(self, reservation: Reservation) -> float:
        return max(reservation.memory_bytes - self.free_bytes(reservation.worker), 0)

    def rank(self, reservation: Reservation) -> tuple[float, int, float]:
        """Put the idlest worker first. Of those, the one that ran last may still have the graph."""
        worker = reservation.worker
        return self.missing_bytes(reservation), self.threads[worker, False], -worker.last_used


class Reservations:
    """Every method may be called from any thread."""

    def __init__(self) -> None:
        self.capacity = Capacity()
        self.on_room: Callable[[], None] = lambda: None
        """Called when something that `hold_for` named can start."""
        self._lock = Lock()
        self._workers: Sequence[Worker] = ()
        self._awaited_bytes = 0.0
        self._reserved: set[Reservation] = set()
        self._waiting: dict[Demand, None] = {}
        """The demands that have a task ready to send, in the order of their turns."""
        self._queued: Sequence[Demand] = ()
        self._started: dict[Demand, Reservation | None] = {}
        """The jobs and imports under way, each with the reservation for its first task until that is sent."""
        self._stranded: set[Demand] = set()
        """Those with a task on a worker that is no longer counted, which take up no thread that is."""

    def set_workers(self, workers: Iterable[Worker], awaited_bytes: float = 0) -> None:
        """`awaited_bytes` is the memory of the largest worker that will soon be back."""
        with self._lock:
            self._awaited_bytes = awaited_bytes
            self._workers = [worker for worker in workers if worker.responsive]
            usable = [worker for worker in self._workers if worker.accepting]
            filled = _Usage(())
            for worker in usable:
                filled.add(Reservation(Demand(), worker, max(filled.free_bytes(worker), 0)))
            threads = sum(worker.threads for worker in usable)
            cores = min((worker.cores for worker in usable), default=1)
            memory = sum(filled.memory[worker] for worker in usable)
            self.capacity = Capacity(len(usable), threads, memory, cores)
            for demand, first in self._started.items():
                if first is not None and first.worker not in usable:
                    self._started[demand] = None
                    self._release(first)
            counted = set(usable)
            self._stranded = {taken.demand for taken in self._reserved if taken.worker not in counted}

    @property
    def is_idle(self) -> bool:
        """Whether no job or import is under way."""
        return not self._started

    @property
    def is_full(self) -> bool:
        """Whether every thread has a job or an import, even if some of those are between two tasks."""
        return (
            len(self._started) - sum(job in self._started for job in self._stranded) >= self.capacity.threads
        )

    @property
    def free_bytes(self) -> float:
        """The memory that is not reserved, over all workers. A task may not find as much on any one."""
        with self._lock:
            counted = (taken for taken in self._reserved if taken.demand not in self._stranded)
            return self.capacity.memory_bytes - sum(taken.memory_bytes for taken in counted)

    @property
    def waiting(self) -> list[Demand]:
        with self._lock:
            return list(self._waiting)

    def try_start(self, demand: Demand, ahead: Sequence[Demand] = ()) -> bool:
        """Reserve for the first task of a queued job or import, if it can start now, and tell whether it can.

        `ahead` are those before it in the queue, which could not start.
        """
        with self._lock:
            if self.is_full:
                return False
            between_tasks = [job for job in self._started if not job.running and job not in self._waiting]
            for reservation in self._startable([*self._waiting, *between_tasks, *ahead, demand]):
                if reservation.demand is demand:
                    self._started[demand] = self._take(reservation)
                    return True
            return False

    def hold_for(self, queued: Sequence[Demand]) -> None:
        """Hold room for these queued jobs and imports, which could not start, and no longer for others."""
        self._queued = queued

    def dismiss(self, demand: Demand) -> None:
        """Forget a job or an import that was started and has ended."""
        with self._lock:
            if first := self._started.pop(demand, None):
                self._release(first)

    def request(self, demand: Demand) -> None:
        """Ask for a reservation for each of a demand's tasks, until `withdraw` is called."""
        with self._lock:
            self._waiting.setdefault(demand)

    def withdraw(self, demand: Demand) -> None:
        with self._lock:
            self._waiting.pop(demand, None)

    def grant(self) -> Reservation | None:
        """Return the reservation for the next task that can start, if any can."""
        with self._lock:
            for demand in self._waiting:
                if first := self._started.get(demand):
                    self._started[demand] = None
                    return first
            for reservation in self._startable([*self._waiting, *self._held_for()]):
                if reservation.demand in self._waiting:
                    # Going to the back makes demands of equal standing take turns.
                    self._waiting[reservation.demand] = self._waiting.pop(reservation.demand)
                    return self._take(reservation)
                self.on_room()
            return None

    def release(self, reservation: Reservation) -> None:
        with self._lock:
            self._release(reservation)

    def _held_for(self) -> Sequence[Demand]:
        """Hold nothing while long jobs fill the cluster: the queue must then wait for one of them to end."""
        long_jobs = sum(not job.quick or job in self._waiting for job in self._started)
        return self._queued if long_jobs < self.capacity.threads else ()

    def _take(self, reservation: Reservation) -> Reservation:
        self._reserved.add(reservation)
        reservation.demand.running += 1
        if not reservation.demand.spare_thread:
            reservation.worker.last_used = monotonic()
        return reservation

    def _release(self, reservation: Reservation) -> None:
        self._reserved.remove(reservation)
        reservation.demand.running -= 1

    def _startable(self, demands: Sequence[Demand]) -> Iterator[Reservation]:
        """Serve each demand once, in order, and yield the reservations that could be taken now."""
        usage, usage_for_quick = _Usage(self._reserved), _Usage(self._reserved)
        slow_usage = _Usage(taken for taken in self._reserved if not taken.demand.quick)
        busy = all(usage.threads[worker, False] >= worker.threads for worker in self._workers)
        for demand in sorted(demands, key=_precedence):
            if busy and not demand.spare_thread:
                return
            options = self._options(demand)
            seen = usage_for_quick if demand.quick else usage
            if chosen := min(filter(seen.fits, options), key=seen.rank, default=None):
                yield chosen
                usage.add(chosen)
                usage_for_quick.add(chosen)
            # A demand with a running task needs nothing held, since that task's end makes room for its next.
            elif options and not demand.running:
                usage.add(held := min(options, key=usage.rank))
                if slow_usage.fits(held):
                    usage_for_quick.add(held)

    def _options(self, demand: Demand) -> list[Reservation]:
        """Return a reservation on each worker that is large enough. A forced job gets all of the largest."""
        workers = [worker for worker in self._workers if worker.accepting]
        if demand.spare_thread and not workers:
            workers = list(self._workers)
        need = min(
            demand.memory_bytes, max([self._awaited_bytes, *(worker.memory_bytes for worker in workers)])
        )
        return [Reservation(demand, worker, need) for worker in workers if need <= worker.memory_bytes]


def _precedence(demand: Demand) -> tuple[bool, int, int]:
    return not demand.spare_thread, -demand.priority, demand.running
