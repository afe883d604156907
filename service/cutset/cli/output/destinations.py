"""Checking where a command will write, before it does any work or writes any other file."""

import os
from collections.abc import Iterable
from pathlib import Path


def check_destination(path: Path) -> None:
    """Refuse a path at which no file can be written."""
    from cutset.core.errors import ParameterError

    if path.is_dir():
        raise ParameterError(f"{path} is a folder, not a file")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise ParameterError(f"{path}: {path.parent} is not a folder that can be written to")


def check_inputs_survive(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse to write over a file that the command reads, or into a folder that it reads as one table."""
    from cutset.core.errors import ParameterError
    from cutset.io.read.sources.globs import is_matched, without_glob

    read = {path.resolve(): path for path in filter(None, inputs)}
    globs = [real for real in read if without_glob(real) != real]
    for path in filter(None, outputs):
        if (resolved := path.resolve()) in read:
            raise ParameterError(f"the output would overwrite the input {path}")
        for folder in (*resolved.parents, *(glob for glob in globs if is_matched(str(resolved), str(glob)))):
            if folder in read:
                raise ParameterError(f"the output {path} would become part of the input {read[folder]}")
