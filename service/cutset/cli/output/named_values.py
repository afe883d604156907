"""Printing a set of figures, such as scores."""

import json
from collections.abc import Mapping
from typing import Annotated, Any

from typer import Option

from cutset.cli.output.console import printable

AsJson = Annotated[bool, Option("--json", help="Print JSON instead of a table.")]


def print_figures(figures: Mapping[str, Any], *, as_json: bool) -> None:
    """Print the figures to stdout, one to a line, or all as one line of JSON."""
    if as_json:
        print(json.dumps(figures))
        return
    width = max(map(len, figures))
    for name, value in figures.items():
        print(printable(f"{name.replace('_', ' '):<{width}}  {_format_value(value)}"))


def _format_value(value: Any) -> str:
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer() and abs(value) < 1e15):
        return f"{int(value):,}"
    if isinstance(value, float):
        return f"{value:,.6f}" if 1e-3 <= abs(value) < 1e15 else f"{value:.6g}"
    return "none" if value is None else str(value)
