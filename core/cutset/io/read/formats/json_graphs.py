"""JSON: a row on each line, an array of rows, or a node-link document."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, repeat
from typing import Any, NamedTuple

import pyarrow as pa

from cutset.core.errors import InputError
from cutset.core.runtime.compile_hooks import collection_paused
from cutset.io.read.builders.edge_table import EdgeTableBuilder
from cutset.io.read.draft import Draft
from cutset.io.read.faults import FaultLog
from cutset.io.read.first_rows import note_first_rows
from cutset.io.read.formats.json_values import Row, as_row, as_text, parse
from cutset.io.read.formats.node_link.json_documents import is_document, read_document
from cutset.io.read.memory_claims import claim_memory
from cutset.io.read.options import ReadOptions
from cutset.io.read.rows.choosing import RowChooser
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.source import Source, TextBlock
from cutset.io.read.tables.columns import choose_columns
from cutset.io.read.tables.per_vertex import HeaderRules, PerVertexTable
from cutset.io.text.arrays import as_ids
from cutset.io.text.messages import shown

_NAMING_ROWS = 2**10
"""How many rows at the top decide which fields the table has."""
_ONE_LINE_DOCUMENT = re.compile(r'^\s*\[\s*[\[{\]]|"(nodes|edges|links|elements)"\s*:\s*[\[{]')


class _Rows(NamedTuple):
    """Consecutive rows, with the line or the number in an array of each."""

    numbers: list[int] | range
    rows: list[Row]


# Parsing makes many objects and frees few, so the garbage collector would take half of the time.
@collection_paused()
def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    if _has_row_per_line(source):
        malformed = FaultLog() if options.skip_bad_rows else None
        blocks = (_rows_of_lines(block, malformed) for block in source.blocks())
        draft = _read_rows(blocks, options, new_sink, "line", malformed)
        draft.report_fields["format"] = "jsonl"
    else:
        document = parse(source.text(), 1)
        if is_document(document):
            draft = read_document(document, options, new_sink)
        else:
            draft = _read_rows(iter([_rows_of_array(document)]), options, new_sink, "item")
        draft.report_fields["format"] = "json"
    draft.report_fields["encoding"] = source.encoding
    return draft


def read_per_vertex(source: Source, rules: HeaderRules) -> PerVertexTable:
    """Read JSON objects, one for each vertex, as columns of text."""
    if _has_row_per_line(source):
        numbers, rows = _joined(map(_rows_of_lines, source.blocks()))
    else:
        numbers, rows = _rows_of_array(parse(source.text(), 1))
    names = _field_names(rows)
    if not names:
        raise InputError("the table is empty")
    claim_memory(f"a table of {len(names):,} fields", 32 * len(names) * len(rows), "leave out some of them")
    return PerVertexTable(names, [_column(rows, name) for name in names], numbers, typed=False)


def _has_row_per_line(source: Source) -> bool:
    """Whether the file is JSON Lines. A single line that holds nested lists is a document instead."""
    lines = (line[0].decode() for block in source.blocks() for line in re.finditer(rb"\S.*", block.data))
    first, second = next(lines, ""), next(lines, None)
    if second is None and _ONE_LINE_DOCUMENT.search(first):
        return False
    try:
        return isinstance(parse(first, 1), dict | list)
    except InputError:
        return False


def _rows_of_lines(block: TextBlock, malformed: FaultLog | None = None) -> _Rows:
    """Parse a block's lines as one array, which is three times as quick, or else one by one.

    A line that is no row raises, unless there is a log of `malformed` lines.
    """
    numbers = range(block.line, block.line + block.data.count(b"\n"))
    with suppress(InputError):
        values = parse("[" + block.data[:-1].replace(b"\n", b"\n,").decode() + "]", block.line)
        if len(values) == len(numbers):
            return _as_rows(values, numbers, "line")
    filled = {}
    for line, text in block.lines():
        try:
            if text.strip():
                filled[line] = as_row(parse(text, line), "line", line)
        except InputError as error:
            if malformed is None:
                raise
            malformed.add("json", line, str(error).partition(": ")[2])
    return _Rows(list(filled), list(filled.values()))


def _rows_of_array(values: Any) -> _Rows:
    if not isinstance(values, list):
        raise InputError(f"the document must be an array, not {shown(values)}")
    return _as_rows(values, range(1, len(values) + 1), "item")


def _as_rows(values: list[Any], numbers: list[int] | range, unit: str) -> _Rows:
    if set(map(type, values)) == {dict}:
        return _Rows(numbers, values)
    return _Rows(
        numbers, [as_row(value, unit, number) for number, value in zip(numbers, values, strict=True)]
    )


def _joined(blocks: Iterable[_Rows]) -> _Rows:
    numbers, rows = list[int](), []
    for block in blocks:
        numbers += block.numbers
        rows += block.rows
    return _Rows(numbers, rows)


def _field_names(rows: Iterable[Row]) -> list[str]:
    return [as_text(name) for name in dict.fromkeys(chain.from_iterable(rows))]


def _column(rows: list[Row], name: str) -> pa.Array:
    try:
        return pa.array(list(map(dict.get, rows, repeat(name))), pa.large_string()).fill_null("")
    except (pa.ArrowException, UnicodeError):
        return pa.array([as_text(row.get(name)) for row in rows], pa.large_string())


def _read_rows(
    blocks: Iterator[_Rows],
    options: ReadOptions,
    new_sink: SinkFactory,
    unit: str,
    malformed: FaultLog | None = None,
) -> Draft:
    top: list[_Rows] = []
    first: list[Row] = []
    while len(first) < _NAMING_ROWS and (block := next(blocks, None)) is not None:
        top.append(block)
        first += block.rows[: _NAMING_ROWS - len(first)]
    if not first:
        raise InputError("the file is empty: it has no edges")
    names, seen = _field_names(first), set[str]()
    note_first_rows(names, lambda: ((as_text(row.get(name)) for name in names) for row in first))
    columns = choose_columns(names, options, lambda index: _column(first, names[index]).to_pylist())
    table = EdgeTableBuilder(columns, options, new_sink, unit=unit)
    chooser = RowChooser(columns, options, table.faults)
    for numbers, rows in chain(top, blocks):
        cells, lines = chooser.choose([_column(rows, names[index]) for index in chooser.columns], numbers)
        table.add([*map(as_ids, cells[:2]), *cells[2:]], lines)
        seen.update(*rows)
    if malformed:
        chooser.faults.update(malformed)
    draft = table.finish()
    chooser.report(draft)
    if late := sorted(map(as_text, seen.difference(names))):
        draft.report_fields["ignored_columns"] += late
        draft.warnings.append(f"the field {shown(late[0])} is ignored: the first {len(first):,} rows lack it")
    return draft
