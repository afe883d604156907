"""Result files that carry their summary, so that a warm start from one can follow the run that wrote it."""

import json
import os
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cutset.core.results.result import Result
from cutset.core.results.summary import Summary
from cutset.io.read.importing.partitions import read_assignment
from cutset.io.store.parquet_file import FACTS_KEY
from cutset.io.write.result_archive import is_archive, load_archive


def with_summary(assignments: pa.Table, summary: Summary) -> pa.Table:
    """Put the summary in a table's metadata, which Parquet keeps and CSV does not.

    Its timings and count of tasks are blanked, so that the same result always gives the same file.
    """
    fields = summary.model_dump(mode="json") | {"timings": {}, "tasks": 0}
    return assignments.replace_schema_metadata({FACTS_KEY: json.dumps({"summary": fields})})


def read_earlier_run(path: str | os.PathLike[str]) -> Result | pa.Table:
    """Return the partition in a file: as a result if the file has its summary, and otherwise as a table."""
    if is_archive(path):
        return load_archive(path)
    rows = read_assignment(path)
    # A file that a user has edited may keep its metadata, with labels that no result can have.
    is_whole = pa.types.is_integer(rows["community"].type) and not any(
        column.null_count for column in rows.columns
    )
    if not (is_whole and Path(path).is_file()):
        return rows
    try:
        facts = json.loads((pq.read_metadata(path).metadata or {})[FACTS_KEY])
        summary = Summary.model_validate(facts["summary"])
    except (pa.ArrowException, OSError, KeyError, TypeError, ValueError):
        return rows
    return Result.from_arrow(summary, rows)
