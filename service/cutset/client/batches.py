"""The client's methods for batches."""

import tarfile
from collections.abc import Iterator, Mapping, Sequence
from tempfile import SpooledTemporaryFile
from typing import Any, Unpack

import pyarrow as pa

from cutset.api.batches import Batch, BatchState
from cutset.api.graphs import Graph
from cutset.api.jobs import ACTIVE
from cutset.api.results import Contents
from cutset.client.connection import LONG_POLL_SECONDS, Connection, SearchFilters, read_table, url_path
from cutset.client.inputs import job_json
from cutset.client.jobs import PROGRESS_POLL_SECONDS, JobFields, graph_id
from cutset.core.executor import Progress
from cutset.core.results.result import KEY_COLUMNS, chosen_columns, select_columns
from cutset.io import ReadOptions


class Batches(Connection):
    def submit_batch(
        self,
        graphs: Sequence[str | Graph] = (),
        *,
        source: str | None = None,
        options: Mapping[str, Any] | None = None,
        group_by: str | Sequence[str] | None = None,
        output: str | None = None,
        output_columns: str | Sequence[str] = (),
        name: str | None = None,
        methods: Sequence[str | Mapping[str, Any]] | None = None,
        grid: Mapping[str, Sequence[Any]] | None = None,
        idempotency_key: str | None = None,
        **fields: Unpack[JobFields],
    ) -> Batch:
        """Queue a job for each graph, method and point of the grid.

        A `source` is read with `options`, in place of `graphs`. With `group_by`, and for a table that was
        uploaded with it, each group is a graph. `output` is a folder that gets the results as a dataset.
        """
        points = {parameter: list(values) for parameter, values in (grid or {}).items()}
        chosen = methods and [method if isinstance(method, str) else job_json(method) for method in methods]
        body: dict[str, Any] = {
            "graphs": list(map(graph_id, graphs)),
            "name": name,
            "methods": chosen,
            "grid": points,
        }
        columns = [output_columns] if isinstance(output_columns, str) else list(output_columns)
        reading = options and ReadOptions.checked(**options).model_dump(exclude_defaults=True)
        further = {"source": source, "options": reading, "group_by": group_by, "output": output}
        body |= {name: value for name, value in (further | {"output_columns": columns}).items() if value}
        return self.call(Batch, "POST", "batches", json=body | job_json(fields), key=idempotency_key)

    def batch(self, batch_id: str, *, wait: float = 0) -> Batch:
        return self.call(Batch, "GET", "batches", batch_id, params={"wait": wait})

    def batches(
        self, *, state: BatchState | None = None, name: str | None = None, **listing: Unpack[SearchFilters]
    ) -> Iterator[Batch]:
        return self.each(Batch, "batches", state=state, name=name, **listing)

    def wait_for_batch(self, batch_id: str, *, progress: Progress | None = None) -> Batch:
        """Return a batch once all its jobs have ended, however they did."""
        seconds = PROGRESS_POLL_SECONDS if progress else LONG_POLL_SECONDS
        while (batch := self.batch(batch_id, wait=seconds)).state in ACTIVE:
            if progress is not None:
                progress(batch.state, batch.done)
        return batch

    def cancel_batch(self, batch_id: str) -> Batch:
        return self.call(Batch, "POST", "batches", batch_id, "cancel")

    def retry_batch(self, batch_id: str) -> Batch:
        """Queue its failed and cancelled jobs again."""
        return self.call(Batch, "POST", "batches", batch_id, "retry")

    def accept_batch(self, batch_id: str) -> Batch:
        """Let all the groups of a schedule's run go ahead although their graphs have shrunk."""
        return self.call(Batch, "POST", "batches", batch_id, "accept")

    def delete_batch(self, batch_id: str) -> None:
        self.delete("batches", batch_id)

    def batch_results(self, batch_id: str) -> pa.Table:
        """Return a row per job: its graph, method, parameters, state and figures."""
        return self._get_table("batches", batch_id, "results")

    def batch_assignments(
        self, batch_id: str, *, jobs: Sequence[str] | None = None, columns: str | Sequence[str] = ()
    ) -> Iterator[tuple[str, pa.Table]]:
        """Yield the id and assignments of a batch's jobs that have succeeded, in order.

        They come from one request, unless `columns` names an attribute.
        """
        path = url_path("batches", batch_id, "assignments")
        with SpooledTemporaryFile(2**26) as archive:
            self.transport.download(path, archive, params={"job": jobs})
            archive.seek(0)
            with tarfile.open(fileobj=archive) as members:
                for member in members:
                    if file := members.extractfile(member):
                        job_id = member.name.removesuffix(".parquet")
                        yield job_id, self.with_columns(job_id, read_table(file.read()), columns)

    def with_columns(self, job_id: str, rows: pa.Table, columns: str | Sequence[str]) -> pa.Table:
        """Return a job's assignments with `columns`: from `rows`, which has all its own, if that can be."""
        names = [columns] if isinstance(columns, str) else list(columns)
        if {*names} <= {"all", *rows.column_names} - {*KEY_COLUMNS}:
            return select_columns(rows, names)
        contents = self.call(Contents, "GET", "jobs", job_id, "result", "contents")
        # A misspelt name is a `ParameterError`, whichever way the rows come.
        chosen_columns(contents.columns, names, contents.attributes)
        return self._get_table("jobs", job_id, "result", "assignments", column=names)

    def plot_sweep(self, batch_id: str, *, by: str | None = None, format: str = "svg") -> bytes:
        """Return the picture of modularity and the number of communities across a batch."""
        return self._get_bytes("batches", batch_id, "plots", "sweep", by=by, format=format)
