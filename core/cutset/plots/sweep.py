"""Modularity and the number of communities across a sweep."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import cycle, islice
from typing import TYPE_CHECKING, Any

import numpy as np

from cutset.core.errors import InputError, unknown_name
from cutset.core.results.result import Result, Summary
from cutset.io.read.bad_lines import counted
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
    values = _values(settings)
    # Two methods may have different defaults for a parameter of one name, which is no variation.
    each = [_values(one for one in settings if one["method"] == method) for method in values["method"]]
    varied = [name for name in values if any(len(own.get(name, ())) > 1 for own in each)]
    varied += ["method"] * (len(each) > 1)
    if by is None:
        by = min(varied, key=lambda name: (name == "seed", not _numbers(values[name])), default="method")
    elif by not in values:
        raise unknown_name("setting", by, values)
    numeric = _numbers(values[by])
    categories = [] if numeric else list(islice(values[by], MAX_CATEGORIES))
    curves: dict[tuple[str, ...], dict[float, list[tuple[float, int]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for summary, setting in zip(summaries, settings, strict=True):
        if by in setting and (numeric or _text(setting[by]) in categories):
            others = [name for name in varied if name in setting and name not in (by, "seed")]
            place = float(setting[by]) if numeric else categories.index(_text(setting[by]))
            quality = np.nan if summary.modularity is None else summary.modularity
            curves[tuple(_entry(name, setting) for name in others)][place].append(
                (quality, summary.communities)
            )
    shown = dict(islice(curves.items(), MAX_CURVES))
    places = sorted({place for curve in shown.values() for place in curve})
    texts = list(dict.fromkeys([*categories, *(part for key in shown for part in key)]))

    def paint(figure: Figure, names: list[str]) -> None:
        written, pair = dict(zip(texts, names, strict=True)), figure.subplots(2, sharex=True)
        for curve, marker in zip(shown.values(), cycle(MARKERS)):
            across = sorted(curve)
            means, lows, highs = (
                np.array([pool(curve[place], axis=0) for place in across]).T
                for pool in (np.mean, np.min, np.max)
            )
            for axes, mean, low, high in zip(pair, means, lows, highs, strict=True):
                size = 5 if len(across) <= 60 else 2
                (line,) = axes.plot(across, mean, marker=marker, markersize=size, linewidth=1.5 * numeric)
                axes.vlines(across, low, high, color=line.get_color(), linewidth=1)
        if len(shown) > 1:
            entries = [", ".join(map(written.__getitem__, key)) for key in shown]
            figure.legend(pair[0].lines, entries, loc="outside right center", fontsize=8.5)
        pair[0].set_ylabel("Modularity at resolution 1")
        pair[1].set(xlabel=by, ylabel="Communities")
        count_axis(pair[1].yaxis)
        if not numeric:
            slant: dict[str, Any] = {"rotation": 45, "ha": "right"} if len(categories) > 5 else {}
            pair[1].set_xticks(range(len(categories)), [written[text] for text in categories], **slant)
            pair[1].set_xlim(-0.5, len(categories) - 0.5)
        elif places[0] > 0 and places[-1] >= 10 * places[0] and np.median(places) < places[-1] / 3:
            pair[1].set_xscale("log")
            log_axis(pair[1].xaxis)
        elif all(place.is_integer() for place in places):
            count_axis(pair[1].xaxis)
        for axes in pair:
            axes.grid()

    notes = [f"{counted(len(summaries), 'run')}."]
    if any(len(pooled) > 1 for curve in shown.values() for pooled in curve.values()):
        notes.append("A point is the mean of its runs, and a bar their range.")
    if len(shown) < len(curves):
        notes.append(f"The first {len(shown)} of {len(curves):,} curves are shown.")
    if not numeric and len(categories) < len(values[by]):
        notes.append(f"The first {len(categories)} of {len(values[by]):,} values are shown.")
    return Picture(
        f"Sweep over {by}", paint, texts, " ".join(notes), (9, 5.8), growth=(8.5, 0 if numeric else 7)
    )


def _values(settings: Iterable[Mapping[str, Any]]) -> dict[str, dict[str, Any]]:
    """Return the distinct values of each setting, by their text."""
    values: dict[str, dict[str, Any]] = defaultdict(dict)
    for setting in settings:
        for name, value in setting.items():
            values[name][_text(value)] = value
    return dict(values)


def _numbers(values: Mapping[str, Any]) -> bool:
    return all(type(value) in (int, float) for value in values.values())


def _text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _entry(name: str, setting: Mapping[str, Any]) -> str:
    return _text(setting[name]) if name in ("graph", "method") else f"{name}={_text(setting[name])}"
