"""Checking where a command will write, before it does any work or writes any other file."""

import os
from collections.abc import Iterable
from functools import cache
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
    from cutset.io.read.sources.globs import is_matched, split_glob

    if not (written := list(filter(None, outputs))):
        return
    # There may be thousands of files, and they are mostly in a few folders.
    real_folder = cache(os.path.realpath)

    def resolve(path: Path) -> str:
        if path.name in ("", "..") or path.is_symlink():
            return os.path.realpath(path)
        return os.path.join(real_folder(os.path.dirname(path)), path.name)  # noqa: PTH118, PTH120

    @cache
    def inputs_around(folder: str) -> list[str]:
        return [real for real in map(str, (Path(folder), *Path(folder).parents)) if real in read]

    read = {resolve(path): path for path in filter(None, inputs)}
    globs = [real for real in read if split_glob(real, os.path.lexists)[1]]
    for path in written:
        if (resolved := resolve(path)) in read:
            raise ParameterError(f"the output would overwrite the input {path}")
        around = inputs_around(os.path.dirname(resolved))  # noqa: PTH120
        for real in (*around, *(glob for glob in globs if is_matched(resolved, glob))):
            raise ParameterError(f"the output {path} would become part of the input {read[real]}")
