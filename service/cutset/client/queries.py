"""The client's methods for asking about a result without fetching it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, Literal

from cutset.api.graphs import Graph
from cutset.api.queries.communities import Community, CommunityDetail, Figure, Link, Member
from cutset.api.queries.maps import CommunityMap, MemberMap
from cutset.api.queries.query import MAX_PAGE_SIZE
from cutset.api.queries.vertices import MAX_IDS, Matches, Neighbour, Vertices
from cutset.api.results import Assignment
from cutset.client.graphs import Graphs
from cutset.core.errors import ParameterError
from cutset.core.graph.ids import as_text
from cutset.core.results.assignment import Side


class Queries(Graphs):
    """Each method takes the `level` of a result that has several: 1 is the top, and 2 is `level_2`.

    With `k`, all but `subgraph` answer for the cut of the result's dendrogram into that many communities.
    """

    def vertex(
        self,
        job_id: str,
        vertex: Any,
        *,
        side: Side | None = None,
        columns: Sequence[str] = (),
        level: int = 1,
        k: int | None = None,
    ) -> Assignment:
        """Return a vertex's community."""
        params = {"id": as_text(vertex), "side": side, "column": columns or None, "level": level, "k": k}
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
        level: int = 1,
        k: int | None = None,
    ) -> list[Assignment]:
        """Return the communities of any number of vertices, in the order given."""
        if isinstance(ids, str):
            raise ParameterError(f"expected several ids, not the one text {ids!r}")
        names = [columns] if isinstance(columns, str) else list(columns)
        query = {"side": side, "columns": names, "skip_unknown": skip_unknown, "level": level, "k": k}
        remaining = map(as_text, ids)
        found: list[Assignment] = []
        while chunk := list(islice(remaining, MAX_IDS)):
            body = {"ids": chunk, **query}
            found += self.call(Vertices, "POST", "jobs", job_id, "result", "vertices", json=body).items
        return found

    def search(
        self,
        job_id: str,
        text: str,
        *,
        limit: int = 10,
        columns: str | Sequence[str] = (),
        level: int = 1,
        k: int | None = None,
    ) -> list[Assignment]:
        """Return the vertices whose id or name holds the text, whatever the case, accents and punctuation."""
        params = {"q": text, "limit": limit, "column": columns or None, "level": level, "k": k}
        return self.call(Matches, "GET", "jobs", job_id, "result", "search", params=params).items

    def neighbours(
        self, job_id: str, vertex: Any, *, side: Side | None = None, level: int = 1, k: int | None = None
    ) -> Iterator[Neighbour]:
        """Yield a vertex's neighbours with their communities, one for each edge, the heaviest first."""
        path = "jobs", job_id, "result", "neighbours"
        return self.each(Neighbour, *path, id=as_text(vertex), side=side, level=level, k=k)

    def communities(
        self,
        job_id: str,
        *,
        sort: Figure = "size",
        order: Literal["descending", "ascending"] = "descending",
        level: int = 1,
        k: int | None = None,
        explain: bool = False,
        **bounds: float,
    ) -> Iterator[Community]:
        """Yield the communities with their figures. `bounds` are such as `min_size`.

        `stable_id` finds one community, and `parent` the parts of one of the level above. `explain` fills
        in `central_names`, `distinctive` and `numeric`.
        """
        path = "jobs", job_id, "result", "communities"
        return self.each(
            Community, *path, sort=sort, order=order, level=level, k=k, explain=explain, **bounds
        )

    def community(
        self,
        job_id: str,
        community: int,
        *,
        members: int = 100,
        level: int = 1,
        k: int | None = None,
        explain: bool = False,
    ) -> CommunityDetail:
        """Return a community's figures and its most central `members`."""
        return self._community(job_id, community, page_size=members, level=level, k=k, explain=explain)

    def members(
        self,
        job_id: str,
        community: int,
        *,
        columns: str | Sequence[str] = (),
        level: int = 1,
        k: int | None = None,
    ) -> Iterator[Member]:
        """Yield a community's members, the most central first, with any further `columns`."""
        query = {"page_size": MAX_PAGE_SIZE, "column": columns or None, "level": level, "k": k}
        token: str | None = "0"
        while token is not None:
            page = self._community(job_id, community, page_token=token, **query)
            yield from page.members
            token = page.next_page_token

    def links(
        self, job_id: str, community: int | None = None, *, level: int = 1, k: int | None = None
    ) -> Iterator[Link]:
        """Yield the links between communities, or those of one, heaviest first."""
        return self.each(Link, "jobs", job_id, "result", "links", community=community, level=level, k=k)

    def community_map(
        self,
        job_id: str,
        *,
        parent: int | None = None,
        limit: int | None = None,
        level: int = 1,
        k: int | None = None,
    ) -> CommunityMap:
        """Return places in the plane for the largest communities, or parts of `parent`, and their links."""
        params = {"parent": parent, "limit": limit, "level": level, "k": k}
        return self.call(CommunityMap, "GET", "jobs", job_id, "result", "map", params=params)

    def member_map(
        self, job_id: str, community: int, *, limit: int | None = None, level: int = 1, k: int | None = None
    ) -> MemberMap:
        """Return places in the plane for a community's most central members, and the edges among them."""
        path = "jobs", job_id, "result", "communities", str(community), "map"
        return self.call(MemberMap, "GET", *path, params={"limit": limit, "level": level, "k": k})

    def subgraph(
        self,
        job_id: str,
        community: int,
        *,
        name: str | None = None,
        labels: Mapping[str, str] | None = None,
        level: int = 1,
    ) -> Graph:
        """Make a new graph of a community, and return it once it is ready."""
        path = "jobs", job_id, "result", "communities", str(community), "subgraph"
        return self._wait_until_ready(
            self.call(
                Graph, "POST", *path, params={"level": level}, json={"name": name, "labels": labels or {}}
            )
        )

    def _community(self, job_id: str, community: int, **params: Any) -> CommunityDetail:
        path = "jobs", job_id, "result", "communities", str(community)
        return self.call(CommunityDetail, "GET", *path, params=params)
