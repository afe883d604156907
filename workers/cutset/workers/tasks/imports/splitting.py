"""The import of a table with `group_by`: one pass, which leaves each group's rows to be imported."""

from pathlib import Path
from tempfile import TemporaryFile

from cutset.core.errors import CutsetError
from cutset.io.group_keys import GroupKey, sort_key
from cutset.io.read.importing.groups import split_table
from cutset.io.read.sources.parts import Snapshot
from cutset.workers.attempts import ImportAttempt, SplitIntoGroups, UploadedFile
from cutset.workers.storage.store import writing
from cutset.workers.tasks.attempt_monitors import Monitor
from cutset.workers.tasks.local_folder import worker_folder

SPLITTING_BYTES = 200 * 2**20
"""The memory for a table of any length: a few blocks, one run being sorted, and a piece of each other run."""
_UPLOAD_BLOCK_BYTES = 2**24


def split_into_groups(
    attempt: ImportAttempt, snapshot: Snapshot, name: str, vertices: tuple[Path, str] | None, monitor: Monitor
) -> SplitIntoGroups:
    """Store the groups' rows end to end in one file. They are sorted through a file on the worker's disk."""
    store, location, check = attempt.store, f"{attempt.location}/groups.arrows", monitor.stop.check
    groups: list[tuple[GroupKey, UploadedFile | CutsetError]] = []
    with TemporaryFile(dir=worker_folder()) as spool:
        table = split_table(
            snapshot, name, attempt.options, attempt.limits, vertices, spool=spool, check=check
        )
        with writing(store.url(location), store.options, block_bytes=_UPLOAD_BLOCK_BYTES) as file:
            for key, rows in table.groups():
                if isinstance(rows, CutsetError):
                    groups.append((key, rows))
                    continue
                start = file.tell()
                rows.write(file, check)
                groups.append((key, UploadedFile(name, start, file.tell() - start)))
    return SplitIntoGroups(location, sorted(groups, key=lambda group: sort_key(group[0])))
