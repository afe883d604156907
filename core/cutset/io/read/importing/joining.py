"""Joining the parts of a table into one file, which can be uploaded."""

import io
import os
import shutil
from pathlib import Path

import pyarrow.parquet as pq

from cutset.io.read.faults import prefix_errors
from cutset.io.read.importing.dispatch import open_snapshot, part_filter_of
from cutset.io.read.options import ReadLimits, ReadOptions
from cutset.io.read.sources.origins import LocalOrigin
from cutset.io.read.sources.parts import Snapshot
from cutset.io.read.sources.source import Source
from cutset.io.read.sources.versions import read_one_version

_ROWS_PER_GROUP = 2**20


def join_parts(folder: LocalOrigin, options: ReadOptions, scratch: Path) -> tuple[Path, ReadOptions]:
    """Write one version of the table in `folder` as a file in `scratch`. Return it with its own options."""
    name, stem = os.fspath(folder), Path(folder.location).stem
    options = options.with_fixed_window()
    scratch.mkdir(exist_ok=True)

    def join(snapshot: Snapshot) -> tuple[Path, ReadOptions]:
        with prefix_errors(name), open_snapshot(snapshot, name, options, ReadLimits()) as (opened, decided):
            if isinstance(opened, Source):
                target = scratch / f"{stem}{opened.suffix}"
                # The option stays, since it is that of any vertex table too.
                with target.open("w", encoding=options.encoding or "utf-8") as file:
                    shutil.copyfileobj(io.TextIOWrapper(opened.stream(), "utf-8"), file)
            else:
                target = scratch / f"{stem}.parquet"
                with pq.ParquetWriter(target, opened.schema) as writer:
                    for batch in opened.batches(opened.schema.names, _ROWS_PER_GROUP):
                        writer.write_batch(batch)
        return target, decided

    return read_one_version(folder, join, name, part_filter=part_filter_of(options))
