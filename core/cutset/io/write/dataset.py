"""Writing a run's results as Hive-partitioned Parquet tables, with a partition for each group.

Every file is first written under `_staging`, which readers of the tables never list. Only when all are
whole are they moved into place, so a run that fails or is killed before then changes nothing.
"""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path, PurePosixPath
from secrets import token_hex
from time import time
from typing import IO, Any, Self
from urllib.parse import quote

import pyarrow as pa
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from cutset.core.errors import InputError, ParameterError
from cutset.core.results.result import is_level_or_id
from cutset.core.results.summary import Summary
from cutset.io.group_keys import GroupKey, described, sort_key
from cutset.io.write.assignments import BatchSource, write_assignments
from cutset.io.write.destination import ABANDONED_SECONDS

TABLES = ("assignments", "communities", "changes")
DORMANT = "_dormant"
"""The table in which a dataset that is to be aligned to has the communities that may yet return."""
SUMMARY = "summary"
"""The table with a row for each group, failed ones too. It is moved last, so it marks a run as whole."""
RUN_DATE, RUN_TIME = "run_date", "run_time"
PART = "part-0.parquet"
NULL_VALUE = "__HIVE_DEFAULT_PARTITION__"
REQUESTS_AT_ONCE = 16
_STAGING = "_staging"
_MAX_NAME_BYTES = 255
_FIGURES = {
    **dict.fromkeys(("vertices", "edges", "communities"), pa.int64()),
    "modularity": pa.float64(),
    "method": pa.string(),
}
_SUMMARY_COLUMNS = pa.schema(
    {
        **dict.fromkeys(("state", "error", "job"), pa.string()),
        **_FIGURES,
        "resolution": pa.float64(),
        "significant": pa.bool_(),
        "warnings": pa.list_(pa.string()),
    }
)
OWN_COLUMNS = {
    *("vertex", "community", "side", "row_id", "column_id", "confidence", "kind", "before", "after"),
    *("size", "internal_weight", "cut", "volume", "conductance", "modularity_share", "density"),
    *("row_vertices", "column_vertices", "central_names", "distinctive", "numeric", RUN_DATE, RUN_TIME),
    *_SUMMARY_COLUMNS.names,
}
"""The names that the tables use, and that a group's key therefore cannot have."""


def is_dataset(output: str | os.PathLike[str]) -> bool:
    """Tell an output that is a folder from a file: it ends in a slash, or its name has no extension."""
    text = os.fspath(output)
    return text.endswith("/") or not PurePosixPath(text).suffix


def key_name(column: str) -> str:
    """Return a column of `group_by` as a partition key. Readers pass over folders that start with `_`."""
    name = re.sub(r"\W", "_", column)
    is_taken = name.lower() in OWN_COLUMNS or is_level_or_id(name.lower()) or name.startswith("_")
    return f"group_{name}" if is_taken else name


def partition_keys(run: str | None, group_by: Iterable[str]) -> list[str]:
    """Return the keys of a dataset: those in the path of a run's partition, and then the groups' own."""
    folders = run.split("/") if run else []
    return [*(folder.partition("=")[0] for folder in folders), *map(key_name, group_by)]


def partition_path(key: GroupKey) -> list[str]:
    """Return the folders of a group's partition. No value can leave its folder, or pass for another.

    >>> partition_path({"tenant": "../a b", "kind": None})
    ['tenant=..%2Fa%20b', 'group_kind=__HIVE_DEFAULT_PARTITION__']
    """
    folders = [f"{key_name(column)}={_escaped(value)}" for column, value in key.items()]
    if any(len(folder.encode()) > _MAX_NAME_BYTES for folder in folders):
        raise InputError(f"{described(key)} is too long for a folder's name, of {_MAX_NAME_BYTES} bytes")
    return folders


def _escaped(value: str | None) -> str:
    if value is None:
        return NULL_VALUE
    if value == NULL_VALUE or value.upper() == "NULL":
        return f"%{ord(value[0]):02X}{value[1:]}"
    # Spark undoes an escape one byte at a time, so letters beyond ASCII are left as they are.
    return "".join(
        letter if not letter.isascii() and letter.isprintable() else quote(letter, safe="")
        for letter in value
    )


def group_file(folder: Path, table: str, key: GroupKey) -> Path:
    """Return where a dataset that has no keys of runs holds a group's part of a table."""
    return folder.joinpath(table, *partition_path(key), PART)


class DatasetWriter:
    """Takes one run's results, from any threads, and puts them in place when its block ends without error.

    `run` is the path of the partition that they share, such as `run_date=2026-12-10`.
    `group_by` names their own keys. `flush` makes a local folder's new files survive a power cut.
    """

    def __init__(
        self,
        path: str,
        group_by: Sequence[str] = (),
        run: str | None = None,
        filesystem: AbstractFileSystem | None = None,
        flush: Callable[[str], None] = lambda folder: None,
    ) -> None:
        self._flush = flush
        self._filesystem = filesystem or LocalFileSystem()
        self._is_local = isinstance(self._filesystem, LocalFileSystem)
        self._path, self._group_by = path.rstrip("/"), group_by
        self._run = run.split("/") if run else []
        self._keys = partition_keys(run, group_by)
        self._staging = f"{self._path}/{_STAGING}/{int(time())}-{token_hex(6)}"
        self._written: list[str] = []
        self._outdated: list[str] = []
        self._rows: list[tuple[GroupKey, dict[str, Any]]] = []

    def check_keys(self) -> None:
        """Refuse a folder whose tables have other keys than this run's."""
        if len({name.lower() for name in self._keys}) < len(self._keys):
            raise ParameterError(f"two of the keys {', '.join(self._keys)} would have the same name")
        if (found := self._existing_keys()) not in (None, self._keys):
            had, has = (", ".join(keys or ()) or "nothing" for keys in (found, self._keys))
            raise InputError(
                f"{self._path} holds a dataset that is partitioned by {had}, and this run's is by {has}: "
                "no reader could take both for one table, so give it another folder"
            )

    def __enter__(self) -> Self:
        self.check_keys()
        for entry in self._listed(f"{self._path}/{_STAGING}"):
            if (began := re.fullmatch(r"(\d+)-\w{12}", entry)) and int(began[1]) < time() - ABANDONED_SECONDS:
                self._remove(f"{self._path}/{_STAGING}/{entry}")
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if failure is None:
                self._publish()
        finally:
            self._remove(self._staging)
            if self._is_local:
                with suppress(OSError):
                    Path(self._staging).parent.rmdir()

    def add(
        self,
        key: GroupKey,
        summary: Summary,
        tables: Mapping[str, BatchSource] | None,
        job: str | None = None,
    ) -> None:
        """Write a group's `TABLES`, or given None, only list it in the summary.

        A table that it lacks is removed from its partition, since that would be an earlier run's.
        """
        folders = partition_path(key)
        for table in () if tables is None else (*TABLES, DORMANT):
            name = "/".join([table, *self._run, *folders, PART])
            if tables and table in tables:
                self._write(name, tables[table])
            else:
                self._outdated.append(name)
        chosen = summary.params | summary.details
        figures = {name: getattr(summary, name) for name in (*_FIGURES, "warnings")}
        figures |= {name: chosen.get(name) for name in ("resolution", "significant")}
        self._rows.append((key, {"state": "succeeded", "job": job, **figures}))

    def add_failure(self, key: GroupKey, error: str, job: str | None = None) -> None:
        """Record a group that has no result. Its partition stays as it was."""
        self._rows.append((key, {"state": "failed", "error": error, "job": job}))

    def _write(self, name: str, rows: BatchSource) -> None:
        if clashing := {column.lower() for column in rows.schema.names} & {*map(str.lower, self._keys)}:
            raise ParameterError(f"{min(clashing)!r} cannot be both a column and a key of the partitions")
        with self._create(f"{self._staging}/{name}") as file:
            write_assignments(rows, file)
        self._written.append(name)

    def _create(self, path: str) -> IO[bytes]:
        if not self._is_local:
            remote: IO[bytes] = self._filesystem.open(path, "wb")
            return remote
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        try:
            return Path(path).open("xb")
        except FileExistsError:
            folder = Path(path).parent.name
            raise InputError(f"this disk cannot tell the folder {folder} from another group's") from None

    def _publish(self) -> None:
        if not any(row["state"] == "succeeded" for _, row in self._rows):
            return
        self._rows.sort(key=lambda row: sort_key(row[0]))
        summary = pa.Table.from_pylist([row for _, row in self._rows], _SUMMARY_COLUMNS)
        for place, column in enumerate(self._group_by):
            values = pa.array([key[column] for key, _ in self._rows], pa.string())
            summary = summary.add_column(place, key_name(column), values)
        last = "/".join([SUMMARY, *self._run, PART])
        with self._create(f"{self._staging}/{last}") as file:
            write_assignments(summary, file)
        if self._is_local:
            self._move_into_place(last)
        else:
            self._copy_into_place(last)

    def _move_into_place(self, last: str) -> None:
        staging, folder = Path(self._staging), Path(self._path)
        if not all((staging / name).exists() for name in self._written):
            raise InputError(f"{self._staging} was removed before the run had ended")
        self._flush(self._path)
        (folder / last).unlink(missing_ok=True)
        for name in self._outdated_files():
            (folder / name).unlink(missing_ok=True)
        for table in (DORMANT, *TABLES, SUMMARY):
            if (staging / table).exists():
                _merge(staging / table, folder / table)
        self._flush(self._path)

    def _copy_into_place(self, last: str) -> None:
        def copy(name: str) -> None:
            self._filesystem.cp_file(f"{self._staging}/{name}", f"{self._path}/{name}")

        for name in (last, *self._outdated_files()):
            with suppress(FileNotFoundError):
                self._filesystem.rm_file(f"{self._path}/{name}")
        with ThreadPoolExecutor(REQUESTS_AT_ONCE) as pool:
            list(pool.map(copy, self._written))
        copy(last)

    def _outdated_files(self) -> list[str]:
        tables = self._listed(self._path)
        return [name for name in self._outdated if name.partition("/")[0] in tables]

    def _existing_keys(self) -> list[str] | None:
        """Return the keys of the assignments that are there already, if there are any."""

        def found_under(folder: str) -> Iterator[list[str]]:
            for entry in self._listed(folder):
                if "=" in entry:
                    yield from ([entry.partition("=")[0], *keys] for keys in found_under(f"{folder}/{entry}"))
                elif entry.endswith(".parquet"):
                    yield []

        return next(found_under(f"{self._path}/{TABLES[0]}"), None)

    def _listed(self, folder: str) -> list[str]:
        try:
            entries = os.listdir(folder) if self._is_local else self._filesystem.ls(folder, detail=False)  # noqa: PTH208
        except FileNotFoundError:
            return []
        return [entry.rstrip("/").rpartition("/")[2] for entry in entries if entry.rstrip("/") != folder]

    def _remove(self, folder: str) -> None:
        with suppress(OSError):
            self._filesystem.rm(folder, recursive=True)


def _merge(new: Path, place: Path) -> None:
    """Move a file or a folder into place: in one step if nothing is there, and else each thing in it."""
    try:
        new.replace(place)
    except OSError:
        if not (new.is_dir() and place.is_dir()):
            raise
        for entry in list(new.iterdir()):
            _merge(entry, place / entry.name)
