"""The files that answer questions about a stored result's communities, and the reading of them.

They follow from the result and its graph, so they are written only when first needed, beside the result:

- `members`: every vertex, by community and then by centrality;
- `links`: the links between communities, heaviest first;
- `neighbours`: each link under both of its communities;
- `communities`: the figures, and where each community's rows start in `members` and `neighbours`.
"""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from fsspec import AbstractFileSystem

from cutset.core.communities import community_figures, community_links, community_members
from cutset.core.graph import Graph
from cutset.core.result import Result
from cutset.io.stored_table import StoredTable

INDEX_LAYOUT = 1
ROWS_PER_GROUP = 2**13
_PLACES = ["first_member", "first_link"]

Bounds = Mapping[str, tuple[float | None, float | None]]
"""The least and the greatest value that each named figure may have."""


def write_index(
    graph: Graph, result: Result, create: Callable[[str], AbstractContextManager[IO[bytes]]]
) -> None:
    """Write the index through `create`, which opens a file in the result's folder that appears only whole."""

    def write(name: str, table: pa.Table) -> None:
        repeating = [column for column in table.column_names if column not in ("vertex", "central", *_PLACES)]
        with create(_filename(name)) as file:
            pq.write_table(
                table, file, row_group_size=ROWS_PER_GROUP, use_dictionary=repeating, write_statistics=False
            )

    figures = community_figures(graph, result)
    sizes = figures["size"].to_numpy()
    first_member = np.cumsum(sizes) - sizes
    members = community_members(graph, result)
    central = members["vertex"].take(first_member)
    write("members", members.drop_columns("community"))
    del members
    links = community_links(graph, result)
    write("links", links)
    ends = np.column_stack([links["source"], links["target"]]).ravel()
    write("neighbours", links.take(np.argsort(ends, kind="stable") // 2))
    counts = np.bincount(ends, minlength=len(sizes))
    more = {
        "central": central,
        "links": counts,
        "first_member": first_member,
        "first_link": np.cumsum(counts) - counts,
    }
    # Readers take this file to mean that the others are there.
    write("communities", pa.table(dict(zip(figures.column_names, figures.columns, strict=True)) | more))


class ResultIndex:
    """Opening raises `FileNotFoundError` until the index is written. A query holds only a few row groups."""

    def __init__(self, filesystem: AbstractFileSystem, path: str) -> None:
        self.communities, self._members, self._neighbours, self.links = (
            StoredTable(filesystem, f"{path}/{_filename(name)}")
            for name in ("communities", "members", "neighbours", "links")
        )
        self.figures = [name for name in self.communities.schema.names if name not in _PLACES]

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


def _filename(name: str) -> str:
    return f"index{INDEX_LAYOUT}-{name}.parquet"
