"""From a file to a graph and a report on how it was read."""

import logging
import os
from collections.abc import Callable
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cutset.core.errors import InputError, ParameterError
from cutset.core.graph.graph import Graph
from cutset.io.read.bad_lines import counted, naming
from cutset.io.read.detection import detect_format
from cutset.io.read.draft import Draft
from cutset.io.read.options import Format, ReadLimits, ReadOptions
from cutset.io.read.report import ImportReport
from cutset.io.read.reporting import explain, report_on
from cutset.io.read.sources.partitioned import is_partitioned
from cutset.io.read.sources.source import Source, check_vertices, open_source

Location = str | os.PathLike[str]

_READERS: dict[Format, str] = {
    "parquet": "columnar",
    "arrow": "columnar",
    "csv": "delimited",
    "tsv": "delimited",
    "edgelist": "delimited",
    "matrix": "delimited",
    "jsonl": "json_graphs",
    "json": "json_graphs",
    "xlsx": "excel",
    "mtx": "matrix_market",
    "npz": "npz",
    "metis": "metis",
    "gml": "gml",
    "graphml": "graphml",
    "gexf": "gexf",
    "pajek": "pajek",
    "sif": "sif",
}


def read_graph(
    path: Location, *, vertices: Location | None = None, limits: ReadLimits | None = None, **options: Any
) -> Graph:
    """Read a graph file, or a folder of Parquet files. The keywords are the fields of `ReadOptions`.

    `vertices` is a table that lists vertices with any attributes. The report's warnings are logged.
    """
    name = os.fspath(path)
    graph, draft = _import(path, name, ReadOptions.checked(**options), limits or ReadLimits(), vertices, None)
    for warning in draft.warnings:
        logging.getLogger("cutset.io").warning("%s: %s", name, warning)
    return graph


def import_graph(
    path: Location,
    options: ReadOptions | None = None,
    *,
    filename: str | None = None,
    limits: ReadLimits | None = None,
    vertices: Location | None = None,
    vertices_filename: str | None = None,
) -> tuple[Graph, ImportReport]:
    """Read a graph, and report what was found and decided.

    `filename` and `vertices_filename` are the user's names for files that are kept under other names.
    They are what errors show, and their endings help to tell the format.
    """
    name = filename or os.fspath(path)
    graph, draft = _import(
        path, name, options or ReadOptions(), limits or ReadLimits(), vertices, vertices_filename
    )
    return graph, report_on(name, graph, draft)


def _import(
    path: Location,
    name: str,
    options: ReadOptions,
    limits: ReadLimits,
    vertices: Location | None,
    vertices_name: str | None,
) -> tuple[Graph, Draft]:
    draft = read_draft(path, name, options, limits, vertices, vertices_name)
    with naming(name):
        return _build(draft, options), draft


def read_draft(
    path: Location,
    name: str,
    options: ReadOptions,
    limits: ReadLimits,
    vertices: Location | None,
    vertices_name: str | None,
) -> Draft:
    """Read a file's rows, and any vertex table."""
    with naming(name):
        draft = _read(Path(path), name, options, limits)
    if vertices is not None:
        from cutset.io.read.vertex_table import add_vertex_table

        vertices_name = vertices_name or os.fspath(vertices)
        with naming(vertices_name):
            add_vertex_table(draft, Path(vertices), vertices_name, options, limits)
    with naming(name):
        check_vertices(len(draft.ids), limits)
    return draft


def _read(path: Path, name: str, options: ReadOptions, limits: ReadLimits) -> Draft:
    if path.is_dir():
        from cutset.io.read.formats.columnar import open_folder, read_edges

        with open_folder(path, limits) as table:
            draft = read_edges(table, options)
        draft.facts["format"] = "parquet"
        if not is_partitioned(path) and len(list(path.iterdir())) > 1:
            draft.warnings.append("the files in the folder are read as parts of one graph")
        return draft
    with open_source(path, name, limits, options.encoding) as source:
        kind = format_of(source, options)
        reader: Callable[[Source, ReadOptions], Draft] = import_module(
            f"cutset.io.read.formats.{_READERS[kind]}"
        ).read
        draft = reader(source, options)
    draft.facts = {"format": kind, "compression": source.compression} | draft.facts
    return draft


def format_of(source: Source, options: ReadOptions) -> Format:
    kind = options.format or detect_format(source)
    # These say what a table means, and a workbook holds one as well as text does.
    return "xlsx" if kind in ("matrix", "edgelist") and source.head.startswith(b"PK\x03\x04") else kind


def apply_options(draft: Draft, options: ReadOptions) -> bool:
    """Make a draft's rows what the options ask for, and return whether they are arcs."""
    bipartite = draft.row_vertices is not None
    if options.bipartite and not bipartite and len(draft.ids):
        raise ParameterError(f"--bipartite does not apply to this {draft.facts['format']} file")
    if options.weighted and draft.weights is None:
        raise InputError("weights are required, but the file has none")
    if options.weighted is False:
        draft.weights = None if draft.weights is None else (draft.weights > 0).astype(np.float64)
    directed = bool(draft.directed and not bipartite) if options.directed is None else options.directed
    draft.facts["rows"] = draft.rows
    if directed and draft.two_way is not None:
        added = draft.add_reverse_arcs()
        draft.notes.append(f"an arc each way stands for {counted(added, 'undirected edge')}")
    return directed


def _build(draft: Draft, options: ReadOptions) -> Graph:
    directed = apply_options(draft, options)
    # After a small file there is little to give back, and the next would only fault the same pages in again.
    if len(draft.source) > 100_000:
        pa.default_memory_pool().release_unused()
    graph = Graph.from_positions(
        draft.ids,
        draft.source,
        draft.target,
        draft.weights,
        directed=directed,
        row_vertices=draft.row_vertices,
        duplicates=options.duplicates,
        overwrite=True,
    )
    explain(draft, draft.ids, graph.merging, options)
    return replace(graph, vertices=with_attributes(graph.vertices, draft))


def with_attributes(keys: pa.Table, draft: Draft) -> pa.Table:
    for name, values in draft.attributes.items():
        keys = keys.append_column(name, values)
    return keys
