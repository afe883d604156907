"""The graph: immutable, and the same whatever order its edges came in."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Csr, Floats, Indices, Network
from cutset.core.errors import InputError, unknown_name
from cutset.core.graph.edges import (
    Duplicates,
    Merging,
    assemble,
    check_weights,
    distinct_edges,
    is_symmetric,
    stored_in,
)
from cutset.core.graph.ids import number_ids, order_objects
from cutset.core.graph.network import as_matrix, build_network, heaviest_weight
from cutset.core.graph.sides import SIDES, IntegerSides, id_field, join_sides, own_ids

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Kind = Literal["undirected", "directed", "bipartite"]


@dataclass(frozen=True)
class GraphSize:
    """What can be known of a graph without holding it: enough to plan and to estimate a job."""

    vertices: int
    edges: int
    kind: Kind = "undirected"
    weighted: bool = False
    components: int | None = field(default=None, compare=False)
    """None until the components have been counted, as is the size of the largest."""
    largest_component: int | None = field(default=None, compare=False)
    signed: bool = field(default=False, kw_only=True)
    """Whether any weight is negative."""
    id_bytes: int = field(default=0, compare=False, kw_only=True)
    """The memory of the ids if they are text, and otherwise 0."""
    attribute_bytes: int = field(default=0, compare=False, kw_only=True)
    largest_degree: int | None = field(default=None, compare=False, kw_only=True)
    """None until the hubs have been measured, as is `neighbour_pairs`."""
    neighbour_pairs: Sequence[float] | None = field(default=None, compare=False, kw_only=True)
    """The sum of the squared degrees, with twins counted as one: over the columns, and then over the rows.

    In a graph that is not bipartite, both sums are over all vertices.
    """

    def with_vertex_table(self, vertices: pa.Table) -> GraphSize:
        """Return the size with the bytes of a table like `Graph.vertices`."""
        ids = vertices["vertex"]
        id_bytes = 0 if pa.types.is_integer(ids.type) else ids.nbytes
        return replace(self, id_bytes=id_bytes, attribute_bytes=vertices.nbytes - ids.nbytes)


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A weighted graph, undirected, directed or bipartite, whose vertices are in sorted order of id.

    >>> Graph.from_edges([("a", "b"), ("b", "c", 2.5)])
    Graph(3 vertices, 2 edges, undirected)
    """

    vertices: pa.Table
    """A row per vertex: `vertex` (the id), `side` if the graph is bipartite, then any attributes."""
    adjacency: Csr
    """The arcs out of each vertex. An undirected edge is in the rows of both its ends."""
    loops: Floats
    """The weight of each vertex's loop, or 0."""
    directed: bool = False
    row_vertices: int | None = None
    """In a bipartite graph, how many vertices are rows. They come before the columns."""
    merging: Merging = field(default_factory=Merging)
    objects: NDArray[np.object_] | None = None
    """The ids as Python objects, where Arrow holds only their text (tuples, or mixed types)."""

    @classmethod
    def from_positions(
        cls,
        ids: pa.Array,
        source: Indices,
        target: Indices,
        weights: Floats | None = None,
        *,
        directed: bool = False,
        row_vertices: int | None = None,
        integer_sides: IntegerSides | None = None,
        duplicates: Duplicates | None = None,
        signed: bool = False,
        overwrite: bool = False,
    ) -> Graph:
        """Build a graph from distinct, sorted `ids` and rows that give positions among them.

        Negative weights are refused unless `signed`, here and in the other constructors.
        With `overwrite`, the three arrays may be used as scratch space, which lowers the peak of memory.
        """
        check_shape(len(ids), directed=directed, row_vertices=row_vertices)
        if weights is not None:
            check_weights(weights, signed=signed)
        first, second, merged, merging = distinct_edges(
            source, target, weights, directed, duplicates, lambda position: ids[position].as_py()
        )
        if overwrite:
            first, second = stored_in(first, source), stored_in(second, target)
            merged = merged if merged is None or weights is None else stored_in(merged, weights)
        adjacency, loops = assemble(len(ids), first, second, merged, directed=directed)
        keys = key_table(ids, row_vertices, integer_sides or {})
        return cls(keys, adjacency, loops, directed, row_vertices, merging)

    @classmethod
    def from_arrow(
        cls,
        table: Any,
        *,
        source_column: str = "source",
        target_column: str = "target",
        weight_column: str | None = None,
        vertices: Any = (),
        directed: bool = False,
        bipartite: bool = False,
        duplicates: Duplicates | None = None,
        signed: bool = False,
    ) -> Graph:
        """Build a graph from an edge table: Arrow, pandas, or a dict of columns.

        A column named `weight` is used unless `weight_column` names another. `vertices` lists ids
        that may have no edge. If `bipartite`, sources and targets are separate id spaces.
        """
        table = pa.table(table)
        if weight_column is None and "weight" in table.column_names:
            weight_column = "weight"
        for name in (source_column, target_column, weight_column):
            if name is not None and name not in table.column_names:
                raise unknown_name("column", name, table.column_names)
        weights = None if weight_column is None else _as_weights(table[weight_column])
        row_vertices, integer_sides = None, None
        if bipartite:
            rows, (source, _) = number_ids([table[source_column], vertices])
            columns, (target,) = number_ids([table[target_column]])
            ids, integer_sides = join_sides(rows, columns)
            row_vertices = len(rows)
            target += np.uint32(row_vertices)
        else:
            ids, (source, target, _) = number_ids([table[source_column], table[target_column], vertices])
        return cls.from_positions(
            ids,
            source,
            target,
            weights,
            directed=directed,
            row_vertices=row_vertices,
            integer_sides=integer_sides,
            duplicates=duplicates,
            signed=signed,
        )

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[Sequence[Any]] | NDArray[Any],
        *,
        vertices: Iterable[Hashable] = (),
        directed: bool = False,
        bipartite: bool = False,
        duplicates: Duplicates | None = None,
        signed: bool = False,
    ) -> Graph:
        """Build a graph from (source, target) or (source, target, weight) rows. Ids are any hashables."""
        options: dict[str, Any] = {
            "directed": directed,
            "bipartite": bipartite,
            "duplicates": duplicates,
            "signed": signed,
        }
        if isinstance(edges, np.ndarray) and edges.dtype != object and edges.shape[1:] in ((2,), (3,)):
            table = dict(zip(("source", "target", "weight"), edges.T, strict=False))
            return cls.from_arrow(table, vertices=list(vertices), **options)
        rows, listed = list(edges), list(vertices)
        for number, row in enumerate(rows, 1):
            if len(row) not in (2, 3) or row[0] is None or row[1] is None:
                raise InputError(f"row {number}: expected (source, target) and perhaps a weight, not {row!r}")
        sources, targets = ([row[end] for row in rows] for end in (0, 1))
        groups = [{*listed, *sources}, {*targets}] if bipartite else [{*listed, *sources, *targets}]
        sides = [order_objects(group) for group in groups]
        ranks = [{item: position for position, item in enumerate(objects)} for _, objects in sides]

        def column(items: Iterable[Hashable], side: int) -> pa.Array:
            return sides[side][0].take(np.fromiter(map(ranks[side].get, items), np.int64))

        table = {
            "source": column(sources, 0),
            "target": column(targets, -1),
            "weight": _as_weights([row[2] if len(row) == 3 else 1 for row in rows]),
        }
        graph = cls.from_arrow(table, vertices=column(listed, 0), **options)
        if all(pa.types.is_integer(ids.type) for ids, _ in sides):
            return graph
        return replace(graph, objects=np.concatenate([objects for _, objects in sides]))

    @classmethod
    def from_scipy(
        cls, matrix: Any, directed: bool | None = None, *, bipartite: bool = False, signed: bool = False
    ) -> Graph:
        """Build a graph from a sparse or dense matrix. The ids are 0..n−1.

        By default a square matrix is directed unless it is symmetric up to round-off. With `directed=False`
        the triangles of any other are added. A rectangular one is bipartite, with ids from 0 on each side.
        """
        from scipy.sparse import csr_array

        entries = csr_array(matrix, dtype=np.float64, copy=True)
        if entries.ndim != 2:
            raise InputError(f"expected a matrix, not an array of shape {entries.shape}")
        entries.sum_duplicates()
        height, width = entries.shape
        source = np.repeat(np.arange(height, dtype=np.uint32), np.diff(entries.indptr))
        target = entries.indices.astype(np.uint32)
        if bipartite or height != width:
            ids = pa.array(np.concatenate([np.arange(height), np.arange(width)]))
            target += np.uint32(height)
            return cls.from_positions(
                ids, source, target, entries.data, directed=bool(directed), row_vertices=height, signed=signed
            )
        weights = entries.data
        if not directed and is_symmetric(entries):
            upper = source <= target
            source, target, weights, directed = source[upper], target[upper], weights[upper], False
        return cls.from_positions(
            pa.array(np.arange(height)),
            source,
            target,
            weights,
            directed=directed is None or directed,
            signed=signed,
        )

    @classmethod
    def from_networkx(cls, graph: Any, *, weight: str | None = "weight", signed: bool = False) -> Graph:
        """Build a graph from networkx. Parallel edges add up, and `weight=None` ignores weights.

        The nodes' attribute of the same name, if they have one, becomes the vertex attribute `weight`.
        """
        edges = graph.edges(data=weight, default=1) if weight else graph.edges()
        built = cls.from_edges(
            edges, vertices=graph, directed=graph.is_directed(), duplicates="sum", signed=signed
        )
        given = (
            {node: value for node, value in graph.nodes(data=weight) if value is not None} if weight else {}
        )
        if not given:
            return built
        # The values are kept as text, as a file's are, so one that is not a number fails only a job using it.
        texts = [str(given[node]) if node in given else None for node in built.ids.tolist()]
        return replace(built, vertices=built.vertices.append_column("weight", pa.array(texts, pa.string())))

    def with_vertex_weights(self, weights: Mapping[Any, float] | Sequence[float] | NDArray[Any]) -> Graph:
        """Return the graph with the vertex attribute `weight`, given by id or aligned with `ids`."""
        if isinstance(weights, Mapping):
            values = _as_weights([weights.get(vertex) for vertex in self.ids.tolist()])
        else:
            values = _as_weights(list(weights))
        if values.shape != (self.order,):
            raise InputError(f"expected {self.order:,} weights, one per vertex, not {values.size:,}")
        others = self.vertices.select([name for name in self.vertices.column_names if name != "weight"])
        return replace(self, vertices=others.append_column("weight", pa.array(values, from_pandas=True)))

    @cached_property
    def ids(self) -> NDArray[Any]:
        """Each vertex's id, in the order that labels use."""
        return own_ids(self.vertices) if self.objects is None else self.objects

    @property
    def keys(self) -> pa.Table:
        """The columns that identify a vertex: `vertex`, and `side` if the graph is bipartite."""
        return self.vertices.select(["vertex"] if self.row_vertices is None else ["vertex", "side"])

    @property
    def order(self) -> int:
        """The number of vertices."""
        return len(self.loops)

    @property
    def kind(self) -> Kind:
        if self.row_vertices is not None:
            return "bipartite"
        return "directed" if self.directed else "undirected"

    @cached_property
    def size(self) -> GraphSize:
        """The counts of vertices and of distinct edges, loops included."""
        edges = len(self.adjacency.indices) // (1 if self.directed else 2) + int(np.count_nonzero(self.loops))
        weighted = len(self.adjacency.weights) > 0 or bool(((self.loops != 0) & (self.loops != 1)).any())
        signed = weighted and bool(min(self.adjacency.weights.min(initial=0), self.loops.min()) < 0)
        return GraphSize(self.order, edges, self.kind, weighted, signed=signed).with_vertex_table(
            self.vertices
        )

    @cached_property
    def weight_unit(self) -> float:
        """The weight that is 1 in `network`: that of the heaviest edge of either sign, loops aside."""
        return heaviest_weight(self.adjacency.weights) or 1.0

    @cached_property
    def network(self) -> Network:
        """The graph as kernels see it, with real strengths: modularity's null model, unless it is signed."""
        return self.network_without_caching()

    def network_without_caching(self) -> Network:
        """Return `network` if it is cached, or else build one that is freed when the caller drops it."""
        return vars(self).get("network") or build_network(
            self.adjacency,
            self.loops,
            self.weight_unit,
            directed=self.directed,
            row_vertices=self.row_vertices,
            signed=self.size.signed,
        )

    def to_scipy(self) -> csr_array[np.float64, tuple[int, int]]:
        """Return the adjacency matrix, symmetric unless directed, with each loop's weight on the diagonal."""
        from scipy.sparse import diags_array

        matrix = as_matrix(self.adjacency)
        return (matrix + diags_array(self.loops)).tocsr() if self.loops.any() else matrix

    def __repr__(self) -> str:
        kind = f"{self.kind}, signed" if self.size.signed else self.kind
        return f"Graph({self.order:,} vertices, {self.size.edges:,} edges, {kind})"


def check_shape(order: int, *, directed: bool, row_vertices: int | None) -> None:
    """Refuse a graph that is empty, or both directed and bipartite."""
    if not order:
        raise InputError("the graph is empty: it has no vertices")
    if directed and row_vertices is not None:
        raise InputError("a graph cannot be both directed and bipartite")


def key_table(ids: pa.Array, row_vertices: int | None, integer_sides: IntegerSides) -> pa.Table:
    """Return the columns that identify each vertex."""
    if pa.types.is_large_string(ids.type) and ids.nbytes < 2**31:
        ids = ids.cast(pa.string())
    keys = pa.table([ids], schema=pa.schema([id_field("vertex", ids.type, integer_sides)]))
    if row_vertices is None:
        return keys
    side = np.zeros(len(ids), np.int8)
    side[row_vertices:] = 1
    return keys.append_column("side", pa.array(SIDES).take(side))


def _as_weights(values: Any) -> Floats:
    """Return a column as floats, with NaN where it has no value."""
    try:
        if isinstance(values, list):
            return np.array(values, np.float64)
        return np.asarray(values.cast(pa.float64(), safe=False).to_numpy())
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(f"weights must be numbers: {error}") from error
