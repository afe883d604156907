"""What names a group of a table's rows: its value in each column of `group_by`, as text."""

from collections.abc import Iterable, Mapping
from urllib.parse import quote

from cutset.io.text.messages import shown

GroupKey = Mapping[str, str | None]
"""By the name of the column. A missing or an empty value is None."""

MAX_GROUPS = 50_000
MAX_VALUE_LENGTH = 512


def described(key: GroupKey, *, names: bool = True) -> str:
    """Return what messages call a group, or without `names`, what a list of groups does.

    >>> described({"tenant": "007", "region": None})
    "tenant='007', region=null"
    """
    if not names:
        return ", ".join("null" if value is None else value for value in key.values())
    return ", ".join(f"{name}={'null' if value is None else shown(value)}" for name, value in key.items())


def joined_values(values: Iterable[str | None]) -> str:
    """Return one ASCII text for a group's values, which tells it from the table's other groups."""
    return "/".join(quote(value or "", safe="", errors="replace") for value in values)


def sort_key(key: GroupKey) -> list[tuple[bool, bool, int, str]]:
    """Put groups in order: numbers by size, then text, and missing values last."""
    return [
        (value is None, not (digits := (value or "").isdecimal()), len(value or "") * digits, value or "")
        for value in key.values()
    ]
