"""Community sizes, and the traces of annealing and of the ensemble."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cutset.core.results.result import Result
from cutset.plots.picture import Picture
from cutset.plots.style import GREY, PALETTE, colours, count_axis, describe, log_axis, short_number

MAX_BARS = 40
MAX_TRACES = 50
CURVE_POINTS = 1000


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
            ranks = np.unique(np.geomspace(1, len(counts), CURVE_POINTS).round().astype(np.int64))
            curve.loglog(ranks, counts[ranks - 1], drawstyle="steps-post", linewidth=1.8)
            curve.set(title=f"All {len(counts):,}", xlabel="Rank by size", ylabel="Vertices")
            curve.set_ylim(counts[-1] / 1.7, counts[0] * 1.7)
            log_axis(curve.xaxis)
            log_axis(curve.yaxis)
            curve.grid()

    note = f"Largest {counts[0]:,}, median {np.median(counts):,.10g}, smallest {counts[-1]:,}."
    return Picture("Community sizes", paint, caption=describe(result.summary, note))


def annealing(result: Result) -> Picture:
    trace, winner = result.tables["trace"], result.summary.details["best_restart"]
    restart, sweep, temperature, current, best = (
        trace[name].to_numpy()
        for name in ("restart", "sweep", "temperature", "modularity", "best_modularity")
    )
    restarts = int(restart.max()) + 1
    others = [restart == number for number in range(min(restarts, MAX_TRACES)) if number != winner]
    won = restart == winner

    def paint(figure: Figure, names: list[str]) -> None:
        panes = figure.subplot_mosaic([["current", "best"], ["heat", "best"]], height_ratios=(3, 1))
        panes["heat"].sharex(panes["current"])
        for axes, values, title in (
            (panes["current"], current, "While cooling"),
            (panes["best"], best, "Best partition so far"),
        ):
            if others:
                lines = [np.column_stack([sweep[rows], values[rows]]) for rows in others]
                axes.add_collection(LineCollection(lines, color=GREY, linewidth=0.7, label="Other restarts"))
            axes.plot(sweep[won], values[won], ".-", linewidth=1.8, label=f"Restart {winner}, the best")
            axes.set(title=title, ylabel="Modularity")
        panes["current"].legend(loc="lower right")
        panes["current"].tick_params(labelbottom=False)
        panes["heat"].plot(sweep[won], temperature[won], color=PALETTE[1])
        panes["heat"].set(xlabel="Sweeps", ylabel="Temperature")
        panes["heat"].yaxis.set_major_formatter(short_number)
        panes["best"].set_xlabel("Sweeps")
        for axes in panes.values():
            count_axis(axes.xaxis)
            axes.grid()

    note = f"{len(others) + 1} of {restarts:,} restarts are shown." if len(others) + 1 < restarts else ""
    return Picture("Annealing", paint, caption=describe(result.summary, note))


def ensemble(result: Result) -> Picture:
    trace, confidence = result.tables["trace"], result.columns["confidence"]
    rounds, found, best = (trace[name].to_numpy() for name in ("round", "modularity", "best_modularity"))
    counts, edges = np.histogram(confidence[~np.isnan(confidence)], bins=20, range=(0, 1))

    def paint(figure: Figure, names: list[str]) -> None:
        search, spread = figure.subplots(1, 2, width_ratios=(3, 2))
        search.plot(rounds, found, ".", color=GREY, markersize=4, label="The round's partition")
        search.plot(rounds, best, drawstyle="steps-post", linewidth=1.8, label="Best so far")
        search.set(xlabel="Round", ylabel="Modularity")
        search.legend(loc="lower right")
        search.grid()
        spread.stairs(counts, edges, fill=True)
        spread.set(xlabel="Confidence", ylabel="Vertices")
        spread.grid(axis="y")
        count_axis(search.xaxis)
        count_axis(spread.yaxis)

    return Picture("Ensemble", paint, caption=describe(result.summary, ""))
