"""A file appears whole or not at all, and a killed writer leaves nothing for good."""

import os
import subprocess
import sys

import pytest

from cutset.io.write import destination
from cutset.io.write.destination import whole_or_nothing

KILLED = """
import os, sys
from cutset.io.write.destination import whole_or_nothing
with whole_or_nothing(sys.argv[1]) as file:
    file.write(bytes(100_000))
    os.kill(os.getpid(), 9)
"""


@pytest.mark.parametrize("unnamed", [True, False])
def test_a_file_is_replaced_only_on_success_and_keeps_its_mode(tmp_path, monkeypatch, unnamed):
    if not unnamed:
        monkeypatch.setattr(destination, "_unnamed_file", lambda folder: None)
    (path := tmp_path / "a.csv").write_bytes(b"old")
    path.chmod(0o640)
    with pytest.raises(KeyError), whole_or_nothing(path) as file:
        file.write(b"half")
        raise KeyError
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")
    with whole_or_nothing(path, flush=True) as file, file:
        file.write(b"new")
    assert (list(tmp_path.iterdir()), path.read_bytes(), path.stat().st_mode & 0o777) == (
        [path],
        b"new",
        0o640,
    )


def test_a_killed_writer_leaves_nothing(tmp_path):
    try:
        os.close(os.open(tmp_path, os.O_TMPFILE | os.O_WRONLY))
    except (AttributeError, OSError):
        pytest.skip("this file system has no unnamed files")
    assert subprocess.run([sys.executable, "-c", KILLED, tmp_path / "a.csv"]).returncode == -9
    assert list(tmp_path.iterdir()) == []


def test_without_unnamed_files_a_later_writer_removes_what_was_abandoned(tmp_path, monkeypatch):
    monkeypatch.setattr(destination, "_unnamed_file", lambda folder: None)
    for name in (".cutset-1.partial", ".cutset-2.partial", "theirs.partial"):
        (tmp_path / name).touch()
        if name != ".cutset-2.partial":
            os.utime(tmp_path / name, (1e9, 1e9))
    with whole_or_nothing(tmp_path / "a.csv"):
        pass
    assert {path.name for path in tmp_path.iterdir()} == {".cutset-2.partial", "theirs.partial", "a.csv"}
