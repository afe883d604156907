"""The sorted eigenvector, with the places where it divides the communities."""

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from numpy.typing import NDArray

from cutset.core.arrays import Offsets
from cutset.core.results.result import Result
from cutset.plots.picture import Picture
from cutset.plots.style import GREY, INK, PALETTE, colours, count_axis, result_caption, short_number
from cutset.plots.text import vertex_names

MAX_POINTS = 1500
MAX_NAMED = 80
MAX_CUTS = 24
STRIP_BINS = 300
STRIP_ROWS = 40
OUTLIER_RATIO = 30
"""The scale is logarithmic if the largest entry is this many times the 90th percentile.

A vector that is concentrated on a few vertices would look flat on a linear scale.
"""
MAX_MISPLACED_SHARE = 0.1
"""Refinement moves some vertices across a cut. The cut is drawn if they are at most this share of a side."""


def find_cuts(labels: NDArray[np.int64]) -> Offsets:
    """Return the positions in a sequence of labels that have whole communities on either side.

    A few vertices may be on the wrong side. If there are too many cuts, those between the largest communities
    are kept.
    """
    sizes = np.bincount(labels)
    # Compare the sequence with the ideal one, in which the communities follow each other by mean position.
    community_order = np.argsort(np.bincount(labels, np.arange(len(labels))) / sizes, kind="stable")
    sizes, count = sizes[community_order], len(sizes)
    actual_rank, ideal_rank = np.argsort(community_order)[labels], np.repeat(np.arange(count), sizes)
    early = actual_rank > ideal_rank
    # A vertex that comes too early is misplaced at each boundary between its position and its community.
    changes = np.bincount(ideal_rank[early], None, count) - np.bincount(actual_rank[early], None, count)
    misplaced, boundaries = np.cumsum(changes)[:-1], np.cumsum(sizes)[:-1]
    smaller_side = np.minimum(boundaries, len(labels) - boundaries)
    smaller_neighbour = np.minimum(sizes[:-1], sizes[1:])
    clean = np.flatnonzero(misplaced <= MAX_MISPLACED_SHARE * np.minimum(smaller_side, 3 * smaller_neighbour))
    return np.sort(boundaries[clean[np.argsort(-smaller_neighbour[clean], kind="stable")[:MAX_CUTS]]])


def _community_strip(labels: NDArray[np.int64]) -> Offsets:
    """Return an image of palette indices. Each column stacks the communities of one bin of vertices."""
    count = len(labels)
    bins, shades = min(count, STRIP_BINS), len(PALETTE) + 1
    cells = np.arange(count) * bins // count * shades + np.minimum(labels, shades - 1)
    stacked = np.bincount(cells, minlength=bins * shades).reshape(bins, shades).cumsum(axis=1)
    heights = (np.arange(STRIP_ROWS) + 0.5) / STRIP_ROWS
    return np.asarray((heights[:, None, None] * stacked[:, -1:] > stacked).sum(axis=2))


def eigenvector(result: Result) -> Picture:
    order = np.lexsort((result.columns["order"], result.columns["vector"]))
    values, labels, count = result.columns["vector"][order], result.labels[order], len(order)
    cuts = find_cuts(labels)
    typical, largest = np.quantile(np.abs(values), (0.9, 1))
    shown = np.linspace(0, count - 1, min(count, MAX_POINTS)).round().astype(np.int64)
    strip = _community_strip(labels)

    def paint(figure: Figure, names: list[str]) -> None:
        axes, strip_axes = figure.subplots(2, sharex=True, height_ratios=(8, 1))
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.plot(shown, values[shown], color=GREY, linewidth=0.6, zorder=1)
        area = 36 if count <= MAX_NAMED else 10
        axes.scatter(shown, values[shown], area, colours(labels[shown]), linewidths=0)
        for number, position in enumerate(cuts):
            axes.axvline(
                position - 0.5, color=INK, linestyle="--", linewidth=0.9, label=None if number else "Cut"
            )
        if len(cuts):
            axes.legend(loc="lower right", bbox_to_anchor=(1, 1), borderaxespad=0)
        axes.set_ylabel("Entry of the eigenvector")
        if 0 < OUTLIER_RATIO * typical < largest:
            axes.set_yscale("symlog", linthresh=10 ** np.ceil(np.log10(max(typical, largest / 1e8))))
            axes.yaxis.set_major_formatter(short_number)
            axes.set_ylabel("Entry of the eigenvector, on a logarithmic scale")
            axes.autoscale(axis="y")
        axes.grid(axis="y")
        image = to_rgba_array([*PALETTE, GREY])[strip]
        strip_axes.imshow(image, extent=(-0.5, count - 0.5, 1, 0), aspect="auto", interpolation="none")
        strip_axes.set(yticks=[0.5], yticklabels=["Community"], xlabel="Vertices, sorted by their entry")
        strip_axes.set_xlim(-0.5 - count / 100, count - 0.5 + count / 100)
        strip_axes.spines[:].set_visible(False)
        if names:
            strip_axes.set_xticks(range(count), names, rotation=90, fontsize=8 if count <= 50 else 6.5)
        else:
            count_axis(strip_axes.xaxis)

    note = ""
    if len(cuts) < min(result.summary.communities - 1, MAX_CUTS):
        note = "Communities that share a stretch were parted by further vectors, or by refinement."
    names = vertex_names(result.vertices, order) if count <= MAX_NAMED else []
    caption = result_caption(result.summary, note)
    return Picture("Sorted eigenvector", paint, names, caption, (9, 5.4), growth_per_em=(0, 8))
