"""What a method is: a function from a job to an outcome, and the facts that the registry keeps on it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any, ClassVar, Generic, Self, TypeVar, get_args

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from cutset.core.blocks.shard_sizes import is_sharded
from cutset.core.checkpoint import Checkpoint
from cutset.core.errors import ParameterError, unknown_name
from cutset.core.executor import Executor
from cutset.core.graph.graph import GraphSize, Kind
from cutset.core.objectives.modularity import Modularity
from cutset.core.objectives.objective import Objective
from cutset.core.results.summary import Summary
from cutset.core.results.tally import Tally


class Params(BaseModel):
    """Base of each method's parameters. Text such as "0.5" is accepted for a number."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    connected_without: ClassVar[tuple[str, ...]] = ()
    """If the method's communities are usually connected, the parameters that can force them not to be."""

    @property
    def shard_count(self) -> int:
        """The parameter `shards`, or 1 if it is unset or the method has none."""
        return getattr(self, "shards", None) or 1

    @property
    def sharded(self) -> bool:
        return is_sharded(vars(self))

    @property
    def whole_graph_options(self) -> list[str]:
        """The parameters that are set and that rule out shards."""
        return []

    @property
    def disconnecting_options(self) -> list[str]:
        """The parameters that are set and that can break the method's promise of connected communities."""
        return [name for name in self.connected_without if getattr(self, name)]

    def following(self, earlier: Summary) -> Self:
        """Return the parameters of a run that follows an earlier one, as a warm start or in a schedule."""
        return self

    def as_chosen(self, details: Mapping[str, Any]) -> Self:
        """Return the parameters with the values that the method chose, which a run's details give."""
        return self

    @property
    def objective_class(self) -> type[Objective]:
        return Modularity

    def make_objective(self) -> Objective:
        """Return the objective by which the result is rated, at the parameter `resolution` if that is set."""
        resolution = getattr(self, "resolution", None)
        return self.objective_class(1.0 if resolution is None else resolution)

    def objective_bytes(self, size: GraphSize) -> int:
        """Return the memory that a run in one task takes beyond what it would for unsigned modularity."""
        return 0

    def quality_warnings(self, figures: Mapping[str, Any]) -> list[str]:
        """Return any warnings that the summary's figures call for."""
        return []

    def quality_figures(self, sums: Tally, labels: NDArray[np.integer[Any]]) -> dict[str, Any]:
        """Return the fields of the summary that rate the communities. They need no pass over the graph."""
        objective = self.make_objective()
        quality = objective.quality(sums, labels)
        return {"modularity": sums.modularity(), "objective": objective.name, "quality": quality}


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


def _fits_64_bits(count: int | None) -> int | None:
    # As a bound of the type, this would replace a parameter's own lower one.
    if count is not None and count >= 2**63:
        raise ValueError("it must fit 64 bits")
    return count


MAX_RESOLUTION = 1e12

Number = BeforeValidator(_not_boolean)
Count = Annotated[int | None, Field(ge=1), Number, AfterValidator(_fits_64_bits)]
Resolution = Annotated[
    float,
    Field(ge=0, le=MAX_RESOLUTION, description="A higher one gives more and smaller communities."),
    Number,
]
Parts = Annotated[Count, Field(description="Exactly this many communities; unset lets the method choose.")]

P = TypeVar("P", bound=Params)


@dataclass(frozen=True)
class Job(Generic[P]):
    """What a driver is given. The graph itself is only in the `Context` of its tasks."""

    size: GraphSize
    params: P
    seed: int
    executor: Executor
    initial: pa.Table | None = None
    """A partition to start from, as `cutset.core.results.assignment.as_assignment` gives it."""
    checkpoint: Checkpoint | None = None
    """Set where the job may be cut off and tried again."""


@dataclass(frozen=True)
class Outcome:
    """What a driver returns. `labels` are small integers from 0, in any numbering."""

    labels: NDArray[np.integer[Any]]
    details: Mapping[str, Any] = field(default_factory=dict)
    """JSON values for the summary."""
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    tables: Mapping[str, pa.Table] = field(default_factory=dict)
    timings: Mapping[str, float] = field(default_factory=dict)
    warnings: Sequence[str] = ()
    """Plain sentences on why the communities may not be what the user expects."""


@dataclass(frozen=True)
class Estimate:
    """What a job needs on one core."""

    memory_bytes: float
    seconds: float
    graph_bytes: float = 0
    """The part of the memory that is the loaded graph, which a method's own estimate leaves out."""
    unstructured_bytes: float = field(default=0, kw_only=True)
    """What a graph without communities takes beyond a method's own `memory_bytes`."""


@dataclass(frozen=True)
class Method(Generic[P]):
    name: str
    description: str
    params: type[P]
    driver: str
    """`module:function` of the driver, imported on first use so that listing methods needs no Numba."""
    estimate: Callable[[GraphSize, P], Estimate]
    fans_out: Callable[[GraphSize, P], bool] = lambda size, params: False
    """Whether its tasks are worth spreading over a cluster. If not, the whole job is one task there."""
    takes: tuple[Kind, ...] = get_args(Kind)
    takes_initial: bool = False
    takes_signed: bool = False
    """Whether it takes a graph with negative weights."""
    estimates_by_shape: bool = False
    """Whether the estimate is worth counting the graph's components and measuring its hubs for."""
    sharded_driver: str | None = None
    """`module:function` of the driver for a graph that no task holds. It needs a parameter `shards`."""

    def resolve(self, given: Mapping[str, Any]) -> P:
        """Check the parameters and fill in their defaults."""
        for name in given:
            if name not in self.params.model_fields:
                known = [*self.params.model_fields, *["initial"] * self.takes_initial]
                raise unknown_name(f"{self.name} parameter", name, known)
        try:
            return self.params.model_validate(given)
        except ValidationError as error:
            problems = error.errors()
            where = problems[0]["loc"][:1]
            # A union of types has a complaint from each of its members.
            causes = [
                item["msg"].removeprefix("Value error, ") for item in problems if item["loc"][:1] == where
            ]
            subject = f"{where[0]}={given.get(str(where[0]))!r}" if where else "parameters"
            raise ParameterError(f"bad {self.name} {subject}: {'; or '.join(causes)}") from None

    def check_graph(self, size: GraphSize, params: P) -> None:
        """Refuse a graph that this method, or these parameters, cannot apply to."""
        if size.kind not in self.takes:
            raise ParameterError(
                f"{self.name} needs a {' or '.join(self.takes)} graph; this one is {size.kind}"
            )
        if size.signed and not self.takes_signed:
            raise ParameterError(
                f"{self.name} cannot take a signed graph, and this one has negative weights; "
                "use auto, leiden, ensemble or annealing"
            )
        parts = getattr(params, "k", None)
        if parts is not None and parts > size.vertices:
            raise ParameterError(f"k={parts} is more than the graph's {size.vertices} vertices")
