"""A graph's matrices, before and after the vertices are put in the result's order."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, ListedColormap, LogNorm, Normalize, SymLogNorm
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from numpy.typing import NDArray

from cutset.core.arrays import Floats, Indices, Offsets
from cutset.core.graph.edges import edge_blocks
from cutset.core.graph.graph import Graph
from cutset.core.graph.network import row_sums
from cutset.core.results.result import Result
from cutset.plots.picture import Picture
from cutset.plots.style import PALETTE, count_axis, log_axis, result_caption, short_number
from cutset.plots.text import vertex_names

BINS = 256
MAX_NAMED = 40
ARCS_PER_BLOCK = 2**20
COLOUR_RANGE = 1e6
"""Entries that are this many times below the largest share the faintest colour."""

MatrixName = Literal["adjacency", "laplacian", "transition"]
_TITLES = {"adjacency": "Adjacency matrix", "laplacian": "Laplacian", "transition": "Transition matrix"}


@dataclass(frozen=True)
class Panel:
    """One of the two images of a matrix. `rows` and `columns` list the vertices in the order shown."""

    rows: Offsets
    columns: Offsets
    cells: Floats
    """The sum of the entries in each bin."""


def adjacency_entries(graph: Graph) -> Iterator[tuple[Indices, Indices, Floats]]:
    """Yield the entries of the adjacency matrix, a block at a time."""
    return edge_blocks(graph.adjacency, graph.loops, ARCS_PER_BLOCK, directed=True)


def weighted_degrees(graph: Graph) -> Floats:
    """Return the sum of the absolute values in each row of the adjacency matrix."""
    indptr, _, weights = graph.adjacency
    return row_sums(indptr, np.abs(weights) if graph.size.signed else weights) + np.abs(graph.loops)


def reordering(result: Result, degrees: Floats) -> Offsets:
    """Return the vertices sorted by community, and within it by the method's `order` or by falling degree."""
    labels = result.labels
    if "order" not in result.columns:
        return np.lexsort((-degrees, labels))
    rank = result.columns["order"]
    middle = np.bincount(labels, rank) / np.bincount(labels)
    return np.lexsort((rank, labels, middle[labels]))


def panels(matrix: MatrixName, result: Result, graph: Graph) -> list[Panel]:
    """Return the matrix summed into bins, first in order of id and then by community.

    For a bipartite graph, the adjacency matrix is shown as its table of rows by columns.
    """
    degrees = weighted_degrees(graph)
    row_count = graph.row_vertices if matrix == "adjacency" and graph.row_vertices != graph.order else None
    both, bins = [], []
    for order in (np.arange(graph.order), reordering(result, degrees)):
        rows, columns = (order[order < row_count], order[order >= row_count]) if row_count else (order, order)
        both.append(Panel(rows, columns, np.zeros((min(len(rows), BINS), min(len(columns), BINS)))))
        bins.append(np.empty(graph.order, np.uint16))
        for side in (rows, columns):
            bins[-1][side] = np.arange(len(side)) * min(len(side), BINS) // len(side)

    def add(source: NDArray[Any], target: NDArray[Any], values: Floats) -> None:
        for panel, bin_of in zip(both, bins, strict=True):
            cells = panel.cells
            places = bin_of[source].astype(np.int64) * cells.shape[1] + bin_of[target]
            cells += np.bincount(places, values, cells.size).reshape(cells.shape)

    for source, target, weights in adjacency_entries(graph):
        if row_count:
            kept = source < row_count
            source, target, weights = source[kept], target[kept], weights[kept]
        add(source, target, weights / degrees[source] if matrix == "transition" else weights)
    if matrix == "laplacian":
        # Each row of a Laplacian adds up to 0. Deriving the diagonal from that avoids cancellation.
        for panel in both:
            np.fill_diagonal(panel.cells, 0)
            panel.cells[:] = np.diag(panel.cells.sum(axis=1)) - panel.cells
    if matrix == "transition":
        sinks = np.flatnonzero(degrees == 0)
        add(sinks, sinks, np.ones(len(sinks)))
    return both


def _picture(matrix: MatrixName, result: Result, graph: Graph) -> Picture:
    before, after = both = panels(matrix, result, graph)
    height, width = len(before.rows), len(before.columns)
    named, binned = max(height, width) <= MAX_NAMED, max(height, width) > BINS
    signed = matrix == "laplacian" or graph.size.signed

    def paint(figure: Figure, names: list[str]) -> None:
        colour_map, norm = _colour_scale(np.stack([before.cells, after.cells]), signed=signed)
        pair = figure.subplots(1, 2)
        for axes, panel, title in zip(pair, both, ("By id", "By community"), strict=True):
            image = axes.imshow(
                np.ma.masked_equal(panel.cells, 0),
                cmap=colour_map,
                norm=norm,
                extent=(0, width, height, 0),
                interpolation="none",
                aspect="auto",
            )
            axes.set_title(title)
            axes.set_box_aspect(1)
            axes.spines[:].set_visible(True)
            for axis, side, rotation in ((axes.xaxis, panel.columns, 90), (axes.yaxis, panel.rows, 0)):
                if named:
                    labels = [names[vertex] for vertex in side]
                    axis.set_ticks(np.arange(len(side)) + 0.5, labels, fontsize=6.5, rotation=rotation)
                    axis.set_tick_params(length=0)
                else:
                    count_axis(axis)
        _outline_communities(pair[1], result.labels[after.rows], result.labels[after.columns])
        colour_bar = figure.colorbar(image, ax=pair, shrink=0.7, aspect=28, format=short_number)
        colour_bar.set_label("Sum of the entries in a cell" if binned else "Entry")
        if isinstance(norm, LogNorm):
            log_axis(colour_bar.ax.yaxis)

    per_cell = [f"{size / min(size, BINS):,.{0 if size > 10 * BINS else 1}f}" for size in (height, width)]
    note = f"A cell covers about {per_cell[0]} × {per_cell[1]} vertices." if binned else ""
    names = vertex_names(result.vertices, np.arange(graph.order)) if named else []
    caption = result_caption(result.summary, note)
    return Picture(_TITLES[matrix], paint, names, caption, (10, 5.4), growth_per_em=(13, 6.5))


adjacency = partial(_picture, "adjacency")
laplacian = partial(_picture, "laplacian")
transition = partial(_picture, "transition")


def _colour_scale(cells: Floats, *, signed: bool) -> tuple[Colormap, Normalize]:
    """Return colours under which even the smallest entry stands out from the white of an empty cell."""
    sizes = np.abs(cells[cells != 0])
    high = float(sizes.max()) if len(sizes) else 1.0
    low = max(float(sizes.min(initial=high)), high / COLOUR_RANGE)
    blues = colormaps["Blues"](np.linspace(0.25, 1, 128))
    if signed:
        two_sided = ListedColormap(np.vstack([blues[::-1], colormaps["OrRd"](np.linspace(0.3, 1, 128))]))
        if high < 30 * low:
            return two_sided, Normalize(-high, high)
        return two_sided, SymLogNorm(10 ** np.ceil(np.log10(low)), 0.5, -high, high)
    return ListedColormap(blues), Normalize(0, high) if high < 10 * low else LogNorm(low, high)


def _outline_communities(axes: Axes, row_labels: NDArray[np.int64], column_labels: NDArray[np.int64]) -> None:
    """Draw a frame around each community's square, if it has a colour and is large enough to see."""
    for community, colour in enumerate(PALETTE):
        rows, columns = np.flatnonzero(row_labels == community), np.flatnonzero(column_labels == community)
        if len(rows) > len(row_labels) / 80 and len(columns):
            corner = float(columns[0]), float(rows[0])
            axes.add_patch(
                Rectangle(corner, len(columns), len(rows), fill=False, color=colour, linewidth=1.1)
            )
