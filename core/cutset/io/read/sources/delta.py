"""The current version of a Delta table.

`deltalake` replays the log and decodes the deletion vectors, always on this host's disk. The parts are then
read as any other Parquet parts are. A log may name any path, so each is checked before it is opened.
"""

import json
import posixpath
import re
from base64 import b85decode
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any
from urllib.parse import unquote
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from deltalake import DeltaTable

from cutset.core.errors import CutsetError, InputError
from cutset.io.read.sources.origins import DELTA_LOG, Listing, Origin
from cutset.io.read.sources.parts import Parts
from cutset.io.text.messages import shown

_LOG_FILE = re.compile(rf"{DELTA_LOG}(\d{{20}})\.(?:json|(checkpoint)(?:\.\d+\.(\d+)|\.[-\w]{{36}})?\.\w+)")
"""A commit or a checkpoint. The groups are its version, its kind, and how many files a checkpoint has."""
_SIDECARS = f"{DELTA_LOG}_sidecars/"
_READER_FEATURES = {
    *("columnMapping", "deletionVectors", "timestampNtz", "typeWidening", "typeWidening-preview"),
    *("v2Checkpoint", "vacuumProtocolCheck", "variantType", "variantType-preview"),
}
_FROM_Z85 = str.maketrans(
    "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ.-:+=^!/*?&<>()[]{}@%$#",
    "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~",
)


def find_delta_parts(origin: Origin, files: Listing) -> tuple[Parts, Listing]:
    """Return the parts of the newest version in `files`, and a listing that has them all."""
    version = _fetch_log(origin, files)
    with _reporting_damage(origin):
        table = DeltaTable(origin.path.resolve().as_uri(), version=version)
        if unknown := sorted({*(table.protocol().reader_features or ())} - _READER_FEATURES):
            raise InputError(f"the Delta table needs the feature {unknown[0]}, which Cutset does not read")
        schema, metadata = pa.schema(table.schema().to_arrow()), table.metadata()
        added = pa.table(table.get_add_actions()).sort_by("path")
        names = [_within(origin, unquote(path)) for path in added["path"].to_pylist()]
        vectors = added["deletion_vector"].drop_null() if "deletion_vector" in added.schema.names else ()
        vector_names = {_vector_file(origin, vector.as_py()) for vector in vectors} - {""}
    if not files.keys() >= {*names, *vector_names}:
        # A commit may have come after its folders were listed, and before the log was.
        files = origin.list_files()
    if missing := sorted({*names, *vector_names} - files.keys()):
        raise InputError(f"the Delta log names {shown(missing[0])}, which is missing")
    origin.fetch({name: files[name] for name in vector_names})
    stored_as = _column_mapping(
        schema, metadata.configuration.get("delta.columnMapping.mode", "none").lower()
    )
    with _reporting_damage(origin):
        kept_rows = _kept_rows(origin, table) if len(vectors) else {}
        if len(kept_rows.keys() & names) != len(vectors) or len(set(names)) < len(names):
            raise ValueError("its files and deletion vectors do not match")
        values = added["partition"].combine_chunks() if metadata.partition_columns and names else None
        keys = {} if values is None else {key: values.field(key) for key in metadata.partition_columns}
    # The fields within a mapped column have other names in the parts too, and no graph needs them.
    columns = [field for field in schema if not (stored_as and pa.types.is_nested(field.type))]
    parts = Parts(
        origin.path,
        {name: files[name].size for name in names},
        keys,
        format="delta",
        schema=pa.schema((field.name, field.type) for field in columns),
        stored_as=stored_as,
        kept_rows=kept_rows,
        notes=[f"this is version {version} of the Delta table"],
        bounds={} if stored_as else _bounds(added),
    )
    return parts, files


def _bounds(added: pa.Table) -> dict[str, tuple[pa.Array, pa.Array]]:
    """Return the log's statistics of integers, dates and times. Others may be cut short or rounded."""
    if not {"min", "max"} <= set(added.schema.names):
        return {}
    lowest, highest = (added[name].combine_chunks() for name in ("min", "max"))
    bounds = {}
    for column in lowest.type:
        if column in list(highest.type):
            first, last = (pc.struct_field(bound, [column.name]) for bound in (lowest, highest))
            if pa.types.is_timestamp(column.type):
                # The log keeps only whole milliseconds.
                bounds[column.name] = first, pc.add(last, pa.scalar(timedelta(milliseconds=1)))
            elif pa.types.is_integer(column.type) or pa.types.is_date(column.type):
                bounds[column.name] = first, last
    return bounds


def _fetch_log(origin: Origin, files: Listing) -> int:
    """Fetch the log from its last whole checkpoint on, and return its newest version."""
    log = [found for found in map(_LOG_FILE.fullmatch, files) if found]
    if not log:
        raise InputError("the Delta table has no version yet: its log is empty")
    checkpoints = Counter((int(found[1]), int(found[3] or 1)) for found in log if found[2])
    first = max((version for (version, needed), count in checkpoints.items() if count >= needed), default=0)
    recent = [found for found in log if int(found[1]) >= first]
    origin.fetch({found[0]: files[found[0]] for found in recent})
    with _reporting_damage(origin):
        # `deltalake` may fall back on an earlier checkpoint, if one is on disk.
        on_disk = [path for found in log if found[2] and (path := origin.path / found[0]).exists()]
        sidecars = {name for path in on_disk for name in _sidecars_of(path)}
    for name in sidecars:
        if not re.fullmatch(r"\w[-\w.]*", name):
            raise _outside(name)
    origin.fetch({name: files[name] for name in files.keys() & {_SIDECARS + name for name in sidecars}})
    return max(int(found[1]) for found in recent)


def _sidecars_of(checkpoint: Path) -> list[str]:
    """Return the further files that a checkpoint keeps its list of parts in."""
    if checkpoint.suffix == ".json":
        actions = [json.loads(line) for line in checkpoint.read_bytes().splitlines() if line.strip()]
        return [action["sidecar"]["path"] for action in actions if action.get("sidecar")]
    with pq.ParquetFile(checkpoint) as file:
        if "sidecar" not in file.schema_arrow.names:
            return []
        return [sidecar["path"] for sidecar in file.read(["sidecar"])["sidecar"].drop_null().to_pylist()]


def _within(origin: Origin, path: str) -> str:
    """Return a path from the log as a name within the table's folder, or refuse it."""
    absolute = re.sub(r"^s3[an]:", "s3:", re.sub(r"^file:/+", "/", path))
    name = posixpath.normpath(absolute.removeprefix(f"{origin.location}/"))
    if re.match(r"/|\.\.(/|$)|[a-z][a-z0-9+.-]*:/", name, re.IGNORECASE):
        raise _outside(path)
    return name


def _outside(path: str) -> InputError:
    return InputError(
        f"the Delta log names {shown(path)}, which is outside the table's folder, as in a shallow clone; "
        "make a deep clone, or name the original table"
    )


def _vector_file(origin: Origin, vector: Mapping[str, Any]) -> str:
    """Return the name of the file that holds a deletion vector, or "" if the log itself holds it."""
    kind, text = vector["storageType"], vector["pathOrInlineDv"]
    if kind == "i":
        return ""
    if kind != "u" or not re.fullmatch(r"\w*", text[:-20]):
        raise _outside(text)
    name = f"deletion_vector_{UUID(bytes=b85decode(text[-20:].translate(_FROM_Z85)))}.bin"
    return posixpath.join(text[:-20], name)


def _kept_rows(origin: Origin, table: DeltaTable) -> dict[str, pa.Array]:
    folder, kept = f"file://{origin.path.resolve()}/", {}
    for batch in pa.RecordBatchReader.from_stream(table.deletion_vectors()):
        for uri, rows in zip(batch["filepath"].to_pylist(), batch["selection_vector"], strict=True):
            kept[_within(origin, unquote(uri).removeprefix(folder))] = rows.values
    return kept


def _column_mapping(schema: pa.Schema, mode: str) -> dict[str, str | int]:
    if mode == "id":
        return {field.name: int(field.metadata[b"delta.columnMapping.id"]) for field in schema}
    if mode == "name":
        return {field.name: field.metadata[b"delta.columnMapping.physicalName"].decode() for field in schema}
    return {}


@contextmanager
def _reporting_damage(origin: Origin) -> Iterator[None]:
    """Report a log that cannot be understood, leaving the table's path on this host out of the message."""
    try:
        yield
    except (CutsetError, MemoryError):
        raise
    except Exception as error:
        # `deltalake` raises plain exceptions as well as its own.
        cause = str(error).replace(str(origin.path.resolve()), "").strip().partition("\n")[0][:200]
        raise InputError(f"the Delta log is corrupt, or of a kind that cannot be read ({cause})") from error
