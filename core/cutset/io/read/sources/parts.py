"""`Parts`, the files that make up one version of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pyarrow as pa


@dataclass(frozen=True)
class Parts:
    """It is made from names and logs alone, so parts can be left out before any is fetched or opened."""

    folder: Path
    sizes: Mapping[str, int]
    """The bytes of each part, by its path within `folder`, in the order in which they are read."""
    keys: Mapping[str, pa.Array]
    """The partition columns, with a value for each part."""
    format: str | None = None
    """The kind of table, if a log defines it. Otherwise the parts' own format tells."""
    schema: pa.Schema | None = None
    """The table's columns, if a log defines them."""
    stored_as: Mapping[str, str | int] = field(default_factory=dict)
    """The name or the Parquet field id of each column that the parts hold under another."""
    kept_rows: Mapping[str, pa.Array] = field(default_factory=dict)
    """For each part that has deleted rows, which rows are left. Those past the end of the array are."""
    is_declared: bool = True
    """Whether the folder says that it is one table, and is not merely a folder of files."""
    notes: Sequence[str] = ()
    bounds: Mapping[str, tuple[pa.Array, pa.Array]] = field(default_factory=dict)
    """The lowest and the highest value in each part, or null, for the columns of which a log records them."""
    skipped: int = 0
    """How many further parts the table has, which can hold no chosen row."""


Snapshot = Path | Parts | pa.Table
"""One version of a file or of a table, on this host's disk or in memory."""
