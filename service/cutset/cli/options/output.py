"""The options that say where a command's results go."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from cutset.cli.options.job import MethodChoice
from cutset.cli.output.console import say
from cutset.cli.output.destinations import check_inputs_survive

if TYPE_CHECKING:
    import pyarrow as pa

    from cutset.core.results.summary import Summary

RESULT_SUFFIXES = (".parquet", ".csv", ".xlsx")


@dataclass(frozen=True)
class OutputOptions:
    out: Annotated[
        Path | None,
        Option(
            "--out",
            "-o",
            metavar="PATH",
            help="A .parquet, .csv or .xlsx file; or a folder, for a file per result or a dataset of groups.",
        ),
    ] = None
    table: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="Also write a table such as `memberships`, as FILE.NAME.csv beside FILE.csv; repeatable.",
        ),
    ] = None
    exact: Annotated[
        bool, Option("--exact", help="In CSV, leave ids that a spreadsheet would run as they are.")
    ] = False
    bom: Annotated[
        bool, Option("--bom", help="Begin a CSV file with the mark by which Excel knows UTF-8.")
    ] = False
    as_json: Annotated[bool, Option("--json", help="Print each summary as one line of JSON.")] = False

    @property
    def is_file(self) -> bool:
        return self.out is not None and self.out.suffix.lower() in RESULT_SUFFIXES and not self.out.is_dir()

    def check_for_groups(self, inputs: Sequence[Path], choices: Sequence[MethodChoice]) -> None:
        """Refuse what does not go with --group-by, whose results all go to one file or one dataset."""
        from cutset.core.errors import ParameterError
        from cutset.io.write.dataset import TABLES

        if self.table:
            raise ParameterError(f"--table does not go with --group-by, whose folder has {', '.join(TABLES)}")
        if (out := self.out) is None:
            return
        if len(choices) > 1:
            raise ParameterError("with --group-by, --out takes the results of one method")
        if not (self.is_file or out.is_dir() or not (out.exists() or out.suffix)):
            raise ParameterError(f"--out must be a .parquet or .csv file, or a folder, not {out}")
        check_inputs_survive(
            [out] if self.is_file else [out / table / "0.parquet" for table in TABLES], inputs
        )

    def destinations(self, inputs: Sequence[Path], choices: Sequence[MethodChoice] = ()) -> list[Path | None]:
        """Return where each result goes, by input and then by method. It refuses a bad `--out`."""
        from cutset.core.errors import ParameterError

        out, suffixes = self.out, _method_suffixes(choices)
        results = len(inputs) * len(suffixes)
        if self.table and out is None:
            raise ParameterError("--table is written beside the file of --out, and there is none")
        if out is None:
            return [None] * results
        if self.is_file:
            if results > 1:
                raise ParameterError(f"--out must be a folder for {results} results, not the file {out}")
            paths = [out]
        elif out.is_dir() or (not out.exists() and (results > 1 or not out.suffix)):
            paths = [
                out / f"{name}{suffix}.parquet" for name in _distinct_names(inputs) for suffix in suffixes
            ]
        else:
            raise ParameterError(f"--out must be a .parquet, .csv or .xlsx file, or a folder, not {out}")
        check_inputs_survive(
            [*paths, *(file for path in paths for file in self._table_files(path).values())], inputs
        )
        return list(paths)

    def write(self, assignments: "pa.Table", summary: "Summary", destination: Path) -> None:
        from cutset.io.earlier_runs import with_summary

        self.write_file(with_summary(assignments, summary), destination)

    def write_tables(self, table: Callable[[str], "pa.Table"], destination: Path) -> None:
        """Write the tables of --table beside a result's file. `table` gets one by name."""
        for name, path in self._table_files(destination).items():
            self.write_file(table(name), path)

    def _table_files(self, destination: Path) -> dict[str, Path]:
        from cutset.core.errors import ParameterError

        for name in self.table or ():
            if not re.fullmatch(r"\w+", name):
                raise ParameterError(f"--table takes a table's name, such as memberships, not {name!r}")
        return {name: destination.with_suffix(f".{name}{destination.suffix}") for name in self.table or ()}

    def write_file(self, rows: "pa.Table", destination: Path) -> None:
        from cutset.io import write_assignments

        destination.parent.mkdir(parents=True, exist_ok=True)
        if escaped := write_assignments(rows, destination, exact=self.exact, bom=self.bom):
            say(
                f"{destination}: {escaped:,} ids that a spreadsheet would run got a leading apostrophe "
                "(--exact turns this off)"
            )


def _method_suffixes(choices: Sequence[MethodChoice]) -> list[str]:
    """Return a distinct suffix for each method, to go in the names of one graph's result files."""
    if len(choices) <= 1:
        return [""]
    suffixes = ["." + re.sub(r"[^\w.=-]+", "_", choice.name)[:100] for choice in choices]
    if len({suffix.casefold() for suffix in suffixes}) == len(suffixes):
        return suffixes
    return [f".{number}-{choice.method}" for number, choice in enumerate(choices, 1)]


def _distinct_names(inputs: Sequence[Path]) -> list[str]:
    """Name each result after its input, without extensions where that is enough to tell them apart."""
    from cutset.io.read.sources.globs import without_glob

    inputs = list(map(without_glob, inputs))
    for names in ([path.name.split(".")[0] for path in inputs], [path.name for path in inputs]):
        if all(names) and len({name.casefold() for name in names}) == len(names):
            return names
    return [f"{number}-{path.name}" for number, path in enumerate(inputs, 1)]
