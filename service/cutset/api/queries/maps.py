"""The queries behind the interactive map. Each lays out a bounded part of a result, however large that is."""

from typing import Any

import numpy as np
import pyarrow as pa
from pydantic import BaseModel, Field

from cutset.api.queries.communities import Member, find_community, parts_of
from cutset.api.queries.query import ResultQuery, ResultReaders
from cutset.core.graph.sides import as_records

MAX_DISCS = 200
LINKS_READ = 400
"""Of each community's links or each member's edges, only this many of the heaviest are looked at."""
LINES_PER_DISC = 20
LINKED_COMMUNITIES = 8


class Disc(BaseModel):
    """A place on a map, which is centred on the origin and lies within a distance of 1 from it."""

    x: float
    y: float
    radius: float


class CommunityDisc(Disc):
    community: int
    size: int
    central_names: list[str]


class MemberDisc(Member, Disc):
    pass


class Line(BaseModel):
    """The edges between two discs, in both directions. The ends are places in `items`, counted from 0."""

    source: int
    target: int
    weight: float


class Map(BaseModel):
    lines: list[Line] = Field(description=f"Up to {LINES_PER_DISC} of each item's heaviest.")
    total: int = Field(description="How many items there would be with no `limit`.")


class CommunityMap(Map):
    items: list[CommunityDisc]


class LinkedCommunity(BaseModel):
    community: int
    size: int
    central_names: list[str]
    weight: float = Field(description="Of the edges between the two communities.")


class MemberMap(Map):
    items: list[MemberDisc]
    linked: list[LinkedCommunity] = Field(
        description=f"The {LINKED_COMMUNITIES} communities that it is most heavily linked with."
    )


class MapQuery(ResultQuery):
    limit: int = Field(120, ge=1, le=MAX_DISCS, description="The most items to place.")


class CommunityMapQuery(MapQuery):
    """Lay out the largest communities, with the heaviest links among them. Area shows size."""

    operation = "get_community_map"
    path = "/map"
    answer = CommunityMap
    indexes = ("index",)

    parent: int | None = Field(None, ge=0, le=2**53, description="Only the parts of this one, a level above.")

    def run(self, result: ResultReaders) -> dict[str, Any]:
        index, bounds = result.index, parts_of(self.parent, self.level)
        rows, total = index.select(sort="size", descending=True, bounds=bounds, after=None, length=self.limit)
        shown = rows.select(["community", "size"])
        shown = shown.append_column("central_names", index.central_names(rows["community"]))
        weights = index.weights_among(rows["community"].to_numpy(), LINKS_READ)
        return _laid_out(shown, np.sqrt(rows["size"].to_numpy()), weights, 0.3) | {"total": total}


class MemberMapQuery(MapQuery):
    """Lay out a community's most central members, with the heaviest edges among them. Area shows degree."""

    operation = "get_member_map"
    path = "/communities/{community}/map"
    answer = MemberMap
    indexes = ("index", "edges")

    community: str = Field(description="A community's number.")

    def run(self, result: ResultReaders) -> dict[str, Any]:
        index = result.index
        row = find_community(index, self.community, self.level)
        members = index.members(row, 0, self.limit)
        weights = result.edges.weights_among(row["first_member"], len(members), LINKS_READ)
        degrees = np.abs(members["internal_degree"].to_numpy())
        radii = 0.3 + np.sqrt(degrees / (degrees.max() or 1))
        linked = index.linked_communities(row, LINKS_READ, LINKED_COMMUNITIES)
        return _laid_out(members, radii, weights, 0.07) | {"total": row["size"], "linked": linked.to_pylist()}


def _laid_out(items: pa.Table, radii: Any, weights: Any, ink: float) -> dict[str, Any]:
    """Return the `items` of a map and its `lines`. The discs cover about the share `ink` of it."""
    from cutset.plots.layout import heaviest_pairs, place_discs

    if not len(items):
        return {"items": [], "lines": []}
    points, radii = place_discs(radii, weights, ink)
    for name, values in zip(Disc.model_fields, (*points.T, radii), strict=True):
        items = items.append_column(name, pa.array(values.round(5)))
    source, target = heaviest_pairs(np.abs(weights), LINES_PER_DISC)
    lines = pa.table({"source": source, "target": target, "weight": weights[source, target]})
    return {"items": as_records(items), "lines": lines.to_pylist()}
