"""Copying a named pipe, whose writer may never come, fall silent or never end."""

import os

import pytest

from cutset.core.errors import InputError, LimitError
from cutset.workers.tasks.imports import fetching


@pytest.fixture
def pipe(tmp_path, monkeypatch):
    monkeypatch.setattr(fetching, "PIPE_IDLE_SECONDS", 0.2)
    os.mkfifo(path := tmp_path / "pipe")
    return path


def test_a_pipe_that_gives_nothing_more_is_given_up(pipe, tmp_path):
    def copy(check_size=lambda size: None):
        fetching._copy_pipe(str(pipe), tmp_path / "copy", check_size, lambda: None)

    def refuse(size):
        raise LimitError(f"{size} bytes")

    with pytest.raises(InputError, match=r"nothing was written to it for 0\.2 s"):
        copy()
    with pipe.open("r+b", buffering=0) as writer:
        writer.write(b"1 2\n")
        with pytest.raises(InputError, match="nothing was written"):
            copy()
        writer.write(b"1 2\n")
        with pytest.raises(LimitError, match="4 bytes"):
            copy(refuse)
