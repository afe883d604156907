"""The middle steps: dealing rows into ranges of the sorted edge table, and merging each range into a file.

All rows of an edge have one key, so they meet in one range, where the ordinary merging takes them.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutset.core.graph.edges import Duplicates, Merging, distinct_edges, edge_keys
from cutset.io.read.draft import with_reverse_arcs
from cutset.io.read.sharded.folder import Folder
from cutset.io.stored_graph import EdgeFile, read_edge_file, write_edge_file

Rows = tuple[NDArray[Any], ...]
"""Sources, targets and perhaps weights."""


@dataclass(frozen=True)
class Plan:
    pieces: int
    bounds: NDArray[np.uint64]
    """The first key of each range but the first."""
    directed: bool
    bipartite: bool
    two_way: bool
    """Whether rows that are marked as undirected stand for an arc each way."""
    duplicates: Duplicates | None

    @property
    def ranges(self) -> int:
        return len(self.bounds) + 1


@dataclass(frozen=True)
class MergedRange:
    file: EdgeFile
    merging: Merging
    """As if the range were the whole table."""
    loops: int
    repeated: tuple[int, int] | None = None
    """If repeats are an error, the ends of the first."""


def deal(folder: Folder, plan: Plan, pieces: Iterable[int]) -> Iterator[dict[int, Rows]]:
    """Yield the rows of each piece, as positions, by the range that they belong to."""
    sources = folder.get("sources")["position"].to_numpy()
    targets = folder.get("targets")["position"].to_numpy() if plan.bipartite else sources
    for piece in pieces:
        table = folder.get(f"rows-{piece}")
        source, target, weights = with_reverse_arcs(
            sources.take(table["source"].to_numpy()),
            targets.take(table["target"].to_numpy()),
            table["weight"].to_numpy() if "weight" in table.column_names else None,
            table["undirected"].to_numpy() if plan.two_way else None,
        )
        del table
        yield _by_range((source, target) if weights is None else (source, target, weights), plan)


def _by_range(rows: Rows, plan: Plan) -> dict[int, Rows]:
    ranges = np.searchsorted(plan.bounds, edge_keys(rows[0], rows[1], directed=plan.directed), "right")
    starts = [0, *np.cumsum(np.bincount(ranges)).tolist()]
    order = np.argsort(ranges.astype(np.min_scalar_type(plan.ranges)), kind="stable")
    return {
        number: tuple(column.take(order[start:end]) for column in rows)
        for number, (start, end) in enumerate(pairwise(starts))
        if end > start
    }


def merge_range(folder: Folder, plan: Plan, name: str, parts: list[Rows]) -> MergedRange:
    """Merge all the rows of a range into the file `name`. `parts` is emptied, to free their memory."""
    if not parts:
        return MergedRange(EdgeFile(name, 0, False), Merging(), 0)
    source, target, *given = map(np.concatenate, zip(*parts, strict=True))
    parts.clear()
    repeated, strict = None, plan.duplicates == "error"
    first, second, weights, merging = distinct_edges(
        source, target, given[0] if given else None, plan.directed, "sum" if strict else plan.duplicates, int
    )
    if strict and merging.merged:
        kept = given[0] > 0 if given else slice(None)
        keys = np.sort(edge_keys(source[kept], target[kept], directed=plan.directed))
        repeated = divmod(int(keys[(keys[1:] == keys[:-1]).argmax()]), 2**32)
    del source, target, given
    weighted = weights is not None and bool((weights != 1).any())
    file = write_edge_file(
        folder.filesystem, folder.path, name, [(first, second, weights)], weighted=weighted
    )
    return MergedRange(file, merging, int(np.count_nonzero(first == second)), repeated)


def total_merging(ranges: list[MergedRange]) -> Merging:
    """Return what merging all the rows together would have said."""
    linked = [part.merging.mirrored for part in ranges if part.file.edges > part.loops]
    counts = ("rows", "zero_weight", "merged", "reciprocal")
    totals = {count: sum(getattr(part.merging, count) for part in ranges) for count in counts}
    return Merging(**totals, mirrored=bool(linked) and all(linked))


def count_both_rows(folder: Folder, part: MergedRange) -> MergedRange:
    """Rewrite a range that lists each edge in both directions, in a table that as a whole does not."""

    def doubled() -> Iterator[Rows]:
        for source, target, weights in read_edge_file(folder.filesystem, folder.path, part.file):
            yield source, target, np.where(source == target, 1.0, 2.0) * (1 if weights is None else weights)

    weighted = any((block[2] != 1).any() for block in doubled())
    name = part.file.name.replace(".parquet", "-summed.parquet")
    file = write_edge_file(folder.filesystem, folder.path, name, doubled(), weighted=weighted)
    return replace(part, file=file, merging=replace(part.merging, mirrored=False))
