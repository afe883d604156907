"""Turning a program's graphs and partitions into the files and JSON that the service takes."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cutset.api.jobs import Job
from cutset.core import Graph, InputError, Result
from cutset.core.errors import SourceChanging
from cutset.core.graph.edges import check_weights, edge_blocks
from cutset.core.graph.foreign.listed import as_weights
from cutset.core.graph.foreign.tables import as_table
from cutset.core.graph.ids import id_column
from cutset.core.graph.sides import integer_sides_of, split_sides
from cutset.core.methods.registry import METHODS
from cutset.core.results.assignment import as_assignment
from cutset.core.results.levels import LEVEL_COLUMN
from cutset.core.results.result import DORMANT, KEY_COLUMNS, is_level_or_id
from cutset.core.runtime.seeds import draw_seed
from cutset.io import ReadOptions
from cutset.io.earlier_runs import read_earlier_run
from cutset.io.inputs import as_graph, as_source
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


def as_files(given: Any, options: Mapping[str, Any], scratch: Path) -> UploadFiles:
    """Return anything that `as_source` takes as files, written into `scratch` if need be."""
    source, options = for_upload(given, options)
    vertices = options.pop("vertices", None)
    if isinstance(source, Graph):
        files = _graph_files(source, scratch)
    elif isinstance(source, pa.Table):
        files = UploadFiles(write_table(source, scratch / "table.parquet"), ReadOptions.checked(**options))
    else:
        files = file_to_upload(LocalOrigin(source), ReadOptions.checked(**options), scratch)
    if isinstance(vertices, pa.Table):
        vertices = write_table(vertices, scratch / "vertices.parquet")
    return files if vertices is None else replace(files, vertices=Path(vertices))


def for_upload(given: Any, options: Mapping[str, Any]) -> tuple[Any, dict[str, Any]]:
    """Do what `as_source` does, but leave a vertex table among the options, for the service to add."""
    options = dict(options)
    if (vertices := options.pop("vertices", None)) is None:
        return as_source(given, options)
    from cutset.io.read.importing.graphs import as_vertices

    if isinstance(vertices := as_vertices(vertices), list):
        return as_graph(given, vertices=vertices, **options), {}
    source, options = as_source(given, options)
    return source, options | {"vertices": vertices}


def for_job(graph: Graph, method: str, params: Mapping[str, Any]) -> Graph:
    """Return a graph to upload for one job. Bad vertex weights are renamed if the job would not use them.

    The service refuses those on import, where the library refuses only a job that balances them.
    """
    balances = method in METHODS and "vertex_weight" in METHODS[method].params.model_fields
    if "weight" not in (names := graph.vertices.column_names) or (
        balances and params.get("vertex_weight") in (None, "weight")
    ):
        return graph
    try:
        check_weights(as_weights(graph.vertices["weight"].to_numpy()), signed=False)
    except InputError:
        renamed = ["weight_attribute" if name == "weight" else name for name in names]
        return replace(graph, vertices=graph.vertices.rename_columns(renamed))
    return graph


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
    try:
        pq.write_table(as_table(given), path)
    except pa.ArrowException as error:
        raise InputError(f"the table cannot be sent: {error}") from error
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
    table = as_assignment(given, graph)
    columns = {name: table[name] for name in table.column_names if name in KEY_COLUMNS or further(name)}
    columns["vertex"] = id_column(columns["vertex"])
    return {name: values.cast(pa.large_string()).to_pylist() for name, values in columns.items()}


def job_json(fields: Mapping[str, Any], graph: Graph | None = None) -> dict[str, Any]:
    """Return the fields of a job, a batch or a schedule as JSON. A seed of None is drawn here."""
    body = dict(fields)
    if body.get("seed", 0) is None:
        body["seed"] = draw_seed()
    if body.get("align_to") is not None:
        body["align_to"] = _align_to_json(body["align_to"], graph)
    if (initial := (body.get("params") or {}).get("initial")) is not None:
        body["params"] = {**body["params"], "initial": _initial_json(initial, graph)}
    return body


def _align_to_json(given: Any, graph: Graph | None) -> str | dict[str, Any]:
    """Return a partition to align to. A result brings its dormant communities, so that they can return."""
    if isinstance(given, os.PathLike):
        given = read_earlier_run(given)
    dormant = None
    if isinstance(given, dict) and isinstance(given.get(DORMANT), dict):
        given = dict(given)
        dormant = given.pop(DORMANT)
    if isinstance(sent := partition_json(given, graph, is_level_or_id), str):
        return sent
    if isinstance(given, Result) and given.tables.get(DORMANT):
        dormant = given.tables[DORMANT].to_pydict()
    return sent if dormant is None else {**sent, DORMANT: dormant}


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
