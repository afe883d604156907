"""The sizes of the communities: a bar for each of the largest, and size against rank for all."""

import numpy as np
from matplotlib.figure import Figure

from cutset.core.results.result import Result
from cutset.plots.picture import Picture
from cutset.plots.style import (
    PALETTE,
    colours,
    count_axis,
    log_axis,
    log_spaced,
    result_caption,
    short_number,
)

MAX_BARS = 40


def sizes(result: Result) -> Picture:
    counts = np.bincount(result.labels)
    shown = counts[:MAX_BARS]

    def paint(figure: Figure, names: list[str]) -> None:
        bars, *rest = figure.subplots(1, 1 + (len(counts) > MAX_BARS), squeeze=False)[0]
        drawn = bars.bar(range(len(shown)), shown, color=colours(range(len(shown))))
        bars.set(xlabel="Community", ylabel="Vertices")
        count_axis(bars.xaxis)
        count_axis(bars.yaxis)
        bars.grid(axis="y")
        if len(counts) <= len(PALETTE):
            bars.set_xticks(range(len(shown)))
            bars.bar_label(drawn, [short_number(count) for count in shown], fontsize=8, padding=2)
        for curve in rest:
            bars.set_title(f"The {MAX_BARS} largest")
            ranks = log_spaced(len(counts))
            curve.loglog(ranks, counts[ranks - 1], drawstyle="steps-post", linewidth=1.8)
            curve.set(title=f"All {len(counts):,}", xlabel="Rank by size", ylabel="Vertices")
            curve.set_ylim(counts[-1] / 1.7, counts[0] * 1.7)
            log_axis(curve.xaxis)
            log_axis(curve.yaxis)
            curve.grid()

    note = f"Largest {counts[0]:,}, median {np.median(counts):,.10g}, smallest {counts[-1]:,}."
    return Picture("Community sizes", paint, caption=result_caption(result.summary, note))
