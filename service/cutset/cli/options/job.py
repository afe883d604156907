"""The options that say what to run: the methods, their parameters, the seed and any grid."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import starmap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from cutset.cli.options.result import read_partition

if TYPE_CHECKING:
    import pyarrow as pa

    from cutset.core import Graph, Result
    from cutset.core.methods.grid import GridPoint


def parse_params(settings: Sequence[str]) -> dict[str, Any]:
    """Read NAME=VALUE settings. A value is JSON (a number, true, null) if it can be, and otherwise text."""
    return {name: _parse_value(text) for name, text in _split_settings(settings).items()}


def parse_grid(settings: Sequence[str]) -> dict[str, list[Any]]:
    """Read NAME=A,B,C settings, whose values are written as those of parameters are."""
    grid = {}
    for name, text in _split_settings(settings).items():
        # A value that is a JSON list or object has commas of its own.
        listed = _parse_value(f"[{text}]")
        values = [_parse_value(value.strip()) for value in text.split(",") if value.strip()]
        grid[name] = listed if isinstance(listed, list) else values
    return grid


def _split_settings(settings: Sequence[str]) -> dict[str, str]:
    from cutset.core.errors import ParameterError

    texts: dict[str, str] = {}
    for setting in settings:
        name, equals, text = (part.strip() for part in setting.partition("="))
        if not equals or not name:
            raise ParameterError(f"a parameter is written NAME=VALUE, not {setting!r}")
        if name in texts:
            raise ParameterError(f"the parameter {name!r} is given twice")
        texts[name] = text
    return texts


def _parse_value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def _format_setting(name: str, value: Any) -> str:
    return f"{name}={value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}"


def parse_method(text: str, shared: Sequence[str]) -> tuple[str, dict[str, Any]]:
    """Read a method with any parameters of its own, as in `fiedler k=4`. They override the `shared` ones."""
    name, *settings = text.split() or [""]
    return name, parse_params(shared) | parse_params(settings)


@dataclass(frozen=True)
class MethodChoice:
    """One `--method` at one point of `--grid`, checked, with the files that it names already read."""

    name: str
    """As it was given, with its own parameters and the point's values."""
    method: str
    params: dict[str, Any]
    seed: int
    initial: "Result | pa.Table | str | None"
    pins_file: Path | None


@dataclass(frozen=True)
class JobOptions:
    method: Annotated[
        list[str] | None,
        Option(
            "--method",
            "-m",
            metavar="NAME",
            help="One that `cutset methods` lists, with any parameters of its own, as in 'fiedler k=4'. "
            "Repeat it to compare methods.  [default: auto]",
        ),
    ] = None
    param: Annotated[
        list[str] | None,
        Option("--param", "-p", metavar="NAME=VALUE", help="A parameter of every method; repeatable."),
    ] = None
    grid: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=A,B,C",
            help="Values to try for a parameter, seed or method. Repeat it to try every combination.",
        ),
    ] = None
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same labels.")] = 0
    threads: Annotated[
        int | None,
        Option(min=1, metavar="N", envvar="CUTSET_THREADS", help="The most cores to use.  [default: all]"),
    ] = None
    force: Annotated[bool, Option("--force", help="Run a job that is estimated not to fit.")] = False

    def resolve(self, *, remote: bool = False, grouped: bool = False) -> list[MethodChoice]:
        """Check each method and its parameters, at each point of the grid."""
        from cutset.core.errors import ParameterError
        from cutset.core.methods.grid import grid_points
        from cutset.core.methods.registry import DEFAULT_METHOD

        grid = parse_grid(self.grid or ())
        methods = grid.pop("method", None)
        if methods == []:
            raise ParameterError("the grid has no values for 'method'")
        if methods and self.method:
            raise ParameterError("give the methods with --method or in --grid, not both")
        read_initial = cache(partial(read_partition, remote=remote, grouped=grouped))
        choices = {}
        for text in map(str, methods or self.method or [DEFAULT_METHOD]):
            method, params = parse_method(text, self.param or ())
            for point in grid_points(grid, params, self.seed):
                name = " ".join([*text.split(), *starmap(_format_setting, point.values.items())])
                choices[name] = _checked_choice(name, method, point, read_initial)
        return list(choices.values())

    def run(self, graph: "Graph", choice: MethodChoice, **options: Any) -> "Result":
        """Partition a graph in this process. `options` are further keywords of `partition`."""
        from cutset.core import partition

        settings: dict[str, Any] = {"seed": choice.seed, "threads": self.threads, "force": self.force}
        settings |= {"initial": choice.initial, **options}
        return partition(graph, choice.method, **settings, **choice.params)


def _checked_choice(
    name: str, chosen: str, point: "GridPoint", read_initial: Callable[[str], "Result | pa.Table | str"]
) -> MethodChoice:
    from cutset.core.methods.registry import find_method

    method, params = find_method(chosen), dict(point.params)
    given = params.pop("initial", None) if method.takes_initial else None
    pins_file = Path(params["pins"]) if isinstance(params.get("pins"), str) else None
    if pins_file is not None:
        from cutset.io import read_assignment

        pins = read_assignment(pins_file)
        known = [column for column in ("vertex", "community", "side") if column in pins.column_names]
        params["pins"] = pins.select(known).drop_null().to_pylist()
    method.resolve(params)
    initial = None if given is None else read_initial(str(given))
    return MethodChoice(name, chosen, params, point.seed, initial, pins_file)
