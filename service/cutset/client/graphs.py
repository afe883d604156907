"""The client's methods for graphs."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Unpack

from cutset.api.common import Page
from cutset.api.graphs import Graph, GraphState
from cutset.client.connection import LONG_POLL_SECONDS, Connection, SearchFilters, label_pairs
from cutset.client.inputs import as_files
from cutset.client.multipart import multipart
from cutset.client.transport import ServiceError
from cutset.core.executor import Progress, no_progress
from cutset.io import ReadOptions, export_format


class Graphs(Connection):
    def add_graph(
        self,
        graph: Any,
        *,
        name: str | None = None,
        labels: Mapping[str, str] | None = None,
        vertices: Any = None,
        preview: bool = False,
        progress: Progress = no_progress,
        **options: Any,
    ) -> Graph:
        """Upload a path, or any graph, matrix or table that `cutset.partition` takes.

        `vertices` is a vertex table or its path, and `options` are those of `cutset.as_graph`.
        Returns once the graph is ready, and raises if its import fails.
        A `preview` has `first_rows`, is returned even if it fails, and expires unless it is used or kept.
        """
        with TemporaryDirectory() as scratch:
            files = as_files(graph, {**options, "vertices": vertices}, Path(scratch))
            parts = [("file", files.edges), *([("vertices", files.vertices)] if files.vertices else [])]
            size = max(1, sum(path.stat().st_size for _, path in parts))
            params = {"name": name, "labels": labels, **files.options.model_dump(exclude_defaults=True)}
            progress("uploading", 0)
            added = self.call(
                Graph,
                "POST",
                "graphs",
                params=label_pairs(params | {"preview": preview or None}),
                body=lambda: multipart(parts, lambda sent: progress("uploading", sent / size)),
            )
        progress("importing", None)
        return self._wait_until_ready(added)

    def import_graph(
        self, source: str, *, name: str | None = None, labels: Mapping[str, str] | None = None, **options: Any
    ) -> Graph:
        """Have the service read a URI under one of its roots. Returns and raises as `add_graph` does."""
        body = {"source": source, "name": name, "labels": dict(labels or {}), **options}
        return self._wait_until_ready(self.call(Graph, "POST", "graphs", json=body))

    def upload(
        self,
        files: Sequence[Path],
        options: ReadOptions | None = None,
        *,
        vertices: Path | None = None,
        on_sent: Callable[[int], None] = lambda sent: None,
    ) -> list[Graph]:
        """Upload many files in one request, and return their graphs, which may still be importing."""
        parts = [("file", Path(path)) for path in files] + ([("vertices", vertices)] if vertices else [])
        params = {} if options is None else options.model_dump(exclude_defaults=True)
        return self.call(
            Page[Graph], "POST", "graphs", "bulk", params=params, body=lambda: multipart(parts, on_sent)
        ).items

    def graph(self, graph: str, *, wait: float = 0) -> Graph:
        """Get a graph by its id, or the newest of a name. `wait` is how long to wait for its import."""
        return self.call(Graph, "GET", "graphs", graph, params={"wait": wait})

    def graphs(
        self,
        *,
        state: GraphState | None = None,
        name: str | None = None,
        batch: str | None = None,
        table: str | None = None,
        **listing: Unpack[SearchFilters],
    ) -> Iterator[Graph]:
        return self.each(Graph, "graphs", state=state, name=name, batch=batch, table=table, **listing)

    def keep_graph(self, graph: str) -> Graph:
        """Make an ordinary graph of a preview, as a job on it does."""
        return self.call(Graph, "POST", "graphs", graph, "keep")

    def export_graph(self, graph: str, path: str | os.PathLike[str]) -> None:
        """Write a graph as a .graphml or .gexf file."""
        self._download(path, "graphs", graph, "export", format=export_format(path))

    def delete_graph(self, graph: str, *, cascade: bool = False) -> None:
        """Delete a graph, and with `cascade` its jobs."""
        # The name is resolved first, since a retry under the name would delete the next newest graph too.
        self.delete("graphs", self.graph(graph).id, cascade=cascade)

    def _wait_until_ready(self, graph: Graph) -> Graph:
        while graph.state == "importing":
            graph = self.graph(graph.id, wait=LONG_POLL_SECONDS)
        if graph.state == "failed" and graph.expires_at is None:
            raise ServiceError(str(graph.error), 422, graph.error_code)
        return graph
