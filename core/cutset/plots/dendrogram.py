"""The dendrogram with its cut. A large tree is drawn without its small branches."""

from dataclasses import dataclass, field

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cutset.core.dendrogram import Dendrogram
from cutset.core.graph.arrays import Floats, Offsets
from cutset.core.results.result import Result
from cutset.io.read.bad_lines import counted
from cutset.plots.curves import CURVE_POINTS
from cutset.plots.lettering import vertex_names
from cutset.plots.picture import Picture
from cutset.plots.style import INK, colours, describe, log_axis, short_number

MAX_TIPS = 120
_TRUNK = "#5b6475"


@dataclass
class Drawing:
    """The branches of a tree, with heights along x and its tips at y = 0, 1, …"""

    tips: list[int] = field(default_factory=list)
    """The vertex count of each tip."""
    leaves: list[int] = field(default_factory=list)
    """A leaf under each tip."""
    lines: list[list[tuple[float, float]]] = field(default_factory=list)
    owners: list[int] = field(default_factory=list)
    """For each line, a leaf of its community, or −1 above the cut."""


def lay_out(linkage: Floats, *, merges_made: int, cut: float, smallest: int) -> Drawing:
    """Place the branches that have at least `smallest` leaves."""
    count = len(linkage) + 1
    children = np.vstack([np.arange(count).repeat(2).reshape(-1, 2), linkage[:, :2].astype(np.int64)])
    size, height = np.append(np.ones(count), linkage[:, 3]), np.append(np.zeros(count), linkage[:, 2])
    swapped = size[children[:, 0]] < size[children[:, 1]]
    children[swapped] = children[swapped, ::-1]
    heavy, light = children.T
    forks = (size[light] >= smallest) & (np.arange(len(size)) >= count)
    leaf_under = _follow(heavy)
    next_stop = _follow(np.where(forks | (size[heavy] < smallest), np.arange(len(size)), heavy))
    drawing = Drawing()

    def place(top: int, above: float) -> float:
        node = next_stop[top]
        owner = int(leaf_under[node]) if node < count + merges_made else -1
        start = height[node] if forks[node] or owner < 0 else 0.0
        if forks[node]:
            ends = [place(child, start) for child in children[node]]
            row = sum(ends) / 2
            drawing.lines.append([(start, end) for end in ends])
            drawing.owners.append(owner)
        else:
            row = len(drawing.tips)
            drawing.tips.append(int(size[top]))
            drawing.leaves.append(int(leaf_under[node]))
        turn = min(above, cut) if owner >= 0 else start
        drawing.lines += [[(start, row), (turn, row)], [(turn, row), (above, row)]]
        drawing.owners += [owner, -1]
        return row

    place(len(size) - 1, height[-1])
    return drawing


def dendrogram(result: Result) -> Picture:
    tree, k = Dendrogram.of(result), result.summary.communities
    linkage = tree.linkage()
    count, made = len(linkage) + 1, max(len(linkage) + 1 - k, 0)
    smallest = -(-count // MAX_TIPS)
    if smallest > 1:
        # The large branches of a sparse graph all join at nearly one height, which would hide their order.
        linkage[:, 2] = np.log10(count / np.arange(count - 1, 0, -1))
    top = float(linkage[:, 2].max(initial=0)) or 1.0
    cut = float(np.concatenate([[0], linkage[:, 2], [1.06 * top]])[made : made + 2].mean())
    drawing = lay_out(linkage, merges_made=made, cut=cut, smallest=smallest)
    lowest = min([cut, *(x for line in drawing.lines for x, _ in line if x > 0)])
    left = -0.005 * top if smallest == 1 else max(lowest - 0.4, 0.0)
    positions = np.flatnonzero(tree.is_leaf())
    labels = result.labels[positions]
    shades = [_TRUNK if leaf < 0 else colours([labels[leaf]])[0] for leaf in drawing.owners]
    levels = np.union1d(np.geomspace(1, len(tree.levels), CURVE_POINTS).round().astype(np.int64), [k])
    quality = tree.levels["modularity"].take(levels - 1).to_numpy().astype(float)

    def paint(figure: Figure, names: list[str]) -> None:
        axes, curve = figure.subplots(1, 2, width_ratios=(5, 2))
        axes.add_collection(LineCollection(drawing.lines, colors=shades, linewidths=1.3, capstyle="round"))
        axes.axvline(cut, color=INK, linestyle="--", linewidth=0.9)
        tips = names or [counted(size, "vertex", "vertices") for size in drawing.tips]
        axes.set_yticks(range(len(tips)), tips, fontsize=7.5)
        if smallest > 1:
            powers = range(int(top) + 1)
            axes.set_xticks([top - power for power in powers], [short_number(10**power) for power in powers])
            axes.set_xlabel("Communities left")
        else:
            axes.set_xlabel("Merge number" if result.summary.method == "girvan-newman" else "Dissimilarity")
        axes.set(xlim=(left, max(1.06 * top - 0.06 * left, 1.01 * cut)), ylim=(len(tips) - 0.3, -0.7))
        axes.set_title(f"Cut into {counted(k, 'community', 'communities')}")
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        curve.set(xscale="log", xlim=(0.8, 1.25 * len(tree.levels)))
        curve.plot(levels, quality, linewidth=1.5)
        curve.axvline(k, color=INK, linestyle="--", linewidth=0.9)
        curve.set(title="Modularity at each level", xlabel="Communities", anchor="N", box_aspect=1.2)
        log_axis(curve.xaxis)
        curve.grid()

    names = vertex_names(result.vertices, positions[drawing.leaves]) if smallest == 1 else []
    note = f"Branches of fewer than {smallest:,} vertices are left out." if smallest > 1 else ""
    inches = 9.0, max(4.6, 1.6 + 0.115 * len(drawing.tips))
    return Picture("Dendrogram", paint, names, describe(result.summary, note), inches, growth=(7.5, 0))


def _follow(pointers: Offsets) -> Offsets:
    """Return where each chain of pointers ends. Doubling keeps a tree that is one long path quick."""
    while not np.array_equal(further := pointers[pointers], pointers):
        pointers = further
    return pointers
