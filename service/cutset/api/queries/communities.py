"""The queries about communities: their figures, their members and the links between them."""

import re
from typing import TYPE_CHECKING, Any, Literal, get_args

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from cutset.api.common import CountedPage, page_of
from cutset.api.errors import NotFound
from cutset.api.queries.query import COLUMN_DESCRIPTION, PagedQuery, ResultReaders
from cutset.core.errors import ParameterError
from cutset.core.results.levels import STABLE_ID

if TYPE_CHECKING:
    from cutset.io.store.result_index import ResultIndex

SideFigure = Literal["row_vertices", "column_vertices"]
Figure = Literal[
    "size", "internal_weight", "cut", "conductance", "modularity", "modularity_share", "density", SideFigure
]


class DistinctiveValue(BaseModel):
    """A value that is commoner in a community than elsewhere, by more than chance would make it."""

    attribute: str
    value: str
    count: int = Field(description="How many members have it.")
    share: float = Field(description="Their share of the members that have the attribute.")
    share_elsewhere: float = Field(description="The same share among all other vertices.")


class NumericAttribute(BaseModel):
    attribute: str
    count: int = Field(description="How many members have a value.")
    sum: float | None = Field(description="Null if it overflows, as is the mean.")
    mean: float | None


class Community(BaseModel):
    community: int
    parent: int | None = Field(None, description="Its community at the level above; null at the top.")
    stable_id: int | None = Field(None, description="Null unless the job was aligned.")
    size: int
    internal_weight: float = Field(description="Of the edges with both ends in it.")
    cut: float = Field(description="The weight of the edges with one end in it.")
    volume: float = Field(description="The sum of its members' degrees; out-degrees, if directed.")
    conductance: float | None = Field(description="Its cut over its volume, or the rest's if that is less.")
    modularity: float | None = Field(description="Its term of Q.")
    modularity_share: float | None = Field(description="Its term over Q; null if Q is 0.")
    density: float = Field(description="Its internal weight over its size.")
    row_vertices: int | None = Field(None, description="Its rows; null unless the graph is bipartite.")
    column_vertices: int | None = Field(None, description="Its columns; null unless the graph is bipartite.")
    links: int = Field(description="How many links to other communities it has.")
    central: int | str = Field(description="The id of its most central member.")
    central_names: list[str] | None = Field(
        None, description="With `explain`: the names, or else the ids, of its most central members."
    )
    distinctive: list[DistinctiveValue] | None = Field(
        None, description="With `explain`: the values that set it apart, the widest gap in shares first."
    )
    numeric: list[NumericAttribute] | None = Field(
        None, description="With `explain`: the numeric attributes of its members."
    )


class Member(BaseModel):
    """A vertex of a community, with any `name`, `side`, levels, stable ids and `confidence`."""

    model_config = ConfigDict(extra="allow")

    vertex: int | str
    internal_degree: float = Field(description="The weight of its edges within the community.")
    degree: float


class CommunityDetail(Community):
    members: list[Member] = Field(description="A page of them, by falling `internal_degree`.")
    next_page_token: str | None = Field(description="Null on the last page.")


class Link(BaseModel):
    """The edges between two communities. Unless the graph is directed, `source` is the lower number."""

    source: int
    target: int
    weight: float
    edges: int


class ExplainedQuery(PagedQuery):
    explain: bool = Field(False, description="Fill in `central_names`, `distinctive` and `numeric`.")

    def answers(self, index: "ResultIndex", communities: list[Any]) -> list[Any]:
        """Return rows of the index with the fields of `Community`, and any explanations asked for."""
        if self.explain:
            numbers = np.array([row["community"] for row in communities], np.int64)
            explanations = index.explanations.take(numbers).to_pylist()
            communities = [row | lists for row, lists in zip(communities, explanations, strict=True)]
        fields = list(Community.model_fields)
        return [{name: row.get(name) for name in fields} for row in communities]


class CommunityListQuery(ExplainedQuery):
    """List the communities with their figures, sorted and filtered.

    Bounds are inclusive, and a null figure is outside any bound.
    """

    operation = "list_communities"
    path = "/communities"
    answer = CountedPage[Community]
    indexes = ("index",)

    sort: Figure = "size"
    order: Literal["descending", "ascending"] = "descending"
    stable_id: int | None = Field(None, ge=0, le=2**53)
    parent: int | None = Field(None, ge=0, le=2**53, description="Only the parts of this one, a level above.")
    min_size: float | None = None
    max_size: float | None = None
    min_internal_weight: float | None = None
    max_internal_weight: float | None = None
    min_cut: float | None = None
    max_cut: float | None = None
    min_conductance: float | None = None
    max_conductance: float | None = None
    min_modularity: float | None = None
    max_modularity: float | None = None
    min_modularity_share: float | None = None
    max_modularity_share: float | None = None
    min_density: float | None = None
    max_density: float | None = None
    min_row_vertices: float | None = None
    max_row_vertices: float | None = None
    min_column_vertices: float | None = None
    max_column_vertices: float | None = None

    def run(self, result: ResultReaders) -> dict[str, Any]:
        limits = {
            name: (getattr(self, f"min_{name}"), getattr(self, f"max_{name}")) for name in get_args(Figure)
        }
        bounds = {name: pair for name, pair in limits.items() if pair != (None, None)}
        for name in get_args(SideFigure):
            if name in (self.sort, *bounds) and name not in result.index.figures:
                raise ParameterError(f"`{name}` is for a bipartite graph, and this one is not")
        if self.stable_id is not None:
            if STABLE_ID not in result.index.figures:
                aligned = "the job" if self.level == 1 else f"level {self.level} of the job"
                raise ParameterError(f"{aligned} was not aligned to an earlier one, so it has no stable ids")
            bounds[STABLE_ID] = self.stable_id, self.stable_id
        bounds |= parts_of(self.parent, self.level)
        after = None if self.page_token is None else int(self.page_token)
        if after is not None and after >= result.index.communities.num_rows:
            raise ParameterError(f"the page_token {self.page_token} is not from this result")
        rows, total = result.index.select(
            sort=self.sort,
            descending=self.order == "descending",
            bounds=bounds,
            after=after,
            length=self.page_size + 1,
        )
        items = self.answers(result.index, result.index.records(rows[: self.page_size]))
        token = str(items[-1]["community"]) if len(rows) > self.page_size else None
        return {"items": items, "next_page_token": token, "total": total}


class CommunityQuery(ExplainedQuery):
    """Get a community's figures and a page of its members, the most central first."""

    operation = "get_community"
    path = "/communities/{community}"
    answer = CommunityDetail
    indexes = ("index",)

    community: str = Field(description="A community's number.")
    column: list[str] | None = Field(None, description=COLUMN_DESCRIPTION)

    def run(self, result: ResultReaders) -> dict[str, Any]:
        row, start = find_community(result.index, self.community, self.level), int(self.page_token or 0)
        further = result.assignments.with_columns(self.column, counter=False) if self.column else None
        page = page_of(result.index.members(row, start, self.page_size, further), start, row["size"])
        figures: dict[str, Any] = self.answers(result.index, [row])[0]
        return figures | {"members": page["items"], "next_page_token": page["next_page_token"]}


class LinkQuery(PagedQuery):
    """List the links between communities, heaviest first."""

    operation = "list_links"
    path = "/links"
    answer = CountedPage[Link]
    indexes = ("index",)

    community: str | None = Field(None, description="Only the links with this one at an end.")

    def run(self, result: ResultReaders) -> dict[str, Any]:
        index, start = result.index, int(self.page_token or 0)
        if self.community is None:
            return page_of(index.links.slice(start, self.page_size), start, index.links.num_rows)
        row = find_community(index, self.community, self.level)
        return page_of(index.links_of(row, start, self.page_size), start, row["links"])


def parts_of(parent: int | None, level: int) -> dict[str, tuple[int, int]]:
    """Return the bounds that keep only the parts of `parent`, if one is given."""
    if parent is not None and level == 1:
        raise ParameterError("`parent` needs a `level` above 1, since the top level has no parents")
    return {} if parent is None else {"parent": (parent, parent)}


def community_number(given: str, count: int, level: int) -> int:
    """Return the community that a URL names. Anything else is a 404, whether it is a number or not."""
    number = int(given) if re.fullmatch(r"-?[0-9]{1,18}", given) else None
    if number is None or not 0 <= number < count:
        from cutset.core.communities import no_such_community

        raise NotFound(no_such_community(given if number is None else number, count, level))
    return number


def find_community(index: "ResultIndex", given: str, level: int) -> dict[str, Any]:
    return index.community(community_number(given, index.communities.num_rows, level))
