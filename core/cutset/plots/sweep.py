"""Modularity and the number of communities across a sweep."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle, islice
from typing import TYPE_CHECKING, Any

import numpy as np

from cutset.core.errors import InputError, unknown_name
from cutset.core.results.result import Result
from cutset.core.results.summary import Summary
from cutset.io.text.messages import counted
from cutset.plots.picture import Picture
from cutset.plots.style import MARKERS, count_axis, log_axis

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_CURVES = 12
MAX_CATEGORIES = 40


def plot_sweep(
    runs: Iterable[Result | Summary], *, by: str | None = None, graphs: Sequence[str] | None = None
) -> Picture:
    """Plot runs against `by`: a parameter, `seed`, `method` or `graph`. By default it is one that varies.

    `graphs` names each run's graph. Whatever else varies gets a curve each, except that seeds are
    pooled into a mean and a range.
    """
    summaries = [run if isinstance(run, Summary) else run.summary for run in runs]
    if not summaries:
        raise InputError("a sweep needs at least one result")
    settings = [
        {**summary.params, "method": summary.method, "graph": graph, "seed": summary.seed}
        for summary, graph in zip(summaries, graphs or [""] * len(summaries), strict=True)
    ]
    values = _distinct_values(settings)
    # Two methods may have different defaults for a parameter of one name, which is no variation.
    values_by_method = [
        _distinct_values(one for one in settings if one["method"] == method) for method in values["method"]
    ]
    varied = [name for name in values if any(len(own.get(name, ())) > 1 for own in values_by_method)]
    varied += ["method"] * (len(values_by_method) > 1)
    if by is None:
        # Prefer a setting other than the seed, and then a numeric one.
        by = min(varied, key=lambda name: (name == "seed", not _all_numeric(values[name])), default="method")
    elif by not in values:
        raise unknown_name("setting", by, values)
    if by == "resolution":
        # A run that chose its own resolution is drawn at the one that it chose.
        for summary, setting in zip(summaries, settings, strict=True):
            if by in summary.details:
                setting[by] = summary.details[by]
        values = _distinct_values(settings)
    numeric = _all_numeric(values[by])
    categories = [] if numeric else list(islice(values[by], MAX_CATEGORIES))
    # Each curve is keyed by its legend's entries, and holds the modularity and communities of the runs at
    # each x.
    curves: dict[tuple[str, ...], dict[float, list[tuple[float, int]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for summary, setting in zip(summaries, settings, strict=True):
        if by in setting and (numeric or _text(setting[by]) in categories):
            others = [name for name in varied if name in setting and name not in (by, "seed")]
            x = float(setting[by]) if numeric else categories.index(_text(setting[by]))
            modularity = np.nan if summary.modularity is None else summary.modularity
            curves[tuple(_legend_entry(name, setting) for name in others)][x].append(
                (modularity, summary.communities)
            )
    shown = dict(islice(curves.items(), MAX_CURVES))
    xs = sorted({x for curve in shown.values() for x in curve})
    texts = list(dict.fromkeys([*categories, *(entry for key in shown for entry in key)]))

    def paint(figure: Figure, names: list[str]) -> None:
        escaped, both_axes = dict(zip(texts, names, strict=True)), figure.subplots(2, sharex=True)
        for curve, marker in zip(shown.values(), cycle(MARKERS)):
            curve_xs = sorted(curve)
            means, lows, highs = (
                np.array([statistic(curve[x], axis=0) for x in curve_xs]).T
                for statistic in (np.mean, np.min, np.max)
            )
            for axes, mean, low, high in zip(both_axes, means, lows, highs, strict=True):
                size = 5 if len(curve_xs) <= 60 else 2
                (line,) = axes.plot(curve_xs, mean, marker=marker, markersize=size, linewidth=1.5 * numeric)
                axes.vlines(curve_xs, low, high, color=line.get_color(), linewidth=1)
        if len(shown) > 1:
            entries = [", ".join(map(escaped.__getitem__, key)) for key in shown]
            figure.legend(both_axes[0].lines, entries, loc="outside right center", fontsize=8.5)
        both_axes[0].set_ylabel("Modularity at resolution 1")
        both_axes[1].set(xlabel=by, ylabel="Communities")
        count_axis(both_axes[1].yaxis)
        if not numeric:
            label_style: dict[str, Any] = {"rotation": 45, "ha": "right"} if len(categories) > 5 else {}
            both_axes[1].set_xticks(
                range(len(categories)), [escaped[text] for text in categories], **label_style
            )
            both_axes[1].set_xlim(-0.5, len(categories) - 0.5)
        elif xs[0] > 0 and xs[-1] >= 10 * xs[0] and np.median(xs) < xs[-1] / 3:
            both_axes[1].set_xscale("log")
            log_axis(both_axes[1].xaxis)
        elif all(x.is_integer() for x in xs):
            count_axis(both_axes[1].xaxis)
        for axes in both_axes:
            axes.grid()

    notes = [f"{counted(len(summaries), 'run')}."]
    if any(len(pooled) > 1 for curve in shown.values() for pooled in curve.values()):
        notes.append("A point is the mean of its runs, and a bar their range.")
    if len(shown) < len(curves):
        notes.append(f"The first {len(shown)} of {len(curves):,} curves are shown.")
    if not numeric and len(categories) < len(values[by]):
        notes.append(f"The first {len(categories)} of {len(values[by]):,} values are shown.")
    return Picture(
        f"Sweep over {by}", paint, texts, " ".join(notes), (9, 5.8), growth_per_em=(8.5, 0 if numeric else 7)
    )


def _distinct_values(settings: Iterable[Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """Return the distinct values of each setting, by their text."""
    values: dict[str, dict[str, Any]] = defaultdict(dict)
    for setting in settings:
        for name, value in setting.items():
            values[name][_text(value)] = value
    return dict(values)


def _all_numeric(values: Mapping[str, Any]) -> bool:
    return all(type(value) in (int, float) for value in values.values())


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _legend_entry(name: str, setting: Mapping[str, Any]) -> str:
    return _text(setting[name]) if name in ("graph", "method") else f"{name}={_text(setting[name])}"
