"""The tasks of jobs: a whole job at once, one task of a job that fans out, and storing the result."""

import pickle
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from hashlib import sha256
from itertools import starmap
from time import perf_counter
from typing import Any

import numpy as np
import pyarrow as pa

from cutset.core.blocks.block_table import BlockTable, in_blocks
from cutset.core.blocks.exchange import TaskIO
from cutset.core.executor import Context, Executor, InlineExecutor, ThreadExecutor
from cutset.core.graph.graph import Graph
from cutset.core.methods.method import Job, Outcome
from cutset.core.methods.registry import find_method
from cutset.core.methods.sharded_run import StoredOutcome
from cutset.core.results.alignment import EarlierRun, align_in_blocks, align_to
from cutset.core.results.contingency import BYTES_PER_CELL
from cutset.core.results.result import NEXT_STABLE_ID, Result
from cutset.core.results.summary import Summary
from cutset.core.run import conclude, drive
from cutset.core.runtime.compile_hooks import job_clock, on_compilation
from cutset.io import StoredAssignments, save_result
from cutset.io.store.result_index import write_index
from cutset.io.store.stored_result import open_earlier_run, save_result_blocks
from cutset.workers.attempts import EarlierPartition, Finished, JobAttempt
from cutset.workers.leftovers import give_back_leftovers
from cutset.workers.memory import check_memory
from cutset.workers.storage.store import Store
from cutset.workers.tasks.attempt_monitors import Monitor, monitored, monitored_task
from cutset.workers.tasks.graph_cache import open_graph
from cutset.workers.tasks.indexing import write_in_one_task
from cutset.workers.tasks.outputs import add_to_dataset, write_file
from cutset.workers.version import VERSION

_ALIGNING_BYTES_PER_VERTEX = 12


def run_whole_job(job: JobAttempt, monitor: Monitor) -> Finished:
    """Run a job's driver and all its tasks on this worker."""
    job.check_output()
    started = job_clock()
    monitor.progress("loading", None)
    graph = open_graph(job.graph)
    initial = load_partition(job.graph.store, job.initial)
    loading = job_clock() - started
    method = find_method(job.method)
    monitor.progress("partitioning", None)
    context = Context(graph, monitor.stop, monitor.progress, job.threads)
    params, checkpoint = method.resolve(job.params), job.open_checkpoint()
    with ExitStack() as stack:
        executor: Executor = InlineExecutor(context)
        if job.all_cores:
            executor = stack.enter_context(ThreadExecutor(context, job.tasks_at_once or context.threads))
        outcome = drive(method, Job(graph.size, params, job.seed, executor, initial, checkpoint))
    outcome = replace(outcome, timings={"load": loading, **outcome.timings})
    reused = checkpoint.reused_tasks
    return Finished(_store(job, graph, outcome, executor.tasks + reused, monitor), reused)


def run_job_task(
    job: JobAttempt, key: str, task: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, bool, int]:
    """Return one task's answer, whether an earlier attempt had left it, and the bytes stored of it."""
    store = job.graph.store
    checkpoint = f"{job.checkpoints}/{sha256(f'{VERSION}/{key}'.encode()).hexdigest()[:32]}"
    if job.number > 1 and (stored := store.read(checkpoint)) is not None:
        return pickle.loads(stored), True, len(stored)
    with monitored_task(job.name) as monitor:
        graph = open_graph(job.graph)
        started = perf_counter()
        answer = task(Context(graph, monitor.stop, monitor.progress), *args, **kwargs)
    stored = b""
    if perf_counter() - started >= job.checkpoint_seconds:
        with suppress(OSError):
            store.write(checkpoint, stored := pickle.dumps(answer, pickle.HIGHEST_PROTOCOL))
    return answer, False, len(stored)


def conclude_job(job: JobAttempt, outcome: Outcome, tasks: int) -> Summary:
    """Score and store the outcome of a job that fanned out."""
    with monitored(job.name) as monitor, on_compilation(monitor.compiling):
        summary = _store(job, open_graph(job.graph), outcome, tasks, monitor)
    job.graph.store.flush([job.location])
    return summary


def store_sharded_result(
    task_io: TaskIO, job: JobAttempt, stored: StoredOutcome, summary: Summary, worker_bytes: float | None
) -> Summary:
    """Align and store a sharded job's result, a block of vertices at a time."""
    outcome, store = stored.load(task_io), job.graph.store
    labels = outcome.labels
    vertices, aligned = job.graph.keys().checking(task_io.stop.check), None

    def check_size(cells: int) -> None:
        need = _ALIGNING_BYTES_PER_VERTEX * len(labels) + BYTES_PER_CELL * cells
        check_memory("aligning this many communities", need, worker_bytes, "leave out align_to")

    if job.align_to is not None:
        earlier, around = _earlier_run(store, job.align_to, whole=False), _later_runs(job, whole=False)
        aligned = align_in_blocks(summary, vertices, labels, earlier, check_size, **around)
        summary = aligned.summary

    def result_of(rows: slice, block: pa.Table) -> Result:
        columns = {name: values[rows] for name, values in outcome.columns.items()}
        columns.update(aligned.columns(rows) if aligned else {})
        return Result(summary, block, labels[rows].astype(np.int64), columns)

    tables = {
        **{name: [table] for name, table in outcome.tables.items()},
        **(aligned.tables() if aligned else {}),
    }
    save_result_blocks(starmap(result_of, vertices.numbered_blocks()), tables, *store.locate(job.location))
    store.flush([job.location])
    if job.output is not None and not job.writes_dataset:
        task_io.stop.check()
        write_file(job, job.result.assignments().with_columns(job.output_columns))
    return summary


def load_partition(store: Store, given: EarlierPartition | None) -> pa.Table | None:
    """Return the whole of an earlier partition."""
    if isinstance(given, str):
        return StoredAssignments(*store.locate(given)).read()
    return None if given is None else pa.ipc.open_stream(given).read_all()


def open_partition(store: Store, given: EarlierPartition) -> pa.Table | BlockTable:
    """Return an earlier partition without loading it, if it is a stored result."""
    if isinstance(given, str):
        return StoredAssignments(*store.locate(given)).in_blocks()
    return load_partition(store, given)


def _earlier_run(store: Store, given: EarlierPartition, *, whole: bool) -> EarlierRun:
    if isinstance(given, str):
        return open_earlier_run(*store.locate(given), whole=whole)
    streams = pa.BufferReader(given)
    rows = in_blocks(pa.ipc.open_stream(streams).read_all())
    has_dormant = streams.tell() < len(given)
    return EarlierRun(rows, in_blocks(pa.ipc.open_stream(streams).read_all()) if has_dormant else None)


def _later_runs(job: JobAttempt, *, whole: bool) -> dict[str, Any]:
    """Return the arguments that align a schedule's run for a past time with the runs that have followed."""
    store, arguments = job.graph.store, dict[str, Any]()
    if isinstance(job.later_result, str):
        later = StoredAssignments(*store.locate(job.later_result))
        arguments["later"] = later.read() if whole else later.in_blocks()
    if isinstance(job.counter_result, str):
        first_row = StoredAssignments(*store.locate(job.counter_result)).slice(0, 1)
        arguments["unused_id"] = first_row[NEXT_STABLE_ID][0].as_py()
    return arguments


def _store(job: JobAttempt, graph: Graph, outcome: Outcome, tasks: int, monitor: Monitor) -> Summary:
    monitor.progress("storing", None)
    params = find_method(job.method).resolve(job.params)
    store = job.graph.store
    result = conclude(
        graph, outcome, method=job.method, params=params, seed=job.seed, tasks=tasks, threads=job.threads
    )
    if job.align_to is not None:
        give_back_leftovers()
        result = align_to(
            result, _earlier_run(store, job.align_to, whole=True), **_later_runs(job, whole=True)
        )
    monitor.stop.check()
    save_result(result, *store.locate(job.location))
    if job.writes_dataset:
        give_back_leftovers()
        write_in_one_task(write_index, job.result, 1, 1)
        monitor.stop.check()
        add_to_dataset(job)
    elif job.output is not None:
        monitor.stop.check()
        write_file(job, result.to_arrow(job.output_columns))
    return result.summary
