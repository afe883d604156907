"""A whole result as one ZIP file, which `cutset run --keep` writes and other commands open."""

import os
from pathlib import Path
from zipfile import BadZipFile, ZipFile, is_zipfile

import pyarrow as pa
from fsspec.implementations.zip import ZipFileSystem

from cutset.core.errors import InputError
from cutset.core.results.result import Result
from cutset.io.store.stored_result import load_result, save_result
from cutset.io.write.destination import Destination, whole_or_nothing

_FOLDER = "result"


def save_archive(result: Result, destination: Destination) -> None:
    """Write everything that a result holds as one ZIP file of its stored layout."""
    with whole_or_nothing(destination) as file:
        archive = ZipFileSystem(file, mode="w")
        try:
            save_result(result, archive, _FOLDER)
        finally:
            archive.close()


def is_archive(path: str | os.PathLike[str]) -> bool:
    """Tell a file that `save_archive` wrote from any other, such as a zipped table."""
    if not (Path(path).is_file() and is_zipfile(path)):
        return False
    try:
        with ZipFile(path) as archive:
            return f"{_FOLDER}/assignments.parquet" in archive.namelist()
    except BadZipFile:
        return False


def load_archive(path: str | os.PathLike[str]) -> Result:
    """Read a file that `save_archive` wrote."""
    with Path(path).open("rb") as file:
        try:
            return load_result(ZipFileSystem(file), _FOLDER)
        except (BadZipFile, KeyError, FileNotFoundError, pa.ArrowException) as error:
            raise InputError(f"{path}: not a result that `cutset run --keep` wrote ({error})") from error
