"""The options that `run` and `submit` share: what to run, and where the results go."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from cutset.cli.destinations import check_inputs_survive
from cutset.cli.result_options import read_partition

if TYPE_CHECKING:
    import pyarrow as pa

RESULT_SUFFIXES = (".parquet", ".csv")


def parse_params(settings: Sequence[str]) -> dict[str, Any]:
    """Read NAME=VALUE settings. A value is JSON (a number, true, null) if it can be, and otherwise text."""
    from cutset.core.errors import ParameterError

    params: dict[str, Any] = {}
    for setting in settings:
        name, equals, value = (part.strip() for part in setting.partition("="))
        if not equals or not name:
            raise ParameterError(f"a parameter is written NAME=VALUE, not {setting!r}")
        if name in params:
            raise ParameterError(f"the parameter {name!r} is given twice")
        try:
            params[name] = json.loads(value)
        except ValueError:
            params[name] = value
    return params


def parse_method(text: str, shared: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """Read a method with any parameters of its own, as in `fiedler k=4`. They override the `shared` ones."""
    name, *settings = text.split() or [""]
    return name, parse_params(shared) | parse_params(settings)


@dataclass(frozen=True)
class Choice:
    """One `--method`, checked, with the files that its parameters name already read."""

    name: str
    """As it was given, with its own parameters."""
    method: str
    params: dict[str, Any]
    initial: "pa.Table | str | None"
    pins_file: Path | None

    def subject(self, path: Path, choices: Sequence["Choice"]) -> str:
        """Return what a message calls this method's run on a file."""
        return path.name if len(choices) == 1 else f"{path.name} with {self.name}"


@dataclass(frozen=True)
class JobOptions:
    method: Annotated[
        list[str] | None,
        Option(
            "--method",
            "-m",
            metavar="NAME",
            help="One that `cutset methods` lists, with any parameters of its own, as in 'fiedler k=4'. "
            "Repeat it to compare methods.  [default: leiden]",
        ),
    ] = None
    param: Annotated[
        list[str] | None,
        Option("--param", "-p", metavar="NAME=VALUE", help="A parameter of every method; repeatable."),
    ] = None
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same labels.")] = 0
    threads: Annotated[
        int | None,
        Option(min=1, metavar="N", envvar="CUTSET_THREADS", help="The most cores to use.  [default: all]"),
    ] = None
    force: Annotated[bool, Option("--force", help="Run a job that is estimated not to fit.")] = False

    def resolve(self, *, remote: bool = False) -> list[Choice]:
        """Check each method and its parameters."""
        from cutset.core.registry import DEFAULT_METHOD

        names = dict.fromkeys(" ".join(text.split()) for text in self.method or [DEFAULT_METHOD])
        return [self._choice(name, remote) for name in names]

    def _choice(self, name: str, remote: bool) -> Choice:
        from cutset.core.registry import find_method

        chosen, params = parse_method(name, self.param or ())
        method = find_method(chosen)
        given = params.pop("initial", None) if method.takes_initial else None
        pins_file = Path(params["pins"]) if isinstance(params.get("pins"), str) else None
        if pins_file is not None:
            from cutset.io import read_assignment

            pins = read_assignment(pins_file)
            known = [column for column in ("vertex", "community", "side") if column in pins.column_names]
            params["pins"] = pins.select(known).drop_null().to_pylist()
        method.resolve(params)
        initial = None if given is None else read_partition(str(given), remote=remote)
        return Choice(name, chosen, params, initial, pins_file)


@dataclass(frozen=True)
class OutputOptions:
    out: Annotated[
        Path | None,
        Option(
            "--out",
            "-o",
            metavar="PATH",
            help="A .parquet or .csv file; or a folder, for a Parquet file per result.",
        ),
    ] = None
    exact: Annotated[
        bool, Option("--exact", help="In CSV, leave ids that a spreadsheet would run as they are.")
    ] = False
    as_json: Annotated[bool, Option("--json", help="Print each summary as one line of JSON.")] = False

    def destinations(self, inputs: Sequence[Path], choices: Sequence[Choice] = ()) -> list[Path | None]:
        """Return where each result goes, by input and then by method. It refuses a bad `--out`."""
        from cutset.core.errors import ParameterError

        out, endings = self.out, _method_endings(choices)
        results = len(inputs) * len(endings)
        if out is None:
            return [None] * results
        if out.suffix.lower() in RESULT_SUFFIXES and not out.is_dir():
            if results > 1:
                raise ParameterError(f"--out must be a folder for {results} results, not the file {out}")
            paths = [out]
        elif out.is_dir() or (not out.exists() and (results > 1 or not out.suffix)):
            paths = [
                out / f"{name}{ending}.parquet" for name in _distinct_names(inputs) for ending in endings
            ]
        else:
            raise ParameterError(f"--out must be a .parquet or .csv file, or a folder, not {out}")
        check_inputs_survive(paths, inputs)
        return list(paths)

    def write(self, assignments: "pa.Table", destination: Path) -> None:
        from cutset.cli.console import say
        from cutset.io import write_assignments

        destination.parent.mkdir(parents=True, exist_ok=True)
        if guarded := write_assignments(assignments, destination, exact=self.exact):
            say(
                f"{destination}: {guarded:,} ids that a spreadsheet would run got a leading apostrophe "
                "(--exact turns this off)"
            )


def _method_endings(choices: Sequence[Choice]) -> list[str]:
    """Return what tells apart the files of one graph's results."""
    if len(choices) <= 1:
        return [""]
    endings = ["." + re.sub(r"[^\w.=-]+", "_", choice.name)[:100] for choice in choices]
    if len({ending.casefold() for ending in endings}) == len(endings):
        return endings
    return [f".{number}-{choice.method}" for number, choice in enumerate(choices, 1)]


def _distinct_names(inputs: Sequence[Path]) -> list[str]:
    """Name each result after its input, without extensions where that is enough to tell them apart."""
    for names in ([path.name.split(".")[0] for path in inputs], [path.name for path in inputs]):
        if all(names) and len({name.casefold() for name in names}) == len(names):
            return names
    return [f"{number}-{path.name}" for number, path in enumerate(inputs, 1)]
