"""Converting cells to ids, vertex numbers and attributes, and recording the rows that cannot be."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.graph.ids import id_column
from cutset.io.read.faults import FaultLog
from cutset.io.text.arrays import as_ids, is_empty, is_text
from cutset.io.text.messages import shown

Lines = Sequence[int] | NDArray[np.int64]
"""The line that each cell of a column came from."""

FLOAT_PATTERN = r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|nan|inf|infinity)"
THOUSANDS_GAPS = " '’\u00a0\u202f"
"""The spaces and apostrophes that may separate thousands."""
_GROUPED = rf"\d{{1,3}}(?:[.,{THOUSANDS_GAPS}]\d{{3}})+(?:[.,]\d+)?"
_UNGROUPED = r"\d*[.,]?\d+(?:e[+-]?\d+)?"
_NUMBER = re.compile(rf"{FLOAT_PATTERN}|[+\-−]?(?:{_GROUPED}|{_UNGROUPED}) ?%?", re.IGNORECASE | re.ASCII)


def is_number(cell: str) -> bool:
    """Whether a cell is a number under some convention for decimals and thousands."""
    return len(cell) < 400 and _NUMBER.fullmatch(cell) is not None


def decode_column(cells: pa.Array) -> pa.Array:
    """Return a dictionary, view or null column as an ordinary array, and check that any text is valid."""
    if pa.types.is_dictionary(cells.type):
        cells = cells.dictionary_decode()
    if pa.types.is_string_view(cells.type) or pa.types.is_null(cells.type):
        cells = cells.cast(pa.large_string())
    if is_text(cells.type):
        cells.validate(full=True)
    return cells


def typed_ids(cells: pa.Array) -> pa.Array:
    """Return a typed column as integer or text ids. Missing ids become null, for the caller to count."""
    if pa.types.is_floating(cells.type):
        cells = pa.array(cells.to_numpy(zero_copy_only=False), from_pandas=True)
    if cells.null_count or is_text(cells.type):
        return cells
    if pa.types.is_decimal(cells.type) and cells.type.scale == 0:
        return as_ids(cells.cast(pa.string()))
    return id_column(cells).chunk(0) if len(cells) else cells


def as_attribute(cells: pa.Array) -> pa.Array:
    """Return text cells as integers or floats if all are written as such. Empty cells become null."""
    cells = pc.if_else(pc.equal(cells, ""), None, cells)
    filled = cells.drop_null()
    if pa.types.is_integer(as_ids(filled).type):
        return cells.cast(pa.int64())
    decimal = pc.match_substring_regex(filled, r"^-?(0|[1-9]\d{0,14})(\.\d+)?([eE][+-]?\d+)?$")
    return cells.cast(pa.float64()) if len(filled) and not decimal.false_count else cells


def check_ids(columns: Sequence[pa.Array], roles: Sequence[str], lines: Lines, faults: FaultLog) -> None:
    """Record the rows that lack an id. `roles` says what the messages call each column."""
    seen = np.zeros(len(lines), bool)
    for cells, role in zip(columns, roles, strict=True):
        if is_text(cells.type) or cells.null_count:
            missing = is_empty(cells) if is_text(cells.type) else seen
            if cells.null_count:
                missing = missing | cells.is_null().to_numpy(zero_copy_only=False)
            if len(rows := np.flatnonzero(missing & ~seen)):
                faults.add("id", int(lines[rows[0]]), f"the row has no {role}", len(rows))
                seen = seen | missing


def as_positions(cells: pa.Array, count: int, lines: Lines, faults: FaultLog) -> NDArray[np.uint32]:
    """Return vertex numbers from 1 to `count` as positions from 0, recording those that are not."""
    try:
        numbers = cells.cast(pa.int64()).to_numpy()
    except pa.ArrowInvalid:
        numbers = pc.if_else(pc.match_substring_regex(cells, r"^\d{1,18}$"), cells, "0")
        numbers = numbers.cast(pa.int64()).to_numpy()
    if len(numbers) and (numbers.min() < 1 or numbers.max() > count):
        bad = np.flatnonzero((numbers < 1) | (numbers > count))
        cause = f"expected a vertex number from 1 to {count:,}, not {shown(cells[bad[0]].as_py())}"
        faults.add("id", int(lines[bad[0]]), cause, count_lines(lines, bad))
    positions: NDArray[np.uint32] = numbers.astype(np.uint32)
    positions -= 1
    return positions


def count_lines(lines: Lines, rows: NDArray[Any]) -> int:
    """Count the distinct lines that some cells came from."""
    return len(rows) if isinstance(lines, range) else len(np.unique(np.asarray(lines)[rows]))
