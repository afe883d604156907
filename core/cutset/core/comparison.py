"""How far two partitions agree. Only the overlaps that exist are held, so any number of groups will do."""

from typing import Any, Literal, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel, ConfigDict, Field

from cutset.core.errors import InputError
from cutset.core.results.assignment import align, as_assignment

Counts = NDArray[np.int64]
Side = Literal["row", "column"]


class Comparison(BaseModel):
    """The agreement of two partitions, over the vertices that both have."""

    model_config = ConfigDict(frozen=True)

    vertices: int = Field(description="How many vertices are in both, and so were compared.")
    only_in_first: int
    only_in_second: int
    communities_in_first: int
    communities_in_second: int
    nmi: float = Field(description="Mutual information over the mean of the two entropies.")
    adjusted_rand: float = Field(description="1 for equal partitions, and about 0 for unrelated ones.")
    fraction_correct: float = Field(description="Under the best one-to-one matching of communities.")


class Overlaps(NamedTuple):
    """The non-empty cells of a contingency table, sorted by row, and its margins."""

    rows: Counts
    columns: Counts
    counts: Counts
    row_sizes: Counts
    column_sizes: Counts


def compare(first: Any, second: Any, *, side: Side | None = None) -> Comparison:
    """Compare two partitions: results, mappings from id to label, or tables of `vertex` and `community`.

    Vertices are matched by id, and those that one partition lacks are counted and left out.
    `side` compares only the rows or only the columns of a bipartite graph.

    >>> compare({"a": 0, "b": 0, "c": 1}, {"a": "x", "b": "x", "c": "y"}).nmi
    1.0
    """
    tables = [on_side(as_assignment(partition), side) for partition in (first, second)]
    # Ids are looked up in the table that tells sides apart, if only one does.
    known = max(tables, key=lambda table: "side" in table.column_names)
    sideless = any("side" not in table.column_names for table in tables)
    if sideless and "side" in known.column_names and len(known["vertex"].unique()) < len(known):
        raise InputError(
            "rows and columns share ids, and one partition has no side column: set side to row or column"
        )
    one, other = (align(known, table) for table in tables)
    shared = one.listed & other.listed
    _check_shared(shared.any())
    first_size, second_size = (int(np.count_nonzero(found.listed)) + found.unknown for found in (one, other))
    return compare_overlaps(overlaps(one.labels[shared], other.labels[shared]), first_size, second_size)


def compare_overlaps(cells: Overlaps, first_size: int, second_size: int) -> Comparison:
    """Compare two partitions of these many vertices, given the overlaps of their communities."""
    count = int(cells.counts.sum())
    return Comparison(
        vertices=count,
        only_in_first=first_size - count,
        only_in_second=second_size - count,
        communities_in_first=len(cells.row_sizes),
        communities_in_second=len(cells.column_sizes),
        nmi=_nmi(cells),
        adjusted_rand=_adjusted_rand(cells),
        fraction_correct=_fraction_correct(cells),
    )


def nmi(first: ArrayLike, second: ArrayLike) -> float:
    """Return the mutual information of two aligned lists of labels, over the mean of their entropies."""
    return _nmi(overlaps(first, second))


def adjusted_rand(first: ArrayLike, second: ArrayLike) -> float:
    """Return the adjusted Rand index (Hubert and Arabie 1985) of two aligned lists of labels."""
    return _adjusted_rand(overlaps(first, second))


def fraction_correct(first: ArrayLike, second: ArrayLike) -> float:
    """Return the share of vertices that agree under the best one-to-one matching of the groups."""
    return _fraction_correct(overlaps(first, second))


def overlaps(first: ArrayLike, second: ArrayLike) -> Overlaps:
    """Count the vertices that each pair of groups shares."""
    one, other = np.asarray(first), np.asarray(second)
    if one.ndim != 1 or one.shape != other.shape or not len(one):
        raise InputError(
            f"expected two lists of labels of one length, not shapes {one.shape} and {other.shape}"
        )
    (row, row_sizes), (column, column_sizes) = _numbered(one), _numbered(other)
    cells, counts = np.unique(row * len(column_sizes) + column, return_counts=True)
    rows, columns = np.divmod(cells, len(column_sizes))
    return Overlaps(rows, columns, counts, row_sizes, column_sizes)


def counted_overlaps(first: Counts, second: Counts, counts: Counts) -> Overlaps:
    """Return the overlaps of distinct, sorted pairs of labels, each of which `counts` vertices have."""
    _check_shared(len(counts))
    rows, columns = _numbered(first)[0], _numbered(second)[0]
    sizes = (np.bincount(lines, counts).astype(np.int64) for lines in (rows, columns))
    return Overlaps(rows, columns, counts, *sizes)


def _numbered(labels: NDArray[Any]) -> tuple[Counts, Counts]:
    """Return labels numbered from 0 in sorted order, and each one's count. Small integers need no sorting."""
    if labels.dtype.kind in "iu" and labels.min() >= 0 and labels.max() <= len(labels):
        labels = labels.astype(np.int64, copy=False)
        sizes = np.bincount(labels)
        return labels if sizes.all() else (np.cumsum(sizes > 0) - 1)[labels], sizes[sizes > 0]
    return np.unique(labels, return_inverse=True, return_counts=True)[1:]


def on_side(table: pa.Table, side: Side | None, *, keep: bool = False) -> pa.Table:
    """Return the rows of one side, and unless `keep`, without the column that says so."""
    if side is None or "side" not in table.column_names:
        return table
    return table.filter(pc.field("side") == side).drop_columns([] if keep else ["side"])


def _check_shared(any_shared: object) -> None:
    if not any_shared:
        raise InputError("the two partitions have no vertex in common")


def _equal(cells: Overlaps) -> bool:
    return len(cells.counts) == len(cells.row_sizes) == len(cells.column_sizes)


def _nmi(cells: Overlaps) -> float:
    if _equal(cells):
        return 1.0
    separate = _entropy(cells.row_sizes) + _entropy(cells.column_sizes)
    return max(0.0, 2 * (separate - _entropy(cells.counts)) / separate)


def _entropy(sizes: Counts) -> float:
    shares = np.sort(sizes) / sizes.sum()
    return float(-(shares * np.log(shares)).sum())


def _adjusted_rand(cells: Overlaps) -> float:
    if _equal(cells):
        return 1.0
    # Python's integers, because the products pass 64 bits from about 80,000 vertices on.
    both, one, other, pairs = (
        int((sizes * (sizes - 1) // 2).sum())
        for sizes in (cells.counts, cells.row_sizes, cells.column_sizes, cells.counts.sum(keepdims=True))
    )
    return 2 * (both * pairs - one * other) / ((one + other) * pairs - 2 * one * other)


def _fraction_correct(cells: Overlaps) -> float:
    from cutset.core.results.matching import heaviest_matching

    return heaviest_matching(cells.rows, cells.columns, cells.counts) / int(cells.counts.sum())
