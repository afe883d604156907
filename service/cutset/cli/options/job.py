"""The options that say what to run: the methods, their parameters and the seed."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from cutset.cli.options.result import read_partition

if TYPE_CHECKING:
    import pyarrow as pa

    from cutset.core import Graph, Result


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
class MethodChoice:
    """One `--method`, checked, with the files that its parameters name already read."""

    name: str
    """As it was given, with its own parameters."""
    method: str
    params: dict[str, Any]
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
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same labels.")] = 0
    threads: Annotated[
        int | None,
        Option(min=1, metavar="N", envvar="CUTSET_THREADS", help="The most cores to use.  [default: all]"),
    ] = None
    force: Annotated[bool, Option("--force", help="Run a job that is estimated not to fit.")] = False

    def resolve(self, *, remote: bool = False) -> list[MethodChoice]:
        """Check each method and its parameters."""
        from cutset.core.methods.registry import DEFAULT_METHOD

        names = dict.fromkeys(" ".join(text.split()) for text in self.method or [DEFAULT_METHOD])
        return [self._choice(name, remote) for name in names]

    def run(self, graph: "Graph", choice: MethodChoice, **options: Any) -> "Result":
        """Partition a graph in this process. `options` are further keywords of `partition`."""
        from cutset.core import partition

        settings = {"seed": self.seed, "threads": self.threads, "force": self.force, **options}
        return partition(graph, choice.method, initial=choice.initial, **settings, **choice.params)

    def _choice(self, name: str, remote: bool) -> MethodChoice:
        from cutset.core.methods.registry import find_method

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
        return MethodChoice(name, chosen, params, initial, pins_file)
