"""Ids, paging and other SQL that every resource shares."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from itertools import islice
from secrets import token_hex
from typing import Any, TypeVar

from sqlalchemy import Connection, Row, Select, Table, Update, bindparam

from cutset.api.errors import NotFound
from cutset.service.records.tables import label_index

_INDEXED_LABELS = 4
Item = TypeVar("Item")
AnyRow = Row[*tuple[Any, ...]]
AnySelect = Select[*tuple[Any, ...]]


@dataclass(frozen=True)
class Listing:
    """Which page of a list to return."""

    size: int = 100
    after: int | None = None
    """The serial number of the last record on the page before."""
    oldest_first: bool = False
    labels: Sequence[tuple[str, str]] = ()


def new_id(kind: str) -> str:
    return f"{kind}_{token_hex(10)}"


def now() -> datetime:
    return datetime.now(UTC)


def chunks(items: Iterable[Item], size: int = 2000) -> Iterator[list[Item]]:
    """Split values into lists, since a SQL statement takes a limited number of parameters."""
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def fetch_one(connection: Connection, query: AnySelect, kind: str, name: str, **given: Any) -> AnyRow:
    row = connection.execute(query, given).first()
    if row is None:
        raise NotFound(f"there is no {kind} {name!r}")
    return row


def fetch_page(
    connection: Connection, query: AnySelect, table: Table, listing: Listing, **equal: Any
) -> tuple[Sequence[AnyRow], str | None]:
    """Return a page of rows and the next page's token. Each of `equal` that is set filters by a column."""
    serial = table.c.serial
    query = query.where(*(table.c[name] == value for name, value in equal.items() if value is not None))
    # A join for each of many labels would pass SQLite's limit, and the first few narrow the list enough.
    for key, value in listing.labels[_INDEXED_LABELS:]:
        query = query.where(table.c.labels[key].as_string() == value)
    for key, value in listing.labels[:_INDEXED_LABELS]:
        label = label_index.alias().c
        query = query.where(label.kind == table.name, label.key == key, label.value == value)
        query = query.where(label.serial == table.c.serial)
        # Ordering by the index's copy of the serial spares a sort when many records have the label.
        serial = label.serial
    if listing.after is not None:
        query = query.where(serial > listing.after if listing.oldest_first else serial < listing.after)
    query = query.order_by(serial if listing.oldest_first else serial.desc()).limit(listing.size + 1)
    rows = connection.execute(query).all()
    return rows[: listing.size], str(rows[listing.size - 1].serial) if len(rows) > listing.size else None


def update_each(connection: Connection, table: Table, changes: Iterable[tuple[str, dict[str, Any]]]) -> None:
    """Give each id its own values, with one statement for all that set the same columns."""
    alike: dict[tuple[str, ...], list[dict[str, Any]]] = {}
    for record, values in changes:
        alike.setdefault(tuple(values), []).append({"record": record, **values})
    for rows in alike.values():
        connection.execute(_update_one(table), rows)


@cache
def _update_one(table: Table) -> Update:
    return table.update().where(table.c.id == bindparam("record"))
