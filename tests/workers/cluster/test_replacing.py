"""A worker is replaced if it holds too much memory or is blocked on a file, and other work is not hurt."""

import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client

from cutset.workers.cluster.security import security_from_files
from tests.harness import Launcher, until
from tests.support import BARBELL, as_csv

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells private memory apart")


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("replacing")
    with Launcher(folder, {"data": str(folder / "data")}) as launcher:
        (folder / "in").mkdir()
        launcher.scheduler()
        host = launcher.worker(worker_memory="600MB")
        roots = dict.fromkeys(("source_roots", "output_roots"), folder / "in")
        service = launcher.serve(**roots, retries=0, blocked_seconds=2, stop_seconds=2)
        service.host, service.sources = host, folder / "in"
        yield service


def on_worker(service, code):
    settings = service.settings
    security = security_from_files(
        *(settings[name] for name in ("scheduler", "tls_ca", "tls_cert", "tls_key"))
    )
    with Client(settings["scheduler"], security=security, set_as_default=False) as client:
        client.run(exec, code, {}, wait=True)


def test_a_worker_that_holds_too_much_is_replaced_before_its_next_task(small, tmp_path):
    graph = small.upload()
    first = small.run(graph, method="leiden")["id"]
    (worn,) = small.host.worker_processes()
    (mapped := tmp_path / "mapped").write_bytes(bytes(2**24))
    # The pages of a file, mapped many times, take it far past its limit and must not count.
    on_worker(
        small,
        f"import mmap, sys; file = open({str(mapped)!r}, 'r+b'); flags = mmap.MAP_SHARED | mmap.MAP_POPULATE;"
        "sys.kept = [b'x' * 200_000_000, *(mmap.mmap(file.fileno(), 0, flags) for _ in range(30))]",
    )
    assert worn.memory_info().rss > 600e6

    job = small.submit(graph, method="leiden")
    small.expect("the next task needs memory")
    with ThreadPoolExecutor() as threads:
        compared = threads.submit(small.post, "/v1/comparisons", {"first": first, "second": first})
        assert small.finish(job)["attempt"] == 1 and compared.result()["vertices"] == 6
    assert not worn.is_running() and "killing worker" not in small.host.log.read_text()


HANGING_MOUNT = """
import os, threading
realpath = os.path.realpath
os.path.realpath = lambda path, **options: threading.Event().wait() if "hung" in str(path) else realpath(path)
"""


def test_a_blocked_source_or_output_fails_and_frees_its_worker(small):
    until(lambda: small.http.get("/readyz").is_success)
    (source := small.sources / "hung.csv").write_text(as_csv(BARBELL))
    cause = f"{source}: the disk or server that holds it has not answered for 2 s"
    on_worker(small, HANGING_MOUNT)
    graph = small.post("/v1/graphs", {"source": str(source)})
    assert cause in small.finish(small.submit(graph, method="leiden"), "failed")["error"]
    assert small.get(f"/v1/graphs/{graph['id']}")["error_code"] == "timed_out"

    graph = small.upload()
    on_worker(small, HANGING_MOUNT)
    failed = small.finish(small.submit(graph, method="leiden", output=str(source)), "failed")
    assert (failed["error"], failed["attempt"]) == (cause, 1)


def test_a_worker_that_passes_its_limit_is_killed(small):
    until(lambda: small.http.get("/readyz").is_success)
    (greedy,) = small.host.worker_processes()
    on_worker(
        small, "import sys, threading;threading.Timer(1, lambda: setattr(sys, 'kept', b'x' * 2**29)).start()"
    )
    small.host.expect("killing worker .* of its limit of 0.60 GB")
    until(lambda: not greedy.is_running())
