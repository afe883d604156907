"""Real services, schedulers and workers as processes on loopback, and short ways to drive them."""

import ctypes
import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from uuid import uuid4

import httpx
import psutil
import pytest
from sqlalchemy import create_engine, make_url

from cutset.service.backend import open_store
from cutset.service.settings import Settings
from cutset.workers.cluster.security import new_keys
from tests.support import BARBELL, as_csv

_LIBC = ctypes.CDLL(None)
PATIENCE = 120
ENDLESS = {"method": "annealing", "params": {"sweeps": 10_000_000, "restarts": 1}, "force": True}
"""On `ring()`, a job that runs until it is stopped."""


def ring(cliques=40, size=6):
    """Return cliques joined in a circle."""
    inside = [(c * size + u, c * size + v) for c in range(cliques) for u in range(size) for v in range(u)]
    return inside + [(c * size, (c + 1) % cliques * size + 1) for c in range(cliques)]


def until(condition):
    """Return the first true answer of `condition`."""
    deadline = time.monotonic() + PATIENCE
    while not (answer := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return answer


def refusal(response, status):
    """Check that a response is a problem of that status, and return its detail."""
    assert (response.status_code, response.headers["content-type"]) == (status, "application/problem+json"), (
        response.text
    )
    assert response.json()["status"] == status
    return response.json()["detail"]


def required(variable):
    if variable not in os.environ:
        reason = f"{variable} is not set: run the tests under .ci/services"
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)
    return os.environ[variable]


@contextmanager
def fresh_settings(kind, folder):
    """Yield the settings of an empty database and store: `sqlite-disk` or `postgresql-s3`."""
    settings = {"data": str(folder / "data")}
    if kind == "sqlite-disk":
        yield settings
        return
    import s3fs

    server, endpoint = make_url(required("CUTSET_TEST_POSTGRES")), required("CUTSET_TEST_S3")
    name = f"test_{uuid4().hex}"
    options = {"endpoint_url": endpoint, "key": "cutset-test", "secret": "cutset-test"}
    bucket = s3fs.S3FileSystem(**options)
    if not bucket.exists("cutset-test"):
        bucket.mkdir("cutset-test")
    engine = create_engine(server.set(drivername="postgresql+psycopg"), isolation_level="AUTOCOMMIT")
    with engine.connect() as connection:
        connection.exec_driver_sql(f"CREATE DATABASE {name}")
        try:
            yield settings | {
                "database_url": server.set(database=name).render_as_string(hide_password=False),
                "storage_url": f"s3://cutset-test/{name}",
                "storage_options": options,
            }
        finally:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()


def _die_with_parent():
    """Die with the thread that starts this process, so that killing the tests leaves nothing running."""
    set_parent_death_signal = 1
    _LIBC.prctl(set_parent_death_signal, int(signal.SIGKILL))


class Process:
    """A Python module run in a process group of its own, with its output in a file.

    `wrapper` is a command that it is started through, such as `prlimit`.
    """

    def __init__(self, log, *arguments, settings=None, environment=None, wrapper=()):
        variables = {
            f"CUTSET_{name.upper()}": json.dumps(value) if isinstance(value, dict) else str(value)
            for name, value in (settings or {}).items()
        }
        inherited = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("CUTSET_") or name == "CUTSET_CACHE_DIR"
        }
        self.log = log
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [*wrapper, sys.executable, "-m", *map(str, arguments)],
                env=inherited | variables | (environment or {}),
                cwd=log.parent,
                stdout=file,
                stderr=file,
                start_new_session=True,
                preexec_fn=_die_with_parent if sys.platform == "linux" else None,
            )

    def expect(self, pattern):
        """Wait for the output to match."""

        def matched():
            assert self.process.poll() is None, self.log.read_text()
            return re.search(pattern, self.log.read_text())

        return until(matched)

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def worker_processes(self):
        return [child for child in self.children() if "spawn_main" in " ".join(child.cmdline())]

    def stop(self, number=signal.SIGTERM):
        """Signal the whole group, as a terminal or a service manager does, and return the exit status."""
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)
        return self.process.wait(PATIENCE)

    def kill(self):
        if self.process.returncode is None:
            self.stop(signal.SIGKILL)


class Service(Process):
    """`cutset serve`. `settings` are the fields of `Settings`."""

    def __init__(self, log, settings, environment=None, wrapper=()):
        self.settings = {"port": 0, "workers": 2, "lease_seconds": 2, **settings}
        super().__init__(
            log, "cutset.cli", "serve", settings=self.settings, environment=environment, wrapper=wrapper
        )
        try:
            self.url = self.expect(r"serving at (\S+)")[1]
        except BaseException:
            self.kill()
            raise
        headers = {"Authorization": f"Bearer {settings['token']}"} if "token" in settings else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=2 * PATIENCE, trust_env=False)

    @property
    def store(self):
        return open_store(Settings(**self.settings))

    def files(self):
        return {
            name
            for area in ("uploads", "graphs", "results", "checkpoints")
            for name in self.store.entries(area)
        }

    def get(self, path, **params):
        response = self.http.get(path, params=params)
        assert response.status_code == 200, response.text
        return response.json()

    def post(self, path, body=None):
        response = self.http.post(path, json=body)
        assert response.status_code in (200, 201), response.text
        return response.json()

    def upload(self, content=BARBELL, filename="graph.csv", wait=PATIENCE, **options):
        """Upload edges, text or bytes, and return the graph's record."""
        content = content if isinstance(content, str | bytes) else as_csv(content)
        params = {"filename": filename, "wait": wait, **options}
        response = self.http.post("/v1/graphs", params=params, content=content)
        assert response.status_code == 201, response.text
        return response.json()

    def submit(self, graph, **spec):
        return self.post("/v1/jobs", {"graph": graph["id"], **spec})

    def job(self, job):
        return self.get(f"/v1/jobs/{job['id']}")

    def finish(self, record, state="succeeded"):
        """Wait for a job or a batch to end, and check how it did."""
        kind = "batches" if record["id"].startswith("batch") else "jobs"
        ended = self.get(f"/v1/{kind}/{record['id']}", wait=PATIENCE)
        assert ended["state"] == state, (ended, self.log.read_text()[-3000:])
        return ended

    def run(self, graph, **spec):
        return self.finish(self.submit(graph, **spec))

    def computing(self, job):
        """Wait until a worker is inside the job's method."""

        def inside():
            now = self.job(job)
            assert now["state"] in ("queued", "running"), now
            phase = now["progress"]["phase"]
            return now["state"] == "running" and phase not in ("starting", "loading") and now

        return until(inside)

    def cancel(self, job):
        self.post(f"/v1/jobs/{job['id']}/cancel")
        return self.finish(job, "cancelled")

    def labels(self, job):
        rows = self.get(f"/v1/jobs/{job['id']}/result/assignments", format="json", page_size=100_000)["items"]
        return {row["vertex"]: row["community"] for row in rows}


class Launcher:
    """Starts processes that share one database, store and set of TLS files, and kills what is left."""

    def __init__(self, folder, settings):
        self.folder, self.settings = folder, settings
        self._started = []
        self.cluster = None
        """The settings that join the external scheduler, once there is one."""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.kill()
            if isinstance(process, Service):
                process.http.close()

    def serve(self, environment=None, wrapper=(), **settings):
        """Start a replica: on the external scheduler if there is one, and otherwise with its own workers."""
        # The tests' jobs are short, and stand for long ones that fan out.
        settings = {"spread_from_seconds": 0} | self.settings | (self.cluster or {}) | settings
        return self._keep(Service(self._log("serve"), settings, environment, wrapper))

    def scheduler(self):
        """Start Dask's own scheduler with TLS, at the same address every time."""
        certificate, key = self.folder / "cluster.pem", self.folder / "cluster.key"
        if self.cluster is None:
            for path, text in zip((certificate, key), new_keys(), strict=True):
                path.write_text(text)
            with socket.create_server(("127.0.0.1", 0)) as probe:
                address = f"tls://127.0.0.1:{probe.getsockname()[1]}"
            self.cluster = {
                "scheduler": address,
                "tls_ca": certificate,
                "tls_cert": certificate,
                "tls_key": key,
            }
        arguments = [
            *("distributed.cli.dask_scheduler", "--host", self.cluster["scheduler"]),
            *("--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", key),
            *("--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
        ]
        environment = {"DASK_DISTRIBUTED__SCHEDULER__HTTP__ROUTES": "[]"}
        process = self._keep(Process(self._log("scheduler"), *arguments, environment=environment))
        process.expect("Scheduler at")
        return process

    def worker(self, environment=None, **settings):
        """Start `cutset worker`, which knows nothing of the database or the storage."""
        log = self._log("worker")
        settings = {"workers": 1, "scratch": log.with_suffix(""), **self.cluster, **settings}
        arguments = "cutset.cli", "worker", "--host", "127.0.0.1"
        return self._keep(Process(log, *arguments, settings=settings, environment=environment))

    def _log(self, kind):
        return self.folder / f"{kind}-{len(self._started)}.log"

    def _keep(self, process):
        self._started.append(process)
        return process


def only_on(kind):
    """Mark a test that uses `settings` or `launcher` to run on one kind of database and store."""
    return pytest.mark.parametrize("settings", [kind], indirect=True)
