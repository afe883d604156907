import psutil
import pytest

from cutset.core import partition
from cutset.core.errors import LimitError
from cutset.core.runtime import machine
from tests.support import karate


@pytest.fixture
def limits(monkeypatch, tmp_path):
    monkeypatch.setattr(machine, "LIMITS", tmp_path)
    return tmp_path


def test_the_default_threads_keep_within_a_containers_quota(monkeypatch, limits):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    assert machine.usable_cores() == 64
    for text, cores in [("max 100000\n", 64), ("250000 100000\n", 3), ("5000 100000\n", 1)]:
        (limits / "cpu.max").write_text(text)
        assert machine.usable_cores() == cores


def test_a_job_is_refused_by_a_containers_memory_limit(limits):
    (limits / "memory.max").write_text("max\n")
    assert machine.usable_memory() == psutil.virtual_memory().total
    (limits / "memory.max").write_text("1000\n")
    with pytest.raises(LimitError, match="of memory"):
        partition(karate())
