"""The figures of a result, as its record and its stored file carry them."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field

from cutset.core.graph.graph import GraphSize, Kind
from cutset.core.results.tally import Tally


class Alignment(BaseModel):
    """How a result differs from the earlier one that it was aligned to."""

    model_config = ConfigDict(frozen=True)

    kept: int = Field(description="Vertices in both runs that have the same stable id.")
    moved: int = Field(description="Vertices in both runs whose stable id changed.")
    added: int = Field(description="Vertices that only this run has.")
    removed: int = Field(description="Vertices that only the earlier run has.")
    continued: int = Field(description="Communities that took over an earlier one's stable id.")
    born: int
    returned: int = Field(default=0, description="Communities that got back an id from a run before that.")
    ended: int
    split: int
    merged: int

    def describe(self) -> str:
        return (
            f"vertices {self.kept:,} kept, {self.moved:,} moved, {self.added:,} added, "
            f"{self.removed:,} removed; communities {self.born:,} born, {self.ended:,} ended, "
            f"{self.split:,} split, {self.merged:,} merged"
        ) + (f", {self.returned:,} returned" if self.returned else "")


class DormantSize(BaseModel):
    """The size of a result's table `dormant`, which counts in the memory of a job that is aligned to it."""

    model_config = ConfigDict(frozen=True)

    rows: int
    id_bytes: int = Field(description="Of those of its vertices' ids that are text.")


class Summary(BaseModel):
    """The figures of one result, and what it takes to repeat it."""

    model_config = ConfigDict(frozen=True)

    vertices: int
    edges: int = Field(description="Distinct edges after merging, loops included.")
    directed: bool
    communities: int
    modularity: float | None = Field(description="Q at resolution 1; null if the graph has no edges.")
    modularity_form: Kind = Field(description="Newman's, Leicht and Newman's, or Barber's.")
    signed: bool = Field(
        default=False, description="Whether the graph has negative weights, and Q is signed."
    )
    objective: str = Field(default="modularity", description="What `quality` measures: modularity or cpm.")
    quality: float | None = Field(
        default=None, description="The objective's value at the run's resolution, or at 1 if it has none."
    )
    cut: float = Field(description="The total weight of the edges between communities.")
    method: str
    params: dict[str, Any] = Field(description="Every parameter, defaults included.")
    seed: int
    tasks: int = Field(description="How many tasks ran.")
    timings: dict[str, float] = Field(description="Seconds per phase.")
    details: dict[str, Any] = Field(description="Figures that are particular to the method.")
    warnings: list[str] = Field(default=[], description="Why the communities may not be what they seem.")
    alignment: Alignment | None = Field(default=None, description="Null unless aligned to an earlier run.")
    level_alignments: list[Alignment] = Field(default=[], description="The same for levels 2, 3 and so on.")
    dormant: DormantSize | None = Field(default=None, description="Null if the result has no such table.")

    def unaligned(self) -> Self:
        return self.model_copy(update={"alignment": None, "level_alignments": [], "dormant": None})

    def describe(self, settings: str) -> dict[str, str]:
        """Return the main figures as text for people, with `settings` beside the method's name."""
        kind = f"{self.modularity_form}, signed" if self.signed else self.modularity_form
        chosen = self.details.get("resolution") if self.params.get("resolution") is None else None
        has_own_score = self.objective != "modularity" and self.quality is not None
        return {
            "graph": f"{self.vertices:,} vertices, {self.edges:,} edges, {kind}",
            "method": f"{self.method} ({settings})",
            "communities": f"{self.communities:,}",
            **({} if chosen is None else {"resolution": f"{chosen:.4g}, chosen from the data"}),
            "modularity": "none: no edges" if self.modularity is None else f"{self.modularity:.6f}",
            **({"quality": f"{self.quality:,.10g} ({self.objective})"} if has_own_score else {}),
            "cut": f"{self.cut:,.10g}",
            **({} if self.alignment is None else {"changes": self.alignment.describe()}),
        }


def graph_figures(size: GraphSize, sums: Tally) -> Mapping[str, Any]:
    """Return the fields of a summary that follow from the graph and its communities, whatever the method."""
    return {
        "vertices": size.vertices,
        "edges": size.edges,
        "directed": size.kind == "directed",
        "communities": len(sums.internal),
        "modularity_form": size.kind,
        "signed": size.signed,
        "cut": sums.cut,
    }
