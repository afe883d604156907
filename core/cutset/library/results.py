"""What `cutset.partition_many` gives back."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from cutset.core.graph.foreign.values import typed_column
from cutset.core.results.result import Result

_FIGURES = ("method", "seed", "vertices", "edges", "communities", "modularity", "quality", "cut")


class Run(NamedTuple):
    """Which graph and which point of the grid a result is of."""

    graph: Hashable
    """Its key in the mapping of graphs, or else its path or its position."""
    point: Mapping[str, Any]

    def __str__(self) -> str:
        return " ".join([f"graph {self.graph!r}", *(f"{name}={value}" for name, value in self.point.items())])


class Results(list[Result | Exception]):
    """The result or the error of each job, by graph and then by point of the grid."""

    def __init__(self, answers: Iterable[Result | Exception], jobs: Sequence[Run]) -> None:
        super().__init__(answers)
        self.jobs = jobs
        """What each item is of."""

    @property
    def failed(self) -> list[tuple[Run, Exception]]:
        pairs = zip(self.jobs, self, strict=True)
        return [(job, answer) for job, answer in pairs if isinstance(answer, Exception)]

    def to_arrow(self) -> pa.Table:
        """Return a row for each job: its graph, its point's values, and its figures or its error."""
        rows = [
            {"graph": job.graph, **job.point, **_figures(answer)}
            for job, answer in zip(self.jobs, self, strict=True)
        ]
        varied = self.jobs[0].point if self.jobs else ()
        names = dict.fromkeys(["graph", *varied, *_FIGURES, "seconds", "error"])
        return pa.table({name: typed_column([row.get(name) for row in rows]) for name in names})

    def to_pandas(self) -> Any:
        return self.to_arrow().to_pandas()


def _figures(answer: Result | Exception) -> dict[str, Any]:
    if isinstance(answer, Exception):
        return {"error": str(answer) or type(answer).__name__}
    summary = answer.summary
    return {name: getattr(summary, name) for name in _FIGURES} | {"seconds": sum(summary.timings.values())}
