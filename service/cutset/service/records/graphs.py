"""Graph records."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from datetime import timedelta
from typing import Any

from sqlalchemy import Connection, exists, func, select

from cutset.api.common import Page
from cutset.api.errors import Conflict, NotFound, QueueFull
from cutset.api.graphs import Graph, GraphState, Parent
from cutset.core.errors import CutsetError, ParameterError
from cutset.core.graph.graph import GraphSize
from cutset.io import ReadOptions
from cutset.io.group_keys import described
from cutset.service.records.common import AnyRow, Listing, chunks, fetch_page, new_id, now, update_each
from cutset.service.records.tables import graphs, jobs
from cutset.workers.facade import SplitIntoGroups, Upload, UploadedFile

PREVIEW_LIFETIME = timedelta(days=1)
_KEPT = graphs.c.expires_at.is_(None)


def create_graphs(
    connection: Connection,
    origins: Sequence[Upload | Parent | str],
    options: ReadOptions,
    *,
    name: str | None,
    labels: dict[str, str],
    max_queue_length: int,
    preview: bool = False,
) -> list[str]:
    """Record uploads, communities or source URIs, already checked, as graphs that wait to be imported."""
    waiting = connection.execute(select(func.count()).where(graphs.c.state == "importing")).scalar_one()
    if waiting + len(origins) > max_queue_length:
        raise QueueFull(f"{waiting:,} graphs are waiting to be imported; the limit is {max_queue_length:,}")
    shared = {
        "state": "importing",
        "options": options.with_fixed_window().model_dump(
            include=set(ReadOptions.model_fields), exclude_defaults=True
        ),
        "labels": labels,
        "created_at": now(),
        "expires_at": now() + PREVIEW_LIFETIME if preview else None,
    }
    rows = [{"id": new_id("graph"), **shared, **_origin_columns(origin, name)} for origin in origins]
    connection.execute(graphs.insert(), rows)
    return [row["id"] for row in rows]


def create_group_graphs(connection: Connection, table_id: str, split: SplitIntoGroups) -> None:
    """Record a graph for each group of a table that has been split. They wait to be imported."""
    table, rows = find_graph(connection, table_id), []
    shared = {
        **{name: table._mapping[name] for name in ("labels", "source", "expires_at")},
        "options": {name: value for name, value in table.options.items() if name != "group_by"},
        "from_table": table.id,
        "created_at": now(),
    }
    for key, found in split.groups:
        failure = found if isinstance(found, CutsetError) else None
        file = UploadedFile("", 0, 0) if isinstance(found, CutsetError) else found
        name = f"{table.name[:200]} ({described(key, names=False)[:300]})"
        state = {
            "state": "failed" if failure else "importing",
            "error": failure and str(failure),
            "error_code": failure and failure.code,
            "finished_at": failure and now(),
        }
        origin = _origin_columns(Upload(split.location, file), name)
        rows.append({"id": new_id("graph"), "group_values": key, **origin, **shared, **state})
    connection.execute(graphs.insert(), rows)


def is_table(graph: AnyRow) -> bool:
    """Tell whether a record is of a table with `group_by`, and so of no one graph."""
    return "group_by" in graph.options


def check_grouped_by(graph: AnyRow, group_by: list[str] | None) -> None:
    if group_by and graph.options.get("group_by") != group_by:
        raise ParameterError(
            f"{graph.name!r} was not imported with this group_by: upload it with that, or give a `source`"
        )


def find_graphs(connection: Connection, references: Iterable[str]) -> dict[str, AnyRow]:
    """Return the graph that each id or name means. A name means its newest graph that is no preview."""
    found: dict[str, AnyRow] = {}
    for chunk in chunks(dict.fromkeys(references)):
        found.update(
            (row.id, row) for row in connection.execute(select(graphs).where(graphs.c.id.in_(chunk)))
        )
        if names := [reference for reference in chunk if reference not in found]:
            namesakes = graphs.c.name.in_(names), _KEPT
            newest = select(func.max(graphs.c.serial)).where(*namesakes).group_by(graphs.c.name)
            named = connection.execute(select(graphs).where(graphs.c.serial.in_(newest)))
            found.update((row.name, row) for row in named)
        for reference in names:
            if reference not in found:
                raise NotFound(f"there is no graph {reference!r}")
    return found


def find_graph(connection: Connection, reference: str) -> AnyRow:
    return find_graphs(connection, [reference])[reference]


def ready_graph(connection: Connection, reference: str) -> AnyRow:
    graph = find_graph(connection, reference)
    if graph.state == "grouped":
        raise Conflict(f"{graph.name!r} is a table of {graph.groups:,} groups: name the graph of one of them")
    if graph.state != "ready":
        cause = "is still importing" if graph.error is None else f"failed to import: {graph.error}"
        raise Conflict(f"the graph {graph.name!r} {cause}")
    return graph


def list_graphs(
    connection: Connection,
    listing: Listing,
    *,
    state: GraphState | None = None,
    name: str | None = None,
    batch: str | None = None,
    method: str | None = None,
    table: str | None = None,
) -> Page[Graph]:
    query = select(graphs).where(_KEPT)
    if method is not None:
        query = query.where(graphs.c.id.in_(select(jobs.c.graph).where(jobs.c.method == method)))
    if batch is not None:
        query = query.where(graphs.c.id.in_(select(jobs.c.graph).where(jobs.c.batch == batch)))
    rows, token = fetch_page(connection, query, graphs, listing, state=state, name=name, from_table=table)
    return Page(items=[as_graph(row) for row in rows], next_page_token=token)


def keep_graphs(connection: Connection, rows: Iterable[AnyRow], labels: dict[str, str]) -> None:
    """Make ordinary graphs of those that are previews. One that has no labels gets these."""
    kept = {"expires_at": None, "first_rows": None}
    previews = [row for row in rows if row.expires_at is not None]
    update_each(connection, graphs, ((row.id, {**kept, "labels": row.labels or labels}) for row in previews))
    for table in filter(is_table, previews):
        connection.execute(graphs.update().where(graphs.c.from_table == table.id).values(kept))


def delete_expired_previews(connection: Connection) -> list[str]:
    """Delete the previews that nobody kept, and return the files that are now unused."""
    expired = connection.execute(select(graphs).where(graphs.c.expires_at < now())).all()
    return [location for graph in expired for location in delete_graph(connection, graph)]


def delete_graph(connection: Connection, graph: AnyRow) -> list[str]:
    """Delete a graph that has no jobs, and return the files that are now unused.

    A table's groups go with it, but for those that have jobs.
    """
    locations = [graph.location]
    if graph.groups:
        own, used = graphs.c.from_table == graph.id, exists().where(jobs.c.graph == graphs.c.id)
        locations += connection.scalars(graphs.delete().where(own, ~used).returning(graphs.c.location))
        connection.execute(graphs.update().where(own).values(from_table=None))
    connection.execute(graphs.delete().where(graphs.c.id == graph.id))
    return [*filter(None, locations), *unneeded_uploads(connection, [graph.upload])]


def unneeded_uploads(connection: Connection, uploads: Iterable[str]) -> list[str]:
    """Return those of `uploads` that no graph is still to be imported from."""
    needing = select(graphs.c.id).where(graphs.c.state == "importing", graphs.c.claimed.in_([False, True]))
    return [
        upload
        for upload in set(uploads)
        if upload and not connection.scalar(needing.where(graphs.c.upload == upload).limit(1))
    ]


def graph_size(row: AnyRow) -> GraphSize:
    """Return the size from a graph's row or a job's. A graph's row has its components in the report."""
    facts = row._mapping.get("report") or row._mapping
    components = facts.get("components"), facts.get("largest_component")
    details = {"signed": row.signed, **(row.size_details or {})}
    return GraphSize(row.vertices, row.edges, row.kind, row.weighted, *components, **details)


def size_columns(size: GraphSize) -> dict[str, Any]:
    """Return the columns that `graph_size` reads, but for the report."""
    columns = {name: getattr(size, name) for name in ("vertices", "edges", "kind", "weighted", "signed")}
    details = ("id_bytes", "attribute_bytes", "largest_degree", "neighbour_pairs")
    return columns | {"size_details": {name: getattr(size, name) for name in details}}


def as_graph(row: AnyRow) -> Graph:
    derived = {"directed": row.kind and row.kind == "directed", "table": row.from_table}
    return Graph.model_validate({**row._mapping, **derived, "group": row.group_values})


def _origin_columns(origin: Upload | Parent | str, name: str | None) -> dict[str, Any]:
    if isinstance(origin, Parent):
        return {"name": name, "parent": origin.model_dump(), "upload": ""}
    if isinstance(origin, str):
        return {"name": name or origin.rstrip("/").rpartition("/")[2][:512], "source": origin, "upload": ""}
    return {
        "name": name or origin.graph.filename,
        "filename": origin.graph.filename,
        "upload": origin.location,
        "upload_offset": origin.graph.offset,
        "bytes": origin.graph.size,
        "vertex_table": origin.vertices and asdict(origin.vertices),
    }
