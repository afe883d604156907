"""Reading a graph: from a path to a draft, and from the draft to a `Graph` and its report."""

import logging
import os
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from cutset.core.errors import InputError, ParameterError
from cutset.core.graph.foreign.tables import as_table, computed, is_table
from cutset.core.graph.foreign.values import as_list
from cutset.core.graph.graph import Graph
from cutset.io.read.draft import Draft
from cutset.io.read.faults import prefix_errors
from cutset.io.read.importing.dispatch import Readable, name_of, part_filter_of, read_graph_file, read_source
from cutset.io.read.importing.group_rows import GroupRows
from cutset.io.read.importing.report_builder import add_final_notes, report_on_graph
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.report import ImportReport
from cutset.io.read.rows.hubs import find_hubs
from cutset.io.read.sinks import MemorySink, SinkFactory
from cutset.io.read.sources.origins import as_origin
from cutset.io.read.sources.parts import Snapshot
from cutset.io.read.sources.source import check_id_lengths, check_vertices
from cutset.io.read.sources.versions import read_one_version
from cutset.io.text.messages import counted

Location = str | os.PathLike[str]


def as_readable(given: Any) -> Readable:
    """Return a path as it is, and any library's table in Arrow."""
    return given if isinstance(given, str | os.PathLike) else as_table(given)


def as_vertices(given: Any) -> Readable | list[Any] | None:
    """Return what `vertices` may be as a source of a vertex table, or as a list of ids."""
    if given is None or isinstance(given, str | os.PathLike):
        return given
    return as_table(given) if is_table(given := computed(given)) else as_list(given)


def read_graph(path: Any, *, vertices: Any = None, limits: ReadLimits | None = None, **options: Any) -> Graph:
    """Read a graph file, a folder or a glob that is one table, or a table in memory.

    The keywords are those of `ReadOptions`. `vertices` is a table that lists vertices with any attributes,
    its path, or a list of ids. The report's warnings are logged, and at the level INFO any choice of columns.
    """
    source, vertices = as_readable(path), as_vertices(vertices)
    name = name_of(source)
    checked = ReadOptions.checked(**options).with_fixed_window()

    def read(snapshot: Snapshot) -> Draft:
        return read_draft(snapshot, name, checked, limits or ReadLimits(), vertices, None, MemorySink)

    draft = read_source(source, read, name, part_filter_of(checked))
    with prefix_errors(name):
        graph = build_graph(draft, checked)
    log_findings(name, draft.report_fields.get("column_choice"), draft.warnings)
    return graph


def log_findings(name: str, column_choice: str | None, warnings: Iterable[str]) -> None:
    if column_choice:
        logging.getLogger("cutset.io").info("%s: %s", name, column_choice)
    for warning in warnings:
        logging.getLogger("cutset.io").warning("%s: %s", name, warning)


def import_graph(
    path: Location,
    options: ReadOptions | None = None,
    *,
    filename: str | None = None,
    limits: ReadLimits | None = None,
    vertices: Location | None = None,
    vertices_filename: str | None = None,
    new_sink: SinkFactory = MemorySink,
) -> tuple[Graph, ImportReport]:
    """Read a graph, and report what was found and decided.

    `filename` and `vertices_filename` are the user's names for files that are kept under other names.
    They are what errors show, and their endings help to tell the format.
    `new_sink` makes the sink for the rows of an edge table, which must keep them in memory.
    """
    name, options = filename or os.fspath(path), (options or ReadOptions()).with_fixed_window()
    read = partial(
        import_snapshot,
        name=name,
        options=options,
        limits=limits or ReadLimits(),
        vertices=vertices,
        vertices_name=vertices_filename,
        new_sink=new_sink,
    )
    return read_one_version(as_origin(path), read, name, part_filter=part_filter_of(options))


def import_snapshot(
    snapshot: Snapshot | GroupRows | bytes,
    name: str,
    options: ReadOptions,
    limits: ReadLimits,
    vertices: Location | None,
    vertices_name: str | None,
    new_sink: SinkFactory = MemorySink,
) -> tuple[Graph, ImportReport]:
    """Do what `import_graph` does, for a caller that sees to it that the files stay the same meanwhile.

    A file that is not compressed may be given as its content.
    """
    draft = read_draft(snapshot, name, options, limits, vertices, vertices_name, new_sink)
    with prefix_errors(name):
        graph = build_graph(draft, options)
    return graph, report_on_graph(name, graph, draft)


def read_draft(
    snapshot: Snapshot | GroupRows | bytes,
    name: str,
    options: ReadOptions,
    limits: ReadLimits,
    vertices: Readable | list[Any] | None,
    vertices_name: str | None,
    new_sink: SinkFactory,
) -> Draft:
    """Read a file's rows into a sink from `new_sink`, and add any vertex table to the draft."""
    with prefix_errors(name):
        if isinstance(snapshot, GroupRows):
            draft = snapshot.draft(new_sink)
        elif options.group_by:
            raise ParameterError(
                "group_by gives a graph for each group, and only one is wanted here: choose it with `where`"
            )
        else:
            draft = read_graph_file(snapshot, name, options, limits, new_sink)
    if vertices is not None:
        from cutset.io.read.importing.vertex_table import add_listed_vertices, add_vertex_table

        if isinstance(vertices, list):
            with prefix_errors("vertices"):
                add_listed_vertices(draft, vertices)
        else:
            vertices_name = vertices_name or name_of(vertices, "the vertex table")
            with prefix_errors(vertices_name):
                add_vertex_table(draft, vertices, vertices_name, options, limits)
    with prefix_errors(name):
        check_vertices(len(draft.ids), limits)
        check_id_lengths(draft.ids, limits)
    return draft


def apply_options(draft: Draft, options: ReadOptions) -> bool:
    """Apply the options for weights, direction and hubs, and return whether the graph is directed."""
    bipartite = draft.row_vertices is not None
    if options.bipartite and not bipartite and len(draft.ids):
        raise ParameterError(f"--bipartite does not apply to this {draft.report_fields['format']} file")
    if options.weighted and draft.weights is None:
        raise InputError("weights are required, but the file has none")
    if options.weighted is False:
        draft.weights = None if draft.weights is None else (draft.weights != 0).astype(np.float64)
    directed = bool(draft.directed and not bipartite) if options.directed is None else options.directed
    draft.report_fields["rows"] = draft.rows
    hubs = None if options.max_degree is None else find_hubs(draft, options.max_degree)
    if directed and draft.two_way is not None:
        added = draft.add_reverse_arcs()
        draft.notes.append(f"an arc each way stands for {counted(added, 'undirected edge')}")
    if hubs is not None and hubs.any():
        draft.drop_vertices(hubs)
    return directed


def build_graph(draft: Draft, options: ReadOptions) -> Graph:
    directed = apply_options(draft, options)
    # Return Arrow's spare memory before the graph is built. After a small file there is little of it, and the
    # next read would only have to fault the same pages in again.
    if len(draft.source) > 100_000:
        pa.default_memory_pool().release_unused()
    graph = Graph.from_positions(
        draft.ids,
        draft.source,
        draft.target,
        draft.weights,
        directed=directed,
        row_vertices=draft.row_vertices,
        integer_sides=draft.integer_sides,
        duplicates=options.duplicates,
        signed=options.signed,
        overwrite=True,
    )
    add_final_notes(draft, draft.ids, graph.merging, options)
    return replace(graph, vertices=with_attributes(graph.vertices, draft))


def with_attributes(keys: pa.Table, draft: Draft) -> pa.Table:
    """Return the table of the vertices' keys with the draft's attributes as further columns."""
    for name, values in draft.attributes.items():
        keys = keys.append_column(name, values)
    return keys
