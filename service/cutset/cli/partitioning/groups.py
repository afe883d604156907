"""`run` and `submit` under --group-by: delivering the groups' results, and getting them in this process."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa
from typer import Exit

from cutset.cli.output.console import report_error, say
from cutset.cli.output.progress import progress_bar
from cutset.cli.output.result_printer import ResultPrinter
from cutset.cli.partitioning.planning import CommandPlan, PlannedJob
from cutset.core.errors import CutsetError
from cutset.core.executor import Stop
from cutset.core.results.summary import Summary
from cutset.io.group_keys import GroupKey, described, sort_key
from cutset.io.write.dataset import TABLES, DatasetWriter
from cutset.library.group_results import dataset_tables, with_groups
from cutset.library.groups import (
    aligning_by_group,
    each_group,
    earlier_by_group,
)

MAX_ERRORS = 20


class GroupDelivery:
    """`write` may be called from any thread. Nothing is in place before `delivering` ends."""

    def __init__(self, plan: CommandPlan, printer: ResultPrinter, dataset: DatasetWriter | None) -> None:
        self.failures = 0
        self.printer = printer
        self.rows: list[tuple[GroupKey, pa.Table]] = []
        """Each group's assignments, if --out is one file."""
        self._plan, self._dataset = plan, dataset

    def write(
        self,
        key: GroupKey,
        summary: Summary,
        assignments: Callable[[Sequence[str]], pa.Table],
        tables: Callable[[Sequence[str]], Mapping[str, pa.Table]],
        job: str | None = None,
    ) -> None:
        """Both functions take the further columns. The second gives the group's tables of a dataset."""
        columns = self._plan.result_options.column or ()
        if self._dataset is not None:
            self._dataset.add(key, summary, tables(columns), job)
        elif self._plan.output.out is not None:
            self.rows.append((key, assignments(columns)))

    def print(self, job: PlannedJob, key: GroupKey, summary: Summary, /, **fields: Any) -> None:
        subject = _subject(self._plan, job, key)
        self.printer.add(
            job.path, job.choice.name, summary, pa.table, subject=subject, written=None, group=key, **fields
        )

    def fail(self, job: PlannedJob, key: GroupKey, error: str, job_id: str | None = None) -> None:
        self.failures += 1
        if self.failures <= MAX_ERRORS:
            report_error(error, _subject(self._plan, job, key))
        if self._dataset is not None:
            self._dataset.add_failure(key, error, job_id)


@contextmanager
def delivering(plan: CommandPlan, columns: Sequence[str]) -> Iterator[GroupDelivery]:
    """Write and print the groups' results when the block ends, and exit with 1 if any group has none."""
    out, is_file = plan.output.out, plan.output.is_file
    with ExitStack() as stack:
        printer = stack.enter_context(ResultPrinter({}, results=2, as_json=plan.output.as_json))
        dataset = None if out is None or is_file else stack.enter_context(DatasetWriter(str(out), columns))
        yield (delivery := GroupDelivery(plan, printer, dataset))
        if out is not None and delivery.rows:
            keys, tables = zip(*sorted(delivery.rows, key=lambda row: sort_key(row[0])), strict=True)
            values = pa.Table.from_pylist(list(keys), pa.schema(dict.fromkeys(columns, pa.string())))
            plan.output.write_file(with_groups(values, tables), out)
    if delivery.failures > MAX_ERRORS:
        say(f"error: {delivery.failures - MAX_ERRORS:,} more groups have failed")
    raise Exit(bool(delivery.failures))


def run_groups_locally(plan: CommandPlan) -> None:
    ((path, jobs),), options = plan.files, plan.job_options
    with progress_bar(path.name) as progress:
        progress("reading", None)
        groups = plan.reading.load_groups(path)
    align_to = aligning_by_group(_unless_first_run(plan.align_to, plan.output.out), groups)

    def work(
        job: PlannedJob, initial: Any, value: Any, threads: int, stop: Stop
    ) -> tuple[Summary, list[str]]:
        graph, warnings = groups.build(value)
        earlier = {"initial": initial(value), "align_to": align_to(value)}
        result = options.run(graph, job.choice, **earlier, threads=threads, stop=stop)
        delivery.write(
            groups.key(value), result.summary, result.to_arrow, partial(dataset_tables, graph, result)
        )
        return result.summary, warnings

    with delivering(plan, groups.values_table.column_names) as delivery:
        for job in jobs:
            initial = _unless_first_run(job.choice.initial, plan.output.out)
            own = partial(work, job, earlier_by_group(initial, groups, "initial"))
            with progress_bar(job.subject) as progress:
                answers = each_group(groups, own, threads=options.threads, progress=progress)
            for value, answer in answers.items():
                if isinstance(answer, CutsetError):
                    delivery.fail(job, groups.key(value), str(answer))
                else:
                    delivery.printer.warn(described(groups.key(value)), answer[1] if job is jobs[0] else ())
                    delivery.print(job, groups.key(value), answer[0])


def _unless_first_run(earlier: Any, out: Path | None) -> Any:
    """Let a command that follows its own --out be run for the first time, when it has no earlier results."""
    is_own = isinstance(earlier, str) and out is not None and Path(earlier).resolve() == out.resolve()
    return {} if is_own and not Path(earlier, TABLES[0]).exists() else earlier


def _subject(plan: CommandPlan, job: PlannedJob, key: GroupKey) -> str:
    return described(key) if len(plan.choices) == 1 else f"{described(key)} with {job.choice.name}"
