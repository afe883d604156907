"""What a result says about each community: its figures, its members, its links and its subgraph.

Each function takes the `level` of a result that has several: 1 is the top, and 2 is the column `level_2`.
"""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.arrays import Floats
from cutset.core.blocks.graph_source import EdgeBlock, all_edges
from cutset.core.errors import InputError
from cutset.core.explanations import NAME, VertexColumns, explanation_blocks, has_names
from cutset.core.graph.edges import Merging, assemble
from cutset.core.graph.graph import Graph
from cutset.core.methods.registry import find_method
from cutset.core.results.levels import (
    STABLE_ID,
    community_values,
    name_at,
    rows_at,
)
from cutset.core.results.result import NEXT_STABLE_ID, REPORT_TABLES, Result, attributes_of
from cutset.core.results.summary import graph_figures
from cutset.core.results.tally import Tally, tally

Labels = NDArray[Any]


def at_level(graph: Graph, result: Result, level: int) -> Result:
    """Return one level as a result of its own, with its figures and stable ids, to draw or compare it."""
    labels = _labels(graph, result, level)
    if level == 1:
        return result
    summary, sums = result.summary, tally(graph, labels)
    figures = {
        **graph_figures(graph.size, sums),
        **find_method(summary.method).resolve(summary.params).quality_figures(sums, labels),
        "details": {},
        "warnings": [],
        "alignment": dict(enumerate(summary.level_alignments, 2)).get(level),
    }
    result = replace(result, summary=summary.unaligned().model_copy(update=figures), labels=labels)
    if result.summary.alignment is None:
        return replace(result, columns={}, tables={})
    ids = {
        STABLE_ID: result.columns[name_at(level, STABLE_ID)],
        NEXT_STABLE_ID: result.columns[NEXT_STABLE_ID],
    }
    return replace(
        result, columns=ids, tables={name: result.tables[name_at(level, name)] for name in REPORT_TABLES}
    )


def community_figures(graph: Graph, result: Result, *, level: int = 1, explain: bool = False) -> pa.Table:
    """Return a row per community: `size`, `internal_weight`, `cut`, `volume`, `conductance`, `modularity`.

    `modularity` is the community's term of Q, and `modularity_share` that term over Q. `cut`, `volume` and
    `conductance` are networkx's, and on a signed graph the last two count only positive edges.
    `density` is the internal weight over the size. A figure that would divide by zero is null.
    In a bipartite graph, `row_vertices` and `column_vertices` count each side. Below the top level, `parent`
    is the community that it is part of.

    `explain` adds three lists: the `central_names` of its first members, the `distinctive` values of their
    attributes, and the sums and means of the `numeric` ones.

    >>> from cutset.core import partition
    >>> graph = Graph.from_edges([(0, 1), (2, 3)])
    >>> community_figures(graph, partition(graph))["modularity"].to_pylist()
    [0.25, 0.25]
    """
    labels = _labels(graph, result, level)
    figures = figure_columns(tally(graph, labels), labels, graph.row_vertices)
    if level > 1:
        figures["parent"] = community_values(labels, _labels(graph, result, level - 1))
    if (stable_ids := result.columns.get(name_at(level, STABLE_ID))) is not None:
        figures[STABLE_ID] = community_values(labels, stable_ids)
    if explain:
        order, vertices = member_order(labels, degrees(all_edges(graph), labels)[1]), graph.vertices
        named = vertices.select(["vertex", *[NAME] * has_names(vertices.schema)])
        columns = VertexColumns(vertices.schema, lambda name: [vertices[name]])
        lists = pa.concat_tables(explanation_blocks(labels, columns, lambda rows: named.take(order[rows])))
        figures |= zip(lists.column_names, lists.columns, strict=True)
    return pa.table(figures)


def figure_columns(sums: Tally, labels: Labels, row_vertices: int | None) -> dict[str, pa.Array]:
    sizes, terms = np.bincount(labels), sums.modularity_terms()
    # Round-off leaves a Q of zero a little off it, and shares of that would be noise.
    whole = terms.sum() if abs(terms.sum()) > 1e-12 else np.nan
    columns: dict[str, NDArray[Any]] = {
        "community": np.arange(len(sizes)),
        "size": sizes,
        "internal_weight": sums.internal,
        "cut": sums.leaving + sums.entering,
        "volume": sums.volume(),
        "conductance": sums.conductance(),
        "modularity": terms,
        "modularity_share": terms / whole,
        "density": sums.internal / sizes,
    }
    if row_vertices is not None:
        rows = np.bincount(labels[:row_vertices], minlength=len(sizes))
        columns |= {"row_vertices": rows, "column_vertices": sizes - rows}
    return {name: pa.array(values, from_pandas=True) for name, values in columns.items()}


def community_members(
    graph: Graph, result: Result, *, level: int = 1, columns: str | Sequence[str] = ()
) -> pa.Table:
    """Return every vertex by community, the most central first: that of highest `internal_degree`.

    `degree` is the weight of a vertex's edges in both directions, with a loop twice, and `internal_degree`
    the part of it that stays in the community. Ties are in order of id. `columns` adds further ones, as in
    `Result.to_arrow`.
    """
    labels = _labels(graph, result, level)
    degree, internal = degrees(all_edges(graph), labels)
    asked = [columns] if isinstance(columns, str) else columns
    result = replace(result, attributes=attributes_of(graph.vertices, result.columns))
    unasked = member_columns(result.columns, graph.vertices.schema, level)
    rows = rows_at(result.to_arrow([*unasked, *asked]), level)
    return members_table(rows, degree, internal).take(member_order(labels, internal))


def member_columns(available: Collection[str], vertices: pa.Schema, level: int) -> list[str]:
    """Return the further columns that members have unasked: any names, and at the top level `confidence`."""
    return ["confidence"] * (level == 1 and "confidence" in available) + [NAME] * has_names(vertices)


def degrees(blocks: Iterable[EdgeBlock], labels: Labels) -> Floats:
    """Return each vertex's degree along these edges, and in a second row its degree in its community."""
    sums = np.zeros((2, len(labels)))
    for source, target, given in blocks:
        weights = np.ones(len(source)) if given is None else given
        inside = weights * (labels.take(source) == labels.take(target))
        for end in (source, target):
            np.add.at(sums[0], end, weights)
            np.add.at(sums[1], end, inside)
    return sums


def member_order(labels: Labels, internal_degree: Floats) -> Labels:
    return np.lexsort((-internal_degree, labels))


def members_table(rows: pa.Table, degree: Floats, internal: Floats) -> pa.Table:
    members = rows.select([name for name in rows.column_names if name != NEXT_STABLE_ID])
    members = members.append_column("internal_degree", pa.array(internal))
    return members.append_column("degree", pa.array(degree))


def community_links(graph: Graph, result: Result, *, level: int = 1) -> pa.Table:
    """Return the `weight` and `edges` from each `source` community to each `target`, heaviest first.

    Unless the graph is directed, each pair is listed once, with the lower number as its source.
    """
    labels = _labels(graph, result, level)
    pairs, weight, edges = link_totals(all_edges(graph), labels, directed=graph.directed)
    return links_table(pairs, weight, edges).take(np.argsort(-weight, kind="stable"))


def link_totals(
    blocks: Iterable[EdgeBlock], labels: Labels, *, directed: bool
) -> tuple[Labels, Floats, Labels]:
    """Return the pairs of communities that the edges join, with their weight and edges.

    A pair is one integer, with its first community in the high 32 bits, and the pairs are sorted.
    """
    keys, totals = [np.empty(0, np.int64)], [np.empty(0)]
    for source, target, weights in blocks:
        one, other = labels.take(source), labels.take(target)
        if not directed:
            one, other = np.minimum(one, other), np.maximum(one, other)
        crossing = one != other
        keys.append(one[crossing].astype(np.int64) << 32 | other[crossing])
        totals.append(np.ones(len(keys[-1])) if weights is None else weights[crossing])
    pairs, which, edges = np.unique(np.concatenate(keys), return_inverse=True, return_counts=True)
    return pairs, np.bincount(which, np.concatenate(totals)).astype(np.float64), edges


def links_table(pairs: Labels, weight: Floats, edges: Labels) -> pa.Table:
    return pa.table({"source": pairs >> 32, "target": pairs & 0xFFFFFFFF, "weight": weight, "edges": edges})


def community_subgraph(graph: Graph, result: Result, community: int, *, level: int = 1) -> Graph:
    """Return a community's vertices, with their attributes and the edges among them, as a graph."""
    labels = _labels(graph, result, level)
    inside = labels == community
    kept = np.flatnonzero(inside)
    if not len(kept):
        raise InputError(no_such_community(community, int(labels.max()) + 1, level))
    part = subgraph(
        inside,
        graph.vertices.take(kept),
        all_edges(graph),
        directed=graph.directed,
        row_vertices=graph.row_vertices,
    )
    return part if graph.objects is None else replace(part, objects=graph.objects[kept])


def subgraph(
    inside: NDArray[np.bool_],
    vertices: pa.Table,
    blocks: Iterable[EdgeBlock],
    *,
    directed: bool,
    row_vertices: int | None,
    check: Callable[[int], None] = lambda edges: None,
) -> Graph:
    """Return the part of a graph that is `inside`, given its rows of `vertices` and all the graph's edges.

    `check` is told after each block how many edges are held, and may raise.
    """
    position = np.cumsum(inside, dtype=np.uint32)
    position -= np.uint32(1)
    kept, count = [(np.empty(0, np.uint32), np.empty(0, np.uint32), np.empty(0))], 0
    for source, target, weights in blocks:
        within = np.flatnonzero(inside[source] & inside[target])
        own = np.ones(len(within)) if weights is None else weights[within]
        kept.append((position[source[within]], position[target[within]], own))
        check(count := count + len(within))
    source, target, weights = map(np.concatenate, zip(*kept, strict=True))
    kept.clear()
    adjacency, loops = assemble(len(vertices), source, target, weights, directed=directed)
    rows = None if row_vertices is None else int(np.count_nonzero(inside[:row_vertices]))
    return Graph(vertices, adjacency, loops, directed, rows, Merging(rows=count))


def no_such_community(community: object, count: int, level: int = 1) -> str:
    whole = "the result" if level == 1 else f"level {level}"
    return f"there is no community {community!r}: {whole} has {count:,}, numbered from 0"


def _labels(graph: Graph, result: Result, level: int) -> NDArray[np.int64]:
    if not result.vertices.equals(graph.keys):
        raise InputError("the result is of another graph: their vertices differ")
    return result.labels_at(level)
