"""The options that say how a graph file is read, for every command that reads one."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from typer import Option

from cutset.cli.output.console import printing_warnings
from cutset.io.read.registry import FORMATS

if TYPE_CHECKING:
    from cutset.core import Graph
    from cutset.io import ReadOptions
    from cutset.io.read.importing.graph_groups import GraphGroups

Loaded = TypeVar("Loaded")


def _option(flags: str, text: str, metavar: str | None = None) -> Any:
    return Option(flags, help=text, metavar=metavar, show_default=False)


@dataclass(frozen=True)
class ReadingOptions:
    directed: Annotated[
        bool | None, _option("--directed/--undirected", "Override the direction that the file declares.")
    ] = None
    bipartite: Annotated[bool, _option("--bipartite", "Sources and targets are separate sets.")] = False
    format: Annotated[
        str | None, _option("--format", f"The graph's format: {', '.join(FORMATS)}.", "NAME")
    ] = None
    source_column: Annotated[
        str | None, _option("--source-column", "The sources, by name or by number from 1.", "COLUMN")
    ] = None
    target_column: Annotated[str | None, _option("--target-column", "The targets.", "COLUMN")] = None
    weight_column: Annotated[str | None, _option("--weight-column", "The weights.", "COLUMN")] = None
    weighted: Annotated[bool | None, _option("--weighted/--unweighted", "Require or ignore weights.")] = None
    signed: Annotated[bool, _option("--signed", "Allow negative weights, which push their ends apart.")] = (
        False
    )
    header: Annotated[
        bool | None, _option("--header/--no-header", "Whether the first row names the columns.")
    ] = None
    duplicates: Annotated[
        str | None, _option("--duplicates", "How to merge rows of the same edge.", "sum|max|mean|error")
    ] = None
    delimiter: Annotated[
        str | None, _option("--delimiter", "What separates cells: a character, tab or space.", "TEXT")
    ] = None
    decimal: Annotated[str | None, _option("--decimal", "The decimal mark of weights.", ".|,")] = None
    encoding: Annotated[
        str | None, _option("--encoding", "The encoding, if not UTF-8, UTF-16 or Windows-1252.", "NAME")
    ] = None
    skip_lines: Annotated[int, _option("--skip-lines", "Lines to skip at the top of a table.", "N")] = 0
    sheet: Annotated[str | None, _option("--sheet", "The workbook's sheet of edges.", "NAME")] = None
    vertex_ids: Annotated[
        str | None, _option("--vertex-ids", "What identifies a vertex that has both.", "id|label")
    ] = None
    vertices: Annotated[
        Path | None, _option("--vertices", "A table of vertices, with any names, weights or labels.", "FILE")
    ] = None
    vertex_column: Annotated[
        str | None, _option("--vertex-column", "The ids in the table of vertices.", "COLUMN")
    ] = None
    where: Annotated[
        list[str] | None,
        _option("--where", "The rows to read, such as 'amount > 0'; repeatable.", "CONDITION"),
    ] = None
    time_column: Annotated[
        str | None, _option("--time-column", "The times or dates for --window and --until.", "COLUMN")
    ] = None
    window: Annotated[
        str | None, _option("--window", "Read the rows from this long before --until, such as 30d.", "LENGTH")
    ] = None
    until: Annotated[
        str | None, _option("--until", "Read the rows before this. A window ends now by default.", "TIME")
    ] = None
    skip_bad_rows: Annotated[
        bool, _option("--skip-bad-rows", "Leave out rows that lack an end or have a bad weight or time.")
    ] = False
    max_degree: Annotated[int | None, _option("--max-degree", "Drop vertices with more neighbours.", "N")] = (
        None
    )
    group_by: Annotated[
        list[str] | None,
        _option("--group-by", "A graph and a job for each value of this column; repeatable.", "COLUMN"),
    ] = None

    def resolve(self) -> "ReadOptions":
        """Return the checked options. `vertices` is a file and so not among them."""
        return self._checked

    @cached_property
    def _checked(self) -> "ReadOptions":
        from cutset.io import ReadOptions

        options = asdict(self)
        del options["vertices"]
        return ReadOptions.checked(**options)

    def load(self, path: Path) -> "Graph":
        """Read a graph file under these options, with its table of vertices, and show any warnings."""
        from cutset.io import read_graph

        return self._read(read_graph, path)

    def load_groups(self, path: Path) -> "GraphGroups":
        """Do the same for a table under --group-by."""
        from cutset.io import read_groups

        return self._read(read_groups, path)

    def _read(self, read: Callable[..., Loaded], path: Path) -> Loaded:
        from cutset.io.read.sources.origins import named_by_user

        with printing_warnings("cutset.io"):
            return read(
                named_by_user(path),
                vertices=self.vertices,
                **self.resolve().model_dump(exclude_defaults=True),
            )
