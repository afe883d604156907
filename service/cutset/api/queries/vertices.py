"""The queries about vertices: looking them up by id, searching for them, and listing their neighbours."""

from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BaseModel, Field, StrictInt, StringConstraints

from cutset.api.common import CountedPage, page_of
from cutset.api.errors import NotFound
from cutset.api.queries.communities import Member
from cutset.api.queries.query import COLUMN_DESCRIPTION, PagedQuery, ResultQuery, ResultReaders
from cutset.api.results import Assignment
from cutset.core.errors import ParameterError
from cutset.core.graph.sides import as_records
from cutset.core.results.assignment import Side
from cutset.core.results.levels import check_level, count_levels, rows_at

MAX_IDS = 100_000
MAX_MATCHES = 1000
MAX_SEARCH_CHARACTERS = 2048
NEIGHBOURING_COMMUNITIES = 20
# With a constraint, pydantic also refuses text that is not valid Unicode, which JSON could not give back.
VertexId = Annotated[str, StringConstraints(min_length=0)]


class Vertices(BaseModel):
    items: list[Assignment] = Field(
        description="In the order asked. An id that is both a row and a column has two items."
    )
    unknown: list[int | str]


class Matches(BaseModel):
    items: list[Assignment] = Field(description="The best first, each with any `name` and `confidence`.")
    more: bool = Field(description="Whether other vertices match too.")


class PlacedMember(Member):
    community: int


class Neighbour(PlacedMember):
    """The vertex at the other end of an edge."""

    weight: float = Field(description="The edge's.")
    direction: Literal["out", "in"] | None = Field(None, description="Left out unless the graph is directed.")


class NeighbouringCommunity(BaseModel):
    community: int
    edges: int = Field(description="How many of the vertex's edges lead there.")
    weight: float
    central_names: list[str]


class Neighbours(CountedPage[Neighbour]):
    vertex: PlacedMember
    communities: list[NeighbouringCommunity] = Field(
        description=f"The {NEIGHBOURING_COMMUNITIES} communities that get most of its weight."
    )


class VertexQuery(ResultQuery):
    """Get the communities of more vertices than a URL can name."""

    operation = "find_vertices"
    path = "/vertices"
    http_method = "POST"
    answer = Vertices

    ids: list[StrictInt | VertexId] = Field(max_length=MAX_IDS)
    side: Side | None = Field(None, description="In a bipartite graph, look only among rows or columns.")
    columns: list[str] = Field([], description="Attributes, the method's values per vertex, or `all`.")
    skip_unknown: bool = Field(False, description="List unknown ids in `unknown`, in place of a 404.")

    def run(self, result: ResultReaders) -> dict[str, Any]:
        stored = result.assignments.with_columns(self.columns, counter=False)
        _check_side(self.side, result)
        check_level(self.level, count_levels(stored.extra_columns))
        found: dict[str, list[dict[str, Any]]] = {}
        for row in as_records(rows_at(stored.find(map(str, self.ids)), self.level)):
            if self.side is None or row["side"] == self.side:
                found.setdefault(str(row["vertex"]), []).append(row)
        unknown = list(dict.fromkeys(asked for asked in self.ids if str(asked) not in found))
        if unknown and not self.skip_unknown:
            more = f", nor {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
            raise NotFound(f"there is no {self.side or 'vertex'} {' or '.join(map(repr, unknown[:5]))}{more}")
        return {"items": [row for asked in self.ids for row in found.get(str(asked), ())], "unknown": unknown}


class VertexUrlQuery(ResultQuery):
    """Get the community of each vertex. An unknown id is a 404, or with `skip_unknown` is listed."""

    operation = "get_vertices"
    path = "/vertices"
    answer = Vertices

    id: list[str] = Field(max_length=MAX_IDS, description="A vertex's id; repeatable.")
    side: Side | None = None
    column: list[str] | None = Field(None, description=COLUMN_DESCRIPTION)
    skip_unknown: bool = False

    def run(self, result: ResultReaders) -> dict[str, Any]:
        return VertexQuery(
            ids=list(self.id),
            side=self.side,
            columns=self.column or [],
            skip_unknown=self.skip_unknown,
            level=self.level,
            k=self.k,
        ).run(result)


class SearchQuery(ResultQuery):
    """Find vertices by any part of an id or a name, whatever the case, accents, spaces and punctuation.

    The vertex with exactly this id comes first, then those that begin with the text, and then the others.
    Within each kind, the shortest id or name comes first.
    """

    operation = "search_vertices"
    path = "/search"
    answer = Matches
    indexes = ("search",)

    q: str = Field(min_length=1, max_length=MAX_SEARCH_CHARACTERS, description="The text to look for.")
    limit: int = Field(10, ge=1, le=MAX_MATCHES)
    column: list[str] | None = Field(None, description=COLUMN_DESCRIPTION)

    def run(self, result: ResultReaders) -> dict[str, Any]:
        from cutset.core.communities import member_columns

        stored = result.assignments
        check_level(self.level, count_levels(stored.extra_columns))
        unasked = member_columns(stored.extra_columns, stored.vertices.schema, self.level)
        stored = stored.with_columns([*unasked, *(self.column or ())], counter=False)
        found = list(dict.fromkeys([*stored.positions(self.q), *result.search.find(self.q, self.limit + 1)]))
        rows = rows_at(stored.take(np.array(found[: self.limit], np.int64)), self.level)
        return {"items": as_records(rows), "more": len(found) > self.limit}


class NeighbourQuery(PagedQuery):
    """List a vertex's edges, each with the neighbour and its community, and add them up by community.

    The heaviest edge comes first, and among equals the one to the neighbour that has the most edges.
    """

    operation = "list_neighbours"
    path = "/neighbours"
    answer = Neighbours
    indexes = ("index", "edges")

    id: str = Field(description="A vertex's id.")
    side: Side | None = Field(None, description="For an id that is both a row and a column.")

    def run(self, result: ResultReaders) -> dict[str, Any]:
        index, start = result.edges, int(self.page_token or 0)
        member, community = index.member_at(self._position(result))
        (vertex,) = as_records(result.index.members_at(np.array([member])))
        edges = index.edges_of(member)
        totals = index.community_totals(edges, NEIGHBOURING_COMMUNITIES)
        totals = totals.append_column("central_names", result.index.central_names(totals["community"]))
        page = index.neighbours(edges[start : start + self.page_size], result.index)
        return {
            "vertex": vertex | {"community": community},
            "communities": totals.to_pylist(),
            **page_of(page, start, len(edges)),
        }

    def _position(self, result: ResultReaders) -> int:
        _check_side(self.side, result)
        found = result.assignments.positions(self.id, self.side)
        if not found:
            raise NotFound(f"there is no {self.side or 'vertex'} {self.id!r}")
        if len(found) > 1:
            raise ParameterError(f"{self.id!r} is both a row and a column: give its side")
        return found[0]


def _check_side(side: Side | None, result: ResultReaders) -> None:
    if side is not None and "side" not in result.assignments.schema.names:
        raise ParameterError("`side` is for a bipartite graph, and this one is not")
