"""The plot of an evaluation: a score against the edges that leave their group."""

from collections.abc import Sequence
from itertools import cycle

from matplotlib.figure import Figure

from cutset.core.evaluation import SCORE_TITLES, Axis, Point, Score
from cutset.core.planted import GraphModel
from cutset.plots.picture import Picture
from cutset.plots.style import MARKERS


def plot_evaluation(
    points: Sequence[Point], model: GraphModel, score: Score = "fraction_correct", axis: Axis = "z_out"
) -> Picture:
    """Draw a curve for each method, with bars of one standard error."""

    def paint(figure: Figure, names: list[str]) -> None:
        axes = figure.subplots()
        for method, marker in zip(dict.fromkeys(point.method for point in points), cycle(MARKERS)):
            curve = [point for point in points if point.method == method]
            axes.errorbar(
                [getattr(point, axis) for point in curve],
                [getattr(point, score) for point in curve],
                [point.error_of(score) or 0.0 for point in curve],
                label=method,
                marker=marker,
                markersize=5,
                linewidth=1.5,
                capsize=2,
            )
        measure = "mixing: share of the" if axis == "mixing" else "z_out:"
        axes.set_xlabel(f"{measure} {'arcs' if model.directed else 'edges'} of a vertex that leave its group")
        axes.set_ylabel(SCORE_TITLES[score])
        axes.set_ylim(min(0, *(getattr(point, score) for point in points)), 1.03)
        axes.grid()
        figure.legend(loc="outside right center")

    caption = f"{model.describe()}; {points[0].graphs:,} graphs a point"
    return Picture("Recovery of planted groups", paint, caption=caption)
