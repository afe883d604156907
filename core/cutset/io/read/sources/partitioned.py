"""Recognising a folder that holds one Parquet table in several files."""

import re
from pathlib import Path

_PART_FILE = re.compile(r"(part[-._]\w|data_\d).*|[0-9a-f]{32}-\d+\.parquet", re.IGNORECASE)
_MARKER_FILES = ("_SUCCESS", "_metadata", "_common_metadata")


def is_partitioned(folder: Path) -> bool:
    """Whether a folder's names say that it is one table, as Spark, Dask, DuckDB and Arrow write one."""
    entries = [entry for entry in folder.iterdir() if not entry.name.startswith(".")]
    parts = [entry for entry in entries if not entry.name.startswith("_")]
    return bool(parts) and (
        folder.suffix.lower() == ".parquet"
        or any(entry.name in _MARKER_FILES for entry in entries)
        or all("=" in part.name if part.is_dir() else _is_part_file(part) for part in parts)
    )


def _is_part_file(path: Path) -> bool:
    return path.suffix.lower() == ".parquet" and _PART_FILE.fullmatch(path.name) is not None
