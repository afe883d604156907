"""`cutset inspect`: how a graph file is read."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import zip_longest
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from cutset.cli.options.option_groups import with_option_groups
from cutset.cli.options.reading import ReadingOptions
from cutset.cli.output.console import printable, report_error
from cutset.cli.output.progress import compilation_notice

if TYPE_CHECKING:
    from cutset.io import ImportReport
    from cutset.io.read.first_rows import FirstRows

_DELIMITERS = {" ": "whitespace", "\t": "tabs", ",": "commas", ";": "semicolons"}


@with_option_groups
def inspect(
    files: Annotated[list[Path], Argument(help="Graph files.")],
    reading: ReadingOptions,
    rows: Annotated[int, Option(min=0, max=10, help="How many of each file's first rows to show.")] = 5,
    as_json: Annotated[bool, Option("--json", help="Print each report as one line of JSON.")] = False,
) -> None:
    """Show how graph files are read: format, columns, counts, what is merged or skipped, and first rows."""
    from pydantic_core import to_json

    from cutset.core import CutsetError
    from cutset.io import import_graph
    from cutset.io.read.first_rows import watching_first_rows
    from cutset.io.read.sources.origins import named_by_user

    options, failed = reading.resolve(), False
    with compilation_notice():
        for path in files:
            report = None
            with watching_first_rows() as watcher:
                try:
                    _, report = import_graph(named_by_user(path), options, vertices=reading.vertices)
                except (CutsetError, OSError) as error:
                    report_error(error, path.name)
                    failed = True
            top = watcher.first_rows if rows else None
            top = top and top.model_copy(update={"rows": top.rows[:rows]})
            if as_json and report:
                print(to_json({**dict(report), "first_rows": top}).decode(), flush=True)
            elif report:
                _print(report.filename, [*_describe(report), *_describe_rows(top)])
            elif top and top.rows and not as_json:
                _print(path.name, _describe_rows(top))
    raise Exit(failed)


def _print(name: str, entries: Iterable[tuple[str, str]]) -> None:
    lines = [name, *(f"  {label:<12} {text}" for label, text in entries if text)]
    print("\n".join(map(printable, lines)), flush=True)


def _describe_rows(top: "FirstRows | None") -> Iterator[tuple[str, str]]:
    if top is None or not top.rows:
        return
    more = [f"and {top.more_columns:,} more"] if top.more_columns else []
    rows = [list(map(printable, row)) for row in ([*top.columns, *more], *top.rows) if row]
    widths = [max(map(len, cells)) for cells in zip_longest(*rows, fillvalue="")]
    for number, row in enumerate(rows):
        yield "" if number else "first rows", "  ".join(map(str.ljust, row, widths)).rstrip()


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
