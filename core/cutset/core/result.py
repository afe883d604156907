"""What a job gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field

from cutset.core.graph import Kind


class Summary(BaseModel):
    """The figures of one result, and what it takes to repeat it."""

    model_config = ConfigDict(frozen=True)

    vertices: int
    edges: int = Field(description="Distinct edges after merging, loops included.")
    directed: bool
    communities: int
    modularity: float | None = Field(description="Q at resolution 1; null if the graph has no edges.")
    modularity_form: Kind = Field(description="Newman's, Leicht and Newman's, or Barber's.")
    cut: float = Field(description="The total weight of the edges between communities.")
    method: str
    params: dict[str, Any] = Field(description="Every parameter, defaults included.")
    seed: int
    tasks: int = Field(description="How many tasks ran.")
    timings: dict[str, float] = Field(description="Seconds per phase.")
    details: dict[str, Any] = Field(description="Figures that are particular to the method.")


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """A community for every vertex, numbered from 0 by falling size."""

    summary: Summary
    vertices: pa.Table
    """A row per vertex, in the graph's order: `vertex`, and `side` if the graph is bipartite."""
    labels: NDArray[np.int64]
    columns: Mapping[str, NDArray[Any]] = field(default_factory=dict)
    """Further values per vertex that the method gives, such as an eigenvector."""
    tables: Mapping[str, pa.Table] = field(default_factory=dict)
    """Further tables that the method gives, such as annealing traces."""
    objects: NDArray[np.object_] | None = None
    """As in `Graph.objects`."""

    @property
    def ids(self) -> NDArray[Any]:
        """Each vertex's id, aligned with `labels`."""
        return self.vertices["vertex"].to_numpy() if self.objects is None else self.objects

    @property
    def modularity(self) -> float | None:
        return self.summary.modularity

    @property
    def cut(self) -> float:
        return self.summary.cut

    def to_arrow(self) -> pa.Table:
        """Return the table of `vertex` and `community`, with `side` for a bipartite graph."""
        return self.vertices.add_column(1, "community", pa.array(self.labels))

    def communities(self) -> list[list[Any]]:
        """Return each community's ids, largest first. A bipartite graph's are (side, id) pairs."""
        order = np.argsort(self.labels, kind="stable")
        members = self.ids[order].tolist()
        if "side" in self.vertices.column_names:
            members = list(zip(self.vertices["side"].take(order).to_pylist(), members, strict=True))
        ends = np.cumsum(np.bincount(self.labels)).tolist()
        return [members[start:end] for start, end in zip([0, *ends], ends, strict=False)]

    def __repr__(self) -> str:
        summary = self.summary
        quality = "no edges" if summary.modularity is None else f"modularity {summary.modularity:.6f}"
        return f"Result({summary.method}: {summary.communities:,} communities, {quality})"
