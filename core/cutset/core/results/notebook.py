"""How a result looks in a notebook."""

from collections.abc import Iterable
from html import escape

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.core.results.summary import Summary

SHOWN_COMMUNITIES = 10
SHOWN_MEMBERS = 6
SHOWN_CHARACTERS = 40


def result_html(
    summary: Summary, ids: pa.ChunkedArray, labels: NDArray[np.int64], stable: NDArray[np.int64] | None
) -> str:
    """Return the figures and the largest communities as two tables, below any warnings."""
    settings = ", ".join(f"{name}={value}" for name, value in summary.params.items() if value is not None)
    figures = summary.describe(f"{_short(settings, 200)}, seed={summary.seed}")
    rows = [_row("th", ["community", *["stable id"] * (stable is not None), "size", "members"])]
    for community in range(min(summary.communities, SHOWN_COMMUNITIES)):
        members = np.flatnonzero(labels == community)
        names = [
            _short(str(name), SHOWN_CHARACTERS) for name in ids.take(members[:SHOWN_MEMBERS]).to_pylist()
        ]
        listed = ", ".join(names + ["…"] * (len(members) > SHOWN_MEMBERS))
        known_as = [] if stable is None else [stable[members[0]]]
        rows.append(_row("td", [community, *known_as, f"{len(members):,}", listed]))
    rest = summary.communities - SHOWN_COMMUNITIES
    warnings = "".join(f"<p><strong>Warning:</strong> {escape(text)}</p>" for text in summary.warnings)
    # The classes keep MathJax from reading an id such as $x$ as a formula.
    return (
        f'<div class="tex2jax_ignore mathjax_ignore">{warnings}'
        f"<table>{''.join(_row('td', pair) for pair in figures.items())}</table>"
        f"<table>{''.join(rows)}</table>{f'<p>and {rest:,} more</p>' if rest > 0 else ''}</div>"
    )


def _row(tag: str, cells: Iterable[object]) -> str:
    written = (f'<{tag} style="text-align: left">{escape(str(cell))}</{tag}>' for cell in cells)
    return f"<tr>{''.join(written)}</tr>"


def _short(text: str, most: int) -> str:
    return text if len(text) <= most else f"{text[: most - 1]}…"
