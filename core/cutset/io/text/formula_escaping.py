"""Keeping a spreadsheet from running a text cell, in a way that can be undone.

A cell that starts like a formula gets a leading apostrophe. So does one that would look guarded as it
stands, which makes the rule reversible.
"""

import pyarrow as pa
import pyarrow.compute as pc

_FORMULA = r"[' ]*[=+\-@\t\r\n]"


def guard(cells: pa.Array) -> tuple[pa.Array, int]:
    """Return the cells with an apostrophe where they need one, and how many did."""
    risky = pc.match_substring_regex(cells, f"^{_FORMULA}")
    if not risky.true_count:
        return cells, 0
    risky = pc.and_not(risky, pc.match_substring_regex(cells, r"^-\d+(\.\d+)?$"))
    return pc.if_else(risky, pc.utf8_replace_slice(cells, 0, 0, "'"), cells), risky.true_count


def looks_guarded(cells: pa.Array) -> pa.Array:
    return pc.match_substring_regex(cells, f"^'{_FORMULA}")


def unguard(cells: pa.Array) -> pa.Array:
    return pc.if_else(looks_guarded(cells), pc.utf8_slice_codeunits(cells, 1), cells)
