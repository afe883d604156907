"""What becomes of each job, wherever it ran: its files are written and it is printed, or its error is."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from typer import Exit

from cutset.cli.output.console import report_error
from cutset.cli.output.result_printer import ResultPrinter
from cutset.cli.partitioning.planning import CommandPlan, PlannedJob

if TYPE_CHECKING:
    import pyarrow as pa

    from cutset.core.results.summary import Summary


@dataclass(frozen=True)
class FinishedJob:
    """A job's result. Its tables are functions, so that a remote one is fetched only if it is needed."""

    planned: PlannedJob
    summary: "Summary"
    assignments: Callable[[Sequence[str]], "pa.Table"]
    """Takes further columns, as `Result.to_arrow` does."""
    table: Callable[[str], "pa.Table"]
    extra_fields: dict[str, Any] = field(default_factory=dict)
    """They are printed with the summary, such as the job's id on a service."""

    def write(self, plan: CommandPlan) -> None:
        """Write the files that --changes, --out and --table ask for."""
        options, destination = plan.result_options, self.planned.destination
        options.write_changes(self.summary, self.table)
        if destination is not None:
            options.write_columns(
                self.assignments, partial(plan.output.write, summary=self.summary, destination=destination)
            )
            plan.output.write_tables(self.table, destination)

    def for_printing(self, *, rows: bool) -> "FinishedJob":
        """Return the job without its tables, or with only its plain `rows`, to send to another process."""
        tables: dict[Any, pa.Table] = {(): self.assignments(())} if rows else {}
        return replace(self, assignments=tables.__getitem__, table=tables.__getitem__)


class Delivery:
    def __init__(self, printer: ResultPrinter) -> None:
        self.delivered = 0
        self._printer = printer

    def print(self, job: FinishedJob) -> None:
        """Print a job whose files are written, which counts it as delivered."""
        planned = job.planned
        self._printer.add(
            planned.path,
            planned.choice.name,
            job.summary,
            partial(job.assignments, ()),
            subject=planned.subject,
            written=planned.destination,
            **job.extra_fields,
        )
        self.delivered += 1


def deliver(plan: CommandPlan, run_jobs: Callable[[CommandPlan, Delivery], None]) -> None:
    """Have `run_jobs` hand over each result, and exit with 1 unless every job of the plan gave one."""
    with ResultPrinter(plan.known_labels, results=plan.job_count, as_json=plan.output.as_json) as printer:
        run_jobs(plan, delivery := Delivery(printer))
    raise Exit(delivery.delivered < plan.job_count)


@contextmanager
def reporting_failure(subject: str, *fatal: type[Exception]) -> Iterator[None]:
    """Print the error of one file or job and go on to the next. A `fatal` error still ends the command."""
    from cutset.core.errors import CutsetError

    try:
        yield
    except (CutsetError, OSError) as error:
        if isinstance(error, (BrokenPipeError, *fatal)):
            raise
        report_error(error, subject)
