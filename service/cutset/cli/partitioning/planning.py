"""From a command's files and options to its jobs. Every check that needs no graph is made here, first."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from cutset.cli.options.job import JobOptions, MethodChoice
from cutset.cli.options.output import OutputOptions
from cutset.cli.options.reading import ReadingOptions
from cutset.cli.options.result import ResultOptions
from cutset.cli.output.destinations import check_inputs_survive
from cutset.cli.partitioning.input_files import find_graphs

if TYPE_CHECKING:
    import pyarrow as pa

    from cutset.core import Result


@dataclass(frozen=True)
class PlannedJob:
    """One method on one file."""

    path: Path
    choice: MethodChoice
    subject: str
    """What progress bars and messages call it."""
    destination: Path | None


class PlannedFile(NamedTuple):
    path: Path
    jobs: list[PlannedJob]
    """One for each method and point of the grid."""


@dataclass(frozen=True)
class CommandPlan:
    files: list[PlannedFile]
    choices: list[MethodChoice]
    known_labels: dict[Path, Path]
    """The file of true labels of each graph that has one beside it."""
    align_to: "Result | pa.Table | str | None"
    """An earlier partition, or the id of a job on the service."""
    keep: Path | None
    job_options: JobOptions
    output: OutputOptions
    result_options: ResultOptions
    reading: ReadingOptions

    @property
    def job_count(self) -> int:
        return len(self.files) * len(self.choices)


def plan_command(
    given: Sequence[Path],
    job_options: JobOptions,
    output: OutputOptions,
    result_options: ResultOptions,
    reading: ReadingOptions,
    *,
    keep: Path | None = None,
    remote: bool = False,
) -> CommandPlan:
    """Plan each method on each graph among `given`. A `remote` plan may name jobs in place of partitions."""
    from cutset.core.errors import ParameterError

    grouped = bool(reading.group_by)
    choices = job_options.resolve(remote=remote, grouped=grouped)
    reading.resolve()
    if grouped:
        if len(given) > 1 or keep:
            raise ParameterError(
                "--group-by takes one table, as a file, a folder or a glob in quotes, and no --keep"
            )
        output.check_for_groups(given, choices)
        paths, known_labels, destinations = list(given), dict[Path, Path](), [output.out] * len(choices)
    else:
        paths, known_labels = find_graphs(given)
        destinations = output.destinations(paths, choices)
    other_inputs = [reading.vertices, *known_labels.values(), *(choice.pins_file for choice in choices)]
    check_inputs_survive([*destinations, result_options.changes, keep], other_inputs)
    align_to = result_options.resolve(paths, destinations, remote=remote, grouped=grouped)
    if keep and (len(destinations) > 1 or keep.suffix != ".zip"):
        raise ParameterError("--keep takes one input, one method, and a .zip file")
    if keep:
        check_inputs_survive([keep], paths)
    remaining = iter(destinations)

    def plan_job(path: Path, choice: MethodChoice) -> PlannedJob:
        subject = path.name if len(choices) == 1 else f"{path.name} with {choice.name}"
        return PlannedJob(path, choice, subject, next(remaining))

    files = [PlannedFile(path, [plan_job(path, choice) for choice in choices]) for path in paths]
    return CommandPlan(
        files, choices, known_labels, align_to, keep, job_options, output, result_options, reading
    )
