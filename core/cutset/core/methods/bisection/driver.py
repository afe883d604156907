"""The recursive-bisection driver."""

from dataclasses import replace
from typing import Any

from cutset.core.executor import run_task
from cutset.core.methods.bisection.best_first import BestFirst
from cutset.core.methods.bisection.finishing import finish
from cutset.core.methods.bisection.sorted_groups import Groups, find_components
from cutset.core.methods.bisection.split_rule import BisectionSettings
from cutset.core.methods.bisection.until_no_gain import split_until_no_gain
from cutset.core.methods.method import Job, Outcome
from cutset.core.runtime.compile_hooks import job_clock


def bisect(job: Job[Any], settings: BisectionSettings, groups: Groups | None = None) -> Outcome:
    """Partition the job's graph by recursive bisection, from its components or, with k, from `groups`.

    The outcome's columns are `vector` (each component's first; 0 where none was needed) and `order` (each
    vertex's position in the recursion's order). Its details are those of the heaviest component's first
    split and, with refinement, `modularity_before_refinement` and `moved`.
    """
    started = job_clock()
    job.executor.progress("splitting", 0.0)
    if settings.k is None:
        state = split_until_no_gain(job, settings)
    elif groups is None:
        components = run_task(job.executor, "components", find_components, settings)
        state = BestFirst(job, settings, settings.k, components, 1).run()
    else:
        state = BestFirst(job, settings, settings.k, groups, len(groups.strengths)).run()
    split = job_clock()
    job.executor.progress("refining" if settings.refine_result else "labelling", None)
    outcome = run_task(job.executor, "finish", finish, settings, state)
    return replace(outcome, timings={"split": split - started, "finish": job_clock() - split})
