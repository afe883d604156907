"""The recursive-bisection driver."""

from dataclasses import replace
from time import perf_counter
from typing import Any

from cutset.core.executor import run_task
from cutset.core.methods.bisection.best_first import BestFirst
from cutset.core.methods.bisection.exhaustive import split_exhaustively
from cutset.core.methods.bisection.finishing import finish
from cutset.core.methods.bisection.layout import Pieces, find_components
from cutset.core.methods.bisection.plan import Plan
from cutset.core.methods.method import Job, Outcome


def bisect(job: Job[Any], plan: Plan, groups: Pieces | None = None) -> Outcome:
    """Partition the job's graph by recursive bisection, from its components or, with k, from `groups`.

    The outcome's columns are `vector` (each component's first; 0 where none was needed) and `order` (each
    vertex's place in the order from the recursion). Its details are those of the heaviest component's first
    split and, with refinement, `modularity_before_refinement` and `moved`.
    """
    started = perf_counter()
    job.executor.progress("splitting", 0.0)
    if plan.k is None:
        layout = split_exhaustively(job, plan)
    elif groups is None:
        components = run_task(job.executor, "components", find_components, plan)
        layout = BestFirst(job, plan, plan.k, components, 1).run()
    else:
        layout = BestFirst(job, plan, plan.k, groups, len(groups.sums)).run()
    split = perf_counter()
    job.executor.progress("refining" if plan.refine_result else "labelling", None)
    outcome = run_task(job.executor, "finish", finish, plan, layout)
    return replace(outcome, timings={"split": split - started, "finish": perf_counter() - split})
