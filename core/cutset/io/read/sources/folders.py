"""Telling from a folder's names whether it is one table, and which of its files are the parts."""

import posixpath
import re
from collections.abc import Collection, Iterable
from pathlib import Path
from urllib.parse import unquote

import pyarrow as pa

from cutset.core.errors import InputError
from cutset.io.read.sources.catalogued_tables import CATALOGUED_TABLES, ICEBERG_METADATA
from cutset.io.read.sources.non_graph_names import PROSE
from cutset.io.read.sources.origins import DELTA_LOG, Listing, LocalOrigin, Origin, is_hidden
from cutset.io.read.sources.parts import Parts
from cutset.io.text.arrays import as_ids
from cutset.io.text.messages import shown

_PART_NAME = re.compile(
    r"(part[-._]\w|data_\d|\d{4}_part_\d).*|([0-9a-f]{32}-\d+|0000[0-9a-f]{4,8})\.[a-z.]+|\d+\.part",
    re.IGNORECASE,
)
"""The names that Dask, DuckDB, Polars, Arrow and the warehouses give to parts, and people to text files."""
_HADOOP_PART_NAME = re.compile(r"part-([mr]-)?\d{5}\b.*|\d{6}_\d+(\.gz)?")
_MARKER_FILES = {"_SUCCESS", "_metadata", "_common_metadata"}
_NULL_KEY = "__HIVE_DEFAULT_PARTITION__"
_UNFINISHED = re.compile(r"((?:.*?/)??)(_temporary|__magic[^/]*)(?:/|_\$folder\$)")


def is_partitioned(folder: Path) -> bool:
    """Whether a folder is one table, or a part of one, and not a folder of separate graphs."""
    origin = LocalOrigin(folder)
    # A link such as `latest` is only another name for a partition.
    entries = [entry for entry in folder.iterdir() if "=" in entry.name or not _links_to_a_sibling(entry)]
    names = [entry.name + "/" * entry.is_dir() for entry in entries]
    below = [
        f"{name}/{inner}"
        for name in ("metadata", "snapshot")
        for inner in origin.names_in(f"{folder}/{name}")
    ]
    return _is_declared(origin, names) or is_delta(names) or _refusal(origin, [*names, *below]) is not None


def is_delta(names: Iterable[str]) -> bool:
    return any(name.startswith(DELTA_LOG) for name in names)


def is_part_name(name: str) -> bool:
    return _PART_NAME.fullmatch(posixpath.basename(name)) is not None


def find_parts(origin: Origin, files: Listing) -> Parts:
    """Return the parts among the files of a folder that has no log, with their `key=value` folders."""
    if cause := _refusal(origin, files):
        raise InputError(cause)
    # S3 tools mark a folder with an empty object, whose name may or may not end in a slash.
    folders = {folder for name in files for folder in _folders_of(name)}
    names = sorted(
        name
        for name in files
        if not (is_hidden(name) or name.endswith("/") or name in folders or PROSE.fullmatch(Path(name).name))
    )
    if not names:
        raise InputError("the folder is empty: it has no parts of a table")
    top = {"".join(name.partition("/")[:2]) for name in files if name not in folders}
    sizes = {name: files[name].size for name in names}
    return Parts(
        origin.path,
        sizes,
        hive_keys(names),
        is_declared=origin.glob is not None or _is_declared(origin, top),
    )


def _links_to_a_sibling(path: Path) -> bool:
    return path.is_symlink() and path.is_dir() and path.resolve().parent == path.parent.resolve()


def _is_declared(origin: Origin, names: Collection[str]) -> bool:
    """Whether the names directly in a folder say that it is one table. Those of folders end in a slash."""
    parts = [name for name in names if not is_hidden(name) and not PROSE.fullmatch(name)]
    return bool(parts) and (
        origin.location.lower().endswith(".parquet")
        or not _MARKER_FILES.isdisjoint(names)
        or all("=" in name if name.endswith("/") else _is_surely_a_part(name) for name in parts)
    )


def _is_surely_a_part(name: str) -> bool:
    return bool(_HADOOP_PART_NAME.fullmatch(name)) or (
        is_part_name(name) and name.lower().endswith(".parquet")
    )


def _refusal(origin: Origin, names: Collection[str]) -> str | None:
    """Return why reading every file in a folder would not give its table, if it would not."""
    for kind, sign in CATALOGUED_TABLES.items():
        if any(map(sign.search, names)):
            return _catalogue_needed(kind)
    for name in names:
        if (found := _UNFINISHED.match(name)) and f"{found[1]}_SUCCESS" not in names:
            return (
                f"the folder has {shown(found[1] + found[2])} but no _SUCCESS, so the Spark or Hadoop job "
                "that writes it is still running or has failed; wait for the job, or run it again"
            )
        if f"/{DELTA_LOG}" in name:
            table = shown(name.partition(f"/{DELTA_LOG}")[0])
            return f"the folder holds the Delta table {table}; name that table's own folder"
    above = origin.location
    while "=" in posixpath.basename(above):
        above = posixpath.dirname(above)
        if origin.names_in(f"{above}/{DELTA_LOG}"):
            return "this is a partition of a Delta table, and may hold deleted rows; name the table's folder"
    above, name = posixpath.split(above)
    if name == "data" and any(map(ICEBERG_METADATA.fullmatch, origin.names_in(f"{above}/metadata"))):
        return _catalogue_needed("an Iceberg")
    return None


def _catalogue_needed(kind: str) -> str:
    return (
        f"these are the files of {kind} table, which Cutset does not read: they may hold deleted rows; "
        "export the table to Parquet or Delta, such as with Spark or DuckDB"
    )


def _folders_of(name: str) -> list[str]:
    return [name[: slash.start()] for slash in re.finditer("/", name)]


def hive_keys(names: list[str]) -> dict[str, pa.Array]:
    """Return the values of each key. They are integers by the rule for ids, so `007` and `7` stay apart."""
    found: dict[str, list[str | None]] = {}
    for index, name in enumerate(names):
        for step in name.split("/")[:-1]:
            key, equals, value = step.partition("=")
            if equals:
                if (key := unquote(key)) not in found:
                    found[key] = [None] * len(names)
                # Bytes that are not UTF-8 must not all become the same replacement character.
                found[key][index] = None if value == _NULL_KEY else unquote(value, errors="backslashreplace")
    keys = {key: pa.array(values, pa.string()) for key, values in found.items()}
    return {key: values.cast(as_ids(values.drop_null()).type) for key, values in keys.items()}
