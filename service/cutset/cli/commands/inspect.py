"""`cutset inspect`: how a graph file is read."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from cutset.cli.options.option_groups import with_option_groups
from cutset.cli.options.reading import ReadingOptions
from cutset.cli.output.console import printable, report_error
from cutset.cli.output.progress import compilation_notice

if TYPE_CHECKING:
    from cutset.io import ImportReport

_DELIMITERS = {" ": "whitespace", "\t": "tabs", ",": "commas", ";": "semicolons"}


@with_option_groups
def inspect(
    files: Annotated[list[Path], Argument(help="Graph files.")],
    reading: ReadingOptions,
    as_json: Annotated[bool, Option("--json", help="Print each report as one line of JSON.")] = False,
) -> None:
    """Show how graph files are read: format, columns, counts, and what is merged or skipped."""
    from cutset.core import CutsetError
    from cutset.io import import_graph
    from cutset.io.read.sources.origins import named_by_user

    options, failed = reading.resolve(), False
    with compilation_notice():
        for path in files:
            try:
                _, report = import_graph(named_by_user(path), options, vertices=reading.vertices)
            except (CutsetError, OSError) as error:
                report_error(error, path.name)
                failed = True
                continue
            lines = [report.filename, *(f"  {label:<12} {text}" for label, text in _describe(report) if text)]
            print(report.model_dump_json() if as_json else "\n".join(map(printable, lines)), flush=True)
    raise Exit(failed)


def _describe(report: "ImportReport") -> Iterator[tuple[str, str]]:
    separator = report.delimiter and f"separated by {_DELIMITERS.get(report.delimiter, report.delimiter)}"
    header = {True: "with a header", False: "no header", None: None}[report.header]
    yield "format", _joined(report.format, report.compression, report.encoding, separator, header)
    columns = {"source": report.source_column, "target": report.target_column, "weight": report.weight_column}
    yield "columns", _joined(*(f"{role} = {name}" for role, name in columns.items() if name))
    yield "ignored", _joined(*filter(None, report.ignored_columns))
    kind = "bipartite" if report.bipartite else "directed" if report.directed else "undirected"
    yield (
        "graph",
        _joined(kind, "signed" if report.signed else "weighted" if report.weighted else "unweighted"),
    )
    counts = {"rows": report.row_vertices, "isolated": report.isolated_vertices}
    yield "vertices", _counts(report.vertices, counts)
    yield "attributes", _joined(*report.vertex_attributes)
    yield "edges", _counts(report.edges, {"loops": report.loops})
    largest = report.largest_component if report.components > 1 else None
    yield "components", _counts(report.components, {"vertices in the largest": largest})
    counts = {"merged": report.merged_rows, "weight 0": report.zero_weight_rows}
    yield "rows", _counts(report.rows, counts | {"other lines skipped": report.skipped_lines})
    removed = {
        "rows not chosen": report.filtered_rows,
        "parts not read": report.skipped_parts,
        "bad rows": report.bad_rows,
        "hubs": report.hubs,
        "rows of hubs": report.hub_rows,
    }
    yield "left out", _named_counts(removed)
    yield from (("note", note) for note in report.notes)
    yield from (("warning", warning) for warning in report.warnings)


def _counts(total: int, parts: Mapping[str, int | None]) -> str:
    details = _named_counts(parts)
    return f"{total:,} ({details})" if details else f"{total:,}"


def _named_counts(counts: Mapping[str, int | None]) -> str:
    return _joined(*(f"{name}: {count:,}" for name, count in counts.items() if count))


def _joined(*parts: str | None) -> str:
    return ", ".join(filter(None, parts))
