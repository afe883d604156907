"""Which result a command asks about, and sending it a query."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from cutset.cli.options.connection import ServiceOptions
from cutset.cli.options.reading import ReadingOptions
from cutset.cli.options.result import names_a_job
from cutset.cli.output.progress import compilation_notice

if TYPE_CHECKING:
    from cutset.api.queries.query import ResultQuery
    from cutset.client import Client

Ask = Callable[["ResultQuery"], dict[str, Any]]
"""Answers a query with what the JSON of its route holds."""


@dataclass(frozen=True)
class QueriedResult:
    result: Annotated[str, Argument(help="A job's id, or a result file together with --graph.")]
    graph: Annotated[
        Path | None, Option(metavar="FILE", help="The graph of a result file, read as `run` reads it.")
    ] = None
    k: Annotated[
        int | None, Option("--k", "-k", min=1, help="Ask about the cut of a job's dendrogram into this many.")
    ] = None

    @contextmanager
    def open(self, reading: ReadingOptions, service: ServiceOptions) -> Iterator[Ask]:
        from cutset.core.errors import ParameterError

        if names_a_job(self.result):
            if self.graph is not None or reading != ReadingOptions():
                raise ParameterError("--graph and the options that read it are for a result file, not a job")
            with service.connect() as client:
                yield partial(_ask_service, client, self.result, self.k)
            return
        if not Path(self.result).exists():
            raise ParameterError(f"{self.result} is neither a job's id nor a file")
        if self.k is not None:
            raise ParameterError("--k is for a job: cut a file's tree with `cutset dendrogram`")
        if self.graph is None:
            raise ParameterError(f"{self.result} has only labels: give its graph file with --graph")
        from cutset.cli.commands.queries.local_result import open_local_result

        with compilation_notice(), open_local_result(Path(self.result), reading.load(self.graph)) as local:
            yield local.ask


def _ask_service(client: "Client", job_id: str, k: int | None, query: "ResultQuery") -> dict[str, Any]:
    from pydantic import RootModel

    fields = query.model_copy(update={"k": k}).model_dump(exclude_defaults=True)
    path = [fields.pop(part[1:-1]) if part[0] == "{" else part for part in query.path.split("/")[1:]]
    options = {"json" if query.http_method == "POST" else "params": fields}
    answer = RootModel[dict[str, Any]]
    return client.call(answer, query.http_method, "jobs", job_id, "result", *path, **options).root
