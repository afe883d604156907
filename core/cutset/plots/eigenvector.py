"""The sorted eigenvector, with the places where it divides the communities."""

import numpy as np
from matplotlib.colors import to_rgba_array
from matplotlib.figure import Figure
from numpy.typing import NDArray

from cutset.core.graph.arrays import Offsets
from cutset.core.results.result import Result
from cutset.plots.lettering import vertex_names
from cutset.plots.picture import Picture
from cutset.plots.style import GREY, INK, PALETTE, colours, count_axis, describe, short_number

MAX_POINTS = 1500
MAX_NAMED = 80
MAX_CUTS = 24
STRIP_BINS = 300
OUTLIER_RATIO = 30
"""A vector that sits on a few vertices would look flat on a linear scale."""
STRAY_SHARE = 0.1
"""Refinement moves some vertices across a cut. It counts as one while they are this share of a side."""


def find_cuts(labels: NDArray[np.int64]) -> Offsets:
    """Return the places in a sequence of labels that have whole communities, bar strays, on either side."""
    sizes = np.bincount(labels)
    by_middle = np.argsort(np.bincount(labels, np.arange(len(labels))) / sizes, kind="stable")
    own, ideal = np.argsort(by_middle)[labels], np.repeat(np.arange(len(sizes)), sizes[by_middle])
    early = own > ideal
    # A vertex that comes too early is a stray at every boundary between its place and its community's.
    changes = np.bincount(ideal[early], minlength=len(sizes)) - np.bincount(own[early], minlength=len(sizes))
    strays, places = np.cumsum(changes)[:-1], np.cumsum(sizes[by_middle])[:-1]
    beside = np.minimum(sizes[by_middle[:-1]], sizes[by_middle[1:]])
    clean = np.flatnonzero(
        strays <= STRAY_SHARE * np.minimum(np.minimum(places, len(labels) - places), 3 * beside)
    )
    return np.sort(places[clean[np.argsort(-beside[clean], kind="stable")[:MAX_CUTS]]])


def eigenvector(result: Result) -> Picture:
    order = np.lexsort((result.columns["order"], result.columns["vector"]))
    values, labels, count = result.columns["vector"][order], result.labels[order], len(order)
    cuts = find_cuts(labels)
    typical, largest = np.quantile(np.abs(values), (0.9, 1))
    shown = np.linspace(0, count - 1, min(count, MAX_POINTS)).round().astype(np.int64)
    bins, shades = min(count, STRIP_BINS), len(PALETTE) + 1
    places = np.arange(count) * bins // count * shades + np.minimum(labels, shades - 1)
    mixture = np.bincount(places, minlength=bins * shades).reshape(bins, shades).cumsum(axis=1)
    levels = (np.arange(40) + 0.5) / 40
    strip = (levels[:, None, None] * mixture[:, -1:] > mixture).sum(axis=2)

    def paint(figure: Figure, names: list[str]) -> None:
        axes, below = figure.subplots(2, sharex=True, height_ratios=(8, 1))
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.plot(shown, values[shown], color=GREY, linewidth=0.6, zorder=1)
        area = 36 if count <= MAX_NAMED else 10
        axes.scatter(shown, values[shown], area, colours(labels[shown]), linewidths=0)
        for number, place in enumerate(cuts):
            axes.axvline(
                place - 0.5, color=INK, linestyle="--", linewidth=0.9, label=None if number else "Cut"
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
        below.imshow(image, extent=(-0.5, count - 0.5, 1, 0), aspect="auto", interpolation="none")
        below.set(yticks=[0.5], yticklabels=["Community"], xlabel="Vertices, sorted by their entry")
        below.set_xlim(-0.5 - count / 100, count - 0.5 + count / 100)
        below.spines[:].set_visible(False)
        if names:
            below.set_xticks(range(count), names, rotation=90, fontsize=8 if count <= 50 else 6.5)
        else:
            count_axis(below.xaxis)

    note = ""
    if len(cuts) < min(result.summary.communities - 1, MAX_CUTS):
        note = "Communities that share a stretch were parted by further vectors, or by refinement."
    names = vertex_names(result.vertices, order) if count <= MAX_NAMED else []
    return Picture(
        "Sorted eigenvector", paint, names, describe(result.summary, note), (9, 5.4), growth=(0, 8)
    )
