"""This worker's folder on its host's disk. Dask clears it after the worker dies."""

from pathlib import Path

_folders: dict[str, Path] = {}


def set_worker_folder(folder: Path) -> None:
    _folders["own"] = folder


def worker_folder() -> Path:
    """Return the folder. The workers of a host share its parent."""
    return _folders["own"]
