"""The options that `run` and `submit` share: what to run, and where the results go."""

import json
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


@dataclass(frozen=True)
class JobOptions:
    method: Annotated[
        str, Option("--method", "-m", metavar="NAME", help="One of those that `cutset methods` lists.")
    ] = "leiden"
    param: Annotated[
        list[str] | None,
        Option("--param", "-p", metavar="NAME=VALUE", help="A parameter of the method; repeatable."),
    ] = None
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same labels.")] = 0
    threads: Annotated[
        int | None,
        Option(min=1, metavar="N", envvar="CUTSET_THREADS", help="The most cores to use.  [default: all]"),
    ] = None
    force: Annotated[bool, Option("--force", help="Run a job that is estimated not to fit.")] = False

    @property
    def pins_file(self) -> Path | None:
        pins = parse_params(self.param or ()).get("pins")
        return Path(pins) if isinstance(pins, str) else None

    def resolve(self, *, remote: bool = False) -> tuple[dict[str, Any], "pa.Table | str | None"]:
        """Check the method and parameters. Return those given, and the partition of `initial=FILE`."""
        from cutset.core.registry import find_method
        from cutset.io import read_assignment

        method, params = find_method(self.method), parse_params(self.param or ())
        initial = params.pop("initial", None) if method.takes_initial else None
        if self.pins_file is not None:
            pins = read_assignment(self.pins_file)
            known = [name for name in ("vertex", "community", "side") if name in pins.column_names]
            params["pins"] = pins.select(known).drop_null().to_pylist()
        method.resolve(params)
        return params, None if initial is None else read_partition(str(initial), remote=remote)


@dataclass(frozen=True)
class OutputOptions:
    out: Annotated[
        Path | None,
        Option(
            "--out",
            "-o",
            metavar="PATH",
            help="A .parquet or .csv file; or a folder, for a Parquet file per input.",
        ),
    ] = None
    exact: Annotated[
        bool, Option("--exact", help="In CSV, leave ids that a spreadsheet would run as they are.")
    ] = False
    as_json: Annotated[bool, Option("--json", help="Print each summary as one line of JSON.")] = False

    def destinations(self, inputs: Sequence[Path]) -> list[Path | None]:
        """Return where each input's result goes. Call it before any work, since it refuses a bad `--out`."""
        from cutset.core.errors import ParameterError

        out = self.out
        if out is None:
            return [None] * len(inputs)
        if out.suffix.lower() in RESULT_SUFFIXES and not out.is_dir():
            if len(inputs) > 1:
                raise ParameterError(f"--out must be a folder for {len(inputs)} inputs, not the file {out}")
            paths = [out]
        elif out.is_dir() or (not out.exists() and (len(inputs) > 1 or not out.suffix)):
            paths = [out / f"{name}.parquet" for name in _distinct_names(inputs)]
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


def _distinct_names(inputs: Sequence[Path]) -> list[str]:
    """Name each result after its input, without extensions where that is enough to tell them apart."""
    for names in ([path.name.split(".")[0] for path in inputs], [path.name for path in inputs]):
        if all(names) and len({name.casefold() for name in names}) == len(names):
            return names
    return [f"{number}-{path.name}" for number, path in enumerate(inputs, 1)]
