"""The colours, axis formats and captions that all pictures share. The web pages use the colours too."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from cutset.core.arrays import Offsets
from cutset.core.results.summary import Summary
from cutset.io.text.messages import counted

if TYPE_CHECKING:
    from matplotlib.axis import Axis

PALETTE = (
    *("#3b6fd4", "#f08a24", "#2a9d6f", "#d9455f", "#8a5cc9", "#22b0cc", "#c9a400", "#e377b9"),
    *("#8c5a3c", "#7fb53a", "#1f3f7a", "#a8321f", "#0f6b6b", "#a9b8f0", "#f5b98f", "#7a2a6e"),
    *("#8fd6b8", "#5c6b1f", "#f2a7b4", "#c4a3e0"),
)
"""The colours of the largest communities, in order."""
GREY = "#aab1bd"
"""The colour of all smaller communities."""
INK = "#1d2433"
"""The colour of text, and of the lines that mark a cut."""
MARKERS = "os^Dv<>PX"
_CURVE_POINTS = 1000

SETTINGS: dict[str, Any] = {
    # Ids such as $x$ are not formulas.
    "text.parse_math": False,
    # Text stays text, so it can be searched and the viewer's fonts can draw any script.
    "svg.fonttype": "none",
    "svg.hashsalt": "cutset",
    "figure.dpi": 150,
    "figure.constrained_layout.h_pad": 0.08,
    "figure.constrained_layout.w_pad": 0.08,
    "font.size": 9.5,
    "text.color": INK,
    "axes.labelcolor": INK,
    "axes.edgecolor": GREY,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "axes.prop_cycle": f"cycler('color', {list(PALETTE)})",
    "grid.color": "#e6e9ef",
    "xtick.color": GREY,
    "ytick.color": GREY,
    "xtick.labelcolor": INK,
    "ytick.labelcolor": INK,
    "legend.frameon": False,
}


def colours(communities: Iterable[Any]) -> list[str]:
    """Return the colour of each community. Small communities and negative numbers get grey."""
    return [PALETTE[community] if 0 <= community < len(PALETTE) else GREY for community in communities]


def result_caption(summary: Summary, *notes: str) -> str:
    """Return a caption: the result's figures, then a line for each note that is not empty."""
    figures = [
        summary.method,
        counted(summary.vertices, "vertex", "vertices"),
        counted(summary.communities, "community", "communities"),
        "no edges" if summary.modularity is None else f"Q = {summary.modularity:.4f}",
    ]
    if "resolution" in summary.details:
        figures.append(f"resolution {short_number(summary.details['resolution'])}")
    if summary.details.get("significant") is False:
        figures.append("not significant")
    return "\n".join([" · ".join(figures), *filter(None, notes)])


def short_number(value: float, _position: Any = None) -> str:
    """Format a number briefly, such as 25k. With its second argument it serves as a tick formatter."""
    for size, suffix in ((1e6, "M"), (1e3, "k")):
        if max(size, 1e4) <= abs(value) < 1e9:
            return f"{value / size:.4g}{suffix}"
    return f"{value:.4g}".replace("-", "−")


def log_spaced(count: int) -> Offsets:
    """Return the whole numbers from 1 to `count` at which to sample a curve on a logarithmic axis."""
    return np.unique(np.geomspace(1, count, _CURVE_POINTS).round().astype(np.int64))


def count_axis(axis: Axis) -> None:
    """Mark an axis with whole numbers."""
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
    axis.set_major_formatter(short_number)


def log_axis(axis: Axis) -> None:
    """Mark a logarithmic axis with plain numbers. Matplotlib would write formulas, which are turned off."""
    from matplotlib.ticker import LogLocator, NullFormatter

    low, high = sorted(axis.get_view_interval())
    axis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,)))
    axis.set_major_formatter(short_number)
    axis.set_minor_formatter(NullFormatter())
