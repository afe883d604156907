"""Ids, paging and other SQL that every resource shares."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cache
from itertools import islice
from secrets import token_hex
from typing import Any, TypeVar

from sqlalchemy import ColumnElement, Connection, Row, Select, Table, Update, bindparam, or_, select

from cutset.api.errors import NotFound
from cutset.service.records.tables import graphs, jobs, label_index

_INDEXED_LABELS = 4
Item = TypeVar("Item")
AnyRow = Row[*tuple[Any, ...]]
AnySelect = Select[*tuple[Any, ...]]


@dataclass(frozen=True)
class Listing:
    """Which records to list, and which page of them to return."""

    size: int = 100
    after: int | None = None
    """The serial number, or whatever else orders the list, of the last record on the page before."""
    oldest_first: bool = False
    labels: Sequence[tuple[str, str]] = ()
    search: str | None = None
    """Part of a name, an id or a label's value. A job goes by its graph's name."""
    created_after: datetime | None = None
    created_before: datetime | None = None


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
    connection: Connection,
    query: AnySelect,
    table: Table,
    listing: Listing,
    by: str = "serial",
    /,
    **equal: Any,
) -> tuple[Sequence[AnyRow], str | None]:
    """Return a page of rows and the next page's token. Each of `equal` that is set filters by a column.

    The rows are ordered `by` a column of distinct integers.
    """
    order = table.c[by]
    query = query.where(*(table.c[name] == value for name, value in equal.items() if value is not None))
    if listing.search:
        query = query.where(_mentions(connection, table, listing.search))
    if listing.created_after is not None:
        query = query.where(table.c.created_at >= listing.created_after)
    if listing.created_before is not None:
        query = query.where(table.c.created_at < listing.created_before)
    # A join for each of many labels would pass SQLite's limit, and the first few narrow the list enough.
    for key, value in listing.labels[_INDEXED_LABELS:]:
        query = query.where(table.c.labels[key].as_string() == value)
    for key, value in listing.labels[:_INDEXED_LABELS]:
        label = label_index.alias().c
        query = query.where(label.kind == table.name, label.key == key, label.value == value)
        query = query.where(label.serial == table.c.serial)
        # Ordering by the index's copy of the serial spares a sort when many records have the label.
        order = label.serial if by == "serial" else order
    if listing.after is not None:
        query = query.where(order > listing.after if listing.oldest_first else order < listing.after)
    query = query.order_by(order if listing.oldest_first else order.desc()).limit(listing.size + 1)
    rows = connection.execute(query).all()
    token = str(rows[listing.size - 1]._mapping[by]) if len(rows) > listing.size else None
    return rows[: listing.size], token


def _mentions(connection: Connection, table: Table, text: str) -> ColumnElement[bool]:
    """Select the records that have `text` in their name, their id or the value of a label."""

    def has_text(column: ColumnElement[str]) -> ColumnElement[bool]:
        # A Mac stores the accents in a file's name as characters of their own.
        spellings = dict.fromkeys([text, *(unicodedata.normalize(form, text) for form in ("NFC", "NFD"))])
        return or_(*(_contains(connection, column, spelling) for spelling in spellings))

    named = graphs if table is jobs else table
    matches = [has_text(named.c.name)]
    # Any short run of digits is in some id by chance.
    if re.fullmatch("([a-z]+_)?[0-9a-f]{6,20}", text):
        matches += [each.c.id.contains(text, autoescape=True) for each in dict.fromkeys([table, named])]
    label = label_index.c
    labelled = select(label.serial).where(label.kind == table.name, has_text(label.value))
    # Given the other's form, each database may scan all the labels again for every record.
    if connection.dialect.name == "sqlite":
        return or_(*matches, table.c.serial.in_(labelled))
    return or_(*matches, labelled.where(label.serial == table.c.serial).exists())


def _contains(connection: Connection, column: ColumnElement[str], text: str) -> ColumnElement[bool]:
    """Test for `text` in any case. No character of it is a wildcard.

    The pattern lists the cases of each letter, since LIKE knows only those of ASCII on SQLite, and on a
    PostgreSQL with the C locale.
    """
    is_sqlite = connection.dialect.name == "sqlite"

    def pattern(character: str) -> str:
        cases = {character, character.lower(), character.upper(), character.upper().lower()}
        if len(letters := sorted(case for case in cases if len(case) == 1)) > 1:
            return f"[{''.join(letters)}]"
        if is_sqlite:
            return f"[{character}]" if character in "*?[" else character
        return re.escape(character)

    whole = "".join(map(pattern, text))
    return column.bool_op("GLOB")(f"*{whole}*") if is_sqlite else column.regexp_match(whole)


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
