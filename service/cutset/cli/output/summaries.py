"""Printing the summary of one result."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cutset.cli.output.console import printable

if TYPE_CHECKING:
    from cutset.core.results.summary import Summary


def print_summary(
    name: str, summary: "Summary", *, as_json: bool, written: Path | None = None, **extra_fields: Any
) -> None:
    """Print one result to stdout. `extra_fields` adds fields, such as a job's id."""
    if written is not None:
        extra_fields["out"] = str(written)
    if as_json:
        print(json.dumps({"file": name, **extra_fields, **summary.model_dump(mode="json")}), flush=True)
        return
    settings = {**summary.params, "seed": summary.seed}
    total = sum(summary.timings.values())
    figures = summary.describe(_format_pairs(settings))
    lines = {
        **figures,
        "details": _format_pairs(
            {name: value for name, value in summary.details.items() if name not in figures}
        ),
        "time": f"{total:.3f} s in {summary.tasks:,} task{'s' * (summary.tasks != 1)}",
        **{name: _format_value(value) for name, value in extra_fields.items()},
    }
    text = [name, *(f"  {label:<12} {value}" for label, value in lines.items() if value)]
    print("\n".join(map(printable, text)), flush=True)


def _format_value(value: Any) -> Any:
    return f"{value:.6f}" if isinstance(value, float) else value


def _format_pairs(values: dict[str, Any]) -> str:
    """Write the single values that are set as NAME=VALUE. Lists and tables are left to the JSON form."""
    return ", ".join(
        f"{name}={format(value, 'g') if isinstance(value, float) else str(value).lower()}"
        for name, value in values.items()
        if isinstance(value, str | int | float)
    )
