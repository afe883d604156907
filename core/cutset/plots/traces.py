"""The progress of a search: the restarts of `annealing`, and the rounds of `ensemble`."""

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cutset.core.results.result import Result
from cutset.plots.picture import Picture
from cutset.plots.style import GREY, PALETTE, count_axis, result_caption, short_number

MAX_TRACES = 50
_AXIS_NAMES = {"modularity": "Modularity", "cpm": "CPM quality"}


def annealing(result: Result) -> Picture:
    trace, best_restart = result.tables["trace"], result.summary.details["best_restart"]
    objective = result.summary.objective
    restart, sweep, temperature, current, best = (
        trace[name].to_numpy() for name in ("restart", "sweep", "temperature", objective, f"best_{objective}")
    )
    restarts = int(restart.max()) + 1
    other_rows = [restart == number for number in range(min(restarts, MAX_TRACES)) if number != best_restart]
    best_rows = restart == best_restart

    def paint(figure: Figure, names: list[str]) -> None:
        panes = figure.subplot_mosaic([["current", "best"], ["temperature", "best"]], height_ratios=(3, 1))
        panes["temperature"].sharex(panes["current"])
        for axes, values, title in (
            (panes["current"], current, "While cooling"),
            (panes["best"], best, "Best partition so far"),
        ):
            if other_rows:
                lines = [np.column_stack([sweep[rows], values[rows]]) for rows in other_rows]
                axes.add_collection(LineCollection(lines, color=GREY, linewidth=0.7, label="Other restarts"))
            label = f"Restart {best_restart}, the best"
            axes.plot(sweep[best_rows], values[best_rows], ".-", linewidth=1.8, label=label)
            axes.set(title=title, ylabel=_AXIS_NAMES[objective])
        panes["current"].legend(loc="lower right")
        panes["current"].tick_params(labelbottom=False)
        panes["temperature"].plot(sweep[best_rows], temperature[best_rows], color=PALETTE[1])
        panes["temperature"].set(xlabel="Sweeps", ylabel="Temperature")
        panes["temperature"].yaxis.set_major_formatter(short_number)
        panes["best"].set_xlabel("Sweeps")
        for axes in panes.values():
            count_axis(axes.xaxis)
            axes.grid()

    shown = len(other_rows) + 1
    note = f"{shown} of {restarts:,} restarts are shown." if shown < restarts else ""
    return Picture("Annealing", paint, caption=result_caption(result.summary, note))


def ensemble(result: Result) -> Picture:
    trace, confidence = result.tables["trace"], result.columns["confidence"]
    objective = result.summary.objective
    rounds, found, best = (trace[name].to_numpy() for name in ("round", objective, f"best_{objective}"))
    counts, bin_edges = np.histogram(confidence[~np.isnan(confidence)], bins=20, range=(0, 1))

    def paint(figure: Figure, names: list[str]) -> None:
        trace_axes, histogram_axes = figure.subplots(1, 2, width_ratios=(3, 2))
        trace_axes.plot(rounds, found, ".", color=GREY, markersize=4, label="The round's partition")
        trace_axes.plot(rounds, best, drawstyle="steps-post", linewidth=1.8, label="Best so far")
        trace_axes.set(xlabel="Round", ylabel=_AXIS_NAMES[objective])
        trace_axes.legend(loc="lower right")
        trace_axes.grid()
        histogram_axes.stairs(counts, bin_edges, fill=True)
        histogram_axes.set(xlabel="Confidence", ylabel="Vertices")
        histogram_axes.grid(axis="y")
        count_axis(trace_axes.xaxis)
        count_axis(histogram_axes.yaxis)

    return Picture("Ensemble", paint, caption=result_caption(result.summary))
