"""What every query on a result has, and what it can read."""

from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol

from pydantic import BaseModel, Field

from cutset.api.common import PAGE_TOKEN, Spec
from cutset.core.results.levels import MAX_LEVELS

if TYPE_CHECKING:
    from cutset.io import StoredAssignments
    from cutset.io.store.edge_index import EdgeIndex
    from cutset.io.store.result_index import ResultIndex
    from cutset.io.store.search_index import SearchIndex
    from cutset.io.stored_graph import GraphFiles

MAX_PAGE_SIZE = 10_000
COLUMN_DESCRIPTION = "A vertex attribute, a value per vertex that the method gives, or `all`; repeatable."
LEVEL_DESCRIPTION = "With `levels` or `split_above`: 1 is the top level, and 2 is the column `level_2`."
K_DESCRIPTION = "For a result with a dendrogram: its cut into this many communities, in place of the job's."

IndexName = Literal["index", "edges", "search"]
"""The readers whose files are written when a query first needs them. `edges` is built on `index`."""


class ResultReaders(Protocol):
    """What a query can read. Each reader holds only a few Parquet row groups at a time."""

    @property
    def assignments(self) -> "StoredAssignments": ...
    @property
    def graph(self) -> "GraphFiles": ...
    @property
    def index(self) -> "ResultIndex": ...
    @property
    def edges(self) -> "EdgeIndex": ...
    @property
    def search(self) -> "SearchIndex": ...


class ResultQuery(Spec):
    """A question about a result. The fields are its parameters, and the docstring describes its route."""

    operation: ClassVar[str]
    """The route's name in the OpenAPI document."""
    path: ClassVar[str]
    """The route, under /v1/jobs/{job_id}/result. A `{name}` in it fills the field of that name."""
    http_method: ClassVar[Literal["GET", "POST"]] = "GET"
    """A GET takes the fields from the URL, and a POST from a JSON body."""
    answer: ClassVar[type[BaseModel]]
    indexes: ClassVar[tuple[IndexName, ...]] = ()
    """The indexes that `run` reads. The request first waits for a worker to build missing ones."""

    level: int = Field(1, ge=1, le=MAX_LEVELS, description=LEVEL_DESCRIPTION)
    k: int | None = Field(None, ge=1, description=K_DESCRIPTION)

    def run(self, result: ResultReaders) -> BaseModel | dict[str, Any]:
        """Return the answer: as its model, or as plain values, which is far quicker for many rows."""
        raise NotImplementedError


class PagedQuery(ResultQuery):
    page_size: int = Field(100, ge=1, le=MAX_PAGE_SIZE)
    page_token: str | None = Field(None, pattern=PAGE_TOKEN, description="From the page before.")
