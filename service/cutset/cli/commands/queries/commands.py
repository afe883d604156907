"""`cutset communities`, `members`, `links`, `lookup`, `search` and `neighbours`: queries on a result."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from typer import Argument, Option

from cutset.cli.commands.queries.printing import print_communities, print_items
from cutset.cli.commands.queries.queried_result import Ask, QueriedResult
from cutset.cli.options.connection import ServiceOptions
from cutset.cli.options.option_groups import with_option_groups
from cutset.cli.options.reading import ReadingOptions
from cutset.cli.options.result import Columns, Level
from cutset.cli.output.console import say

Bound = Annotated[float | None, Option(metavar="NUMBER", help="An inclusive bound.")]
Limit = Annotated[int, Option(min=0, help="The most to list. 0 lists all.")]
OneSide = Annotated[
    str | None, Option(metavar="row|column", help="In a bipartite graph, look only on this side.")
]
JsonLines = Annotated[bool, Option("--json", help="Print each row as one line of JSON.")]


@dataclass(frozen=True)
class CommunityOptions:
    sort: Annotated[
        str, Option(metavar="FIGURE", help="Any figure that has bounds below, such as density.")
    ] = "size"
    order: Annotated[str, Option(metavar="descending|ascending", help="Nulls come last.")] = "descending"
    stable_id: Annotated[int | None, Option(help="Only the community with this stable id.")] = None
    parent: Annotated[int | None, Option(help="Only the parts of this community of the level above.")] = None
    min_size: Bound = None
    max_size: Bound = None
    min_density: Bound = None
    max_density: Bound = None
    min_row_vertices: Bound = None
    max_row_vertices: Bound = None
    min_column_vertices: Bound = None
    max_column_vertices: Bound = None
    min_internal_weight: Bound = None
    max_internal_weight: Bound = None
    min_cut: Bound = None
    max_cut: Bound = None
    min_conductance: Bound = None
    max_conductance: Bound = None
    min_modularity: Bound = None
    max_modularity: Bound = None
    min_modularity_share: Bound = None
    max_modularity_share: Bound = None


@with_option_groups
def communities(
    result: QueriedResult,
    options: CommunityOptions,
    *,
    level: Level = 1,
    limit: Limit = 20,
    as_json: JsonLines = False,
    reading: ReadingOptions,
    service: ServiceOptions,
) -> None:
    """List a result's communities, with their figures and what sets them apart."""
    from cutset.api.queries.communities import CommunityListQuery

    fields = asdict(options) | {"sort": options.sort.replace("-", "_")}
    query = _checked(CommunityListQuery, **fields, level=level, explain=True)
    with result.open(reading, service) as ask:
        rows, total = _pages(ask, query, limit)
    print_communities(rows, query.sort, as_json=as_json)
    _say_if_more(rows, total)


@with_option_groups
def members(
    result: QueriedResult,
    community: Annotated[int, Argument(help="A community's number.")],
    *,
    column: Columns = None,
    level: Level = 1,
    limit: Limit = 20,
    as_json: JsonLines = False,
    reading: ReadingOptions,
    service: ServiceOptions,
) -> None:
    """List a community's members, the most central first."""
    from cutset.api.queries.communities import CommunityQuery

    query = _checked(CommunityQuery, community=str(community), column=column, level=level)
    with result.open(reading, service) as ask:
        rows, total = _pages(ask, query, limit, "members", "size")
    print_items(rows, as_json=as_json)
    _say_if_more(rows, total)


@with_option_groups
def links(
    result: QueriedResult,
    community: Annotated[int | None, Argument(help="Only the links of the community of this number.")] = None,
    *,
    level: Level = 1,
    limit: Limit = 20,
    as_json: JsonLines = False,
    reading: ReadingOptions,
    service: ServiceOptions,
) -> None:
    """List the links between a result's communities, heaviest first."""
    from cutset.api.queries.communities import LinkQuery

    query = _checked(LinkQuery, community=None if community is None else str(community), level=level)
    with result.open(reading, service) as ask:
        rows, total = _pages(ask, query, limit)
    print_items(rows, as_json=as_json)
    _say_if_more(rows, total)


@with_option_groups
def lookup(
    result: QueriedResult,
    ids: Annotated[list[str], Argument(metavar="ID...", help="The ids of vertices.", show_default=False)],
    *,
    side: OneSide = None,
    skip_unknown: Annotated[bool, Option("--skip-unknown", help="Only warn of an unknown id.")] = False,
    column: Columns = None,
    level: Level = 1,
    as_json: JsonLines = False,
    reading: ReadingOptions,
    service: ServiceOptions,
) -> None:
    """Look up the community of each of some vertices."""
    from cutset.api.queries.vertices import VertexQuery

    fields = {"ids": ids, "side": side, "columns": column or [], "skip_unknown": skip_unknown}
    query = _checked(VertexQuery, **fields, level=level)
    with result.open(reading, service) as ask:
        answer = ask(query)
    print_items(answer["items"], as_json=as_json)
    for unknown in answer["unknown"]:
        say(f"warning: there is no {side or 'vertex'} {unknown!r}")


@with_option_groups
def search(
    result: QueriedResult,
    text: Annotated[str, Argument(help="Any part of an id or a name.", show_default=False)],
    *,
    column: Columns = None,
    level: Level = 1,
    limit: Annotated[int, Option(help="The most to list.")] = 20,
    as_json: JsonLines = False,
    reading: ReadingOptions,
    service: ServiceOptions,
) -> None:
    """Find vertices by part of an id or a name, whatever the case, accents and punctuation."""
    from cutset.api.queries.vertices import SearchQuery

    query = _checked(SearchQuery, q=text, column=column, level=level, limit=limit)
    with result.open(reading, service) as ask:
        answer = ask(query)
    print_items(answer["items"], as_json=as_json)
    if answer["more"]:
        say(f"These are the best {limit:,}; others match too.")


@with_option_groups
def neighbours(
    result: QueriedResult,
    vertex: Annotated[str, Argument(metavar="ID", help="A vertex's id.", show_default=False)],
    *,
    side: OneSide = None,
    level: Level = 1,
    limit: Limit = 20,
    as_json: JsonLines = False,
    reading: ReadingOptions,
    service: ServiceOptions,
) -> None:
    """List a vertex's neighbours and their communities, along the heaviest edges first."""
    from cutset.api.queries.vertices import NeighbourQuery

    query = _checked(NeighbourQuery, id=vertex, side=side, level=level)
    with result.open(reading, service) as ask:
        rows, total = _pages(ask, query, limit)
    print_items(rows, as_json=as_json)
    _say_if_more(rows, total)


def _checked(kind: Any, **fields: Any) -> Any:
    """Return a query, or refuse a field under the name of its option."""
    from pydantic import ValidationError

    from cutset.core.errors import ParameterError

    try:
        return kind(**fields)
    except ValidationError as error:
        fault = error.errors()[0]
        name = str(fault["loc"][0])
        given = {"ids": "ID", "q": "TEXT"}.get(name, f"--{name.replace('_', '-')}")
        raise ParameterError(f"{given}: {fault['msg']}") from None


def _pages(
    ask: Ask, query: Any, limit: int, items: str = "items", total: str = "total"
) -> tuple[list[dict[str, Any]], int]:
    """Return up to `limit` rows and how many there are, given what a page calls those two."""
    from cutset.api.queries.query import MAX_PAGE_SIZE

    rows: list[dict[str, Any]] = []
    token = None
    while True:
        size = min(limit - len(rows), MAX_PAGE_SIZE) if limit else MAX_PAGE_SIZE
        page = ask(query.model_copy(update={"page_size": size, "page_token": token}))
        rows += page[items]
        if (token := page["next_page_token"]) is None or len(rows) == limit:
            return rows, page[total]


def _say_if_more(rows: Sequence[object], total: int) -> None:
    if len(rows) < total:
        say(f"These are the first {len(rows):,} of {total:,}; --limit 0 lists all.")
