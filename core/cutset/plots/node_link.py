"""Node-link diagrams: the graph coloured by community, and the map of the communities themselves."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cutset.core.arrays import Floats, Offsets
from cutset.core.graph.graph import Graph
from cutset.core.results.result import Result
from cutset.plots.layout import heaviest_pairs, remove_overlaps, stress_layout
from cutset.plots.matrices import adjacency_entries, weighted_degrees
from cutset.plots.picture import Picture
from cutset.plots.style import GREY, INK, PALETTE, colours, result_caption
from cutset.plots.text import vertex_names, width_in_ems

MAX_VERTICES = 1200
MAX_EDGES = 20_000
MAX_NAMED = 80
"""The most vertices that get a name in the drawing."""
ALWAYS_NAMED = 40
"""In a graph of at most this many vertices, every name is written even if it covers another."""
MAX_COMMUNITIES = 60
LINKS_PER_COMMUNITY = 3
CROSSING_LENGTH = 2.4
"""An edge between communities is drawn about this many times as long as one within."""
NEGATIVE_LENGTH = 2 * CROSSING_LENGTH

_INCHES = 9.0, 6.4
_FRAME_POINTS = np.array([500.0, 350.0])
"""The width and height of the drawing in typographic points, which are also the axes' data units."""
_NAME_SIZE = 8
_NAME_DIRECTIONS = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])
_PRIORITY_NAMES = 16
"""The first this many names may cover a vertex, though never another name."""
_NAME_COST = MAX_VERTICES
"""The cost of covering a name. Covering a vertex costs 1, so this outweighs any number of vertices."""


def graph_or_map(result: Result, graph: Graph) -> Picture:
    """Draw the graph, or the map of its communities if it is too large to draw."""
    if graph.order > MAX_VERTICES or graph.size.edges > MAX_EDGES:
        return community_map(result, graph)
    labels, entries = result.labels, graph.to_scipy().tocoo()
    kept = entries.row != entries.col if graph.directed else entries.row < entries.col
    source, target = entries.row[kept].astype(np.int64), entries.col[kept].astype(np.int64)
    inside = labels[source] == labels[target]
    weights = entries.data[kept]
    lengths = np.where(weights < 0, NEGATIVE_LENGTH, np.where(inside, 1.0, CROSSING_LENGTH))
    points = _fit_to_frame(stress_layout(graph.order, source, target, lengths))
    degree = np.bincount(np.append(source, target), minlength=graph.order)
    typical_radius = np.clip(75 / np.sqrt(graph.order), 2.5, 10)
    radii = typical_radius * (0.45 + 0.75 * np.sqrt(degree / max(degree.max(), 1)))
    points = remove_overlaps(points, radii + (6 if graph.order <= MAX_NAMED else 0.5))
    typical_width = np.clip(22 / np.sqrt(len(source) + 1), 0.3, 1.2)
    widths = typical_width * (0.5 + 1.5 * np.sqrt(_relative_weights(np.abs(weights))))
    name_count = MAX_NAMED if graph.order <= 2 * MAX_NAMED else _PRIORITY_NAMES
    named = np.argsort(-degree, kind="stable")[:name_count]
    is_row = np.arange(graph.order) < (graph.row_vertices or graph.order)

    def paint(figure: Figure, names: list[str]) -> None:
        axes = _axes_with_legend(figure, points, radii, result)
        segments = np.stack([points[source], points[target]], axis=1)
        shades = colours(np.where(inside, labels[source], -1))
        many = len(segments) > 3000
        lines = LineCollection(list(segments), colors=shades, linewidths=widths, alpha=0.4, rasterized=many)
        if (weights < 0).any():
            lines.set(linestyle=["dashed" if weight < 0 else "solid" for weight in weights])
        axes.add_collection(lines)
        for side, marker, scale in ((is_row, "o", 4), (~is_row, "s", 3)):
            x, y = points[side].T
            area, shades = scale * radii[side] ** 2, colours(labels[side])
            axes.scatter(x, y, area, shades, marker=marker, edgecolors="white", linewidths=0.6, zorder=3)
        _write_names(axes, names, named, points, radii, always=graph.order <= ALWAYS_NAMED)

    notes = {
        "bipartite": "Circles are rows and squares are columns.",
        "directed": "Directions are not drawn.",
    }
    caption = result_caption(
        result.summary, notes.get(graph.kind, ""), "Negative edges are dashed." * graph.size.signed
    )
    return Picture("Graph by community", paint, vertex_names(result.vertices, named), caption, _INCHES)


def weights_between(result: Result, graph: Graph, count: int) -> Floats:
    """Return the weight between each two of the first `count` communities, in either direction."""
    groups, links = np.minimum(result.labels, count).astype(np.int32), np.zeros((count + 1) ** 2)
    for source, target, weights in adjacency_entries(graph):
        links += np.bincount(groups[source] * (count + 1) + groups[target], weights, len(links))
    square = links.reshape(count + 1, -1)[:count, :count]
    np.fill_diagonal(square, 0)
    return square + square.T if graph.directed else square


def community_map(result: Result, graph: Graph) -> Picture:
    """Draw the largest communities as circles, each joined to those that it shares most weight with."""
    sizes = np.bincount(result.labels)[:MAX_COMMUNITIES]
    count = len(sizes)
    links = weights_between(result, graph, count)
    source, target = heaviest_pairs(links, LINKS_PER_COMMUNITY)
    shares = _relative_weights(links[source, target])
    radii = np.maximum(np.sqrt(sizes / sizes.sum() * 0.05 * _FRAME_POINTS.prod()), 6.5)
    lengths = (radii[source] + radii[target]) / radii.mean() / 2 + 1.5 - np.sqrt(shares)
    points = remove_overlaps(_fit_to_frame(stress_layout(count, source, target, lengths)) * 0.9, radii + 7)
    # Integer ids are not written, since a reader would mistake them for the communities' numbers.
    hubs = [] if pa.types.is_integer(result.vertices["vertex"].type) else _hubs(result, graph, min(count, 12))

    def paint(figure: Figure, names: list[str]) -> None:
        axes = _axes_with_legend(figure, points, radii, result)
        segments = list(np.stack([points[source], points[target]], axis=1))
        axes.add_collection(LineCollection(segments, color=GREY, linewidths=0.4 + 4 * shares, alpha=0.6))
        shades = colours(range(count))
        circles = EllipseCollection(
            2 * radii, 2 * radii, 0, units="xy", offsets=points, offset_transform=axes.transData, zorder=3
        )
        circles.set(facecolor=shades, edgecolor="white")
        axes.add_collection(circles, autolim=False)
        for community, ((x, y), shade) in enumerate(zip(points, shades, strict=True)):
            text_colour = "white" if np.dot(to_rgb(shade), (0.3, 0.59, 0.11)) < 0.58 else INK
            size = np.clip(0.6 * radii[community], 6.5, 13)
            axes.text(
                x, y, str(community), color=text_colour, fontsize=size, ha="center", va="center_baseline"
            )
        _write_names(axes, names, np.arange(len(names)), points, radii, always=False)

    notes = [f"Area shows size. Lines are each one's {LINKS_PER_COMMUNITY} heaviest links."]
    if hubs:
        notes[0] += " A name is that of the best-connected member."
    if count < result.summary.communities:
        notes.append(f"These are the {count} largest, with {sizes.sum() / graph.order:.1%} of the vertices.")
    names = vertex_names(result.vertices, np.array(hubs, np.int64))
    return Picture("Map of communities", paint, names, result_caption(result.summary, *notes), _INCHES)


def _hubs(result: Result, graph: Graph, count: int) -> list[int]:
    """Return the vertex of highest weighted degree in each of the first `count` communities."""
    degrees = weighted_degrees(graph)
    groups = (np.flatnonzero(result.labels == community) for community in range(count))
    return [int(members[degrees[members].argmax()]) for members in groups]


def _relative_weights(weights: Floats) -> Floats:
    """Return each weight divided by the largest. If all are equal, return a value that gives thin lines."""
    if not len(weights) or weights.min() == weights.max():
        return np.full(len(weights), 0.2)
    return np.asarray(weights / weights.max())


def _fit_to_frame(points: Floats) -> Floats:
    """Scale points to fill the frame. One axis is stretched at most 1.5 times as much as the other."""
    scales = _FRAME_POINTS / np.maximum(np.ptp(points, axis=0), 1e-9)
    return np.asarray(points * np.minimum(scales, 1.5 * scales.min()))


def _axes_with_legend(figure: Figure, points: Floats, radii: Floats, result: Result) -> Axes:
    """Return empty axes that fit the points, and add a legend of the communities to the figure."""
    axes = figure.subplots()
    low, high = (points - radii[:, None]).min(axis=0), (points + radii[:, None]).max(axis=0)
    half_extent = _FRAME_POINTS / 2 * max(((high - low) / _FRAME_POINTS).max(), 1) + (24, 12)
    xlim, ylim = (low + high)[:, None] / 2 + np.outer(half_extent, (-1, 1))
    axes.set(xlim=xlim, ylim=ylim, aspect="equal")
    axes.set_axis_off()
    sizes = np.bincount(result.labels)
    entries = [f"{community}  ({size:,})" for community, size in enumerate(sizes[: len(PALETTE)])]
    if len(sizes) > len(PALETTE):
        entries.append(f"others  ({sizes[len(PALETTE) :].sum():,})")
    dots = [Line2D([], [], marker="o", linestyle="", color=shade) for shade in colours(range(len(entries)))]
    figure.legend(
        dots, entries, loc="outside right center", title="Community (size)", alignment="left", fontsize=8.5
    )
    return axes


def _write_names(
    axes: Axes, names: Sequence[str], named: Offsets, points: Floats, radii: Floats, *, always: bool
) -> None:
    """Write each name on the side of its point where it covers least.

    A name that has no free place is left out, unless `always` is set.
    """
    # Each row is an obstacle: the x and y of its centre, half its width and height, and the cost to cover it.
    boxes = np.column_stack([points, 0.8 * radii, 0.8 * radii, np.ones(len(points))])
    left, right = axes.get_xlim()
    for rank, (name, point) in enumerate(zip(names, named, strict=True)):
        half_size = _NAME_SIZE * np.array([width_in_ems(name) / 2 + 0.1, 0.62])
        candidates = points[point] + _NAME_DIRECTIONS * (half_size + radii[point] + 1.5)
        candidates[:, 0] = candidates[:, 0].clip(left + half_size[0], right - half_size[0])
        covers = (np.abs(candidates[:, None] - boxes[:, :2]) < half_size + boxes[:, 2:4]).all(axis=2)
        costs = covers @ boxes[:, 4]
        if always or costs.min() < (_NAME_COST if rank < _PRIORITY_NAMES else 1):
            x, y = candidates[costs.argmin()]
            boxes = np.vstack([boxes, [x, y, *half_size, _NAME_COST]])
            backing = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.6}
            axes.text(x, y, name, fontsize=_NAME_SIZE, ha="center", va="center", bbox=backing, zorder=4)
