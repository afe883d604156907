"""What describes a community to a person: its central members' names, and its members' attributes.

The attributes are read one at a time and in blocks, and a graph in memory is the case of one block.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cutset.core.arrays import Floats
from cutset.core.graph.graph import GraphSize

Integers = NDArray[np.integer[Any]]

NAME = "name"
CENTRAL_NAMES = 3
MAX_DISTINCTIVE = 5
MAX_ATTRIBUTES = 64
MAX_VALUES = 2**20
"""An attribute with more distinct values identifies vertices, and is not searched for shared ones."""
LEAST_GAP = 0.1
"""A distinctive value's share in the community is at least this much above its share elsewhere."""
SIGNIFICANCE = 0.05
COMMUNITIES_PER_BLOCK = 2**18
SUMS_PER_BLOCK = 2**20

_DISTINCTIVE = pa.struct(
    {
        "attribute": pa.string(),
        "value": pa.string(),
        "count": pa.int64(),
        "share": pa.float64(),
        "share_elsewhere": pa.float64(),
    }
)
_NUMERIC = pa.struct(
    {"attribute": pa.string(), "count": pa.int64(), "sum": pa.float64(), "mean": pa.float64()}
)
_NONE_DISTINCTIVE = pa.schema([("community", pa.int64()), *_DISTINCTIVE]).empty_table()


@dataclass(frozen=True)
class VertexColumns:
    """A graph's table of vertices, as its schema and a function that yields a column in blocks."""

    schema: pa.Schema
    read: Callable[[str], Iterable[pa.ChunkedArray]]

    def described(self) -> dict[str, pa.DataType]:
        """Return the attributes that describe communities, each with the type that `blocks` gives it."""
        kinds = {
            field.name: kind
            for field in self.schema
            if field.name not in ("vertex", "side", "id", NAME) and (kind := _plain_type(field.type))
        }
        return dict(list(kinds.items())[:MAX_ATTRIBUTES])

    def blocks(self, name: str) -> Iterator[tuple[slice, pa.ChunkedArray]]:
        """Yield an attribute's values with the numbers of their rows. NaN and infinities become null."""
        start = 0
        for block in self.read(name):
            values = block.cast(_plain_type(block.type))
            if pa.types.is_floating(values.type):
                values = pc.if_else(pc.is_finite(values), values, None)
            yield slice(start, start := start + len(values)), values


def has_names(vertices: pa.Schema) -> bool:
    """Tell whether a table of vertices has names that can be shown."""
    return NAME in vertices.names and _plain_type(vertices.field(NAME).type) is not None


def explanation_bytes(size: GraphSize, communities: int) -> float:
    """Return the most memory that the explanations' sums and distinctive values take."""
    # A graph's size does not say how many attributes it has, but each takes a byte or more for a vertex.
    attributes = min(-(-size.attribute_bytes // max(size.vertices, 1)), MAX_ATTRIBUTES)
    sums = min(communities * attributes, SUMS_PER_BLOCK)
    distinctive = min(communities, size.vertices // 2) * min(attributes, MAX_DISTINCTIVE + 1)
    return 60 * sums + 150 * distinctive


def explanation_blocks(
    labels: Integers, vertices: VertexColumns, members: Callable[[Integers], pa.Table]
) -> Iterator[pa.Table]:
    """Yield `central_names`, `distinctive` and `numeric`, a row for each community, in blocks.

    `members` returns some rows of the vertices in order of community and then centrality: their `vertex`,
    and their `name` if they have names.
    """
    sizes, kinds = np.bincount(labels), vertices.described()
    first_member, distinctive = np.cumsum(sizes) - sizes, _NONE_DISTINCTIVE
    for name in kinds:
        if len(found := _distinctive_values(labels, sizes, vertices, name)):
            distinctive = _most_distinctive(pa.concat_tables([distinctive, found]))
    owners = distinctive["community"].to_numpy()
    entries = distinctive.drop_columns("community").to_struct_array().combine_chunks()
    numeric = [
        name for name, kind in kinds.items() if pa.types.is_integer(kind) or pa.types.is_floating(kind)
    ]
    length = min(COMMUNITIES_PER_BLOCK, SUMS_PER_BLOCK // max(len(numeric), 1))
    for start in range(0, len(sizes), length):
        stop = min(start + length, len(sizes))
        bounds = np.searchsorted(owners, np.arange(start, stop + 1))
        columns = {
            "central_names": _central_names(first_member[start:stop], sizes[start:stop], members),
            "distinctive": _lists(np.diff(bounds), entries[bounds[0] : bounds[-1]]),
            "numeric": _sums(labels, range(start, stop), vertices, numeric),
        }
        yield pa.table(columns)


def _plain_type(kind: pa.DataType) -> pa.DataType | None:
    """Return the type in which values are compared, or None for lists, bytes, times and the like."""
    types = pa.types
    if types.is_dictionary(kind):
        return _plain_type(kind.value_type)
    if types.is_string(kind) or types.is_large_string(kind) or types.is_string_view(kind):
        return pa.large_string()
    if types.is_decimal(kind) or types.is_float16(kind):
        return pa.float64()
    tests = types.is_integer, types.is_floating, types.is_boolean, types.is_date
    return kind if any(test(kind) for test in tests) else None


def _central_names(first: Integers, sizes: Integers, members: Callable[[Integers], pa.Table]) -> pa.Array:
    """Return the names of each community's first members. A vertex with no name goes by its id."""
    ranks = np.arange(CENTRAL_NAMES)
    rows = members((first[:, None] + ranks)[ranks < sizes[:, None]])
    names = rows["vertex"].cast(pa.string())
    if has_names(rows.schema):
        given = rows[NAME].cast(pa.string())
        names = pc.if_else(pc.not_equal(given, "").fill_null(False), given, names)
    return _lists(np.minimum(sizes, CENTRAL_NAMES), names.combine_chunks())


def _distinctive_values(labels: Integers, sizes: Integers, vertices: VertexColumns, name: str) -> pa.Table:
    """Return the values of one attribute that are commoner in a community than elsewhere, beyond chance."""
    values = pa.array([], _plain_type(vertices.schema.field(name).type))
    for _, block in vertices.blocks(name):
        values = pc.unique(pa.chunked_array([values, *block.chunks])).drop_null()
        if len(values) > MAX_VALUES:
            return _NONE_DISTINCTIVE
    keys, filled = np.empty(len(labels), np.int64), 0
    totals, known = np.zeros(len(values), np.int64), np.zeros(len(sizes), np.int64)
    for rows, block in vertices.blocks(name):
        codes = pc.index_in(block.drop_null(), values).to_numpy()
        own = labels[rows][block.is_valid().to_numpy()].astype(np.int64)
        np.add.at(totals, codes, 1)
        np.add.at(known, own, 1)
        keys[filled : (filled := filled + len(own))] = own << 32 | codes
    if len(values) == 1:
        # A lone value is a flag, which sets those that have it apart from those that have none.
        known = sizes.astype(np.int64)
    pairs, count = _repeated(keys[:filled])
    del keys
    # Most pairs fail this test, which spares the memory of the others.
    common = count / known[pairs >> 32] >= LEAST_GAP
    community, code, count = pairs[common] >> 32, pairs[common] & 0xFFFFFFFF, count[common]
    inside, total, everyone = known[community], totals[code], int(known.sum())
    share = count / inside
    elsewhere = (total - count) / np.where(inside < everyone, everyone - inside, np.nan)
    kept = np.flatnonzero(share - elsewhere >= LEAST_GAP - 1e-12)
    chance = _chance_of_as_many(count[kept], inside[kept], total[kept], everyone)
    # What all members have and no other vertex has defines a community, even in a graph too small to test.
    defining = (count[kept] == sizes[community[kept]]) & (count[kept] == total[kept])
    kept = kept[defining | (chance * np.count_nonzero(totals > 1) <= SIGNIFICANCE)]
    texts = values.take(code[kept]).cast(pa.string())
    columns = community[kept], pa.repeat(name, len(kept)), texts, count[kept], share[kept], elsewhere[kept]
    return pa.table(list(columns), schema=_NONE_DISTINCTIVE.schema)


def _repeated(keys: Integers) -> tuple[Integers, Integers]:
    """Return the keys that occur more than once, with their counts. It sorts `keys` in place."""
    keys.sort()
    repeats = np.concatenate([[False], keys[1:] == keys[:-1], [False]])
    first, last = np.flatnonzero(repeats[1:] != repeats[:-1]).reshape(-1, 2).T
    return keys[first], last - first + 1


def _chance_of_as_many(count: Integers, drawn: Integers, marked: Integers, everyone: int) -> Floats:
    """Bound the chance of `count` or more marked vertices among those drawn: Fisher's one-sided p-value.

    `count` is above its expectation, where each term of the hypergeometric tail falls faster than the one
    before. So a geometric series from the first two terms is a close upper bound.
    """
    from scipy.special import gammaln

    def log_ways(among: Any, chosen: Any) -> Any:
        return gammaln(among + 1) - gammaln(chosen + 1) - gammaln(among - chosen + 1)

    first = log_ways(marked, count) + log_ways(everyone - marked, drawn - count) - log_ways(everyone, drawn)
    ratio = (marked - count) / (count + 1) * (drawn - count) / (everyone - marked - drawn + count + 1)
    return np.asarray(np.exp(first) / (1 - ratio))


def _most_distinctive(found: pa.Table) -> pa.Table:
    """Sort values by community and then by falling gap, and keep the first few of each community."""
    community = found["community"].to_numpy()
    order = np.lexsort((found["share_elsewhere"].to_numpy() - found["share"].to_numpy(), community))
    community = community[order]
    return found.take(order[np.arange(len(order)) - np.searchsorted(community, community) < MAX_DISTINCTIVE])


def _sums(labels: Integers, communities: range, vertices: VertexColumns, names: Sequence[str]) -> pa.Array:
    """Return for a range of communities the count, sum and mean of each attribute that a member has."""
    sums = np.zeros((len(communities), len(names)))
    counts = np.zeros(sums.shape, np.int64)
    for place, name in enumerate(names):
        for rows, block in vertices.blocks(name):
            values, own = block.cast(pa.float64(), safe=False).to_numpy(), labels[rows]
            kept = (own >= communities.start) & (own < communities.stop) & ~np.isnan(values)
            places = own[kept] - communities.start
            np.add.at(sums[:, place], places, values[kept])
            np.add.at(counts[:, place], places, 1)
    given = counts > 0
    attributes = pa.array(names, pa.string()).take(np.nonzero(given)[1])
    fields = attributes, counts[given], sums[given], sums[given] / counts[given]
    return _lists(given.sum(axis=1), pa.StructArray.from_arrays(fields, fields=list(_NUMERIC)))


def _lists(lengths: Integers, entries: pa.Array) -> pa.Array:
    return pa.ListArray.from_arrays(np.append(0, np.cumsum(lengths)).astype(np.int32), entries)
