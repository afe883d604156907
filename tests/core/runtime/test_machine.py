from itertools import count

import psutil
import pytest

from cutset.core import partition
from cutset.core.errors import LimitError
from cutset.core.runtime import machine
from tests.support import karate


@pytest.fixture
def limits(monkeypatch, tmp_path):
    monkeypatch.setattr(machine, "LIMITS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(machine, "monotonic", count(step=60).__next__)
    return tmp_path


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"{text}\n")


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


def test_limits_are_read_again_only_after_a_while(monkeypatch, limits):
    seen = []
    for now, limit in [(0, 1000), (1, 2000), (60, 3000)]:
        monkeypatch.setattr(machine, "monotonic", lambda now=now: now)
        write(limits, {"memory.max": limit})
        seen.append(machine.usable_memory())
    assert seen == [1000, 1000, 3000]


VERSION_1 = "4:memory:/docker/1\n2:cpu,cpuacct:/docker/1\n0::/"


@pytest.mark.parametrize(
    "files",
    [
        {
            "own": VERSION_1,
            "memory/memory.limit_in_bytes": 10**6,
            "cpu/cpu.cfs_quota_us": 150_000,
            "cpu/cpu.cfs_period_us": 100_000,
        },
        {
            "own": VERSION_1,
            "memory/memory.limit_in_bytes": 2**63 - 4096,
            "memory/docker/1/memory.limit_in_bytes": 10**6,
            "cpu/cpu.cfs_quota_us": -1,
            "cpu/cpu.cfs_period_us": 100_000,
            "cpu/docker/cpu.cfs_quota_us": 100_000,
            "cpu/docker/cpu.cfs_period_us": 50_000,
        },
        {
            "own": "0::/system.slice/cutset.service",
            "system.slice/memory.max": 10**6,
            "system.slice/cutset.service/memory.max": "max",
            "system.slice/cutset.service/cpu.max": "200000 100000",
        },
    ],
    ids=["version 1 in a container", "version 1 on the host", "version 2 under systemd"],
)
def test_the_limits_of_its_cgroup_and_of_those_above_hold(monkeypatch, limits, files):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(64), raising=False)
    write(limits, files)
    assert (machine.usable_cores(), machine.usable_memory()) == (2, 10**6)


def test_two_containers_share_their_machine_and_not_their_limits(monkeypatch, limits):
    write(limits, {"boot_id": "one-boot", "a/memory.max": 10**6, "b/memory.max": 10**6})
    monkeypatch.setattr(machine, "BOOT_ID", limits / "boot_id")
    seen = []
    for name in "ab":
        monkeypatch.setattr(machine, "LIMITS", limits / name)
        monkeypatch.setattr("socket.gethostname", lambda name=name: name)
        seen.append(machine.memory_limits())
    assert dict(seen[0].items() & seen[1].items()) == {"one-boot": psutil.virtual_memory().total}
    assert len(seen[0] | seen[1]) == 3
