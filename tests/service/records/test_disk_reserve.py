"""A service whose data folder is on a small file system, which fills up."""

import shutil
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest

from tests.harness import ENDLESS, only_on, refusal, ring, until


@pytest.fixture
def disk(tmp_path):
    """Mount 32 MB as the data folder, in a namespace. Yield how to enter it, and the path from outside."""
    (data := tmp_path / "data").mkdir()
    script = 'mount -t tmpfs -o size=32m tmpfs "$0" && echo mounted && cat'
    if shutil.which("unshare") is None:
        pytest.skip("a small file system takes unshare")
    command = "unshare", "--map-root-user", "--mount", "sh", "-c", script, data
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not holder.stdout.readline():
            pytest.skip("a small file system takes user namespaces")
        enter = "nsenter", f"--target={holder.pid}", "--user", "--mount", "--preserve-credentials"
        yield enter, Path(f"/proc/{holder.pid}/root{data}")


def fill(folder):
    assert shutil.disk_usage(folder).total == 2**25
    with suppress(OSError), (folder / "filler").open("ab", buffering=0) as file:
        while True:
            file.write(bytes(2**16))
    assert shutil.disk_usage(folder).free == 0


@only_on("sqlite-disk")
def test_on_a_full_disk_jobs_end_and_deleting_makes_room(launcher, disk):
    enter, folder = disk
    service = launcher.serve(wrapper=enter, workers=1)
    edges = [(f"{number * 0x9E3779B97F4A7C15 % 2**64:x}", "hub") for number in range(200_000)]
    large, graph = service.upload(edges), service.upload(ring())
    done, running = service.run(graph, method="leiden"), service.computing(service.submit(graph, **ENDLESS))
    queued = service.submit(graph, method="leiden")
    fill(folder)
    ready = service.http.get("/readyz")
    assert (ready.status_code, ready.json()["checks"]["storage"]) == (503, "its disk is full")
    assert "disk is full" in refusal(service.http.post("/v1/jobs", json={"graph": graph["id"]}), 507)
    assert "cutset_disk_full 1" in service.http.get("/metrics").text
    service.cancel(running)
    assert len(service.labels(done)) == 240
    assert service.http.delete(f"/v1/jobs/{done['id']}").status_code == 204

    fill(folder)
    service.kill()
    service = launcher.serve(wrapper=enter, workers=1)
    assert service.job(queued)["state"] == "queued"
    assert service.http.delete(f"/v1/graphs/{large['id']}").status_code == 204
    until(lambda: service.http.get("/readyz").is_success)
    service.finish(queued)
    assert "too full" in refusal(service.http.post("/v1/graphs", content=b"1 2\n" * 2**22), 507)
