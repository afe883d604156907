"""Exporting a dendrogram for other tools."""

import json
from typing import Literal

from cutset.core.dendrogram import Dendrogram
from cutset.core.graph.sides import own_ids
from cutset.io.write.assignments import write_assignments
from cutset.io.write.destination import Destination, whole_or_nothing

TreeFormat = Literal["linkage", "newick", "levels"]


def write_dendrogram(tree: Dendrogram, destination: Destination, format: TreeFormat) -> None:
    """Export a tree as Newick text, as JSON with SciPy's `linkage` and its `leaves`, or its levels as CSV."""
    if format == "levels":
        write_assignments(tree.levels, destination, format="csv")
        return
    if format == "newick":
        text = tree.newick()
    else:
        leaves = tree.leaves.to_pydict() | {"vertex": own_ids(tree.leaves).tolist()}
        sides = {"sides": leaves["side"]} if "side" in leaves else {}
        text = json.dumps({"leaves": leaves["vertex"], **sides, "linkage": tree.linkage().tolist()}) + "\n"
    with whole_or_nothing(destination) as file:
        file.write(text.encode())
