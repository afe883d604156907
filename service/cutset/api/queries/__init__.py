"""The queries on a job's result: for each, its route, its parameters, its answer and how that is found.

The service makes a route of each class in `QUERIES`. What reads or computes over many rows belongs to the
stored result's readers in `cutset.io`, which `run` calls.
"""

from cutset.api.queries.communities import CommunityListQuery, CommunityQuery, LinkQuery
from cutset.api.queries.maps import CommunityMapQuery, MemberMapQuery
from cutset.api.queries.query import ResultQuery
from cutset.api.queries.vertices import NeighbourQuery, SearchQuery, VertexQuery, VertexUrlQuery

QUERIES: list[type[ResultQuery]] = [
    VertexUrlQuery,
    VertexQuery,
    SearchQuery,
    NeighbourQuery,
    CommunityListQuery,
    CommunityQuery,
    LinkQuery,
    CommunityMapQuery,
    MemberMapQuery,
]
