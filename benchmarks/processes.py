"""Timing whole processes, and a service as a caller with no client library sees it."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlencode, urlsplit

from benchmarks.harness import Bench, timed
from tests.harness import Launcher, fresh_settings

CUTSET = [str(Path(sys.executable).with_name("cutset"))]


def keep_bytecode(cache: Path) -> None:
    """Let child processes keep bytecode, as they have after `pip install`, whichever tool installed them."""
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    os.environ.setdefault("PYTHONPYCACHEPREFIX", str(cache.resolve() / "bytecode"))


def process_seconds(*command: object, **variables: str) -> float:
    seconds, done = timed(
        subprocess.run, list(map(str, command)), capture_output=True, text=True, env=os.environ | variables
    )
    if done.returncode:
        raise RuntimeError(f"{command} failed: {done.stderr}")
    return seconds


@contextmanager
def launcher_on(bench: Bench, kind: str) -> Iterator[Launcher]:
    """Yield the tests' launcher, with an empty database and storage of that kind."""
    with (
        TemporaryDirectory(dir=bench.cache) as temporary,
        fresh_settings(kind, folder := Path(temporary).resolve()) as settings,
        Launcher(folder, settings) as launcher,
    ):
        yield launcher


class Http:
    """Plain requests on one connection."""

    def __init__(self, url: str) -> None:
        self._host = urlsplit(url).netloc
        self._connection = HTTPConnection(self._host)

    def reconnect(self) -> None:
        """Call it after a pause, in which the service may have closed the connection."""
        self._connection.close()
        self._connection.connect()

    def get(self, path: str, **query: object) -> bytes:
        return self._request("GET", path, query, None, {})

    def post(self, path: str, body: dict[str, Any] | Path, **query: object) -> Any:
        if isinstance(body, Path):
            return json.loads(self._request("POST", path, query, body.read_bytes(), {}))
        headers = {"Content-Type": "application/json"}
        return json.loads(self._request("POST", path, query, json.dumps(body).encode(), headers))

    def upload(self, file: Path, **options: object) -> str:
        """Return the id of a file's graph, once it is ready."""
        graph = self.post("graphs", file, filename=file.name, wait=600, **options)
        assert graph["state"] == "ready", graph
        return graph["id"]

    def run(self, graph: str, **spec: object) -> str:
        """Return the id of a job, once it has succeeded."""
        job = self.post("jobs", {"graph": graph, **spec})
        job = json.loads(self.get(f"jobs/{job['id']}", wait=3600))
        assert job["state"] == "succeeded", job
        return job["id"]

    def _request(
        self, method: str, path: str, query: dict[str, object], body: bytes | None, headers: dict[str, str]
    ) -> bytes:
        self._connection.request(method, f"/v1/{path}?{urlencode(query)}", body, headers)
        response = self._connection.getresponse()
        content = response.read()
        assert response.status < 300, content
        return content
