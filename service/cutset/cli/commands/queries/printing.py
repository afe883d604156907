"""Printing the answers to queries: as a table for a person, or whole as lines of JSON."""

from collections.abc import Mapping, Sequence
from typing import Any

from cutset.cli.output.console import say
from cutset.cli.output.tables import print_rows, print_table

Row = Mapping[str, Any]

SHOWN_VALUES = 3
SHOWN_NUMERIC = 4
SHOWN_CHARACTERS = 30
_ALWAYS = ("community", "size", "density", "conductance")
_FIGURES = (
    *("community", "parent", "stable_id", "size"),
    *("row_vertices", "column_vertices", "density", "conductance"),
)


def print_items(rows: Sequence[Row], *, as_json: bool) -> None:
    """Print rows that all have the same fields."""
    if as_json:
        print_rows(rows, (), as_json=True)
    elif rows:
        print_table(list(rows[0]), [list(row.values()) for row in rows])
    else:
        say("There are none.")


def print_communities(rows: Sequence[Row], sort: str, *, as_json: bool) -> None:
    """Print communities. The table has the main figures, that of `sort`, and a description."""
    if not as_json:
        given = [name for name in _FIGURES if name in _ALWAYS or any(row[name] is not None for row in rows)]
        numeric = list(dict.fromkeys(entry["attribute"] for row in rows for entry in row["numeric"]))
        described = any(row["distinctive"] for row in rows)
        rows = [_as_shown(row, [*given, sort], numeric[:SHOWN_NUMERIC], described) for row in rows]
    print_items(rows, as_json=as_json)


def _as_shown(row: Row, figures: Sequence[str], numeric: Sequence[str], described: bool) -> Row:
    shown = {name: row[name] for name in figures}
    sums = {entry["attribute"]: entry for entry in row["numeric"]}
    for name in numeric:
        shown |= {f"{kind} of {name}": sums.get(name, {}).get(kind) for kind in ("sum", "mean")}
    shown["central_names"] = ", ".join(map(_short, row["central_names"]))
    if described:
        values = [
            f"{entry['attribute']}={_short(entry['value'])} ({entry['share']:.0%})"
            for entry in row["distinctive"][:SHOWN_VALUES]
        ]
        shown["distinctive"] = ", ".join(values) or None
    return shown


def _short(text: str) -> str:
    return text if len(text) <= SHOWN_CHARACTERS else f"{text[: SHOWN_CHARACTERS - 1]}…"
