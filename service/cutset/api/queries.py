"""What queries on a result take and give. The client shares these, as it does `models`."""

from typing import Annotated, Generic, Literal

from pydantic import BaseModel, ConfigDict, Field, StrictInt, StringConstraints

from cutset.api.models import Assignment, Item, Labels, Name, Page, Spec
from cutset.core.comparison import Side

MAX_IDS = 100_000
# With a constraint, pydantic also refuses text that is not valid Unicode, which JSON could not give back.
VertexId = Annotated[str, StringConstraints(min_length=0)]
Figure = Literal["size", "internal_weight", "cut", "conductance", "modularity", "modularity_share"]


class CountedPage(Page[Item], Generic[Item]):
    total: int = Field(description="How many items there are on all pages.")


class Contents(BaseModel):
    columns: list[str] = Field(description="The further values per vertex, for `column`.")
    tables: list[str]


class Plot(BaseModel):
    kind: str
    description: str


class VertexQuery(Spec):
    ids: list[StrictInt | VertexId] = Field(max_length=MAX_IDS)
    side: Side | None = Field(None, description="In a bipartite graph, look only among rows or columns.")
    columns: list[str] = Field([], description="Further values per vertex, or `all`.")
    skip_unknown: bool = Field(False, description="List unknown ids in `unknown`, in place of a 404.")


class Vertices(BaseModel):
    items: list[Assignment] = Field(
        description="In the order asked. An id that is both a row and a column has two items."
    )
    unknown: list[int | str]


class Community(BaseModel):
    community: int
    stable_id: int | None = Field(None, description="Null unless the job was aligned.")
    size: int
    internal_weight: float = Field(description="Of the edges with both ends in it.")
    cut: float = Field(description="The weight of the edges with one end in it.")
    volume: float = Field(description="The sum of its members' degrees; out-degrees, if directed.")
    conductance: float | None = Field(description="Its cut over its volume, or the rest's if that is less.")
    modularity: float | None = Field(description="Its term of Q.")
    modularity_share: float | None = Field(description="Its term over Q; null if Q is 0.")
    links: int = Field(description="How many links to other communities it has.")
    central: int | str = Field(description="The id of its most central member.")


class Member(BaseModel):
    """With `side` in a bipartite graph, and any levels and stable id."""

    model_config = ConfigDict(extra="allow")

    vertex: int | str
    internal_degree: float = Field(description="The weight of its edges within the community.")
    degree: float


class CommunityDetail(Community):
    members: list[Member] = Field(description="A page of them, by falling `internal_degree`.")
    next_page_token: str | None = Field(description="Null on the last page.")


class CommunityFilter(Spec):
    """Bounds are inclusive, and a null figure is outside any bound."""

    sort: Figure = "size"
    order: Literal["descending", "ascending"] = "descending"
    stable_id: int | None = Field(None, ge=0, le=2**53)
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


class Link(BaseModel):
    """The edges between two communities. Unless the graph is directed, `source` is the lower number."""

    source: int
    target: int
    weight: float
    edges: int


class SubgraphSpec(Spec):
    name: Name | None = Field(None, description="By default, the graph's name and the community's number.")
    labels: Labels = Field({})
