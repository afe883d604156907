"""The graph coloured by community, and the map of communities."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from matplotlib.axes import Axes
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cutset.core.graph.arrays import Floats, Offsets
from cutset.core.graph.graph import Graph
from cutset.core.results.result import Result
from cutset.plots.layout import place, separate
from cutset.plots.lettering import ems, vertex_names
from cutset.plots.matrices import arcs, strengths
from cutset.plots.picture import Picture
from cutset.plots.style import GREY, INK, PALETTE, colours, describe

MAX_VERTICES = 1200
MAX_EDGES = 20_000
MAX_NAMED = 80
ALWAYS_NAMED = 40
MAX_COMMUNITIES = 60
LINKS_EACH = 3
CROSSING_LENGTH = 2.4
"""An edge between communities is drawn about this many times as long as one within."""

_INCHES = 9.0, 6.4
_FRAME = np.array([500.0, 350.0])
"""The room for the drawing, in typographic points, which are also its data units."""
_NAME_SIZE = 8
_SIDES = np.array([(0, 1), (0, -1), (1, 0), (-1, 0)])
_LEADING_NAMES = 16
"""These may cover a vertex, though never a name."""
_NAME_COST = MAX_VERTICES


def graph_or_map(result: Result, graph: Graph) -> Picture:
    if graph.order > MAX_VERTICES or graph.size.edges > MAX_EDGES:
        return community_map(result, graph)
    labels, entries = result.labels, graph.to_scipy().tocoo()
    kept = entries.row != entries.col if graph.directed else entries.row < entries.col
    source, target = entries.row[kept].astype(np.int64), entries.col[kept].astype(np.int64)
    inside = labels[source] == labels[target]
    points = _framed(place(graph.order, source, target, np.where(inside, 1.0, CROSSING_LENGTH)))
    degree = np.bincount(np.append(source, target), minlength=graph.order)
    radii = np.clip(75 / np.sqrt(graph.order), 2.5, 10) * (
        0.45 + 0.75 * np.sqrt(degree / max(degree.max(), 1))
    )
    points = separate(points, radii + (6 if graph.order <= MAX_NAMED else 0.5))
    weights = entries.data[kept]
    widths = np.clip(22 / np.sqrt(len(source) + 1), 0.3, 1.2) * (0.5 + 1.5 * np.sqrt(_shares(weights)))
    named = np.argsort(-degree, kind="stable")[
        : MAX_NAMED if graph.order <= 2 * MAX_NAMED else _LEADING_NAMES
    ]
    is_row = np.arange(graph.order) < (graph.row_vertices or graph.order)

    def paint(figure: Figure, names: list[str]) -> None:
        axes = _canvas(figure, points, radii, result)
        segments = np.stack([points[source], points[target]], axis=1)
        shades = colours(np.where(inside, labels[source], -1))
        many = len(segments) > 3000
        axes.add_collection(
            LineCollection(list(segments), colors=shades, linewidths=widths, alpha=0.4, rasterized=many)
        )
        for side, marker, scale in ((is_row, "o", 4), (~is_row, "s", 3)):
            x, y = points[side].T
            area, shades = scale * radii[side] ** 2, colours(labels[side])
            axes.scatter(x, y, area, shades, marker=marker, edgecolors="white", linewidths=0.6, zorder=3)
        _write_names(axes, names, named, points, radii, always=graph.order <= ALWAYS_NAMED)

    notes = {
        "bipartite": "Circles are rows and squares are columns.",
        "directed": "Directions are not drawn.",
    }
    caption = describe(result.summary, notes.get(graph.kind, ""))
    return Picture("Graph by community", paint, vertex_names(result.vertices, named), caption, _INCHES)


def links_between(result: Result, graph: Graph, count: int) -> Floats:
    """Return the weight between each two of the first `count` communities, in either direction."""
    groups, links = np.minimum(result.labels, count).astype(np.int32), np.zeros((count + 1) ** 2)
    for source, target, weights in arcs(graph):
        links += np.bincount(groups[source] * (count + 1) + groups[target], weights, len(links))
    square = links.reshape(count + 1, -1)[:count, :count]
    np.fill_diagonal(square, 0)
    return square + square.T if graph.directed else square


def community_map(result: Result, graph: Graph) -> Picture:
    sizes = np.bincount(result.labels)[:MAX_COMMUNITIES]
    count = len(sizes)
    links = links_between(result, graph, count)
    strongest = np.zeros(links.shape, bool)
    np.put_along_axis(strongest, np.argsort(-links, kind="stable")[:, :LINKS_EACH], True, axis=1)
    source, target = np.nonzero(np.triu((strongest | strongest.T) & (links > 0)))
    shares = _shares(links[source, target])
    radii = np.maximum(np.sqrt(sizes / sizes.sum() * 0.05 * _FRAME.prod()), 6.5)
    lengths = (radii[source] + radii[target]) / radii.mean() / 2 + 1.5 - np.sqrt(shares)
    points = separate(_framed(place(count, source, target, lengths)) * 0.9, radii + 7)
    # An id that is a number would be taken for the community's.
    hubs = [] if pa.types.is_integer(result.vertices["vertex"].type) else _hubs(result, graph, min(count, 12))

    def paint(figure: Figure, names: list[str]) -> None:
        axes = _canvas(figure, points, radii, result)
        segments = list(np.stack([points[source], points[target]], axis=1))
        axes.add_collection(LineCollection(segments, color=GREY, linewidths=0.4 + 4 * shares, alpha=0.6))
        shades = colours(range(count))
        circles = EllipseCollection(
            2 * radii, 2 * radii, 0, units="xy", offsets=points, offset_transform=axes.transData, zorder=3
        )
        circles.set(facecolor=shades, edgecolor="white")
        axes.add_collection(circles, autolim=False)
        for community, ((x, y), shade) in enumerate(zip(points, shades, strict=True)):
            ink = "white" if np.dot(to_rgb(shade), (0.3, 0.59, 0.11)) < 0.58 else INK
            size = np.clip(0.6 * radii[community], 6.5, 13)
            axes.text(x, y, str(community), color=ink, fontsize=size, ha="center", va="center_baseline")
        _write_names(axes, names, np.arange(len(names)), points, radii, always=False)

    notes = [f"Area shows size. Lines are each one's {LINKS_EACH} heaviest links."]
    if hubs:
        notes[0] += " A name is that of the best-connected member."
    if count < result.summary.communities:
        notes.append(f"These are the {count} largest, with {sizes.sum() / graph.order:.1%} of the vertices.")
    names = vertex_names(result.vertices, np.array(hubs, np.int64))
    return Picture("Map of communities", paint, names, describe(result.summary, *notes), _INCHES)


def _hubs(result: Result, graph: Graph, count: int) -> list[int]:
    strength = strengths(graph)
    groups = (np.flatnonzero(result.labels == community) for community in range(count))
    return [int(members[strength[members].argmax()]) for members in groups]


def _shares(weights: Floats) -> Floats:
    """Return each weight over the largest, or a middling share if all are equal."""
    if not len(weights) or weights.min() == weights.max():
        return np.full(len(weights), 0.2)
    return np.asarray(weights / weights.max())


def _framed(points: Floats) -> Floats:
    """Scale points to fill the frame, stretching one way by at most a half."""
    scales = _FRAME / np.maximum(np.ptp(points, axis=0), 1e-9)
    return np.asarray(points * np.minimum(scales, 1.5 * scales.min()))


def _canvas(figure: Figure, points: Floats, radii: Floats, result: Result) -> Axes:
    """Return bare axes around the points, beside a key to the colours."""
    axes = figure.subplots()
    low, high = (points - radii[:, None]).min(axis=0), (points + radii[:, None]).max(axis=0)
    middle, reach = (low + high) / 2, _FRAME / 2 * max(((high - low) / _FRAME).max(), 1) + (24, 12)
    axes.set(xlim=middle[0] + (-reach[0], reach[0]), ylim=middle[1] + (-reach[1], reach[1]), aspect="equal")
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
    """Write each name on the side of its point where it covers least. In a crowd, later ones are left out."""
    # A box is its middle, half its size, and what it costs to cover it.
    boxes = np.column_stack([points, 0.8 * radii, 0.8 * radii, np.ones(len(points))])
    left, right = axes.get_xlim()
    for rank, (name, point) in enumerate(zip(names, named, strict=True)):
        half = _NAME_SIZE * np.array([ems(name) / 2 + 0.1, 0.62])
        places = points[point] + _SIDES * (half + radii[point] + 1.5)
        places[:, 0] = places[:, 0].clip(left + half[0], right - half[0])
        costs = (np.abs(places[:, None] - boxes[:, :2]) < half + boxes[:, 2:4]).all(axis=2) @ boxes[:, 4]
        if always or costs.min() < (_NAME_COST if rank < _LEADING_NAMES else 1):
            x, y = places[costs.argmin()]
            boxes = np.vstack([boxes, [x, y, *half, _NAME_COST]])
            backing = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.6}
            axes.text(x, y, name, fontsize=_NAME_SIZE, ha="center", va="center", bbox=backing, zorder=4)
