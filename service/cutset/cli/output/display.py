"""Progress bars and summaries."""

import json
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cutset.cli.output.console import printable, say

if TYPE_CHECKING:
    from cutset.core.executor import Progress
    from cutset.core.results.result import Summary

COMPILING = "Compiling kernels. This happens once; later runs start at once."


def progress_bar(subject: str) -> AbstractContextManager["Progress"]:
    from cutset.core.runtime import terminal

    return terminal.progress_bar(subject)


@contextmanager
def compilation_notice() -> Iterator[None]:
    """Say once that kernels are being compiled, if any are."""
    from cutset.core.runtime.compilation import on_compilation

    with on_compilation(cache(lambda: say(COMPILING))):
        yield


def print_summary(
    name: str, summary: "Summary", *, as_json: bool, written: Path | None = None, **more: Any
) -> None:
    """Print one result to stdout. `more` adds fields, such as a job's id."""
    if written is not None:
        more["out"] = str(written)
    if as_json:
        print(json.dumps({"file": name, **more, **summary.model_dump(mode="json")}), flush=True)
        return
    settings = {**summary.params, "seed": summary.seed}
    total = sum(summary.timings.values())
    lines = {
        **summary.describe(_pairs(settings)),
        "details": _pairs(summary.details),
        "time": f"{total:.3f} s in {summary.tasks:,} task{'s' * (summary.tasks != 1)}",
        **{name: _figure(value) for name, value in more.items()},
    }
    text = [name, *(f"  {label:<12} {value}" for label, value in lines.items() if value)]
    print("\n".join(map(printable, text)), flush=True)


def _figure(value: Any) -> Any:
    return f"{value:.6f}" if isinstance(value, float) else value


def _pairs(values: dict[str, Any]) -> str:
    """Write the single values that are set as NAME=VALUE. Lists and tables are left to the JSON form."""
    return ", ".join(
        f"{name}={format(value, 'g') if isinstance(value, float) else str(value).lower()}"
        for name, value in values.items()
        if isinstance(value, str | int | float)
    )
