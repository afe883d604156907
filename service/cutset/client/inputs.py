"""Turning a program's graphs and partitions into the files and JSON that the service takes."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cutset.api.jobs import Job
from cutset.core import Graph, InputError, ParameterError, Result
from cutset.core.errors import SourceChanging
from cutset.core.graph.edges import edge_blocks
from cutset.core.graph.ids import id_column
from cutset.core.graph.sides import integer_sides_of, split_sides
from cutset.core.results.assignment import as_assignment
from cutset.core.results.levels import LEVEL_COLUMN
from cutset.core.results.result import KEY_COLUMNS, is_level_or_id
from cutset.io import ReadOptions
from cutset.io.earlier_runs import read_earlier_run
from cutset.io.read.sources.origins import LocalOrigin
from cutset.io.read.sources.versions import Patience, wait_for_rest

_EDGES_PER_BLOCK = 2**20


@dataclass(frozen=True, eq=False, repr=False)
class RemoteResult(Result):
    """The library's result, which also knows the job that made it."""

    job_id: str = field(default="", init=False)
    """A copy made by `dataclasses.replace` has an empty id, since it may differ from the job's result."""

    def with_job_id(self, job_id: str) -> Self:
        object.__setattr__(self, "job_id", job_id)
        return self


@dataclass(frozen=True)
class UploadFiles:
    """A graph as the files and options of an upload."""

    edges: Path
    options: ReadOptions
    vertices: Path | None = None


def as_graph(given: Any, options: Mapping[str, Any]) -> Graph | None:
    """Return a Graph, a networkx graph or a SciPy matrix as a Graph, and None for anything else."""
    if isinstance(given, Graph) or hasattr(given, "is_multigraph"):
        _refuse_other_options(options, (), given)
        return given if isinstance(given, Graph) else Graph.from_networkx(given)
    if hasattr(given, "tocsr"):
        _refuse_other_options(options, ("directed", "bipartite"), given)
        return Graph.from_scipy(given, **options)
    return None


def as_files(given: Any, options: Mapping[str, Any], scratch: Path) -> UploadFiles:
    """Return a path, a table or a graph in memory as files, written into `scratch` if need be."""
    if (graph := as_graph(given, options)) is not None:
        return _graph_files(graph, scratch)
    checked = ReadOptions.checked(**options)
    if not isinstance(given, str | os.PathLike):
        return UploadFiles(write_table(given, scratch / "table.parquet"), checked)
    return file_to_upload(LocalOrigin(given), checked, scratch)


def file_to_upload(origin: LocalOrigin, options: ReadOptions, scratch: Path) -> UploadFiles:
    """Return a file once it is at rest. A table in parts is joined into one file in `scratch`."""
    if origin.path.is_dir():
        from cutset.io.read.importing.joining import join_parts

        return UploadFiles(*join_parts(origin, options, scratch))
    try:
        wait_for_rest(origin, Patience())
    except SourceChanging as error:
        raise SourceChanging(f"{origin.path}: {error}") from None
    return UploadFiles(origin.path, options)


def write_table(given: Any, path: Path) -> Path:
    if not isinstance(given, Mapping) and not hasattr(given, "columns"):
        raise InputError(
            "expected a path, a Graph, a networkx graph, a SciPy sparse matrix or a table, "
            f"not a {type(given).__name__}: see the Graph.from_* methods"
        )
    try:
        # A data frame's index would become one more column, and be taken for the weights.
        table = (
            pa.Table.from_pandas(given, preserve_index=False) if hasattr(given, "iloc") else pa.table(given)
        )
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(f"the table cannot be sent: {error}") from error
    pq.write_table(table, path)
    return path


def partition_json(
    given: Any, graph: Graph | None = None, further: Callable[[str], object] = lambda name: False
) -> str | dict[str, list[Any]]:
    """Return a job's id, or else the columns of a partition in a file or in memory.

    `further` chooses by name the columns to send beside the vertices and their communities.
    """
    if isinstance(given, str):
        return given
    if isinstance(given, Job):
        return given.id
    if isinstance(given, RemoteResult) and given.job_id:
        return given.job_id
    if isinstance(given, os.PathLike):
        given = read_earlier_run(given)
    elif isinstance(given, dict) and isinstance(given.get("vertex"), list):
        given = pa.table(given)
    table = as_assignment(given, graph)
    columns = {name: table[name] for name in table.column_names if name in KEY_COLUMNS or further(name)}
    columns["vertex"] = id_column(columns["vertex"])
    return {name: values.cast(pa.large_string()).to_pylist() for name, values in columns.items()}


def job_json(fields: Mapping[str, Any], graph: Graph | None = None) -> dict[str, Any]:
    """Return the fields of a job, a batch or a schedule with their partitions as JSON."""
    body = dict(fields)
    if body.get("align_to") is not None:
        body["align_to"] = partition_json(body["align_to"], graph, is_level_or_id)
    if (initial := (body.get("params") or {}).get("initial")) is not None:
        body["params"] = {**body["params"], "initial": _initial_json(initial, graph)}
    return body


def _initial_json(given: Any, graph: Graph | None) -> str | dict[str, Any]:
    """Return a partition to start from. A result brings its summary, so that the job can follow it."""
    if isinstance(given, os.PathLike):
        given = read_earlier_run(given)
    summary = None
    if isinstance(given, Result):
        summary = given.summary.model_dump(mode="json")
    elif isinstance(given, dict) and isinstance(given.get("summary"), dict):
        given = dict(given)
        summary = given.pop("summary")
    sent = partition_json(given, graph, LEVEL_COLUMN.fullmatch)
    return sent if summary is None or isinstance(sent, str) else {**sent, "summary": summary}


def _graph_files(graph: Graph, scratch: Path) -> UploadFiles:
    ids = graph.vertices["vertex"].combine_chunks()
    rows = graph.row_vertices
    sources, targets = (
        (ids, ids) if rows is None else split_sides(ids, rows, integer_sides_of(graph.keys.schema))
    )
    schema = pa.schema({"source": sources.type, "target": targets.type, "weight": pa.float64()})
    with pq.ParquetWriter(scratch / "graph.parquet", schema) as writer:
        for source, target, weights in edge_blocks(
            graph.adjacency, graph.loops, _EDGES_PER_BLOCK, directed=graph.directed
        ):
            ends = sources.take(source), targets.take(target - (rows or 0))
            writer.write_table(pa.table([*ends, weights], schema=schema))
    vertices = None
    if graph.vertices.num_columns > graph.keys.num_columns or _has_isolated_vertex(graph):
        vertices = write_table(graph.vertices, scratch / "vertices.parquet")
    options = ReadOptions(
        directed=graph.directed,
        bipartite=graph.kind == "bipartite",
        source_column="source",
        target_column="target",
        weight_column="weight",
        signed=graph.size.signed,
        vertex_column=None if vertices is None else "vertex",
    )
    return UploadFiles(scratch / "graph.parquet", options, vertices)


def _has_isolated_vertex(graph: Graph) -> bool:
    touched = (np.diff(graph.adjacency.indptr) > 0) | (graph.loops != 0)
    if graph.directed:
        touched[graph.adjacency.indices] = True
    return not touched.all()


def _refuse_other_options(options: Mapping[str, Any], allowed: tuple[str, ...], given: object) -> None:
    for name in options:
        if name not in allowed:
            raise ParameterError(f"the reading option {name!r} does not apply to a {type(given).__name__}")
