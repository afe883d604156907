"""The client's methods for fetching a job's result, whole or as a picture or a file."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutset.api.results import Contents, Plot
from cutset.client.connection import Connection
from cutset.client.inputs import RemoteResult, partition_json, write_table
from cutset.client.multipart import multipart
from cutset.core.comparison import Comparison
from cutset.core.errors import ParameterError
from cutset.core.results.assignment import Side
from cutset.core.results.summary import Summary
from cutset.core.results.tables import MissingTable, membership_levels
from cutset.io import assignment_format, export_format
from cutset.io.write.destination import Destination


class Results(Connection):
    def __init__(self, url: str | None = None, *, token: str | None = None, patience: float = 120) -> None:
        super().__init__(url, token=token, patience=patience)
        # A result may be asked for its memberships after this client has been closed.
        self._reconnect = partial(Results, self.transport.url, token=token, patience=patience)

    def result(self, job_id: str) -> RemoteResult:
        """Return all of a job's result, as the library would have.

        The table `memberships` and the graph's attributes are fetched on request.
        """
        contents = self.contents(job_id)
        tables = {name: self.table(job_id, name) for name in contents.tables}
        result = RemoteResult.from_arrow(
            self.summary(job_id), self.assignments(job_id, columns="all"), tables
        )
        find = partial(_fetch_memberships, self._reconnect, job_id, result)
        attributes = _RemoteAttributes(self._reconnect, job_id, contents.attributes)
        return replace(result, find_memberships=find, attributes=attributes).with_job_id(job_id)

    def summary(self, job_id: str, *, k: int | None = None) -> Summary:
        """Return a result's figures, or with `k` those of its dendrogram cut into that many parts."""
        return self.call(Summary, "GET", *_result_path(job_id, k))

    def assignments(
        self, job_id: str, *, columns: str | Sequence[str] = (), k: int | None = None
    ) -> pa.Table:
        """Return what `Result.to_arrow(columns)` would, or with `k` that cut of its dendrogram."""
        return self._get_table(*_result_path(job_id, k), "assignments", column=columns or None)

    def contents(self, job_id: str) -> Contents:
        """List a result's further columns and tables, and its graph's attributes."""
        return self.call(Contents, "GET", *_result_path(job_id), "contents")

    def table(self, job_id: str, name: str, *, ids: Iterable[int | str] | None = None) -> pa.Table:
        """Return one of `Result.tables`, such as `memberships`, or only its rows of the vertices `ids`."""
        if isinstance(ids, str) or (ids is not None and not (ids := list(ids))):
            raise ParameterError("ids must be a list of one or more vertices' ids")
        return self._get_table(*_result_path(job_id), "tables", name, id=ids)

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

    def plot(
        self,
        job_id: str,
        kind: str,
        *,
        format: str = "svg",
        level: int = 1,
        k: int | None = None,
        names: str | None = None,
        positions: str | None = None,
        colours: str | None = None,
    ) -> bytes:
        """Return a picture. `names`, `positions` and `colours` name attributes of the vertices."""
        marks = {"names": names, "positions": positions, "colours": colours}
        return self._get_bytes(*_result_path(job_id), "plots", kind, format=format, level=level, k=k, **marks)

    def export_assignments(
        self,
        job_id: str,
        path: str | os.PathLike[str],
        *,
        columns: str | Sequence[str] = (),
        k: int | None = None,
        exact: bool = False,
        bom: bool = False,
    ) -> None:
        """Write what `assignments` would return as a .parquet, .csv or .xlsx file, without holding it."""
        params = {"format": assignment_format(path), "column": columns or None, "exact": exact, "bom": bom}
        self._download(path, *_result_path(job_id, k), "assignments", **params)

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


class _RemoteAttributes(Mapping[str, pa.ChunkedArray]):
    """The attributes of a job's graph. Each is fetched when it is first looked up."""

    def __init__(self, connect: Callable[[], Results], job_id: str, names: Sequence[str]) -> None:
        self._connect, self._job_id = connect, job_id
        self._columns: dict[str, pa.ChunkedArray | None] = dict.fromkeys(names)

    def __getitem__(self, name: str) -> pa.ChunkedArray:
        if self._columns[name] is None:
            with self._connect() as client:
                self._columns[name] = client.assignments(self._job_id, columns=[name])[name]
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)


def _fetch_memberships(
    connect: Callable[[], Results], job_id: str, result: RemoteResult, labels: NDArray[np.int64]
) -> pa.Table:
    """Fetch the memberships of whichever level of the job's `result` has these labels."""
    for name, level in membership_levels(result.columns).items():
        if np.array_equal(labels, result.labels_at(level)):
            with connect() as client:
                return client.table(job_id, name)
    raise MissingTable(
        f"these are not the labels of {job_id}: use cutset.core.memberships.memberships(graph, result)"
    )


def _result_path(job_id: str, k: int | None = None) -> list[str]:
    return ["jobs", job_id, "result", *([] if k is None else ["dendrogram", str(k)])]
