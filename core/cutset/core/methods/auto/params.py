"""The parameters of `auto`, its estimate, and its entry in the registry."""

from collections.abc import Mapping
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field

from cutset.core.arrays import Indices
from cutset.core.graph.graph import GraphSize
from cutset.core.methods.leiden.params import LEIDEN, LeidenParams
from cutset.core.methods.method import MAX_RESOLUTION, Estimate, Method, Number
from cutset.core.results.summary import Summary

OptionalResolution = Annotated[float | None, Field(ge=0), Number]
_BYTES_PER_VERTEX = 80
"""Beside what `leiden` needs: the ties, the votes, and the partitions that are compared."""


class AutoParams(LeidenParams):
    resolution: OptionalResolution = Field(  # type: ignore[assignment]
        None,
        le=MAX_RESOLUTION,
        description="Unset, it is chosen from the data. Set, the communities are those of `leiden`.",
    )
    # This has no upper limit, since a scale that was chosen under `cpm` is in the graph's unit of weight.
    previous_resolution: OptionalResolution = Field(
        None,
        description="A scale to keep unless the evidence clearly favours another. Schedules and warm starts "
        "set it themselves.",
    )

    def following(self, earlier: Summary) -> Self:
        chosen, same = earlier.details.get("resolution"), earlier.objective == self.objective
        if self.previous_resolution is not None or self.resolution is not None or not same:
            return self
        # A scale that chance would have given as well is not worth keeping.
        keep = earlier.details.get("significant") is True
        return self.model_copy(update={"previous_resolution": chosen}) if keep else self

    def as_chosen(self, details: Mapping[str, Any]) -> Self:
        return self.model_copy(update={"resolution": details["resolution"]})

    def quality_warnings(self, figures: Mapping[str, Any]) -> list[str]:
        # They advise on a resolution that the user set.
        return [] if self.resolution is None else super().quality_warnings(figures)

    def allows(self, labels: Indices) -> bool:
        """Tell whether a partition that was found without the constraints happens to meet them."""
        if self.pins or not self.constrained:
            return not self.pins
        sizes = np.bincount(labels)
        sizes = sizes[sizes > 0]
        within = (self.min_size or 1) <= sizes.min() and sizes.max() <= (self.max_size or len(labels))
        return bool(within) and self.k in (None, len(sizes))


def _estimate(size: GraphSize, params: AutoParams) -> Estimate:
    leiden = LEIDEN.estimate(size, params)
    memory = leiden.memory_bytes + (0 if params.sharded else _BYTES_PER_VERTEX * size.vertices)
    plain = LEIDEN.estimate(size, LEIDEN.resolve({"effort": params.effort, "shards": params.shards}))
    further_runs = 1 if params.resolution is not None else 4 if params.sharded else 2.5
    seconds = leiden.seconds + further_runs * plain.seconds
    return Estimate(memory, seconds, unstructured_bytes=leiden.unstructured_bytes)


METHODS = (
    Method(
        "auto",
        "Chooses the scale from the data, and says how sure it is of each vertex.",
        AutoParams,
        "cutset.core.methods.auto.driver:auto",
        _estimate,
        fans_out=lambda size, params: params.sharded,
        takes_initial=True,
        takes_signed=True,
        sharded_driver="cutset.core.methods.auto.sharded_driver:sharded_auto",
    ),
)
