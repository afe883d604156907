"""The scales that `auto` tried, and the one that it chose."""

import numpy as np
from matplotlib.figure import Figure

from cutset.core.results.result import Result
from cutset.plots.picture import Picture
from cutset.plots.style import GREY, INK, PALETTE, count_axis, log_axis, result_caption, short_number

_LABELS = {"evidence": "Evidence (nats)", "stability": "Stability", "communities": "Communities"}
_LOG_COUNTS_FROM = 20
"""Numbers of communities get a logarithmic axis if the most is this many times the fewest."""


def scales(result: Result) -> Picture:
    table = result.tables["scales"]
    resolution, chosen = table["resolution"].to_numpy(), table["chosen"].to_numpy()
    values = {name: table[name].cast("float64").to_numpy() for name in _LABELS}

    def paint(figure: Figure, names: list[str]) -> None:
        panes = dict(zip(_LABELS, figure.subplots(3, sharex=True), strict=True))
        for (name, axes), colour in zip(panes.items(), PALETTE, strict=False):
            known = np.isfinite(values[name])
            axes.plot(resolution[known], values[name][known], "o-", color=colour, markersize=4)
            axes.plot(
                resolution[chosen], values[name][chosen], "o", color=INK, markersize=10, fillstyle="none"
            )
            line = axes.axvline(resolution[chosen][0], color=INK, linewidth=1, linestyle="--")
            axes.set_ylabel(_LABELS[name])
            axes.margins(y=0.12)
            axes.grid()
            if not known.any():
                axes.text(0.02, 0.5, "Not measured", transform=axes.transAxes, va="center", alpha=0.75)
        how = "Chosen" if result.summary.params.get("resolution") is None else "Given"
        figure.legend([line], [f"{how}: {short_number(resolution[chosen][0])}"], loc="upper right")
        panes["evidence"].axhline(0, color=GREY, linewidth=1)
        panes["evidence"].yaxis.set_major_formatter(short_number)
        panes["stability"].set_ylim(-0.1, 1.1)
        counts, bottom = values["communities"], panes["communities"]
        if counts.max() >= _LOG_COUNTS_FROM * counts.min():
            bottom.set_yscale("log")
            log_axis(bottom.yaxis)
        else:
            bottom.set_ylim(0, 1.15 * counts.max())
            count_axis(bottom.yaxis)
        bottom.set_xlabel("Resolution")
        if len(resolution) == 1:
            bottom.set_xticks(resolution, [short_number(resolution[0])])
        elif resolution[0] > 0:
            bottom.set_xscale("log")
            log_axis(bottom.xaxis)
        figure.align_ylabels()

    note = (
        "Evidence is how much the communities shorten the graph's description. "
        "Stability is how far they are from merging."
    )
    return Picture("Scales", paint, caption=result_caption(result.summary, note), inches=(9, 6.4))
