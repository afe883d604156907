"""All of a batch's results at once: a table of figures, and an archive of assignments."""

import json
import tarfile
from collections.abc import Iterator, Mapping, Sequence
from os import SEEK_END
from time import time
from typing import Any

import pyarrow as pa

from cutset.io.store.files import open_file
from cutset.service.records.common import AnyRow
from cutset.workers.facade import Store

CHUNK_BYTES = 2**20
_JOB_COLUMNS = {"graph": pa.string(), "graph_name": pa.string(), "method": pa.string(), "seed": pa.int64()}
_SUMMARY_COLUMNS = {
    "vertices": pa.int64(),
    "edges": pa.int64(),
    "communities": pa.int64(),
    "modularity": pa.float64(),
    "cut": pa.float64(),
}


def results_table(jobs: Sequence[AnyRow]) -> pa.Table:
    """Return a row per job. Each parameter has a column, which is empty for a method without it."""
    summaries = [job.summary or {} for job in jobs]
    details = [found.get("details", {}) for found in summaries]
    figures = {
        "state": pa.array([job.state for job in jobs], pa.string()),
        **{
            name: pa.array([found.get(name) for found in summaries], kind)
            for name, kind in _SUMMARY_COLUMNS.items()
        },
        "quality": pa.array([found.get("quality") for found in summaries], pa.float64()),
        "chosen_resolution": pa.array([found.get("resolution") for found in details], pa.float64()),
        "significant": pa.array([found.get("significant") for found in details], pa.bool_()),
        "warnings": pa.array(
            [" ".join(found.get("warnings", ())) or None for found in summaries], pa.string()
        ),
        "seconds": pa.array(
            [sum(found["timings"].values()) if found else None for found in summaries], "float64"
        ),
        "error": pa.array([job.error for job in jobs], pa.string()),
        "error_code": pa.array([job.error_code for job in jobs], pa.string()),
    }
    columns = {"job": pa.array([job.id for job in jobs], pa.string())}
    columns |= {
        name: pa.array([getattr(job, name) for job in jobs], kind) for name, kind in _JOB_COLUMNS.items()
    }
    for name in dict.fromkeys(name for job in jobs for name in job.group_values or ()):
        columns[f"group_{name}"] = pa.array([(job.group_values or {}).get(name) for job in jobs], pa.string())
    for name in dict.fromkeys(name for job in jobs for name in job.params):
        heading = f"param_{name}" if name in columns or name in figures else name
        columns[heading] = _parameter_column([job.params.get(name) for job in jobs])
    return pa.table(columns | figures)


def assignments_archive(store: Store, results: Mapping[str, str]) -> Iterator[bytes]:
    """Yield a tar archive of each job's stored assignments, given by location, without decoding them."""
    buffer, now = bytearray(), int(time())
    for job_id, location in results.items():
        member = tarfile.TarInfo(f"{job_id}.parquet")
        with open_file(*store.locate(f"{location}/assignments.parquet"), "rb") as file:
            member.size, member.mtime = file.seek(0, SEEK_END), now
            file.seek(0)
            buffer += member.tobuf()
            while content := file.read(CHUNK_BYTES):
                buffer += content
                if len(buffer) >= CHUNK_BYTES:
                    yield bytes(buffer)
                    buffer.clear()
        buffer += bytes(-member.size % tarfile.BLOCKSIZE)
    yield bytes(buffer) + bytes(2 * tarfile.BLOCKSIZE)


def _parameter_column(values: list[Any]) -> pa.Array:
    """Return values as one type if they have one, and otherwise as text."""
    kinds = {type(value) for value in values if value is not None}
    if kinds in ({str}, {bool}, {float}) or (
        kinds == {int} and all(abs(value or 0) < 2**63 for value in values)
    ):
        return pa.array(values)
    text = [value if value is None or isinstance(value, str) else json.dumps(value) for value in values]
    return pa.array(text, pa.string())
