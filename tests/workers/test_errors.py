"""Which errors of input and output count as an outage of the storage."""

import errno

import pytest

from cutset.workers.errors import Crashed, FileFailed, StorageFailed, StorageFull, explain
from cutset.workers.storage.store import MARKER, Store

PASSING = [
    OSError(errno.EMFILE, "Too many open files"),
    TimeoutError("a source timed out"),
    OSError("cut short"),
]
LASTING = [
    FileNotFoundError(errno.ENOENT, "No such file", "edges.parquet"),
    PermissionError("a worker's folder"),
]


@pytest.fixture
def store(tmp_path):
    (store := Store(str(tmp_path))).write(MARKER, b"{}")
    return store


@pytest.mark.parametrize("error", PASSING, ids=str)
def test_an_error_that_may_pass_is_retried_without_holding_the_queue(store, error):
    assert type(found := explain(error, store)) is FileFailed and str(error) in str(found)


@pytest.mark.parametrize("error", LASTING, ids=str)
def test_a_missing_or_forbidden_file_fails_at_once(store, error):
    found = explain(error, store)
    assert not isinstance(found, Crashed) and found.code == "file_unusable" and str(error) in str(found)


@pytest.mark.parametrize("error", PASSING + LASTING, ids=str)
def test_any_of_them_is_an_outage_if_the_storage_is_gone(store, error):
    store.remove(MARKER)
    assert type(explain(error, store)) is StorageFailed


def test_a_full_disk_says_so(store):
    assert type(explain(OSError(errno.ENOSPC, "No space left on device"), store)) is StorageFull
