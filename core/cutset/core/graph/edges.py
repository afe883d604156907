"""From rows of vertex positions to a canonical adjacency: checking weights and merging repeats."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal, get_args

import numpy as np
from numpy.typing import NDArray

from cutset.core.arrays import Csr, Floats, Indices
from cutset.core.errors import InputError, unknown_name

Duplicates = Literal["sum", "max", "mean", "error"]
_FEW_EDGES = 2**14
"""Up to this many edges, rows are built without a kernel."""
_CANCELLING = 1e-15
"""A sum that is no more than this share of its terms' absolute values is round-off."""
_ROUND_OFF = 5e-7
"""Entries that differ by no more than this share are equal: it is four steps of a 32-bit float."""


@dataclass(frozen=True)
class Merging:
    """What became of the rows that a graph was built from."""

    rows: int = 0
    zero_weight: int = 0
    merged: int = 0
    """Rows that were merged into another row of the same edge."""
    reciprocal: int = 0
    """Pairs of vertices with a row in each direction."""
    mirrored: bool = False
    """Every edge was listed once in each direction with equal weights, and counts once."""
    cancelled: int = 0
    """Edges that were dropped because their rows' weights add up to zero."""


def bad_weights(weights: Floats, *, signed: bool) -> NDArray[np.intp]:
    """Return the places of the weights that are infinite or missing, or negative unless `signed`."""
    return np.flatnonzero(~(np.isfinite(weights) if signed else (weights >= 0) & (weights < np.inf)))


def weight_rule(value: float, *, signed: bool | None) -> str:
    """Return the rule that a weight of this value breaks. `signed` is None where there is no such option."""
    if signed:
        return "weights must be finite"
    remedy = " unless signed is set" if signed is not None and -np.inf < value < 0 else ""
    return f"weights must be finite and not negative{remedy}"


def check_weights(
    weights: Floats, place: Callable[[int], str] = lambda row: f"row {row + 1}", *, signed: bool
) -> None:
    """Refuse bad weights, naming the first one's `place` and their number."""
    bad = bad_weights(weights, signed=signed)
    if len(bad):
        value = weights[bad[0]]
        cause = "missing or NaN" if np.isnan(value) else "infinite" if np.isinf(value) else "negative"
        raise InputError(
            f"{place(int(bad[0]))}: the weight is {cause} ({value:g}); {weight_rule(value, signed=signed)}, "
            f"and {len(bad)} of {len(weights)} are not"
        )
    with np.errstate(over="ignore"):
        check_total(float((np.abs(weights) if signed else weights).sum()))


def check_total(weight: float) -> None:
    """Refuse a total weight so large that the sum of the degrees would overflow."""
    if not np.isfinite(2 * weight):
        raise InputError("the weights are too large to add up: divide them all by one factor")


def is_symmetric(matrix: Any) -> bool:
    """Whether a square SciPy sparse array equals its transpose, up to the round-off of computing it."""
    difference = abs(matrix - matrix.T)
    if not difference.count_nonzero():
        return True
    sizes = abs(matrix)
    largest = sizes.max()
    # Counts have no round-off, however large they are.
    if not difference.max() <= _ROUND_OFF * largest < np.inf or (
        largest < 2**53 and not (sizes.data % 1).any()
    ):
        return False
    # An entry that should have cancelled to zero is small only beside the others.
    return bool((difference - _ROUND_OFF * sizes).max() <= _CANCELLING * largest)


def stored_in(values: NDArray[Any], buffer: NDArray[Any]) -> NDArray[Any]:
    """Return `values` copied into the start of `buffer`, so that their own memory can be freed."""
    if not buffer.flags.writeable:
        return values
    buffer[: len(values)] = values
    return buffer[: len(values)]


def distinct_edges(
    source: Indices,
    target: Indices,
    weights: Floats | None,
    directed: bool,
    duplicates: Duplicates | None,
    name: Callable[[int], object],
) -> tuple[Indices, Indices, Floats | None, Merging]:
    """Merge rows into sorted, distinct edges. Weights of None stay None unless a row repeats.

    The answer does not depend on the order of the rows, to the last bit. `name` gives a vertex's id.
    An edge whose rows cancel is dropped.
    """
    if duplicates is not None and duplicates not in get_args(Duplicates):
        raise unknown_name("duplicates rule", duplicates, get_args(Duplicates))
    rows = len(source)
    if weights is not None and not weights.all():
        kept = weights != 0
        source, target, weights = source[kept], target[kept], weights[kept]
    keys, weights = _sorted_keys(source, target, weights, directed=directed)
    swapped = (keys.astype(np.uint8) & 1).view(bool)
    keys >>= np.uint64(1)
    repeat = keys[1:] == keys[:-1]
    reverse = repeat & (swapped[1:] != swapped[:-1])
    reciprocal, mirrored, cancelled = int(np.count_nonzero(reverse)), False, 0
    if repeat.any():
        if duplicates == "error":
            one, other = divmod(int(keys[repeat.argmax()]), 2**32)
            raise repeated_edge(name(one), name(other), int(repeat.sum()))
        first = np.concatenate([[True], ~repeat])
        keys = keys[first]
        is_loop = np.equal(*_ends(keys))
        mirrored = (
            duplicates is None
            and 0 < 2 * reciprocal == np.count_nonzero(source != target) == 2 * np.count_nonzero(~is_loop)
            and (weights is None or np.array_equal(weights[1:][reverse], weights[:-1][reverse]))
        )
        # Only the edges that repeat need arithmetic, and often they are few.
        shared = ~first | np.concatenate([repeat, [False]])
        combined = _combine(
            None if weights is None else weights[shared],
            np.flatnonzero(first[shared]),
            int(np.count_nonzero(shared)),
            duplicates or "sum",
        )
        weights = np.ones(len(keys)) if weights is None else weights[first]
        weights[shared[first]] = combined
        if mirrored:
            np.divide(weights, 2, out=weights, where=~is_loop)
        if cancelled := len(combined) - int(np.count_nonzero(combined)):
            keys, weights = keys[weights != 0], weights[weights != 0]
    merged = len(swapped) - len(keys) - cancelled
    merging = Merging(rows, rows - len(swapped), merged, reciprocal, bool(mirrored), cancelled)
    return *_ends(keys), weights, merging


def repeated_edge(one: object, other: object, repeats: int) -> InputError:
    return InputError(
        f"the edge {one!r}–{other!r} is repeated ({repeats} repeated rows in all); "
        "set duplicates to sum, max or mean to merge them"
    )


def _ends(keys: NDArray[np.uint64]) -> tuple[Indices, Indices]:
    """Undo `edge_keys`."""
    first = np.empty(len(keys), np.uint32)
    np.right_shift(keys, np.uint64(32), out=first, casting="unsafe")
    return first, keys.astype(np.uint32)


def assemble(
    order: int, source: Indices, target: Indices, weights: Floats | None, *, directed: bool
) -> tuple[Csr, Floats]:
    """Build the adjacency and loop weights from distinct, sorted edges (source ≤ target if undirected)."""
    loops = np.zeros(order)
    is_loop = source == target
    loops[source[is_loop]] = 1.0 if weights is None else weights[is_loop]
    if weights is None or ((weights == 1) | is_loop).all():
        weights = np.empty(0)
    if len(source) <= _FEW_EDGES:
        return _rows_by_sorting(order, source, target, weights, mirror=not directed), loops
    from cutset.core.graph.row_kernels import build_rows

    return build_rows(order, source, target, weights, mirror=not directed), loops


def _rows_by_sorting(order: int, source: Indices, target: Indices, weights: Floats, *, mirror: bool) -> Csr:
    """Return what `build_rows` does, with NumPy alone.

    Sorting a few edges takes under a millisecond. The kernel would cost a process that only reads a small
    graph the import of Numba, which is a few hundred times as long, and on a first run its compilation too.
    """
    kept = np.flatnonzero(source != target)
    rows, columns = source[kept], target[kept]
    if mirror:
        rows, columns, kept = np.append(columns, rows), np.append(rows, columns), np.tile(kept, 2)
    by_row = np.argsort(rows.astype(np.min_scalar_type(order)), kind="stable")
    indptr = np.append(0, np.cumsum(np.bincount(rows, minlength=order)))
    return Csr(indptr, columns[by_row], weights[kept[by_row]] if len(weights) else weights)


def edge_blocks(
    adjacency: Csr, loops: Floats, entries: int, *, directed: bool
) -> Iterator[tuple[Indices, Indices, Floats]]:
    """Undo `assemble`: yield the sorted, distinct edges, in blocks of about `entries` entries."""
    indptr, indices, values = adjacency
    bounds = [0, *np.searchsorted(indptr, np.arange(entries, indptr[-1], entries)).tolist(), len(loops)]
    for first, end in pairwise(bounds):
        span = slice(indptr[first], indptr[end])
        source = np.repeat(np.arange(first, end, dtype=np.uint32), np.diff(indptr[first : end + 1]))
        kept = slice(None) if directed else np.flatnonzero(source < indices[span])
        source, target = source[kept], indices[span][kept]
        weights = values[span][kept] if len(values) else np.ones(len(source))
        looped = first + np.flatnonzero(loops[first:end])
        if len(looped):
            places = np.searchsorted(source.astype(np.int64) << 32 | target, looped << 32 | looped)
            source, target = np.insert(source, places, looped), np.insert(target, places, looped)
            weights = np.insert(weights, places, loops[looped])
        if len(source):
            yield source, target, weights


def edge_keys(source: Indices, target: Indices, *, directed: bool) -> NDArray[np.uint64]:
    """Return a key for each row that is the same for all rows of an edge, and sorts as edges do."""
    keys = (source if directed else np.minimum(source, target)).astype(np.uint64)
    keys <<= np.uint64(32)
    keys |= target if directed else np.maximum(source, target)
    return keys


def _sorted_keys(
    source: Indices, target: Indices, weights: Floats | None, *, directed: bool
) -> tuple[NDArray[np.uint64], Floats | None]:
    """Sort the rows as 64-bit keys: the first end, the second, and a bit for whether they were swapped."""
    keys = edge_keys(source, target, directed=directed)
    keys <<= np.uint64(1)
    if not directed:
        keys |= source > target
    if weights is not None:
        weights = weights.take(keys.argsort())
    # Sorting the keys again is quicker than permuting them, and needs no second array.
    keys.sort()
    return keys, weights


def _combine(weights: Floats | None, starts: NDArray[Any], rows: int, rule: Duplicates) -> Floats:
    """Reduce each run of rows that begins at one of `starts` to one weight."""
    counts = np.diff(starts, append=rows)
    if weights is None:
        return counts.astype(np.float64) if rule == "sum" else np.ones(len(starts))
    if rule == "max":
        return np.maximum.reduceat(weights, starts)
    # Three or more floats have a different sum in a different order, so add them from small to large.
    long = counts > 2
    if long.any():
        inside = np.repeat(long, counts)
        values = weights[inside]
        weights[inside] = values[np.lexsort((values, np.repeat(starts[long], counts[long])))]
    sums: Floats = np.add.reduceat(weights, starts)
    if weights.min() < 0:
        # Weights such as 0.1, 0.2 and −0.3 cancel, though their sum in binary is a little off zero.
        sums[np.abs(sums) <= _CANCELLING * np.add.reduceat(np.abs(weights), starts)] = 0
    return sums / counts if rule == "mean" else sums
