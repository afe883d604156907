"""From a request to jobs: checking their parameters, expanding a batch, and judging what will fit."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import inf, prod
from typing import Any, NamedTuple, Self

from pydantic import ValidationError
from pydantic_core import PydanticSerializationError, to_json

from cutset.api.batches import BatchMethod, BatchSpec
from cutset.api.errors import GraphShrank
from cutset.api.jobs import JobSettings, JobSpec
from cutset.api.schedules import ScheduleSpec
from cutset.core.errors import LimitError, ParameterError
from cutset.core.graph.graph import GraphSize
from cutset.core.methods.estimates import check_feasible, estimate, fit_shards
from cutset.core.methods.grid import grid_points
from cutset.core.methods.method import Method, Params
from cutset.core.methods.registry import find_method
from cutset.core.results.summary import Summary
from cutset.service.inline_partitions import InlinePartition, inline_partition
from cutset.workers.facade import check_memory, usable_bytes

BYTES_PER_EARLIER_VERTEX = 100
COPIES_OF_EARLIER_IDS = 3
SECONDS_PER_EARLIER_BYTE = 2e-8
"""Counting it also keeps many jobs with large partitions from being sent to a worker as one group."""
_BATCH_ID = re.compile(r"batch_[0-9a-f]{20}")
_JOB_ID = re.compile(r"job_[0-9a-f]{20}")


class EarlierSize(NamedTuple):
    """The size of a partition that a job starts from or is aligned to."""

    vertices: int
    text_bytes: int
    stored: bool
    """Whether it is a job's result, which a sharded job reads in blocks. Any other is loaded whole."""
    further: bool = False
    """Whether it is loaded beside an earlier result: that one's dormant communities, or a later result."""

    def memory_bytes(self, size: GraphSize, *, sharded: bool) -> int:
        """Return what it adds to a job's memory. A method's estimate has room for a result of equal size."""
        if sharded and self.stored:
            return 0
        vertices = max(self.vertices - (size.vertices if self.stored and not self.further else 0), 0)
        return BYTES_PER_EARLIER_VERTEX * vertices + COPIES_OF_EARLIER_IDS * self.text_bytes


@dataclass(frozen=True)
class JobPlan:
    """A method with checked parameters: what to run, on whichever graph."""

    method: Method[Any]
    params: Params
    seed: int
    initial: InlinePartition | None = None
    initial_job: str | None = None
    align_to: InlinePartition | None = None
    align_to_job: str | None = None
    follows: str | Summary | None = None
    """The run whose scale it keeps: a job's id, or the summary that came with an initial partition."""
    earlier_batches: Mapping[str, str] = field(default_factory=dict)
    """With `group_by`: for `initial` and `align_to`, the batch in which each group finds its own."""
    later_job: str | None = None
    """For a schedule's run at a past time: a result whose stable ids its new communities may take."""
    counter_job: str | None = None
    """A result of the same schedule that may have given out more stable ids than `align_to_job`."""
    earlier_vertices: int | None = None
    max_vertex_loss: float | None = None
    """The share of `earlier_vertices` by which its graph may be smaller."""

    def following(self, earlier: Summary | None) -> Self:
        """Return the plan with the parameters of a run that follows `earlier`."""
        if earlier is None or (params := self.params.following(earlier)) is self.params:
            return self
        # The summary may be a user's, so what was taken from it is checked like any parameter.
        return replace(self, params=self.method.resolve(dict(params)))

    @property
    def earlier_jobs(self) -> set[str]:
        """The jobs whose results it needs."""
        return {job for job in (self.initial_job, self.align_to_job) if job is not None}

    @property
    def partitions(self) -> list[InlinePartition]:
        return [given for given in (self.initial, self.align_to) if given is not None]


def plan_job(settings: JobSpec | ScheduleSpec) -> JobPlan:
    _check_output_columns(settings)
    return replace(_plan(settings.method, settings.params, settings.seed, {}), **_alignment(settings))


def _check_output_columns(settings: JobSpec | ScheduleSpec | BatchSpec) -> None:
    if settings.output_columns and settings.output is None:
        raise ParameterError("`output_columns` adds to the file of `output`, and there is none")


def _following_batches(plan: JobPlan) -> JobPlan:
    """Set apart the ids of batches, which were given where those of jobs usually are."""
    named = {"initial": plan.initial_job, "align_to": plan.align_to_job}
    if not (earlier := {role: name for role, name in named.items() if name and _BATCH_ID.fullmatch(name)}):
        return plan
    if "initial" in earlier:
        plan = replace(plan, initial_job=None, follows=None)
    return replace(
        plan, align_to_job=None if "align_to" in earlier else plan.align_to_job, earlier_batches=earlier
    )


def plan_batch(spec: BatchSpec, *, max_batch_size: int, max_batch_bytes: float = inf) -> list[JobPlan]:
    """Return the plans that each graph of a batch gets."""
    if spec.methods is not None and "method" in spec.model_fields_set:
        raise ParameterError("a batch takes `method` or `methods`, not both")
    _check_output_columns(spec)
    entries = [
        BatchMethod(method=entry) if isinstance(entry, str) else entry
        for entry in spec.methods or [spec.method]
    ]
    grids = [{**spec.grid, **entry.grid} for entry in entries]
    size = (len(spec.graphs) or 1) * sum(prod(map(len, grid.values())) for grid in grids)
    if size > max_batch_size:
        raise LimitError(f"the batch has {size:,} jobs, and the limit is {max_batch_size:,}")
    plans, alignment, starts = [], _alignment(spec), dict[int, dict[str, Any]]()
    label_bytes, record_bytes, digests = len(to_json(spec.labels)), 0, set[str]()
    for entry, grid in zip(entries, grids, strict=True):
        for _, params, seed in grid_points(grid, {**spec.params, **entry.params}, spec.seed):
            plans.append(plan := replace(_plan(entry.method, params, seed, starts), **alignment))
            record_bytes += (len(spec.graphs) or 1) * (label_bytes + len(plan.params.model_dump_json()))
            record_bytes += sum(
                len(given.content) for given in plan.partitions if given.digest not in digests
            )
            digests.update(given.digest for given in plan.partitions)
            if record_bytes > max_batch_bytes:
                raise LimitError(
                    f"the batch's records would take more than the limit of {max_batch_bytes:,} bytes, as "
                    "each job has a copy of the labels and the parameters, pins included: split the batch"
                )
    if spec.output is not None and len(plans) > 1:
        raise ParameterError("a batch with an `output` takes one method and no grid")
    return list(map(_following_batches, plans))


def admit(
    method: Method[Any],
    params: Params,
    size: GraphSize,
    *,
    force: bool,
    memory_bytes: float | None,
    earlier: Sequence[EarlierSize] = (),
) -> dict[str, Any]:
    """Return the columns that let a job run, or raise the reason that it cannot."""

    def earlier_bytes(*, sharded: bool) -> int:
        return sum(partition.memory_bytes(size, sharded=sharded) for partition in earlier)

    method.check_graph(size, params)
    room = usable_bytes(memory_bytes or inf)
    given, params = params, fit_shards(method, size, params, room, beside=earlier_bytes(sharded=False))
    need = estimate(method, size, params)
    need_bytes = need.memory_bytes + earlier_bytes(sharded=params.sharded)
    if not force:
        check_feasible(method, size, params, memory_bytes=room, may_shard=True)
    if earlier and not force:
        largest = max(earlier)
        work = f"{method.name} with an earlier result of {largest.vertices:,} vertices"
        in_shards = f"run {method.name if method.sharded_driver else 'leiden'} in shards"
        advice = in_shards if largest.stored else "name the job that found it"
        check_memory(work, need_bytes, memory_bytes or inf, advice)
    return {
        "admitted": True,
        **({} if params is given else {"params": params.model_dump(mode="json"), "shards_chosen": True}),
        "estimated_memory_bytes": int(min(need_bytes, 2**62)),
        "estimated_seconds": need.seconds + SECONDS_PER_EARLIER_BYTE * sum(one.text_bytes for one in earlier),
    }


def check_vertex_loss(job: Mapping[Any, Any], vertices: int | None) -> None:
    """Refuse a job, given its columns, whose graph has too few `vertices`. None means not yet known."""
    earlier, most = job["earlier_vertices"], job["max_vertex_loss"]
    if vertices is None or most is None or not earlier or job.get("accepted"):
        return
    if (earlier - vertices) / earlier > most:
        others, again = "", "retry"
        if job.get("group_key") is not None:
            others, again = (
                f", or for all its groups with `cutset batches accept {job['batch']}`",
                "run its date again",
            )
        raise GraphShrank(
            f"the graph has {vertices:,} vertices where the result before it had {earlier:,}, a loss of over "
            f"{100 * most:g}%, so nothing was written. If that is right, accept this run with `cutset jobs "
            f"accept {job['id']}` or POST /v1/jobs/{job['id']}/accept{others}. If not, repair the input and "
            f"{again}. The schedule's max_vertex_loss sets the limit"
        )


def _plan(name: str, given: dict[str, Any], seed: int, starts: dict[int, dict[str, Any]]) -> JobPlan:
    """`starts` remembers each `initial` of the request by its identity, so that it is checked only once."""
    method, given = find_method(name), dict(given)
    initial = given.pop("initial", None)
    _check_unicode(given)
    params = method.resolve(given)
    if initial is None:
        return JobPlan(method, params, seed)
    if not method.takes_initial:
        raise ParameterError(f"{name} does not take an initial partition")
    if id(initial) not in starts:
        starts[id(initial)] = _start(initial)
    return JobPlan(method, params, seed, **starts[id(initial)])


def _check_unicode(given: Any) -> None:
    try:
        to_json(given)
    except PydanticSerializationError:
        raise ParameterError("the parameters hold text that is not valid Unicode") from None


def _start(initial: Any) -> dict[str, Any]:
    """Return the fields of a plan that say what it starts from."""
    _check_unicode(initial)
    if (job := _named_job(initial)) is not None:
        return {"initial_job": job, "follows": job}
    lists, summary = _split_off_summary(initial)
    return {"initial": inline_partition(lists, "initial"), "follows": summary}


def _split_off_summary(initial: Any) -> tuple[Any, Summary | None]:
    """Separate a partition's lists from the `summary` of the run that found it, if they come with one."""
    if not (isinstance(initial, dict) and isinstance(initial.get("summary"), dict)):
        return initial, None
    lists = dict(initial)
    try:
        return lists, Summary.model_validate(lists.pop("summary"))
    except ValidationError as error:
        problem = error.errors()[0]
        cause = f"{problem['loc'][0]}: {problem['msg']}"
        raise ParameterError(f"the summary in initial is not a result's summary ({cause})") from None


def _named_job(given: Any) -> str | None:
    """Return the job that `ID` or `{"job": ID}` names, or None for a partition."""
    if isinstance(given, dict) and list(given) == ["job"] and _JOB_ID.fullmatch(str(given["job"])):
        given = given["job"]
    return given if isinstance(given, str) else None


def _alignment(settings: JobSettings) -> dict[str, Any]:
    """Return the fields of a plan that say what it is aligned to."""
    if (job := _named_job(settings.align_to)) is not None or settings.align_to is None:
        return {"align_to_job": job}
    return {"align_to": inline_partition(settings.align_to, "align_to")}
