"""Getting a plan's results by partitioning each file on this machine."""

from collections.abc import Callable
from contextlib import nullcontext
from time import perf_counter

from cutset.cli.output.progress import compilation_notice, progress_bar
from cutset.cli.partitioning.background_compilation import compiling_in_background
from cutset.cli.partitioning.delivery import Delivery, FinishedJob, deliver, reporting_failure
from cutset.cli.partitioning.planning import CommandPlan, PlannedFile, PlannedJob
from cutset.core import Graph
from cutset.core.runtime.machine import usable_cores
from cutset.io.write.assignments import check_result_fits


def run_locally(plan: CommandPlan) -> None:
    has_spare_core = (plan.job_options.threads or usable_cores()) > 1
    compile_ahead = has_spare_core and plan.choices[0].method in ("auto", "leiden")
    with compilation_notice(), compiling_in_background() if compile_ahead else nullcontext():
        if plan.reading.group_by:
            from cutset.cli.partitioning.groups import run_groups_locally

            run_groups_locally(plan)
        else:
            deliver(plan, _run_files)


def _run_files(plan: CommandPlan, delivery: Delivery) -> None:
    if len(plan.files) == 1:
        _try_file(plan, plan.files[0], delivery.print)
        return
    from cutset.cli.partitioning.file_processes import run_files

    run_files(_try_file, plan, delivery.print)


def _try_file(plan: CommandPlan, file: PlannedFile, show: Callable[[FinishedJob], None]) -> None:
    with reporting_failure(file.path.name):
        _run_file(plan, file, show)


def _run_file(plan: CommandPlan, file: PlannedFile, show: Callable[[FinishedJob], None]) -> None:
    with progress_bar(file.path.name) as progress:
        progress("reading", None)
        started = perf_counter()
        graph = plan.reading.load(file.path)
        seconds = perf_counter() - started
    # Several methods are compared by their own times, so none is charged for reading the file.
    timings = {"read": seconds} if len(file.jobs) == 1 else {}
    for job in file.jobs:
        with reporting_failure(job.subject):
            show(_run_job(plan, job, graph, timings))


def _run_job(plan: CommandPlan, job: PlannedJob, graph: Graph, timings: dict[str, float]) -> FinishedJob:
    if job.destination is not None:
        check_result_fits(job.destination, graph.order)
    with progress_bar(job.subject) as progress:
        result = plan.job_options.run(graph, job.choice, align_to=plan.align_to, progress=progress)
        summary = result.summary.model_copy(update={"timings": timings | result.summary.timings})
        finished = FinishedJob(job, summary, result.to_arrow, result.tables.__getitem__)
        progress("writing", None)
        finished.write(plan)
        if plan.keep is not None:
            from cutset.io.write.result_archive import save_archive

            plan.keep.parent.mkdir(parents=True, exist_ok=True)
            save_archive(result, plan.keep)
    return finished
