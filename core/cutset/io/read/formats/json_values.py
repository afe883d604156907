"""Parsing JSON, and turning its values into rows and text."""

import json
import re
from collections.abc import Iterator
from typing import Any

from cutset.core.errors import InputError
from cutset.io.text.messages import shown

# Numbers stay as they are written, so that the ids 1.10 and 1.1 stay apart.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str, strict=False)

Row = dict[str, Any]
NumberedRow = tuple[int, Row]
"""A row, with its line or its number in an array."""


def parse(text: str, line: int) -> Any:
    """Parse a value that starts on some line of a file."""
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        place = f"line {line + error.lineno - 1}, column {error.colno}"
        raise InputError(f"{place}: the JSON is truncated or malformed ({error.msg})") from error
    except RecursionError:
        raise InputError(f"line {line}: the JSON is nested too deeply") from None


def rows_of_array(values: Any, what: str) -> Iterator[NumberedRow]:
    if not isinstance(values, list):
        raise InputError(f"{what} must be an array, not {shown(values)}")
    return ((number, as_row(value, "item", number)) for number, value in enumerate(values, 1))


def as_row(value: Any, unit: str, number: int) -> Row:
    """Return an object as it is, and an array as the source, the target and the weight of an edge."""
    if isinstance(value, dict):
        return value
    if isinstance(value, list) and len(value) in (2, 3):
        row = dict(zip(("source", "target", "weight"), value, strict=False))
        return row | row.pop("weight") if isinstance(row.get("weight"), dict) else row
    raise InputError(
        f"{unit} {number}: expected an object, or a source, a target and perhaps a weight, not {shown(value)}"
    )


def as_text(value: Any) -> str:
    text = value if isinstance(value, str) else "" if value is None else json.dumps(value, ensure_ascii=False)
    if not text.isascii() and re.search("[\ud800-\udfff]", text):
        raise InputError(f"{shown(text)} holds half of a Unicode character")
    return text
