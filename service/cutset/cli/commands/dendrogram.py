"""`cutset dendrogram`: cut a tree that `cutset run --keep` saved at another k, or export it."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from cutset.cli.options.option_groups import with_option_groups
from cutset.cli.options.output import OutputOptions
from cutset.cli.output.destinations import check_destination
from cutset.cli.output.progress import compilation_notice
from cutset.cli.output.summaries import print_summary


@with_option_groups
def dendrogram(
    kept: Annotated[Path, Argument(help="A file from `cutset run --keep`.")],
    output: OutputOptions,
    k: Annotated[
        int | None, Option("-k", "--k", help="Cut the tree into exactly this many communities.")
    ] = None,
    newick: Annotated[Path | None, Option(help="Write the tree in Newick format.")] = None,
    linkage: Annotated[
        Path | None, Option(help="Write SciPy's linkage matrix and its leaves as JSON.")
    ] = None,
    levels: Annotated[Path | None, Option(help="Write the modularity and cut at every k as CSV.")] = None,
) -> None:
    """Recut or export the tree of girvan-newman or hierarchical, without a rerun."""
    from cutset.core import ParameterError
    from cutset.core.dendrogram import Dendrogram, recut
    from cutset.io.write.dendrograms import TreeFormat, write_dendrogram
    from cutset.io.write.result_archive import load_archive

    (destination,) = output.destinations([kept])
    wanted: dict[TreeFormat, Path | None] = {"newick": newick, "linkage": linkage, "levels": levels}
    exports = {format: path for format, path in wanted.items() if path is not None}
    paths = [path.resolve() for path in (kept, destination, *exports.values()) if path is not None]
    if len(set(paths)) < len(paths):
        raise ParameterError("the input and each output must be different files")
    for path in exports.values():
        check_destination(path)
    with compilation_notice():
        result = load_archive(kept)
        tree = Dendrogram.of(result)
        if k is not None:
            result = recut(result, k)
        for format, path in exports.items():
            write_dendrogram(tree, path, format)
    if destination is not None:
        output.write(result.to_arrow(), result.summary, destination)
        output.write_tables(result.tables.__getitem__, destination)
    print_summary(str(kept), result.summary, as_json=output.as_json, written=destination)
