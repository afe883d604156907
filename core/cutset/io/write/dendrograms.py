"""Exporting a dendrogram for other tools."""

import json
from collections.abc import Iterator
from typing import Literal

from cutset.core.dendrogram import Dendrogram
from cutset.core.graph.sides import own_ids
from cutset.io.write.assignments import write_assignments
from cutset.io.write.destination import Destination, whole_or_nothing

TreeFormat = Literal["linkage", "newick", "levels"]
_BLOCK_ROWS = 2**13


def write_dendrogram(tree: Dendrogram, destination: Destination, format: TreeFormat) -> None:
    """Export a tree as Newick text, as JSON with SciPy's `linkage` and its `leaves`, or its levels as CSV."""
    if format == "levels":
        write_assignments(tree.levels, destination, format="csv")
        return
    with whole_or_nothing(destination) as file:
        for text in [tree.newick()] if format == "newick" else _linkage_json(tree):
            file.write(text.encode())


def _linkage_json(tree: Dendrogram) -> Iterator[str]:
    """Yield the JSON a block at a time, since Python's lists take ten times the memory of the arrays."""
    leaves = tree.leaves
    sides = {"sides": leaves["side"].to_numpy()} if "side" in leaves.column_names else {}
    for number, (name, values) in enumerate(
        {"leaves": own_ids(leaves), **sides, "linkage": tree.linkage()}.items()
    ):
        yield f'{", " if number else "{"}"{name}": ['
        for start in range(0, len(values), _BLOCK_ROWS):
            yield ", " * bool(start) + json.dumps(values[start : start + _BLOCK_ROWS].tolist())[1:-1]
        yield "]"
    yield "}\n"
