"""The client's methods for fetching a job's result, whole or as a picture or a file."""

import os
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import pyarrow as pa

from cutset.api.results import Contents, Plot
from cutset.client.connection import Connection
from cutset.client.inputs import RemoteResult, partition_json, write_table
from cutset.client.multipart import multipart
from cutset.core.comparison import Comparison
from cutset.core.results.assignment import Side
from cutset.core.results.summary import Summary
from cutset.io import export_format
from cutset.io.write.destination import Destination


class Results(Connection):
    def result(self, job_id: str) -> RemoteResult:
        """Return all of a job's result, as the library would have."""
        tables = {name: self.table(job_id, name) for name in self.contents(job_id).tables}
        return RemoteResult.from_arrow(
            self.summary(job_id), self.assignments(job_id, columns="all"), tables
        ).with_job_id(job_id)

    def summary(self, job_id: str, *, k: int | None = None) -> Summary:
        """Return a result's figures, or with `k` those of its dendrogram cut into that many parts."""
        return self.call(Summary, "GET", *_result_path(job_id, k))

    def assignments(
        self, job_id: str, *, columns: str | Sequence[str] = (), k: int | None = None
    ) -> pa.Table:
        """Return what `Result.to_arrow(columns)` would, or with `k` that cut of its dendrogram."""
        return self._get_table(*_result_path(job_id, k), "assignments", column=columns or None)

    def contents(self, job_id: str) -> Contents:
        """List a result's further columns and tables."""
        return self.call(Contents, "GET", *_result_path(job_id), "contents")

    def table(self, job_id: str, name: str) -> pa.Table:
        """Return one of `Result.tables`, such as `changes`, `moved` or `trace`."""
        return self._get_table(*_result_path(job_id), "tables", name)

    def compare(self, job_id: str, other: Any, *, side: Side | None = None) -> Comparison:
        """Compare a result with another job's, or with a partition in memory or at a `Path`."""
        other = other if isinstance(other, os.PathLike) else partition_json(other)
        if isinstance(other, str):
            return self.call(
                Comparison, "POST", "comparisons", json={"first": job_id, "second": other, "side": side}
            )
        with TemporaryDirectory() as scratch:
            path = (
                write_table(other, Path(scratch) / "partition.parquet")
                if isinstance(other, dict)
                else Path(other)
            )
            return self.call(
                Comparison,
                "POST",
                "comparisons",
                params={"first": job_id, "side": side},
                body=lambda: multipart([("file", path)], lambda sent: None),
            )

    def plots(self, job_id: str) -> dict[str, str]:
        """Return the kinds of picture that a result has, each with what it shows."""
        return {
            plot.kind: plot.description
            for plot in self.each(Plot, *_result_path(job_id), "plots", page_size=None)
        }

    def plot(self, job_id: str, kind: str, *, format: str = "svg", level: int = 1) -> bytes:
        return self._get_bytes(*_result_path(job_id), "plots", kind, format=format, level=level)

    def export_result(self, job_id: str, path: str | os.PathLike[str]) -> None:
        """Write the graph with its communities as a .graphml or .gexf file."""
        self._download(path, *_result_path(job_id), "export", format=export_format(path))

    def export_dendrogram(
        self,
        job_id: str,
        destination: Destination,
        format: Literal["linkage", "newick", "levels"] = "linkage",
    ) -> None:
        self._download(destination, *_result_path(job_id), "dendrogram", format=format)


def _result_path(job_id: str, k: int | None = None) -> list[str]:
    return ["jobs", job_id, "result", *([] if k is None else ["dendrogram", str(k)])]
