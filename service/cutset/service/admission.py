"""From a request to jobs: checking their parameters, expanding a batch, and judging what will fit."""

import re
from dataclasses import dataclass, replace
from itertools import product
from math import inf, prod
from typing import Annotated, Any, Literal, Self

import pyarrow as pa
from pydantic import BaseModel, ConfigDict, StrictInt, StringConstraints, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_json

from cutset.api.batches import BatchMethod, BatchSpec
from cutset.api.jobs import JobSettings, JobSpec
from cutset.api.schedules import ScheduleSpec
from cutset.core.errors import LimitError, ParameterError
from cutset.core.graph.graph import GraphSize
from cutset.core.methods.estimates import check_feasible, estimate, fit_shards
from cutset.core.methods.method import Method, Params
from cutset.core.methods.registry import find_method
from cutset.core.results.alignment import earlier_levels
from cutset.core.results.levels import LEVEL_COLUMN
from cutset.core.results.summary import Summary
from cutset.core.runtime.seeds import MAX_SEED
from cutset.workers.facade import check_memory, usable_bytes

MAX_INITIAL_ROWS = 10_000_000
"""Over all the jobs of a batch, since each job's record holds its own copy."""
BYTES_PER_EARLIER_VERTEX = 100
"""A job that is not sharded loads an earlier result whole, however much larger than its graph that is."""
_JOB_ID = re.compile(r"job_[0-9a-f]{20}")


@dataclass(frozen=True)
class JobPlan:
    """A method with checked parameters: what to run, on whichever graph."""

    method: Method[Any]
    params: Params
    seed: int
    initial: dict[str, list[Any]] | None = None
    initial_job: str | None = None
    align_to: dict[str, list[Any]] | None = None
    align_to_job: str | None = None
    follows: str | Summary | None = None
    """The run whose scale it keeps: a job's id, or the summary that came with an initial partition."""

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


_LevelColumn = Annotated[str, StringConstraints(pattern=f"^{LEVEL_COLUMN.pattern}$")]


class _InitialColumns(BaseModel):
    model_config = ConfigDict(extra="allow", coerce_numbers_to_str=True)

    __pydantic_extra__: dict[_LevelColumn, list[str | None]]
    vertex: list[str]
    community: list[str | None]
    side: list[Literal["row", "column"]] | None = None
    stable_id: list[int | None] | None = None
    next_stable_id: list[int | None] | None = None


_INITIAL_MAPPING: TypeAdapter[dict[str, int | str]] = TypeAdapter(dict[str, StrictInt | str])


def plan_job(settings: JobSpec | ScheduleSpec) -> JobPlan:
    if settings.output_columns and settings.output is None:
        raise ParameterError("`output_columns` adds to the file of `output`, and there is none")
    return replace(_plan(settings.method, settings.params, settings.seed), **_alignment(settings))


def plan_batch(spec: BatchSpec, *, max_batch_size: int) -> list[JobPlan]:
    """Return the plans that each graph of a batch gets."""
    if spec.methods is not None and "method" in spec.model_fields_set:
        raise ParameterError("a batch takes `method` or `methods`, not both")
    entries = [
        BatchMethod(method=entry) if isinstance(entry, str) else entry
        for entry in spec.methods or [spec.method]
    ]
    grids = [{**spec.grid, **entry.grid} for entry in entries]
    size = len(spec.graphs) * sum(prod(map(len, grid.values())) for grid in grids)
    if size > max_batch_size:
        raise LimitError(f"the batch has {size:,} jobs, and the limit is {max_batch_size:,}")
    plans, initial_rows, alignment = [], 0, _alignment(spec)
    for entry, grid in zip(entries, grids, strict=True):
        fixed = {**spec.params, **entry.params}
        if both := fixed.keys() & grid.keys():
            raise ParameterError(f"{min(both)!r} is in both the params and the grid")
        for point in product(*grid.values()):
            params = {**fixed, **dict(zip(grid, point, strict=True))}
            seed = params.pop("seed") if "seed" in grid else spec.seed
            if type(seed) is not int or not 0 <= seed <= MAX_SEED:
                raise ParameterError(f"a seed must be a whole number from 0 to {MAX_SEED}, not {seed!r}")
            plans.append(plan := replace(_plan(entry.method, params, seed), **alignment))
            given = filter(None, (plan.initial, plan.align_to))
            pins = len(getattr(plan.params, "pins", None) or ())
            initial_rows += len(spec.graphs) * (pins + sum(len(columns["vertex"]) for columns in given))
            if initial_rows > MAX_INITIAL_ROWS:
                raise LimitError(
                    f"the jobs' pins and initial partitions have over {MAX_INITIAL_ROWS:,} rows in all: "
                    "name an earlier job instead, or split the batch"
                )
    return plans


def admit(
    method: Method[Any],
    params: Params,
    size: GraphSize,
    *,
    force: bool,
    memory_bytes: float | None,
    earlier_vertices: int = 0,
) -> dict[str, Any]:
    """Return the columns that let a job run, or raise the reason that it cannot.

    `earlier_vertices` is the size of the largest result that it starts from or is aligned to.
    """
    method.check_graph(size, params)
    room = usable_bytes(memory_bytes or inf)
    surplus = BYTES_PER_EARLIER_VERTEX * max(earlier_vertices - size.vertices, 0)
    given, params = params, fit_shards(method, size, params, room, beside=surplus)
    need = estimate(method, size, params)
    need_bytes = need.memory_bytes + (0 if params.sharded else surplus)
    if not force:
        check_feasible(method, size, params, memory_bytes=room, may_shard=True)
        work = f"{method.name} with an earlier result of {earlier_vertices:,} vertices"
        advice = f"run {method.name if method.sharded_driver else 'leiden'} in shards"
        check_memory(work, need_bytes, memory_bytes or inf, advice)
    return {
        "admitted": True,
        **({} if params is given else {"params": params.model_dump(mode="json")}),
        "estimated_memory_bytes": int(min(need_bytes, 2**62)),
        "estimated_seconds": need.seconds,
    }


def _plan(name: str, given: dict[str, Any], seed: int) -> JobPlan:
    method, given = find_method(name), dict(given)
    initial = given.pop("initial", None)
    try:
        to_json([given, initial])
    except PydanticSerializationError:
        raise ParameterError("the parameters hold text that is not valid Unicode") from None
    params = method.resolve(given)
    if initial is None:
        return JobPlan(method, params, seed)
    if not method.takes_initial:
        raise ParameterError(f"{name} does not take an initial partition")
    if (job := _named_job(initial)) is not None:
        return JobPlan(method, params, seed, initial_job=job, follows=job)
    initial, summary = _split_off_summary(initial)
    return JobPlan(method, params, seed, initial=_initial_columns(initial), follows=summary)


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
    try:
        columns = _initial_columns(settings.align_to, "align_to")
        earlier_levels(pa.table(columns))
    except (OverflowError, UnicodeError) as error:
        raise ParameterError(f"align_to holds a value that cannot be stored: {error}") from None
    return {"align_to": columns}


def _initial_columns(initial: Any, name: str = "initial") -> dict[str, list[Any]]:
    """Return a partition as columns of text, which is how ids of any type are matched to a graph's."""
    try:
        if isinstance(initial, dict) and isinstance(initial.get("vertex"), list):
            columns = _InitialColumns.model_validate(initial).model_dump(exclude_none=True)
        else:
            mapping = _INITIAL_MAPPING.validate_python(initial)
            columns = {"vertex": list(mapping), "community": list(map(str, mapping.values()))}
    except ValidationError:
        columns = {}
    if len({len(column) for column in columns.values()}) != 1 or not columns["vertex"]:
        raise ParameterError(
            f"{name} must be a job's id, a mapping from id to label, or lists `vertex` and `community` "
            "of one length, and not empty"
        )
    return columns
