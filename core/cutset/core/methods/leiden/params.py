"""The parameters of `leiden`, its estimate, and its entry in the registry."""

from collections.abc import Mapping
from math import ceil, log
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, ConfigDict, Field, model_validator

from cutset.core.blocks.shard_sizes import MAX_SHARDS, overhead_seconds, task_bytes
from cutset.core.graph.graph import GraphSize
from cutset.core.graph.ids import as_text
from cutset.core.methods.memory_bounds import level_bytes
from cutset.core.methods.method import Count, Estimate, Method, Params, Parts
from cutset.core.methods.objective_params import ObjectiveParams
from cutset.core.results.levels import MAX_LEVELS

MAX_PINS = 1_000_000
_BYTES_PER_PIN = 2000
"""A pin is several Python objects, in the job, in its parameters and in its summary."""
_BYTES_PER_LEVEL = 24
"""For each vertex: its label, its stable id, and its share of the table `hierarchy`."""


class Pin(Params):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    vertex: str
    community: str
    side: Literal["row", "column"] | None = None


def _as_pins(value: Any) -> Any:
    """Take a mapping from id to group name as well as a list of pins."""
    if isinstance(value, Mapping):
        return [{"vertex": as_text(vertex), "community": str(name)} for vertex, name in value.items()]
    return value


class LeidenParams(ObjectiveParams):
    connected_without = ("k", "min_size", "pins")

    effort: Literal["fast", "standard"] = Field(
        "standard", description="`fast` takes about half the time, for slightly lower modularity."
    )
    k: Parts = None
    min_size: Count = Field(None, description="The fewest vertices in a community.")
    max_size: Count = Field(None, description="The most vertices in a community.")
    pins: Annotated[
        list[Pin] | None,
        Field(
            max_length=MAX_PINS, description="Ids and group names: a group stays together, and groups apart."
        ),
        BeforeValidator(_as_pins, json_schema_input_type=dict[str, str | int] | list[Pin] | None),
    ] = None
    levels: int = Field(
        1, ge=1, le=MAX_LEVELS, description="Above 1, also finds communities within communities."
    )
    split_above: Count = Field(
        None, description="Adds levels that split the communities with more vertices, until none is left."
    )
    min_gain: float = Field(
        0.05,
        ge=0,
        le=1,
        description="With `initial`: the share of its edge weight that a group must gain to merge or split.",
    )
    shards: Count = Field(
        None,
        le=MAX_SHARDS,
        description="Above 1, works on the graph in this many parts. Unset, the service decides.",
    )

    @property
    def whole_graph_options(self) -> list[str]:
        names = [name for name in ("k", "min_size", "max_size", "pins", "split_above") if getattr(self, name)]
        return names + ["levels"] * (self.levels > 1)

    @property
    def constrained(self) -> bool:
        return bool(self.k or self.min_size or self.max_size or self.pins)

    @property
    def nested(self) -> bool:
        """Whether there may be levels below the top one."""
        return self.levels > 1 or self.split_above is not None

    @model_validator(mode="after")
    def _check_sizes(self) -> Self:
        if self.min_size and self.max_size and self.min_size > self.max_size:
            raise ValueError(f"min_size={self.min_size} is above max_size={self.max_size}")
        if self.sharded and (names := self.whole_graph_options):
            raise ValueError(f"{names[0]} needs the whole graph, so it cannot go with shards")
        return self


def _estimate(size: GraphSize, params: LeidenParams) -> Estimate:
    per_edge = 60 if size.kind == "directed" else 36 if size.weighted else 28
    seconds = (size.edges + 2 * size.vertices) * (1e-7 if params.effort == "fast" else 2e-7)
    if params.sharded:
        shards = params.shard_count
        return Estimate(task_bytes(size, shards), 3 * seconds + overhead_seconds(size, shards))
    memory = per_edge * size.edges + 100 * size.vertices
    if params.constrained or params.nested:
        memory *= 2
    levels = params.levels
    if params.split_above:
        # A level divides a community into about four or more parts.
        levels = max(levels, min(MAX_LEVELS, 1 + ceil(log(max(size.vertices / params.split_above, 1), 4))))
    memory += _BYTES_PER_LEVEL * (levels - 1) * size.vertices + _BYTES_PER_PIN * len(params.pins or ())
    # The levels that only `split_above` adds leave out more and more of the edges.
    runs = params.levels + (levels - params.levels) / 3 + 3 * params.constrained
    seconds = seconds * runs + 1e-5 * len(params.pins or ())
    return Estimate(memory, seconds, unstructured_bytes=level_bytes(size, per_edge))


LEIDEN = Method(
    "leiden",
    "Fast modularity maximisation with connected communities, for graphs of any size.",
    LeidenParams,
    "cutset.core.methods.leiden.driver:leiden",
    _estimate,
    fans_out=lambda size, params: params.sharded,
    takes_initial=True,
    takes_signed=True,
    sharded_driver="cutset.core.methods.leiden.sharded_driver:sharded_leiden",
)
METHODS = (LEIDEN,)
