"""Files of dendrograms: exports for other tools, and a whole result as one archive."""

import json
import os
from pathlib import Path
from typing import Literal
from zipfile import BadZipFile

import pyarrow as pa
from fsspec.implementations.zip import ZipFileSystem

from cutset.core.dendrogram import Dendrogram
from cutset.core.errors import InputError
from cutset.core.results.result import Result
from cutset.io.store.layouts import load_result, save_result
from cutset.io.write.assignments import Destination, whole_or_nothing, write_assignments

TreeFormat = Literal["linkage", "newick", "levels"]
_FOLDER = "result"


def write_dendrogram(tree: Dendrogram, destination: Destination, format: TreeFormat) -> None:
    """Export a tree as Newick text, as JSON with SciPy's `linkage` and its `leaves`, or its levels as CSV."""
    if format == "levels":
        write_assignments(tree.levels, destination, format="csv")
        return
    if format == "newick":
        text = tree.newick()
    else:
        leaves = tree.leaves.to_pydict()
        sides = {"sides": leaves["side"]} if "side" in leaves else {}
        text = json.dumps({"leaves": leaves["vertex"], **sides, "linkage": tree.linkage().tolist()}) + "\n"
    with whole_or_nothing(destination) as file:
        file.write(text.encode())


def save_archive(result: Result, destination: Destination) -> None:
    """Write everything that a result holds as one ZIP file of its stored layout."""
    with whole_or_nothing(destination) as file:
        archive = ZipFileSystem(file, mode="w")
        try:
            save_result(result, archive, _FOLDER)
        finally:
            archive.close()


def load_archive(path: str | os.PathLike[str]) -> Result:
    """Read a file that `save_archive` wrote."""
    with Path(path).open("rb") as file:
        try:
            return load_result(ZipFileSystem(file), _FOLDER)
        except (BadZipFile, KeyError, FileNotFoundError, pa.ArrowException) as error:
            raise InputError(f"{path}: not a result that `cutset run --keep` wrote ({error})") from error
