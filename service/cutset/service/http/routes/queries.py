"""/v1/jobs/{id}/result/vertices, /communities and /links"""

import re
from typing import Annotated, Any, get_args

import pyarrow as pa
from fastapi import APIRouter, Depends, Path, Query, Response
from pydantic import Field

from cutset.api.queries import (
    MAX_IDS,
    Community,
    CommunityDetail,
    CommunityFilter,
    CountedPage,
    Figure,
    Link,
    VertexQuery,
    Vertices,
)
from cutset.core.communities import no_such_community
from cutset.core.comparison import Side
from cutset.core.errors import ParameterError
from cutset.core.results.result import STABLE_ID
from cutset.io.store.result_index import ResultIndex
from cutset.service.errors import NotFound
from cutset.service.http.dependencies import Columns, PageToken, UseBackend
from cutset.service.http.downloads import as_json, page_of
from cutset.service.http.result_indexes import open_assignments, open_index

router = APIRouter(prefix="/jobs/{job_id}/result", tags=["results"])

MAX_PAGE_SIZE = 10_000
PageSize = Annotated[int, Query(ge=1, le=MAX_PAGE_SIZE)]
CommunityNumber = Annotated[str, Path(description="A community's number.")]


async def _index(job_id: str, backend: UseBackend) -> ResultIndex:
    return await open_index(backend, job_id)


UseIndex = Annotated[ResultIndex, Depends(_index)]


class CommunityQuery(CommunityFilter):
    page_size: int = Field(100, ge=1, le=MAX_PAGE_SIZE)
    page_token: PageToken = None


@router.get("/vertices", response_model=Vertices)
def get_vertices(
    job_id: str,
    backend: UseBackend,
    id: Annotated[list[str], Query(max_length=MAX_IDS, description="A vertex's id; repeatable.")],
    side: Side | None = None,
    column: Columns = None,
    skip_unknown: bool = False,
) -> Response:
    """Get the community of each vertex. An unknown id is a 404, or with `skip_unknown` is listed."""
    query = VertexQuery(ids=list(id), side=side, columns=column or [], skip_unknown=skip_unknown)
    return find_vertices(job_id, query, backend)


@router.post("/vertices", response_model=Vertices)
def find_vertices(job_id: str, query: VertexQuery, backend: UseBackend) -> Response:
    """Get the communities of more vertices than a URL can name."""
    stored = open_assignments(backend, job_id).with_columns(query.columns, counter=False)
    if query.side is not None and "side" not in stored.schema.names:
        raise ParameterError("`side` is for a bipartite graph, and this one is not")
    found: dict[str, list[dict[str, Any]]] = {}
    for row in stored.find(map(str, query.ids)).to_pylist():
        if query.side is None or row["side"] == query.side:
            found.setdefault(str(row["vertex"]), []).append(row)
    unknown = list(dict.fromkeys(asked for asked in query.ids if str(asked) not in found))
    if unknown and not query.skip_unknown:
        more = f", nor {len(unknown) - 5:,} more" if len(unknown) > 5 else ""
        raise NotFound(f"there is no {query.side or 'vertex'} {' or '.join(map(repr, unknown[:5]))}{more}")
    items = [row for asked in query.ids for row in found.get(str(asked), ())]
    return as_json({"items": items, "unknown": unknown})


@router.get("/communities")
def list_communities(index: UseIndex, query: Annotated[CommunityQuery, Query()]) -> CountedPage[Community]:
    """List the communities with their figures, sorted and filtered."""
    limits = {
        name: (getattr(query, f"min_{name}"), getattr(query, f"max_{name}")) for name in get_args(Figure)
    }
    bounds = {name: pair for name, pair in limits.items() if pair != (None, None)}
    if query.stable_id is not None:
        if STABLE_ID not in index.figures:
            raise ParameterError("the job was not aligned to an earlier one, so it has no stable ids")
        bounds[STABLE_ID] = query.stable_id, query.stable_id
    after = None if query.page_token is None else int(query.page_token)
    if after is not None and after >= index.communities.num_rows:
        raise ParameterError(f"the page_token {query.page_token} is not from this result")
    rows, total = index.select(
        sort=query.sort,
        descending=query.order == "descending",
        bounds=bounds,
        after=after,
        length=query.page_size + 1,
    )
    items = rows[: query.page_size].to_pylist()
    token = str(items[-1]["community"]) if len(rows) > query.page_size else None
    return CountedPage[Community](items=items, next_page_token=token, total=total)


@router.get("/communities/{community}")
def get_community(
    community: CommunityNumber, index: UseIndex, page_size: PageSize = 100, page_token: PageToken = None
) -> CommunityDetail:
    """Get a community's figures and a page of its members, the most central first."""
    row = index.community(community_number(community, index.communities.num_rows))
    start = int(page_token or 0)
    page = page_of(index.members(row, start, page_size), start, row["size"])
    return CommunityDetail(**row, members=page["items"], next_page_token=page["next_page_token"])


@router.get("/links", response_model=CountedPage[Link])
def list_links(
    index: UseIndex,
    community: Annotated[str | None, Query(description="Only the links with this one at an end.")] = None,
    page_size: PageSize = 100,
    page_token: PageToken = None,
) -> Response:
    """List the links between communities, heaviest first."""
    start = int(page_token or 0)
    rows: pa.Table
    if community is None:
        rows, total = index.links.slice(start, page_size), index.links.num_rows
    else:
        row = index.community(community_number(community, index.communities.num_rows))
        rows, total = index.links_of(row, start, page_size), row["links"]
    return as_json(page_of(rows, start, total))


def community_number(given: str, count: int) -> int:
    """Return the community that a path names. Anything else is a 404, whether it is a number or not."""
    number = int(given) if re.fullmatch(r"-?[0-9]{1,18}", given) else None
    if number is None or not 0 <= number < count:
        raise NotFound(no_such_community(given if number is None else number, count))
    return number
