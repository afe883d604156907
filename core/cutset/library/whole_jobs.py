"""Jobs that each run within one task, on a thread of this process or on a Dask worker."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from cutset.core.errors import Stopped, TaskLost
from cutset.core.executor import Context, Executor
from cutset.core.graph.graph import Graph
from cutset.core.results.result import Result
from cutset.core.run import PreparedJob, with_graph

GROUP_SECONDS = 0.2
MAX_GROUP_JOBS = 64
"""Small jobs share a task up to these limits, since a task on a cluster costs more than such a job does."""
_TASKS_PER_THREAD = 4
_LEAST_JOB_SECONDS = 1e-3

Jobs = Mapping[int, PreparedJob]


def portable(graph: Graph) -> Graph:
    """Return a graph without its caches, and without Python's objects, which a worker may not know."""
    return replace(graph, objects=None)


def run_job(context: Context, job: PreparedJob) -> Result:
    return job.run_on_threads(context.stop)


def run_whole(jobs: Jobs, executor: Executor, threads: int) -> Iterator[tuple[int, Result | Exception]]:
    """Yield each job's number with its result or its error, as they end. The executor has `threads`."""
    graphs = {graph: portable(graph) for graph in {job.graph for job in jobs.values()}}
    groups: dict[str, list[int]] = {}

    def submit(numbers: list[int]) -> None:
        groups[key := f"jobs-{numbers[0]}-{len(numbers)}"] = numbers
        sent = [replace(jobs[number], graph=graphs[jobs[number].graph]) for number in numbers]
        executor.submit(key, _run_group, sent)

    for numbers in _groups(jobs, threads):
        submit(numbers)
    while groups:
        try:
            for key, answers in executor.as_completed():
                for number, answer in zip(groups.pop(key), answers, strict=True):
                    failed = isinstance(answer, Exception)
                    yield number, answer if failed else with_graph(answer, jobs[number].graph)
        except TaskLost as error:
            if len(numbers := groups.pop(error.key)) == 1:
                yield numbers[0], error
                continue
            # The jobs now run alone, so that only the one to blame fails.
            for number in numbers:
                submit([number])


def _groups(jobs: Jobs, threads: int) -> list[list[int]]:
    """Share the jobs out among tasks, the slowest first, so that no thread is left working alone."""
    seconds = {number: job.need.seconds + _LEAST_JOB_SECONDS for number, job in jobs.items()}
    budget = min(GROUP_SECONDS, sum(seconds.values()) / (_TASKS_PER_THREAD * threads))
    groups: list[list[int]] = []
    room = 0.0
    for number in sorted(seconds, key=seconds.__getitem__, reverse=True):
        if seconds[number] > room or len(groups[-1]) == MAX_GROUP_JOBS:
            groups.append([])
            room = budget
        groups[-1].append(number)
        room -= seconds[number]
    return groups


def _run_group(context: Context, jobs: list[PreparedJob]) -> list[Any]:
    answers: list[Result | Exception] = []
    for job in jobs:
        try:
            answers.append(run_job(context, job))
        except Stopped:
            raise
        except Exception as error:
            answers.append(error)
    return answers
