"""The options that `run` and `submit` share for aligning to an earlier run and adding columns."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cutset.cli.output.destinations import check_inputs_survive

if TYPE_CHECKING:
    import pyarrow as pa

    from cutset.core import Result
    from cutset.core.results.summary import Summary

Columns = Annotated[
    list[str] | None,
    Option(
        "--column",
        metavar="NAME",
        help="Add a vertex attribute, or a method's values such as `confidence` or `all`; repeatable.",
    ),
]
Level = Annotated[
    int, Option(min=1, metavar="N", help="With `levels` or `split_above`: 1 is the top, and 2 is `level_2`.")
]


def check_columns(columns: Sequence[str] | None, destinations: Iterable[Path | None]) -> None:
    from cutset.core.errors import ParameterError

    if columns and None in destinations:
        raise ParameterError("--column adds to the file of --out, and there is none")


def names_a_job(given: str) -> bool:
    """Tell a job's id from the name of a file."""
    return bool(re.fullmatch(r"job_[0-9a-f]+", given)) and not Path(given).exists()


def read_partition(given: str, *, remote: bool, grouped: bool = False) -> "Result | pa.Table | str":
    """Return the partition in a file, or for a `remote` run, a job's id as it is.

    A `grouped` run takes the name of a dataset's folder, or if it is remote, a batch's id.
    """
    from cutset.core.errors import ParameterError
    from cutset.io.earlier_runs import read_earlier_run

    if grouped and remote and not re.fullmatch(r"batch_[0-9a-f]+", given):
        raise ParameterError(f"with --group-by, submit follows an earlier batch by its id, and not {given!r}")
    return given if grouped or (remote and names_a_job(given)) else read_earlier_run(Path(given))


@dataclass(frozen=True)
class ResultOptions:
    align_to: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="An earlier result, whose stable ids to carry on. `submit` also takes a job. "
            "With --group-by: a dataset's folder, or for `submit` a batch.",
        ),
    ] = None
    changes: Annotated[
        Path | None, Option(metavar="FILE.json", help="With --align-to, write the report of what changed.")
    ] = None
    column: Columns = None

    def resolve(
        self, inputs: Sequence[Path], destinations: Sequence[Path | None], *, remote: bool, grouped: bool
    ) -> "Result | pa.Table | str | None":
        """Check the options before any work, and return the run to align to."""
        from cutset.core.errors import ParameterError

        check_columns(self.column, destinations)
        if self.changes is not None:
            if grouped:
                raise ParameterError("with --group-by, the changes are a table in the folder of --out")
            if self.align_to is None or len(destinations) > 1 or self.changes.suffix.lower() != ".json":
                raise ParameterError("--changes takes a .json file, --align-to, one input and one method")
            check_inputs_survive([self.changes], [inputs[0], Path(self.align_to)])
        if self.align_to is None:
            return None
        return read_partition(self.align_to, remote=remote, grouped=grouped)

    def write_columns(
        self, rows: Callable[[Sequence[str]], "pa.Table"], save: Callable[["pa.Table"], None]
    ) -> None:
        """Save `rows` with the columns of --column. If one is wrong, save the labels alone and then raise."""
        from cutset.core.errors import ParameterError

        try:
            save(rows(self.column or ()))
        except ParameterError as error:
            save(rows(()))
            raise ParameterError(f"{error}; the result was written without --column") from None

    def write_changes(self, summary: "Summary", table: Callable[[str], "pa.Table"]) -> None:
        """Write the report, if it was asked for. `table` gets one of the result's tables by name."""
        if self.changes is None:
            return
        from pydantic_core import to_json

        from cutset.core.graph.sides import as_records
        from cutset.core.results.levels import name_at
        from cutset.core.results.result import REPORT_TABLES
        from cutset.io.write.destination import whole_or_nothing

        report: dict[str, object] = {}
        for level, alignment in enumerate([summary.alignment, *summary.level_alignments], 1):
            report[name_at(level, "alignment")] = alignment
            names = [name_at(level, name) for name in REPORT_TABLES]
            report |= {name: as_records(table(name)) for name in names}
        self.changes.parent.mkdir(parents=True, exist_ok=True)
        with whole_or_nothing(self.changes) as file:
            file.write(to_json(report) + b"\n")
