"""Finding the graphs among the files and folders that a command is given."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from cutset.cli.output.console import say


def find_graphs(given: Sequence[Path]) -> tuple[list[Path], dict[Path, Path]]:
    """Return the graphs, and the file of known labels of each that has one beside it.

    A table of labels would also read as an edge table, so only its filename tells the two apart. A file
    given on the command line is taken for a graph, unless the graph that it labels is given too.
    """
    from cutset.io.read.sources.non_graph_names import LABELS, PROSE

    listed = [(file, file is not path) for path in given for file in _files(path)]
    labelled_stem = {file: match[1] for file, _ in listed if (match := LABELS.fullmatch(file.name))}
    by_stem: dict[Path, list[Path]] = {}
    for file, _ in listed if labelled_stem else ():
        if file not in labelled_stem and not PROSE.fullmatch(file.name):
            for dot in re.finditer(r"(?<=.)\.", file.name):
                by_stem.setdefault(file.parent / file.name[: dot.start()], []).append(file)
    labels: dict[Path, Path] = {}
    # Longer stems come later and win, so `a.b.csv` gets `a.b.labels.txt` and not `a.labels.txt`.
    for file, name in sorted(labelled_stem.items(), key=lambda item: len(item[1])):
        labels |= dict.fromkeys(by_stem.get(file.parent / name, []), file)
    graph_of_labels = {file: graph for graph, file in reversed(labels.items())}
    graphs, skipped = [], []
    for file, in_folder in listed:
        is_superseded = file in labelled_stem and file.parent / labelled_stem[file] in by_stem
        if file in graph_of_labels:
            graph = graph_of_labels[file]
            say(f"note: {file.name} is taken as the known labels of {graph.name}, and not as a graph")
        elif is_superseded or (in_folder and (file in labelled_stem or PROSE.fullmatch(file.name))):
            skipped.append(file.name)
        else:
            graphs.append(file)
    if skipped:
        more = f" and {len(skipped) - 5:,} more" if len(skipped) > 5 else ""
        say(f"note: passed over {', '.join(skipped[:5])}{more}; name a file itself to read it as a graph")
    if not graphs:
        from cutset.core.errors import InputError

        raise InputError(f"{given[0]}: the folder has no graph files")
    return graphs, labels


def _files(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    from cutset.core.errors import InputError
    from cutset.io.read.sources.folders import is_partitioned

    if is_partitioned(path):
        return [path]
    with os.scandir(path) as entries:
        if names := sorted(entry.name for entry in entries if entry.name[0] != "." and not entry.is_dir()):
            return [path / name for name in names]
    raise InputError(f"{path}: the folder has no files")
