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
from cutset.core.errors import InputError, ParameterError
from cutset.core.graph.edges import Duplicates, Merging, assemble, check_weights, distinct_edges, stored_in
from cutset.core.graph.foreign import type_name
from cutset.core.graph.foreign.edge_lists import list_edges
from cutset.core.graph.foreign.libraries import list_igraph, list_networkx
from cutset.core.graph.foreign.listed import ListedGraph, as_weights
from cutset.core.graph.foreign.matrices import as_adjacency, is_anndata, list_anndata, list_matrix
from cutset.core.graph.foreign.tables import as_table, computed, is_table
from cutset.core.graph.foreign.values import Wanted
from cutset.core.graph.ids import inverse_order
from cutset.core.graph.network import as_matrix, build_network, heaviest_weight
from cutset.core.graph.sides import SIDES, IntegerSides, id_field, own_ids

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
    def from_listed(
        cls, listed: ListedGraph, *, duplicates: Duplicates | None = None, signed: bool = False
    ) -> Graph:
        """Build a graph from what `cutset.core.graph.foreign` has found in another library's object."""
        if listed.weights is not None:
            check_weights(listed.weights, listed.edge_name, signed=signed)
        ids, order, objects, integer_sides = listed.sorted_vertices()
        rank = inverse_order(order)
        graph = cls.from_positions(
            ids,
            rank.take(listed.source),
            rank.take(listed.target),
            listed.weights,
            directed=listed.directed,
            row_vertices=len(listed.sides[0]) if len(listed.sides) == 2 else None,
            integer_sides=integer_sides,
            duplicates=duplicates or listed.duplicates,
            signed=signed,
        )
        vertices = graph.vertices
        for name, values in listed.attributes.items():
            vertices = vertices.append_column(name, values.take(order))
        return replace(graph, vertices=vertices, objects=objects)

    @classmethod
    def from_arrow(cls, table: Any, *, vertices: Any = None, **options: Any) -> Graph:
        """Build a graph from an edge table of any library, or a dict of columns, as from its Parquet file.

        The keywords are the reading options. `vertices` is a vertex table, or ids that may have no edge.
        """
        # The only import from a higher layer: a table in memory must mean what the same file would.
        from cutset.io.read.importing.graphs import read_graph

        return read_graph(as_table(table), vertices=vertices, **options)

    @classmethod
    def from_edges(
        cls,
        edges: Iterable[Sequence[Any]] | NDArray[Any],
        *,
        vertices: Iterable[Hashable] = (),
        directed: bool | None = None,
        bipartite: bool = False,
        duplicates: Duplicates | None = None,
        signed: bool = False,
    ) -> Graph:
        """Build a graph from (source, target) or (source, target, weight) rows. Ids are any hashables.

        A table with named columns is read as by `from_arrow`.
        """
        shape: dict[str, Any] = {"vertices": vertices, "directed": directed, "bipartite": bipartite}
        if is_table(edges := computed(edges)):
            return cls.from_arrow(edges, **shape, duplicates=duplicates, signed=signed)
        return cls.from_listed(list_edges(edges, **shape), duplicates=duplicates, signed=signed)

    @classmethod
    def from_scipy(
        cls,
        matrix: Any,
        directed: bool | None = None,
        *,
        ids: Any = None,
        bipartite: bool = False,
        signed: bool = False,
    ) -> Graph:
        """Build a graph from a sparse or dense matrix. `ids` names its rows, which otherwise count from 0.

        By default a square matrix is directed unless it is symmetric up to round-off. With `directed=False`
        the triangles of any other are added. A rectangular one is bipartite, and its `ids` are a pair:
        those of the rows, and those of the columns. An AnnData stands for its neighbour graph.
        """
        if is_anndata(matrix) and ids is None and not bipartite:
            return cls.from_anndata(matrix, directed=directed, signed=signed)
        if ids is None and not (directed or bipartite) and (rows := as_adjacency(matrix)) is not None:
            order = len(rows.indptr) - 1
            keys = key_table(pa.array(np.arange(order)), None, {})
            return cls(keys, rows, np.zeros(order), merging=Merging(rows=len(rows.indices) // 2))
        listed = list_matrix(matrix, ids=ids, directed=directed, bipartite=bipartite)
        return cls.from_listed(listed, signed=signed)

    @classmethod
    def from_networkx(
        cls,
        graph: Any,
        *,
        weight: Hashable | None = "weight",
        directed: bool | None = None,
        bipartite: bool = False,
        attributes: Wanted = True,
        signed: bool = False,
    ) -> Graph:
        """Build a graph from networkx. Parallel edges add up, and `weight=None` ignores weights.

        The nodes' `attributes` come along: all, none or those named. The one that has the name of `weight`
        becomes the vertices' weights. With `bipartite`, the attribute of that name gives the sides.
        """
        listed = list_networkx(
            graph, weight=weight, directed=directed, bipartite=bipartite, attributes=attributes
        )
        return cls.from_listed(listed, signed=signed)

    @classmethod
    def from_igraph(cls, graph: Any, *, signed: bool = False, **options: Any) -> Graph:
        """Build a graph from igraph, with the keywords of `from_networkx`. `type` gives any sides.

        The ids are the vertices' names if each has its own, and otherwise their numbers.
        """
        return cls.from_listed(list_igraph(graph, **options), signed=signed)

    @classmethod
    def from_anndata(cls, data: Any, *, signed: bool = False, **options: Any) -> Graph:
        """Build the neighbour graph of an AnnData's observations, or that of `obsp` or `neighbors_key`.

        The ids are `obs_names` if they are distinct, and otherwise the rows' numbers. `directed` is as in
        `from_scipy`, and `attributes` chooses among `obs` and the embeddings that have two dimensions.
        """
        return cls.from_listed(list_anndata(data, **options), signed=signed)

    def with_vertex_weights(self, weights: Mapping[Any, float] | Sequence[float] | NDArray[Any]) -> Graph:
        """Return the graph with the vertex attribute `weight`, given by id or aligned with `ids`."""
        if isinstance(weights, Mapping):
            values = as_weights([weights.get(vertex) for vertex in self.ids.tolist()])
        else:
            values = as_weights(list(weights))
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


def check_is_graph(given: object, function: str) -> None:
    """Refuse another library's object in a function of the core, and name the one that takes it."""
    if not isinstance(given, Graph):
        raise ParameterError(
            f"expected a Graph of Cutset's, not a {type_name(given)}: cutset.{function} takes any graph"
        )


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
