"""The client's methods for asking about a result without fetching it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Literal

from cutset.api.graphs import Graph
from cutset.api.queries import (
    MAX_IDS,
    MAX_PAGE_SIZE,
    Community,
    CommunityDetail,
    Figure,
    Link,
    Member,
    Vertices,
)
from cutset.api.results import Assignment
from cutset.client.graphs import Graphs
from cutset.core.errors import ParameterError
from cutset.core.graph.ids import as_text
from cutset.core.results.assignment import Side


class Queries(Graphs):
    def vertex(
        self, job_id: str, vertex: Any, *, side: Side | None = None, columns: Sequence[str] = ()
    ) -> Assignment:
        """Return a vertex's community."""
        params = {"id": as_text(vertex), "side": side, "column": columns or None}
        found = self.call(Vertices, "GET", "jobs", job_id, "result", "vertices", params=params).items
        if len(found) > 1:
            raise ParameterError(f"{vertex!r} is both a row and a column: give its side")
        return found[0]

    def vertices(
        self,
        job_id: str,
        ids: Iterable[Any],
        *,
        side: Side | None = None,
        columns: Sequence[str] = (),
        skip_unknown: bool = False,
    ) -> list[Assignment]:
        """Return the communities of any number of vertices, in the order given."""
        if isinstance(ids, str):
            raise ParameterError(f"expected several ids, not the one text {ids!r}")
        names = [columns] if isinstance(columns, str) else list(columns)
        query, remaining = {"side": side, "columns": names, "skip_unknown": skip_unknown}, map(as_text, ids)
        found: list[Assignment] = []
        while chunk := list(islice(remaining, MAX_IDS)):
            body = {"ids": chunk, **query}
            found += self.call(Vertices, "POST", "jobs", job_id, "result", "vertices", json=body).items
        return found

    def communities(
        self,
        job_id: str,
        *,
        sort: Figure = "size",
        order: Literal["descending", "ascending"] = "descending",
        **bounds: float,
    ) -> Iterator[Community]:
        """Yield the communities with their figures. `bounds` are such as `min_size`, or `stable_id`."""
        return self.each(Community, "jobs", job_id, "result", "communities", sort=sort, order=order, **bounds)

    def community(self, job_id: str, community: int, *, members: int = 100) -> CommunityDetail:
        """Return a community's figures and its most central `members`."""
        return self._community(job_id, community, page_size=members)

    def members(self, job_id: str, community: int) -> Iterator[Member]:
        """Yield a community's members, the most central first."""
        token: str | None = "0"
        while token is not None:
            page = self._community(job_id, community, page_size=MAX_PAGE_SIZE, page_token=token)
            yield from page.members
            token = page.next_page_token

    def links(self, job_id: str, community: int | None = None) -> Iterator[Link]:
        """Yield the links between communities, or those of one, heaviest first."""
        return self.each(Link, "jobs", job_id, "result", "links", community=community)

    def subgraph(
        self, job_id: str, community: int, *, name: str | None = None, labels: Mapping[str, str] | None = None
    ) -> Graph:
        """Make a new graph of a community, and return it once it is ready."""
        path = "jobs", job_id, "result", "communities", str(community), "subgraph"
        return self._wait_until_ready(
            self.call(Graph, "POST", *path, json={"name": name, "labels": labels or {}})
        )

    def _community(self, job_id: str, community: int, **params: Any) -> CommunityDetail:
        path = "jobs", job_id, "result", "communities", str(community)
        return self.call(CommunityDetail, "GET", *path, params=params)
