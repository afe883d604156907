"""Printing the service's records: a list as a table, and one record a field to a line."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from typing import Any

from cutset.cli.output.console import printable


def print_rows(rows: Iterable[Mapping[str, Any]], columns: Sequence[str], *, as_json: bool) -> None:
    """Print some columns as a table, or each whole row as a line of JSON. A column may be `a.b`."""
    if as_json:
        for row in rows:
            print(_json(row))
        return
    records = (dict(_flattened(row)) for row in rows)
    names = [column.rpartition(".")[2] for column in columns]
    print_table(names, ([fields.get(column) for column in columns] for fields in records))


def print_table(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    lines = [[printable(name.replace("_", " ").upper()) for name in names]]
    lines += ([_format_value(value) for value in row] for row in rows)
    widths = [max(map(len, cells)) for cells in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())


def print_record(record: Mapping[str, Any], *, as_json: bool) -> None:
    if as_json:
        print(_json(record))
        return
    fields = {printable(name): value for name, value in _flattened(record) if value not in (None, [])}
    width = max(map(len, fields))
    for name, value in fields.items():
        print(f"{name:<{width}}  {_format_value(value)}")


def _flattened(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in record.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def _format_value(value: Any) -> str:
    if value is None:
        return "-"
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%dT%H:%M:%SZ")
    if isinstance(value, float):
        return f"{value:.0f}" if 1e5 <= abs(value) < 1e15 else f"{value:.6g}"
    return printable(value if isinstance(value, str) else _json(value))


def _json(value: Any) -> str:
    from pydantic_core import to_json

    return to_json(value, ensure_ascii=True, inf_nan_mode="null").decode()
