"""The tasks of a job: the whole of it at once, or one part of a job that fans out, and its conclusion."""

import pickle
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from hashlib import sha256
from time import perf_counter
from typing import Any

import pyarrow as pa

from cutset.core.errors import CutsetError
from cutset.core.executor import Context, Executor, InlineExecutor, Stop, ThreadExecutor
from cutset.core.graph.graph import Graph
from cutset.core.methods.method import Job, Outcome
from cutset.core.methods.registry import find_method
from cutset.core.results.alignment import align_to
from cutset.core.results.result import Summary
from cutset.core.run import conclude, drive
from cutset.core.runtime.compilation import on_compilation
from cutset.io import StoredAssignments, assignment_format, save_result, write_assignments
from cutset.io.write.assignments import Rows
from cutset.workers.cluster.task_runner import VERSION, Watch, watched
from cutset.workers.scheduling.failures import is_storage_error
from cutset.workers.scheduling.orders import Finished, JobOrder, Outside
from cutset.workers.storage.graph_cache import open_graph
from cutset.workers.storage.roots import under_roots
from cutset.workers.storage.store import Store, writing


def run_whole(order: JobOrder, watch: Watch) -> Finished:
    """Run a job's driver and all its tasks on this worker."""
    started = perf_counter()
    watch.progress("loading", None)
    graph = open_graph(order.graph)
    initial = load_initial(order)
    loading = perf_counter() - started
    method = find_method(order.method)
    watch.progress("partitioning", None)
    context = Context(graph, watch.stop, watch.progress, order.threads)
    with ExitStack() as stack:
        executor: Executor = InlineExecutor(context)
        if order.all_cores:
            executor = stack.enter_context(ThreadExecutor(context, context.threads))
        outcome = drive(method, Job(graph.size, method.resolve(order.params), order.seed, executor, initial))
    outcome = replace(outcome, timings={"load": loading, **outcome.timings})
    return Finished(_store(order, graph, outcome, executor.tasks, watch))


def run_part(
    order: JobOrder, key: str, task: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
) -> tuple[Any, bool, int]:
    """Return one task's answer, whether an earlier attempt had left it, and the bytes stored of it."""
    store = order.graph.store
    checkpoint = f"{order.checkpoints}/{sha256(f'{VERSION}/{key}'.encode()).hexdigest()[:32]}"
    if order.number > 1 and (stored := store.read(checkpoint)) is not None:
        return pickle.loads(stored), True, len(stored)
    with watched(order.attempt) as watch, on_compilation(watch.compiling):
        graph = open_graph(order.graph)
        started = perf_counter()
        answer = task(Context(graph, watch.stop, watch.progress), *args, **kwargs)
        # A kernel that was stopped returns early, with what only looks like an answer.
        watch.stop.check()
    stored = b""
    if perf_counter() - started >= order.checkpoint_seconds:
        with suppress(OSError):
            store.write(checkpoint, stored := pickle.dumps(answer, pickle.HIGHEST_PROTOCOL))
    return answer, False, len(stored)


def conclude_job(order: JobOrder, outcome: Outcome, tasks: int) -> Summary:
    """Score and store the outcome of a job that fanned out."""
    with watched(order.attempt) as watch, on_compilation(watch.compiling):
        summary = _store(order, open_graph(order.graph), outcome, tasks, watch)
    order.graph.store.flush([order.location])
    return summary


def load_initial(order: JobOrder) -> pa.Table | None:
    return None if order.initial is None else _load_partition(order, order.initial)


def _load_partition(order: JobOrder, given: str | dict[str, Any]) -> pa.Table:
    if isinstance(given, str):
        return StoredAssignments(*order.graph.store.locate(given)).read()
    return pa.table(given)


def _store(order: JobOrder, graph: Graph, outcome: Outcome, tasks: int, watch: Watch) -> Summary:
    watch.progress("storing", None)
    params = find_method(order.method).resolve(order.params)
    result = conclude(
        graph,
        outcome,
        method=order.method,
        params=params,
        seed=order.seed,
        tasks=tasks,
        threads=order.threads,
    )
    if order.align_to is not None:
        result = align_to(result, _load_partition(order, order.align_to))
    watch.stop.check()
    store = order.graph.store
    save_result(result, *store.locate(order.location))
    if order.output is not None:
        write_output(order.output, store, result.to_arrow(), watch.stop)
    return result.summary


def write_output(output: Outside, store: Store, rows: Rows, stop: Stop) -> None:
    url = under_roots(output.uri, output.roots, setting="CUTSET_OUTPUT_ROOTS")
    stop.check()
    try:
        with writing(url, store.options) as file:
            write_assignments(rows, file, format=assignment_format(output.uri))
    except Exception as error:
        if not is_storage_error(error):
            raise
        # The place is the user's choice, so it must not pause the queue as the service's storage would.
        raise CutsetError(f"cannot write the output {output.uri}: {error}") from error
