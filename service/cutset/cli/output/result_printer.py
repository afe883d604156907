"""What `run` and `submit` print: one result in full, or many as a table that compares their methods."""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING, Any, Self

from cutset.cli.output.console import say
from cutset.cli.output.result_warnings import WarningDigest
from cutset.cli.output.summaries import print_summary
from cutset.cli.output.tables import print_rows
from cutset.io.group_keys import described

if TYPE_CHECKING:
    import pyarrow as pa

    from cutset.core.results.summary import Summary

MODULARITY_TOLERANCE = 1e-9
"""Modularities this close count as a tie, since equal partitions can differ by round-off."""
_COLUMNS = (
    *(
        "graph",
        "group",
        "vertices",
        "edges",
        "method",
        "communities",
        "modularity",
        "quality",
        "cut",
        "nmi",
        "ami",
    ),
    *("resolution", "significant", "seconds", "job"),
)


class ResultPrinter:
    """Prints one result or JSON at once. A table and warnings come when the block ends, even by Ctrl-C."""

    def __init__(self, labels: Mapping[Path, Path], *, results: int, as_json: bool) -> None:
        self._labels, self._as_json, self._as_table = labels, as_json, results > 1 and not as_json
        self._rows: list[dict[str, Any]] = []
        self._warnings = WarningDigest()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._rows:
            filled = {name for row in self._rows for name in row}
            print_rows(self._rows, [name for name in _COLUMNS if name in filled], as_json=False)
            self._print_ranking()
        self._warnings.print()

    def add(
        self,
        path: Path,
        method: str,
        summary: "Summary",
        assignments: Callable[[], "pa.Table"],
        *,
        subject: str,
        written: Path | None,
        **extra_fields: Any,
    ) -> None:
        """Take one result, which warnings call `subject`.

        `assignments` is called only if the graph has known labels to compare with.
        """
        self._warnings.add(subject, summary.warnings)
        if path in self._labels:
            extra_fields |= _agreement(assignments(), self._labels[path])
        if not self._as_table:
            print_summary(str(path), summary, as_json=self._as_json, written=written, **extra_fields)
            return
        seconds = round(sum(summary.timings.values()), 4)
        names = (
            "vertices",
            "edges",
            "communities",
            "modularity",
            "cut",
            *["quality"] * (summary.objective != "modularity"),
        )
        figures = {name: getattr(summary, name) for name in names}
        figures |= {
            name: summary.details[name] for name in ("resolution", "significant") if name in summary.details
        }
        group = extra_fields.pop("group", None)
        named = {"graph": path.name} if group is None else {"group": described(group, names=False)}
        self._rows.append(
            figures | extra_fields | named | {"path": path, "method": method, "seconds": seconds}
        )

    def warn(self, subject: str, warnings: Iterable[str]) -> None:
        self._warnings.add(subject, warnings)

    def _print_ranking(self) -> None:
        methods = list(dict.fromkeys(row["method"] for row in self._rows))
        by_graph: dict[tuple[Path, str | None], dict[str, dict[str, Any]]] = {}
        for row in self._rows:
            if row["modularity"] is not None:
                by_graph.setdefault((row["path"], row.get("group")), {})[row["method"]] = row
        # A mean over different graphs would favour the method that failed on the hard ones.
        shared = [rows for rows in by_graph.values() if len(rows) == len(methods)]
        if len(methods) < 2 or len(shared) < 2:
            return
        highest = [max(row["modularity"] for row in rows.values()) for rows in shared]
        labelled = [rows for rows in shared if all("ami" in row for row in rows.values())]
        ranking: list[dict[str, Any]] = [
            {
                "method": method,
                **({"mean_ami": fmean(rows[method]["ami"] for rows in labelled)} if labelled else {}),
                "mean_modularity": fmean(rows[method]["modularity"] for rows in shared),
                "highest_on": sum(
                    rows[method]["modularity"] >= best - MODULARITY_TOLERANCE
                    for rows, best in zip(shared, highest, strict=True)
                ),
                "seconds": round(sum(rows[method]["seconds"] for rows in shared), 3),
            }
            for method in methods
        ]
        note = f" (AMI over the {len(labelled):,} with labels)" if 0 < len(labelled) < len(shared) else ""
        print(f"\nOver the {len(shared):,} graphs that each of these methods finished{note}:")
        # Where the true groups are known, recovering them matters more than a high modularity.
        figure = "mean_ami" if len(labelled) == len(shared) else "mean_modularity"
        ranking.sort(key=lambda row: -row[figure])
        print_rows(ranking, list(ranking[0]), as_json=False)


def _agreement(assignments: "pa.Table", labels: Path) -> dict[str, float]:
    """Compare a result with known labels. If they cannot be used, warn and return no figures."""
    from cutset.core.comparison import compare
    from cutset.core.errors import CutsetError
    from cutset.io import read_assignment

    try:
        known = read_assignment(labels)
        by_side = []
        if "side" in assignments.column_names and "side" not in known.column_names:
            by_side = [
                compare(assignments, known, side=side) for side in _sides_of_size(assignments, len(known))
            ]
        # If the labels name no side but list exactly the ids of one side, only that side is compared.
        exact = [found for found in by_side if found.vertices == len(known)]
        found = exact[0] if len(exact) == 1 else compare(assignments, known)
    except (CutsetError, OSError) as error:
        _say_once(f"warning: the result is not compared with {labels.name}: {error}")
        return {}
    return {"nmi": found.nmi, "ami": found.ami}


def _sides_of_size(assignments: "pa.Table", size: int) -> list[Any]:
    counted = assignments["side"].value_counts().to_pylist()
    return [side["values"] for side in counted if side["counts"] == size]


_say_once = cache(say)
