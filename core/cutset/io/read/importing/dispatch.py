"""Opening a file or the parts of a table, and handing it to the reader of its format."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, TypeAlias, TypeVar

import pyarrow as pa

from cutset.core.errors import InputError, ParameterError
from cutset.io.read.draft import Draft
from cutset.io.read.first_rows import note_first_rows
from cutset.io.read.importing.detection import choose_format, detect_format
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.origins import as_origin
from cutset.io.read.sources.parts import Parts, Snapshot
from cutset.io.read.sources.source import Source, open_source
from cutset.io.read.sources.versions import PartFilter, as_snapshot, read_one_version
from cutset.io.read.tables.per_vertex import HeaderRules, PerVertexTable, from_arrow

if TYPE_CHECKING:
    from cutset.io.read.formats.parquet_and_arrow import TypedTable

Output = TypeVar("Output")
Readable: TypeAlias = str | os.PathLike[str] | pa.Table
"""The path of a file or a folder, or a table in memory."""


def part_filter_of(options: ReadOptions) -> PartFilter | None:
    """Return what leaves out the parts of a table in which the options can choose no row."""
    if not options.filters_rows:
        return None
    from cutset.io.read.rows.skipping import PartSkipper

    return PartSkipper(options)


def name_of(source: Readable, in_memory: str = "the table") -> str:
    """Return what messages call a source."""
    return in_memory if isinstance(source, pa.Table) else os.fspath(source)


def read_source(
    source: Readable,
    read: Callable[[Snapshot], Output],
    name: str | None = None,
    part_filter: PartFilter | None = None,
) -> Output:
    """Apply `read` to a table in memory, or as `read_one_version` does to a file or a folder."""
    if isinstance(source, pa.Table):
        return read(source)
    return read_one_version(as_origin(source), read, name, part_filter=part_filter)


@contextmanager
def open_snapshot(
    snapshot: Snapshot | bytes, name: str, options: ReadOptions, limits: ReadLimits
) -> Iterator[tuple["Source | TypedTable", ReadOptions]]:
    """Give Parquet parts and a table in memory as a table, and anything else as a `Source`.

    Each comes with the options to read it by.
    """
    if isinstance(snapshot, pa.Table):
        from cutset.io.read.formats.parquet_and_arrow import table_in_memory

        yield table_in_memory(snapshot, limits), options
        return
    if isinstance(snapshot, Path | bytes):
        with open_source(snapshot, name, limits, options.encoding) as source:
            yield source, options
        return
    from cutset.io.read.importing.parquet_parts import are_parquet, open_parquet_parts
    from cutset.io.read.importing.text_parts import TextParts

    if are_parquet(snapshot):
        with open_parquet_parts(snapshot, options, limits) as table:
            yield table, options
    else:
        parts = TextParts(snapshot, options, limits)
        with parts.open() as source:
            yield source, parts.options


def read_graph_file(
    snapshot: Snapshot | bytes, name: str, options: ReadOptions, limits: ReadLimits, new_sink: SinkFactory
) -> Draft:
    """Return the draft of a graph file, or of a table in parts."""
    snapshot = snapshot if isinstance(snapshot, bytes) else as_snapshot(snapshot)
    with open_snapshot(snapshot, name, options, limits) as (opened, options):
        if isinstance(opened, Source):
            format = choose_format(opened, options)
            if not format.signatures and format.zip_members is None:
                note_first_rows([], lambda: _first_lines(opened))
            draft: Draft = resolve_name(format.reader)(opened, options, new_sink)
            draft.notes[:0] = opened.notes
            fields = {"format": format.name, "compression": opened.packing}
        else:
            from cutset.io.read.formats.parquet_and_arrow import read_edges

            draft, fields = read_edges(opened, options, new_sink), {"format": "parquet"}
    if options.filters_rows and "filtered_rows" not in draft.report_fields and len(draft.ids):
        kind = draft.report_fields.get("format", fields["format"])
        raise ParameterError(
            f"--where, --window and --until apply to a table of edges, and this is read as {kind}"
        )
    # A reader may have named the format more exactly, such as edgelist or matrix for csv.
    draft.report_fields = fields | draft.report_fields
    if isinstance(snapshot, Parts):
        draft.report_fields["format"] = snapshot.format or draft.report_fields["format"]
        draft.report_fields["skipped_parts"] = snapshot.skipped
        draft.notes[:0] = snapshot.notes
        if not snapshot.is_declared and len(snapshot.sizes) > 1:
            draft.warnings.append("the files in the folder are read as parts of one graph")
    return draft


def _first_lines(source: Source) -> list[list[str]]:
    text = source.head[: 2**16].decode(source.encoding, errors="replace").removeprefix("\ufeff")
    return [[line] for line in text.splitlines() if line.strip()]


def read_per_vertex_table(
    source: Readable, name: str, options: ReadOptions, limits: ReadLimits, rules: HeaderRules
) -> PerVertexTable:
    """Read one whole version of a vertex table or a partition, from a file or a folder of parts."""
    return read_opened(source, name, options, limits, lambda opened: as_per_vertex_table(opened, rules))


def read_opened(
    source: Readable,
    name: str,
    options: ReadOptions,
    limits: ReadLimits,
    read: Callable[["Source | TypedTable"], Output],
) -> Output:
    """Apply `read` to one whole version of a file or a folder that goes with a graph."""
    # The other options describe the graph's file.
    own_options = ReadOptions(encoding=options.encoding)

    def read_snapshot(snapshot: Snapshot) -> Output:
        with open_snapshot(snapshot, name, own_options, limits) as (opened, _):
            return read(opened)

    return read_source(source, read_snapshot)


def as_per_vertex_table(opened: "Source | TypedTable", rules: HeaderRules) -> PerVertexTable:
    if not isinstance(opened, Source):
        return from_arrow(opened.read())
    format = detect_format(opened)
    if format.per_vertex_reader is None:
        raise InputError(f"expected a table with a row for each vertex, not a {format.name} file")
    table: PerVertexTable = resolve_name(format.per_vertex_reader)(opened, rules)
    return table
