"""Opening a file or a folder, and handing it to the reader of its format."""

from pathlib import Path
from pkgutil import resolve_name

from cutset.core.errors import InputError
from cutset.io.read.draft import Draft
from cutset.io.read.importing.detection import choose_format, detect_format
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import open_source
from cutset.io.read.tables.per_vertex import HeaderRules, PerVertexTable, from_arrow


def read_graph_file(
    path: Path, name: str, options: ReadOptions, limits: ReadLimits, new_sink: SinkFactory
) -> Draft:
    """Return the draft of a graph file, or of a folder of Parquet files."""
    if path.is_dir():
        from cutset.io.read.formats.parquet_and_arrow import read_folder

        return read_folder(path, options, limits, new_sink)
    with open_source(path, name, limits, options.encoding) as source:
        format = choose_format(source, options)
        draft: Draft = resolve_name(format.reader)(source, options, new_sink)
    # A reader may have named the format more exactly, such as edgelist or matrix for csv.
    draft.report_fields = {"format": format.name, "compression": source.compression} | draft.report_fields
    return draft


def read_per_vertex_table(
    path: Path, name: str, options: ReadOptions, limits: ReadLimits, rules: HeaderRules
) -> PerVertexTable:
    """Read the whole of a vertex table or a partition, from a file or a folder of Parquet files."""
    if path.is_dir():
        from cutset.io.read.formats.parquet_and_arrow import open_folder

        with open_folder(path, limits) as parts:
            return from_arrow(parts.read())
    with open_source(path, name, limits, options.encoding) as source:
        format = detect_format(source)
        if format.per_vertex_reader is None:
            raise InputError(f"expected a table with a row for each vertex, not a {format.name} file")
        table: PerVertexTable = resolve_name(format.per_vertex_reader)(source, rules)
    return table
