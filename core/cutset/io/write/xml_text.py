"""Making XML from Arrow columns, a block of rows at a time."""

import pyarrow as pa
import pyarrow.compute as pc

TEXT = pa.large_string()
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>\n'
FORBIDDEN = r"[\x00-\x08\x0b\x0c\x0e-\x1f\x{fffe}\x{ffff}]"
"""The characters that XML cannot hold, even as references."""
_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "\t": "&#9;", "\n": "&#10;", "\r": "&#13;"}


def join(*items: str | pa.Array) -> pa.Array:
    """Concatenate text and columns row by row. A row with a null is null."""
    texts = (pa.scalar(item, TEXT) if isinstance(item, str) else item.cast(TEXT) for item in (*items, ""))
    return pc.binary_join_element_wise(*texts)


def escape_markup(text: pa.Array) -> pa.Array:
    # Each replacement copies all of the text, and most text needs none.
    if pc.any(pc.match_substring_regex(text, f"[{''.join(_ESCAPES)}]")).as_py():
        for character, escape in _ESCAPES.items():
            text = pc.replace_substring(text, character, escape)
    return text
