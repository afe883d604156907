"""The files that answer questions about a stored result's communities, and the reading of them.

They follow from the result and its graph, so `index_writer` puts them beside it only when first needed:

- `members`: every vertex, by community and then by centrality;
- `links`: the links between communities, heaviest first;
- `neighbours`: each link under both of its communities;
- `communities`: the figures, and where each community's rows start in `members` and `neighbours`.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from fsspec import AbstractFileSystem

from cutset.io.store.parquet_file import StoredTable

INDEX_LAYOUT = 1
OFFSET_COLUMNS = ["first_member", "first_link"]

Bounds = Mapping[str, tuple[float | None, float | None]]
"""The least and the greatest value that each named figure may have."""


def open_index_file(filesystem: AbstractFileSystem, path: str, name: str) -> StoredTable:
    return StoredTable(filesystem, f"{path}/{index_filename(name)}")


def index_filename(name: str) -> str:
    return f"index{INDEX_LAYOUT}-{name}.parquet"


class ResultIndex:
    """Opening raises `FileNotFoundError` until the index is written. A query holds only a few row groups."""

    def __init__(self, filesystem: AbstractFileSystem, path: str) -> None:
        self.communities, self._members, self._neighbours, self.links = (
            open_index_file(filesystem, path, name)
            for name in ("communities", "members", "neighbours", "links")
        )
        self.figures = [name for name in self.communities.schema.names if name not in OFFSET_COLUMNS]

    def community(self, number: int) -> dict[str, Any]:
        """Return the row of a community that exists."""
        row: dict[str, Any] = self.communities.slice(number, 1).to_pylist()[0]
        return row

    def members(self, community: Mapping[str, Any], offset: int, length: int) -> pa.Table:
        return self._members.slice(
            community["first_member"] + offset, min(length, community["size"] - offset)
        )

    def links_of(self, community: Mapping[str, Any], offset: int, length: int) -> pa.Table:
        return self._neighbours.slice(
            community["first_link"] + offset, min(length, community["links"] - offset)
        )

    def select(
        self, *, sort: str, descending: bool, bounds: Bounds, after: int | None, length: int
    ) -> tuple[pa.Table, int]:
        """Return the communities within `bounds` that follow the community `after`, and how many match.

        Nulls come last, and ties are in order of number.
        """
        if sort == "size" and descending and not bounds:
            start = 0 if after is None else after + 1
            return self.communities.slice(start, length, self.figures), self.communities.num_rows

        def sort_keys(rows: pa.Table) -> Any:
            values = rows[sort].to_numpy().astype(np.float64)
            return np.where(np.isnan(values), np.inf, -values if descending else values)

        last = None if after is None else sort_keys(self.communities.slice(after, 1, [sort]))[0]
        best, best_keys, total = np.empty(0, np.int64), np.empty(0), 0
        for rows in self.communities.scan(list({"community", sort, *bounds})):
            numbers, keys, kept = rows["community"].to_numpy(), sort_keys(rows), np.ones(len(rows), bool)
            for name, (least, most) in bounds.items():
                values = rows[name].to_numpy()
                kept &= (values >= (-np.inf if least is None else least)) & (
                    values <= (np.inf if most is None else most)
                )
            total += int(kept.sum())
            if last is not None:
                kept &= (keys > last) | ((keys == last) & (numbers > after))
            if len(best) == length:
                kept &= keys < best_keys[-1]
            best, best_keys = np.append(best, numbers[kept]), np.append(best_keys, keys[kept])
            top = np.argsort(best_keys, kind="stable")[:length]
            best, best_keys = best[top], best_keys[top]
        return self.communities.take(best, self.figures), total
