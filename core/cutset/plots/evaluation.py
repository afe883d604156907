"""The plot of an evaluation: the fraction correctly classified against z_out."""

from collections.abc import Sequence
from itertools import cycle

from matplotlib.figure import Figure

from cutset.core.evaluation import Point
from cutset.core.planted import PlantedModel
from cutset.plots.picture import Picture
from cutset.plots.style import MARKERS


def plot_evaluation(points: Sequence[Point], model: PlantedModel) -> Picture:
    """Draw a curve for each method, with bars of one standard error."""

    def paint(figure: Figure, names: list[str]) -> None:
        axes = figure.subplots()
        for method, marker in zip(dict.fromkeys(point.method for point in points), cycle(MARKERS)):
            curve = [point for point in points if point.method == method]
            axes.errorbar(
                [point.z_out for point in curve],
                [point.fraction_correct for point in curve],
                [point.standard_error or 0.0 for point in curve],
                label=method,
                marker=marker,
                markersize=5,
                linewidth=1.5,
                capsize=2,
            )
        axes.set_xlabel(f"z_out: {'arcs' if model.directed else 'edges'} of a vertex that leave its group")
        axes.set_ylabel("Fraction correctly classified")
        axes.set_ylim(0, 1.03)
        axes.grid()
        figure.legend(loc="outside right center")

    degree = "out-degree" if model.directed else "degree"
    caption = (
        f"{model.vertices:,} vertices in {model.groups:,} groups, mean {degree} {model.degree:g}; "
        f"{points[0].graphs:,} graphs a point"
    )
    return Picture("Recovery of planted groups", paint, caption=caption)
