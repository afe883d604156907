"""The plot of an evaluation: the fraction correctly classified against z_out."""

from collections.abc import Sequence
from itertools import cycle
from pathlib import Path

from cutset.core.errors import ParameterError
from cutset.core.evaluation import Point
from cutset.core.planted import PlantedModel
from cutset.io.writing import whole_or_nothing


def plot_format(path: Path) -> str:
    """Return the format that a picture's name asks for."""
    suffix = path.suffix.lower().removeprefix(".")
    if suffix not in ("png", "svg", "pdf"):
        raise ParameterError(f"{path}: the name of a plot must end in .png, .svg or .pdf")
    return suffix


def draw(points: Sequence[Point], model: PlantedModel, path: Path) -> None:
    """Draw a curve for each method, with bars of one standard error."""
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8.5, 4.8), dpi=150, layout="constrained")
    axes = figure.subplots()
    for method, marker in zip(dict.fromkeys(point.method for point in points), cycle("os^Dv<>PX")):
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
    degree = "out-degree" if model.directed else "degree"
    axes.set_title(
        f"{model.vertices:,} vertices in {model.groups:,} groups, mean {degree} {model.degree:g}; "
        f"{points[0].graphs:,} graphs a point",
        fontsize="medium",
    )
    axes.set_xlabel(f"z_out: {'arcs' if model.directed else 'edges'} of a vertex that leave its group")
    axes.set_ylabel("Fraction correctly classified")
    axes.set_ylim(0, 1.03)
    axes.grid(alpha=0.3)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    with whole_or_nothing(path) as file:
        figure.savefig(file, format=plot_format(path))
