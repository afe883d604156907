"""Node-link diagrams: the graph coloured by community, and the map of the communities themselves."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import EllipseCollection, LineCollection
from matplotlib.colors import to_rgb, to_rgba_array
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter

from cutset.core.arrays import Floats, Offsets
from cutset.core.errors import InputError
from cutset.core.graph.graph import Graph
from cutset.core.results.result import Result
from cutset.plots.layout import heaviest_pairs, remove_overlaps, stress_layout
from cutset.plots.marks import Colouring, by_community
from cutset.plots.matrices import adjacency_entries, weighted_degrees
from cutset.plots.picture import Picture
from cutset.plots.style import GREY, INK, PALETTE, colours, result_caption, short_number
from cutset.plots.text import vertex_names, width_in_ems

MAX_VERTICES = 1200
MAX_EDGES = 20_000
MAX_PLACED = 50_000
"""The most vertices that are drawn at positions that the user gives."""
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


def graph_or_map(
    result: Result, graph: Graph, positions: Floats | None = None, colouring: Colouring | None = None
) -> Picture:
    """Draw the graph, or the map of its communities if it has no `positions` and is too large to lay out."""
    if positions is None and (graph.order > MAX_VERTICES or graph.size.edges > MAX_EDGES):
        if colouring is not None:
            raise InputError(
                f"a graph of over {MAX_VERTICES:,} vertices or {MAX_EDGES:,} edges is not laid out, "
                "so colours need positions too"
            )
        return community_map(result, graph)
    title, colouring = "attribute" if colouring else "community", colouring or by_community(result)
    drawn = np.linspace(0, graph.order - 1, min(graph.order, MAX_PLACED)).round().astype(np.int64)
    has_edges = graph.size.edges <= MAX_EDGES and len(drawn) == graph.order
    source, target, weights = _edges(graph) if has_edges else (drawn[:0], drawn[:0], np.empty(0))
    degree = np.bincount(np.append(source, target), minlength=len(drawn))
    typical_radius = np.clip(75 / np.sqrt(len(drawn)), 2.5 if has_edges else 1.5, 10)
    radii = typical_radius * (0.45 + 0.75 * np.sqrt(degree / max(degree.max(), 1)))
    if positions is None:
        inside = result.labels[source] == result.labels[target]
        lengths = np.where(weights < 0, NEGATIVE_LENGTH, np.where(inside, 1.0, CROSSING_LENGTH))
        points = _fit_to_frame(stress_layout(graph.order, source, target, lengths))
        points = remove_overlaps(points, radii + (6 if graph.order <= MAX_NAMED else 0.5))
    else:
        points = _fit_to_frame(positions[drawn], stretch=1)
    typical_width = np.clip(22 / np.sqrt(len(source) + 1), 0.3, 1.2)
    widths = typical_width * (0.5 + 1.5 * np.sqrt(_relative_weights(np.abs(weights))))
    name_count = MAX_NAMED if graph.order <= 2 * MAX_NAMED else _PRIORITY_NAMES if has_edges else 0
    named = np.argsort(-degree, kind="stable")[:name_count]
    is_row, groups = drawn < (graph.row_vertices or graph.order), colouring.groups[drawn]

    def paint(figure: Figure, names: list[str]) -> None:
        axes = _empty_axes(figure, points, radii)
        fills = _fills_with_key(figure, colouring, names[len(named) :], drawn)
        segments = np.stack([points[source], points[target]], axis=1)
        shades = colours(np.where(groups[source] == groups[target], groups[source], -1))
        many = len(segments) > 3000
        lines = LineCollection(list(segments), colors=shades, linewidths=widths, alpha=0.4, rasterized=many)
        if (weights < 0).any():
            lines.set(linestyle=["dashed" if weight < 0 else "solid" for weight in weights])
        axes.add_collection(lines)
        for side, marker, scale in ((is_row, "o", 4), (~is_row, "s", 3)):
            x, y = points[side].T
            dots = axes.scatter(x, y, scale * radii[side] ** 2, fills[side], marker=marker, zorder=3)
            dots.set(edgecolor="white", linewidth=0.6 * has_edges, rasterized=len(drawn) > MAX_VERTICES)
        _write_names(axes, names[: len(named)], named, points, radii, always=graph.order <= ALWAYS_NAMED)

    caption = result_caption(
        result.summary,
        "Circles are rows and squares are columns." * (graph.kind == "bipartite"),
        "Directions are not drawn." * (graph.directed and has_edges),
        "Negative edges are dashed." * (graph.size.signed and has_edges),
        "Edges are not drawn." * (not has_edges),
        f"These are {len(drawn):,} of the vertices." * (len(drawn) < graph.order),
    )
    names = [*vertex_names(result.vertices, named), colouring.title, *colouring.names]
    return Picture(f"Graph by {title}", paint, names, caption, _INCHES)


def _edges(graph: Graph) -> tuple[Offsets, Offsets, Floats]:
    """Return the sources, the targets and the weights of the edges that are not loops."""
    entries = graph.to_scipy().tocoo()
    kept = entries.row != entries.col if graph.directed else entries.row < entries.col
    return entries.row[kept].astype(np.int64), entries.col[kept].astype(np.int64), entries.data[kept]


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
        axes = _empty_axes(figure, points, radii)
        _add_legend(figure, result.labels, "Community", by_community(result).names)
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
    names = vertex_names(result.vertices, np.array(hubs, np.int64))
    if any(names):
        notes[0] += " A name is that of the best-connected member."
    if count < result.summary.communities:
        notes.append(f"These are the {count} largest, with {sizes.sum() / graph.order:.1%} of the vertices.")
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


def _fit_to_frame(points: Floats, stretch: float = 1.5) -> Floats:
    """Scale points to fill the frame. One axis is scaled at most `stretch` times as much as the other."""
    scales = _FRAME_POINTS / np.maximum(np.ptp(points, axis=0), 1e-9)
    return np.asarray(points * np.minimum(scales, stretch * scales.min()))


def _empty_axes(figure: Figure, points: Floats, radii: Floats) -> Axes:
    """Return axes that fit the points."""
    axes = figure.subplots()
    low, high = (points - radii[:, None]).min(axis=0), (points + radii[:, None]).max(axis=0)
    half_extent = _FRAME_POINTS / 2 * max(((high - low) / _FRAME_POINTS).max(), 1) + (24, 12)
    xlim, ylim = (low + high)[:, None] / 2 + np.outer(half_extent, (-1, 1))
    axes.set(xlim=xlim, ylim=ylim, aspect="equal")
    axes.set_axis_off()
    return axes


def _fills_with_key(figure: Figure, colouring: Colouring, texts: list[str], drawn: Offsets) -> Floats:
    """Return the drawn vertices' colours, and add their legend or scale. `texts` are its title and names."""
    if colouring.numbers is None:
        _add_legend(figure, colouring.groups, texts[0], texts[1:])
        return to_rgba_array([*PALETTE, GREY])[np.minimum(colouring.groups[drawn], len(PALETTE))]
    scale = ScalarMappable(cmap=colormaps["viridis"].with_extremes(bad=GREY))
    scale.set_array(colouring.numbers)
    scale.autoscale_None()
    figure.colorbar(scale, ax=figure.axes[0], label=texts[0], shrink=0.6, format=FuncFormatter(short_number))
    return np.asarray(scale.to_rgba(colouring.numbers[drawn]))


def _add_legend(figure: Figure, groups: Offsets, title: str, names: list[str]) -> None:
    """List the groups that have `names` with their sizes, and then all other vertices together."""
    sizes = np.bincount(groups[groups >= 0])[: len(names)]
    entries = [f"{name}  ({size:,})" for name, size in zip(names, sizes, strict=True)]
    shades = colours(range(len(entries)))
    if others := len(groups) - sizes.sum():
        entries, shades = [*entries, f"others  ({others:,})"], [*shades, GREY]
    dots = [Line2D([], [], marker="o", linestyle="", color=shade) for shade in shades]
    figure.legend(
        dots, entries, loc="outside right center", title=f"{title} (size)", alignment="left", fontsize=8.5
    )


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
        if name and (always or costs.min() < (_NAME_COST if rank < _PRIORITY_NAMES else 1)):
            x, y = candidates[costs.argmin()]
            boxes = np.vstack([boxes, [x, y, *half_size, _NAME_COST]])
            backing = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 0.6}
            axes.text(x, y, name, fontsize=_NAME_SIZE, ha="center", va="center", bbox=backing, zorder=4)
