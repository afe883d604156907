"""Excel workbooks. A sheet is written out as CSV, so that it is read exactly as a table in text is."""

import csv
import io
import warnings
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from openpyxl import load_workbook

from cutset.core.errors import CutsetError, InputError, unknown_name
from cutset.io.read.draft import Draft
from cutset.io.read.formats.delimited import read_table
from cutset.io.read.memory_claims import claim_memory
from cutset.io.read.options import ReadOptions
from cutset.io.read.sinks import SinkFactory
from cutset.io.read.sources.compression import zip_members
from cutset.io.read.sources.source import Source, TextBlock
from cutset.io.read.tables.delimiters import HeaderRecognizer
from cutset.io.read.tables.layout import SAMPLE_LINES
from cutset.io.read.tables.names import find_ends, find_numbered_ends, normalised
from cutset.io.read.tables.per_vertex import HeaderRules, PerVertexTable, from_text
from cutset.io.text.messages import listed, shown

_BLOCK_ROWS = 2**15
_MAX_SHEET_ROWS = 2**20


def read(source: Source, options: ReadOptions, new_sink: SinkFactory) -> Draft:
    sheet, others, blocks = _sheet_as_csv(
        source, options.sheet, lambda cells: find_ends(cells) or find_numbered_ends(cells)
    )
    draft = read_table(blocks.__iter__, options.model_copy(update={"delimiter": ","}), new_sink)
    draft.report_fields |= {"format": "xlsx", "delimiter": None}
    if others:
        draft.notes.append(f"the sheet {shown(sheet)} is read, and not {listed(others)}; see --sheet")
    return draft


def read_per_vertex(source: Source, rules: HeaderRules) -> PerVertexTable:
    _, _, blocks = _sheet_as_csv(source, None, rules.recognize)
    return from_text(blocks.__iter__, rules, delimiter=",")


def _sheet_as_csv(
    source: Source, wanted: str | None, recognize: HeaderRecognizer
) -> tuple[str, list[str], list[TextBlock]]:
    """Return the name of the sheet with the table, the names of the other filled sheets, and its CSV."""
    with source.seekable() as file, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")
        zip_members(file, source.limits)
        try:
            book = load_workbook(file, read_only=True, data_only=True, keep_links=False)
            samples = {sheet.title: list(islice(_rows(sheet), SAMPLE_LINES)) for sheet in book.worksheets}
            filled = [name for name, sample in samples.items() if any(map(any, sample))]
            name = wanted if wanted is not None else _choose_sheet(filled, samples, recognize, book)
            if name not in samples:
                raise unknown_name("sheet", name, samples)
            return (
                name,
                [other for other in filled if other != name],
                list(_csv_blocks(_rows(book[name]), _empty_left_columns(samples[name]))),
            )
        except (CutsetError, MemoryError):
            raise
        except Exception as error:
            # openpyxl has no error of its own for a damaged file, and raises whatever the damage leads to.
            raise InputError(f"the workbook is truncated or corrupt ({str(error)[:100]})") from error


def _choose_sheet(
    filled: list[str], samples: dict[str, list[list[str]]], recognize: HeaderRecognizer, book: Any
) -> str:
    """Narrow the filled sheets down by each test in turn, skipping a test that none passes."""
    if not filled:
        raise InputError("the workbook is empty")
    tests = (
        lambda name: book[name].sheet_state == "visible",
        lambda name: any(sum(map(bool, row)) > 1 for row in samples[name]),
        lambda name: any(map(recognize, samples[name])),
        lambda name: normalised(name) in ("edges", "links", "edgelist"),
    )
    for test in tests:
        filled = list(filter(test, filled)) or filled
    if len(filled) > 1:
        raise InputError(f"each of the sheets {listed(filled)} could hold the table; set --sheet")
    return filled[0]


def _rows(sheet: Any) -> Iterator[list[str]]:
    # Some programs write a wrong size, which would cut the table short.
    sheet.reset_dimensions()
    width = size = 0
    for row in islice(sheet.iter_rows(values_only=True), _MAX_SHEET_ROWS):
        cells = list(map(_as_text, row))
        while cells and not cells[-1]:
            cells.pop()
        # A long text is stored once however many cells have it, and an empty cell is not stored at all.
        width = max(width, len(cells))
        size += sum(map(len, cells)) + 2 * width
        claim_memory("reading this sheet", 6 * size, "save it as CSV")
        yield cells


def _as_text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    return "" if value is None else str(value)


def _empty_left_columns(sample: list[list[str]]) -> int:
    """Count the empty columns to the left of a table."""
    starts = [
        next(index for index, cell in enumerate(row) if cell) for row in sample if sum(map(bool, row)) > 1
    ]
    return min(starts, default=0)


def _csv_blocks(rows: Iterable[list[str]], margin: int) -> Iterator[TextBlock]:
    remaining, line, width = (row if any(row[:margin]) else row[margin:] for row in rows), 1, 0
    while block_rows := list(islice(remaining, _BLOCK_ROWS)):
        width = width or max(map(len, block_rows[:SAMPLE_LINES]))
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            row and row + [""] * (width - len(row)) for row in block_rows
        )
        yield TextBlock(line, data := text.getvalue().encode())
        line += data.count(b"\n")
