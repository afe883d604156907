"""Escaping text cells that a spreadsheet would run as formulas, in a way that can be undone.

A cell that starts like a formula gets a leading apostrophe. So does a cell that already looks escaped, so
that removing one apostrophe always restores the original.
"""

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"[' ]*[=+\-@\t\r\n]"


def escape_formulas(cells: pa.Array) -> tuple[pa.Array, int]:
    """Return the cells with an apostrophe where they need one, and how many did."""
    risky = pc.match_substring_regex(cells, f"^{_FORMULA}")
    if not risky.true_count:
        return cells, 0
    # Negative numbers are harmless.
    risky = pc.and_not(risky, pc.match_substring_regex(cells, r"^-\d+(\.\d+)?$"))
    return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells), risky.true_count


def looks_escaped(cells: pa.Array) -> pa.Array:
    return pc.match_substring_regex(cells, f"^'{_FORMULA}")


def unescape_formulas(cells: pa.Array) -> pa.Array:
    return pc.if_else(looks_escaped(cells), pc.utf8_slice_codeunits(cells, 1), cells)
