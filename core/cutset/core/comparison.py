"""How far two partitions agree."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field

from cutset.core.blocks.block_table import BlockTable, MemoryTable
from cutset.core.errors import InputError
from cutset.core.results.assignment import (
    ABSENT,
    Side,
    as_assignment,
    look_up,
    needs_sides,
    on_side,
    with_numbered_labels,
)
from cutset.core.results.contingency import (
    CheckSize,
    Contingency,
    Counts,
    any_size,
    contingency,
    contingency_of_blocks,
)
from cutset.core.results.expected_information import expected_mutual_information
from cutset.core.results.foreign_ids import with_common_ids
from cutset.core.results.result import Result


class Comparison(BaseModel):
    """The agreement of two partitions, over the vertices that both have."""

    model_config = ConfigDict(frozen=True)

    vertices: int = Field(description="How many vertices are in both, and so were compared.")
    only_in_first: int
    only_in_second: int
    communities_in_first: int
    communities_in_second: int
    nmi: float = Field(description="Mutual information over the mean of the two entropies.")
    ami: float = Field(description="The same, adjusted for chance: about 0 for unrelated partitions.")
    adjusted_rand: float = Field(description="1 for equal partitions, and about 0 for unrelated ones.")
    fraction_correct: float = Field(description="Under the best one-to-one matching of communities.")


def compare(first: Any, second: Any, *, side: Side | None = None) -> Comparison:
    """Compare two partitions: results, mappings from id to label, or tables of `vertex` and `community`.

    Vertices are matched by id, and those that one partition lacks are counted and left out.
    `side` compares only the rows or only the columns of a bipartite graph.

    >>> compare({"a": 0, "b": 0, "c": 1}, {"a": "x", "b": "x", "c": "y"}).nmi
    1.0
    """
    given = (
        as_assignment(one, beside=other if isinstance(other, Result) else None)
        for one, other in ((first, second), (second, first))
    )
    tables = [on_side(table, side) for table in with_common_ids(*given)]
    one, other = (with_numbered_labels(table)[0] for table in tables)
    return _compare(_with_sides(*map(MemoryTable, tables)), one, other, any_size)


def compare_in_blocks(
    first: BlockTable, second: BlockTable, side: Side | None = None, check_size: CheckSize = any_size
) -> Comparison:
    """Compare two partitions whose labels are integers, holding only a block of each at a time."""
    first, second = (table.map(partial(on_side, side=side)) for table in (first, second))
    return _compare(_with_sides(first, second), first, second, check_size)


def _with_sides(first: BlockTable, second: BlockTable) -> BlockTable:
    """Return the partition that tells sides apart if only one does, and otherwise the first."""
    return max(first, second, key=lambda table: table.has_column("side"))


def _compare(known: BlockTable, first: BlockTable, second: BlockTable, check_size: CheckSize) -> Comparison:
    """Compare the labels that two partitions give to the `known` vertices."""
    if needs_sides(known, first) or needs_sides(known, second):
        raise InputError(
            "rows and columns share ids, and one partition has no side column: set side to row or column"
        )
    sizes = [first.count_rows(), second.count_rows()]

    def shared_labels() -> Iterator[tuple[Counts, Counts]]:
        for block in filter(len, known.blocks()):
            found = [
                look_up(block, MemoryTable(block) if table is known else table) for table in (first, second)
            ]
            for number, (labels, rows) in enumerate(found):
                # A vertex that is listed twice counts once.
                sizes[number] -= rows - int(np.count_nonzero(labels != ABSENT))
            (one, _), (other, _) = found
            shared = (one != ABSENT) & (other != ABSENT)
            yield one[shared], other[shared]

    cells = contingency_of_blocks(shared_labels(), check_size)
    if not (count := int(cells.counts.sum())):
        raise InputError("the two partitions have no vertex in common")
    return Comparison(
        vertices=count,
        only_in_first=sizes[0] - count,
        only_in_second=sizes[1] - count,
        communities_in_first=len(cells.row_labels),
        communities_in_second=len(cells.column_labels),
        nmi=_nmi(cells),
        ami=_ami(cells),
        adjusted_rand=_adjusted_rand(cells),
        fraction_correct=_fraction_correct(cells),
    )


def nmi(first: ArrayLike, second: ArrayLike) -> float:
    """Return the mutual information of two aligned lists of labels, over the mean of their entropies."""
    return _nmi(_cells_of(first, second))


def ami(first: ArrayLike, second: ArrayLike) -> float:
    """Return the adjusted mutual information (Vinh, Epps and Bailey 2010) of two aligned lists of labels.

    It is `nmi` with the information that chance gives taken from both the numerator and the denominator.

    >>> round(ami([0, 0, 1, 1], [0, 1, 0, 1]), 6)
    -0.5
    """
    return _ami(_cells_of(first, second))


def adjusted_rand(first: ArrayLike, second: ArrayLike) -> float:
    """Return the adjusted Rand index (Hubert and Arabie 1985) of two aligned lists of labels."""
    return _adjusted_rand(_cells_of(first, second))


def fraction_correct(first: ArrayLike, second: ArrayLike) -> float:
    """Return the share of vertices that agree under the best one-to-one matching of the groups."""
    return _fraction_correct(_cells_of(first, second))


def _cells_of(first: ArrayLike, second: ArrayLike) -> Contingency:
    one, other = np.asarray(first), np.asarray(second)
    if one.ndim != 1 or one.shape != other.shape or not len(one):
        raise InputError(
            f"expected two lists of labels of one length, not shapes {one.shape} and {other.shape}"
        )
    return contingency(one, other)


def _equal(cells: Contingency) -> bool:
    return len(cells.counts) == len(cells.row_labels) == len(cells.column_labels)


def _nmi(cells: Contingency) -> float:
    if _equal(cells):
        return 1.0
    separate = _entropy(cells.row_sizes) + _entropy(cells.column_sizes)
    return max(0.0, 2 * (separate - _entropy(cells.counts)) / separate)


def _ami(cells: Contingency) -> float:
    if _equal(cells):
        return 1.0
    one, other = cells.row_sizes, cells.column_sizes
    # Against one community, or against single vertices, every shuffle has the same information.
    if {len(one), len(other)} & {1, int(one.sum())}:
        return 0.0
    separate = _entropy(one) + _entropy(other)
    expected = expected_mutual_information(one, other)
    return (separate - _entropy(cells.counts) - expected) / (separate / 2 - expected)


def _entropy(sizes: Counts) -> float:
    shares = np.sort(sizes) / sizes.sum()
    return float(-(shares * np.log(shares)).sum())


def _adjusted_rand(cells: Contingency) -> float:
    if _equal(cells):
        return 1.0
    # Python's integers, because the products pass 64 bits from about 80,000 vertices on.
    both, one, other, pairs = (
        int((sizes * (sizes - 1) // 2).sum())
        for sizes in (cells.counts, cells.row_sizes, cells.column_sizes, cells.counts.sum(keepdims=True))
    )
    return 2 * (both * pairs - one * other) / ((one + other) * pairs - 2 * one * other)


def _fraction_correct(cells: Contingency) -> float:
    from cutset.core.results.matching import heaviest_matching

    return heaviest_matching(cells.rows, cells.columns, cells.counts) / int(cells.counts.sum())
