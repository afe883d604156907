"""The dendrogram with its cut. A large tree is drawn without its small branches."""

from dataclasses import dataclass, field

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cutset.core.arrays import Floats, Offsets
from cutset.core.dendrogram import Dendrogram
from cutset.core.results.result import Result
from cutset.io.text.messages import counted
from cutset.plots.picture import Picture
from cutset.plots.style import INK, colours, log_axis, log_spaced, result_caption, short_number
from cutset.plots.text import vertex_names

MAX_TIPS = 120
_COLOUR_ABOVE_CUT = "#5b6475"


@dataclass
class TreeLayout:
    """The lines that draw a tree, with heights along x and the tips at y = 0, 1, …

    A tip is the end of a drawn branch. It is one leaf, or a whole subtree if the tree is large.
    """

    tip_sizes: list[int] = field(default_factory=list)
    """The number of vertices under each tip."""
    tip_leaves: list[int] = field(default_factory=list)
    """One of the leaves under each tip."""
    lines: list[list[tuple[float, float]]] = field(default_factory=list)
    line_leaves: list[int] = field(default_factory=list)
    """For each line, a leaf whose community gives it its colour, or −1 if the line is above the cut."""


def lay_out(linkage: Floats, *, merges_made: int, cut: float, min_size: int) -> TreeLayout:
    """Lay out the branches that have at least `min_size` leaves.

    The cut is at the height `cut`, after the first `merges_made` rows of the linkage matrix.
    """
    count = len(linkage) + 1
    children = np.vstack([np.arange(count).repeat(2).reshape(-1, 2), linkage[:, :2].astype(np.int64)])
    size, height = np.append(np.ones(count), linkage[:, 3]), np.append(np.zeros(count), linkage[:, 2])
    swapped = size[children[:, 0]] < size[children[:, 1]]
    children[swapped] = children[swapped, ::-1]
    larger_child, smaller_child = children.T
    # A merge is drawn as a fork only if both of its branches are large enough.
    is_fork = (size[smaller_child] >= min_size) & (np.arange(len(size)) >= count)
    leaf_under = _chain_ends(larger_child)
    # Skip the other merges by following the larger child, down to the next fork or to a tip.
    next_drawn = _chain_ends(
        np.where(is_fork | (size[larger_child] < min_size), np.arange(len(size)), larger_child)
    )
    layout = TreeLayout()

    def place_branch(top: int, parent_height: float) -> float:
        """Add the lines of the subtree under `top`, and return its y coordinate."""
        node = next_drawn[top]
        colour_leaf = int(leaf_under[node]) if node < count + merges_made else -1
        start = height[node] if is_fork[node] or colour_leaf < 0 else 0.0
        if is_fork[node]:
            ends = [place_branch(child, start) for child in children[node]]
            row = sum(ends) / 2
            layout.lines.append([(start, end) for end in ends])
            layout.line_leaves.append(colour_leaf)
        else:
            row = len(layout.tip_sizes)
            layout.tip_sizes.append(int(size[top]))
            layout.tip_leaves.append(int(leaf_under[node]))
        colour_change = min(parent_height, cut) if colour_leaf >= 0 else start
        layout.lines += [[(start, row), (colour_change, row)], [(colour_change, row), (parent_height, row)]]
        layout.line_leaves += [colour_leaf, -1]
        return row

    place_branch(len(size) - 1, height[-1])
    return layout


def dendrogram(result: Result) -> Picture:
    tree, k = Dendrogram.of(result), result.summary.communities
    linkage = tree.linkage()
    count, merges_made = len(linkage) + 1, max(len(linkage) + 1 - k, 0)
    min_size = -(-count // MAX_TIPS)
    if min_size > 1:
        # The large branches of a sparse graph all join at nearly one height, which would hide their order.
        linkage[:, 2] = np.log10(count / np.arange(count - 1, 0, -1))
    top = float(linkage[:, 2].max(initial=0)) or 1.0
    cut = float(np.concatenate([[0], linkage[:, 2], [1.06 * top]])[merges_made : merges_made + 2].mean())
    layout = lay_out(linkage, merges_made=merges_made, cut=cut, min_size=min_size)
    lowest = min([cut, *(x for line in layout.lines for x, _ in line if x > 0)])
    left = -0.005 * top if min_size == 1 else max(lowest - 0.4, 0.0)
    positions = np.flatnonzero(tree.is_leaf())
    labels = result.labels[positions]
    line_colours = [
        _COLOUR_ABOVE_CUT if leaf < 0 else colours([labels[leaf]])[0] for leaf in layout.line_leaves
    ]
    community_counts = np.union1d(log_spaced(len(tree.levels)), [k])
    modularity = tree.levels["modularity"].take(community_counts - 1).to_numpy().astype(float)

    def paint(figure: Figure, names: list[str]) -> None:
        axes, curve = figure.subplots(1, 2, width_ratios=(5, 2))
        axes.add_collection(
            LineCollection(layout.lines, colors=line_colours, linewidths=1.3, capstyle="round")
        )
        axes.axvline(cut, color=INK, linestyle="--", linewidth=0.9)
        tip_names = names or [counted(size, "vertex", "vertices") for size in layout.tip_sizes]
        axes.set_yticks(range(len(tip_names)), tip_names, fontsize=7.5)
        if min_size > 1:
            powers = range(int(top) + 1)
            axes.set_xticks([top - power for power in powers], [short_number(10**power) for power in powers])
            axes.set_xlabel("Communities left")
        else:
            axes.set_xlabel("Merge number" if result.summary.method == "girvan-newman" else "Dissimilarity")
        axes.set(xlim=(left, max(1.06 * top - 0.06 * left, 1.01 * cut)), ylim=(len(tip_names) - 0.3, -0.7))
        axes.set_title(f"Cut into {counted(k, 'community', 'communities')}")
        axes.tick_params(axis="y", length=0)
        axes.spines["left"].set_visible(False)
        curve.set(xscale="log", xlim=(0.8, 1.25 * len(tree.levels)))
        curve.plot(community_counts, modularity, linewidth=1.5)
        curve.axvline(k, color=INK, linestyle="--", linewidth=0.9)
        curve.set(title="Modularity at each level", xlabel="Communities", anchor="N", box_aspect=1.2)
        log_axis(curve.xaxis)
        curve.grid()

    names = vertex_names(result.vertices, positions[layout.tip_leaves]) if min_size == 1 else []
    note = f"Branches of fewer than {min_size:,} vertices are left out." if min_size > 1 else ""
    inches = 9.0, max(4.6, 1.6 + 0.115 * len(layout.tip_sizes))
    return Picture(
        "Dendrogram", paint, names, result_caption(result.summary, note), inches, growth_per_em=(7.5, 0)
    )


def _chain_ends(pointers: Offsets) -> Offsets:
    """Return where each chain of pointers ends. Pointer doubling keeps this quick for a very deep tree."""
    while not np.array_equal(further := pointers[pointers], pointers):
        pointers = further
    return pointers
