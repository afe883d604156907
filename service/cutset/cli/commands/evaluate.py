"""`cutset evaluate`: the planted benchmark, as a table and a plot."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Option

from cutset.cli.options.job import parse_method
from cutset.cli.options.option_groups import with_option_groups
from cutset.cli.options.planted import PlantedOptions
from cutset.cli.output.destinations import check_destination
from cutset.cli.output.named_values import AsJson
from cutset.cli.output.progress import compilation_notice, progress_bar
from cutset.io.text.messages import counted

if TYPE_CHECKING:
    from cutset.core.evaluation import Axis, Point, Score
    from cutset.core.planted import GraphModel

DEFAULT_METHODS = {
    "planted": ("auto", "leiden", "annealing", "spectral-modularity", "girvan-newman"),
    # The other two would take minutes on these larger graphs.
    "lfr": ("auto", "leiden", "spectral-modularity"),
}
MAX_VALUES = 1000


@with_option_groups
def evaluate(
    planted: PlantedOptions,
    method: Annotated[
        list[str] | None,
        Option(
            "--method",
            "-m",
            help="A method, with any parameters of its own, as in 'fiedler k=4'; repeatable.  "
            f"[default: {', '.join(DEFAULT_METHODS['planted'])}; "
            f"for LFR {', '.join(DEFAULT_METHODS['lfr'])}]",
        ),
    ] = None,
    param: Annotated[
        list[str] | None, Option("--param", "-p", metavar="NAME=VALUE", help="A parameter for every method.")
    ] = None,
    z_out: Annotated[
        str | None, Option(help="Values as 6,7,8 or FIRST:LAST[:STEP].  [default: 0 to half the degree]")
    ] = None,
    mixing: Annotated[
        str | None, Option(help="The same as shares of the degree.  [default for LFR: 0.1:0.8:0.1]")
    ] = None,
    score: Annotated[
        Literal["fraction_correct", "ami"] | None,
        Option(help="What the table and the plot show.  [default: fraction_correct, or ami for LFR]"),
    ] = None,
    graphs: Annotated[int, Option(min=1, help="How many graphs to draw for each value.")] = 20,
    threads: Annotated[
        int | None, Option(min=1, envvar="CUTSET_THREADS", help="The most cores to use.  [default: all]")
    ] = None,
    force: Annotated[bool, Option("--force", help="Run methods that are estimated not to fit.")] = False,
    out: Annotated[Path | None, Option("--out", "-o", help="Write all figures as .csv or .parquet.")] = None,
    plot: Annotated[Path | None, Option(help="Draw the curves as .png, .svg or .pdf.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run methods on planted graphs, and give how well each finds the groups as the mixing grows."""
    import pyarrow as pa

    from cutset.core import evaluation
    from cutset.io import assignment_format, write_assignments
    from cutset.plots import picture_format

    chosen = dict.fromkeys(method or DEFAULT_METHODS[planted.model])
    contenders = [evaluation.Contender(*parse_method(text, param or ())) for text in chosen]
    axis, models = _models(planted, z_out, mixing)
    score = score or ("ami" if planted.model == "lfr" else "fraction_correct")
    for path, check in ((out, assignment_format), (plot, picture_format)):
        if path is not None:
            check(path)
            check_destination(path)
    with compilation_notice(), progress_bar("planted graphs") as progress:
        points = evaluation.evaluate(
            contenders,
            models,
            graphs=graphs,
            seed=planted.seed,
            threads=threads,
            force=force,
            progress=progress,
        )
    if as_json:
        print("\n".join(json.dumps(asdict(point)) for point in points))
    else:
        _print_table(points, len(contenders), score, axis)
    if out is not None:
        write_assignments(pa.Table.from_pylist([asdict(point) for point in points]), out)
    if plot is not None:
        from cutset.plots.evaluation import plot_evaluation

        plot_evaluation(points, models[0], score, axis).save(plot)


def _models(
    planted: PlantedOptions, z_out: str | None, mixing: str | None
) -> tuple["Axis", list["GraphModel"]]:
    """Return which setting varies, and a model for each of its values."""
    from cutset.core.errors import ParameterError

    if z_out is not None and mixing is not None:
        raise ParameterError("give --z-out or --mixing, not both")
    if mixing is not None or (z_out is None and planted.model == "lfr"):
        shares = parse_values("0.1:0.8:0.1" if mixing is None else mixing, "--mixing")
        return "mixing", [planted.with_mixing(share) for share in sorted(set(shares))]
    values = [planted.mean_degree * step / 16 for step in range(9)] if z_out is None else parse_values(z_out)
    return "z_out", [planted.with_z_out(value) for value in sorted(set(values))]


def parse_values(text: str, option: str = "--z-out") -> list[float]:
    """Read a list of numbers and of ranges that include their last value, such as `0:6:2,7,8`."""
    from cutset.core.errors import ParameterError

    values: list[float] = []
    for part in text.split(","):
        try:
            first, *rest = map(float, part.split(":"))
            last, step = [*rest, 1.0][:2] if rest else (first, 1.0)
            count = int((last - first) / step + 1e-9) + 1
            if len(rest) > 2 or last < first or not 0 < step < float("inf"):
                raise ValueError
        except (ValueError, ArithmeticError):
            raise ParameterError(
                f"{option} takes values as 6,7,8 or FIRST:LAST[:STEP], not {part!r}"
            ) from None
        if len(values) + count > MAX_VALUES:
            raise ParameterError(f"{option} can have at most {MAX_VALUES:,} values")
        values += [round(first + step * number, 10) for number in range(count)]
    return values


def _print_table(points: Sequence["Point"], methods: int, score: "Score", axis: "Axis") -> None:
    """Print a row for each model and a column for each method. `methods` is their number."""
    from cutset.core.evaluation import SCORE_TITLES

    rows = [[axis, *(point.method for point in points[:methods])]]
    for start in range(0, len(points), methods):
        cells = [f"{getattr(point, score):.3f}" for point in points[start : start + methods]]
        rows.append([f"{getattr(points[start], axis):g}", *cells])
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    print(f"{SCORE_TITLES[score]}, mean of {counted(points[0].graphs, 'graph')}")
    for row in rows:
        print("  ".join(cell.rjust(column_width) for cell, column_width in zip(row, widths, strict=True)))
