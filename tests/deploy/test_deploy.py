"""The files in deploy/, against the commands and settings that they name."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import httpx
import psutil
import pytest
import typer
import yaml
from typer.testing import CliRunner

from cutset.cli.main import build_app
from cutset.core.methods.registry import METHODS
from cutset.service.settings import Settings
from cutset.workers.tasks.graph_cache import CACHE_BYTES
from cutset.workers.version import VERSION
from tests.harness import PATIENCE, only_on, ring, until
from tests.support import as_csv

ROOT = Path(__file__).parents[2]
DEPLOY = ROOT / "deploy"


def test_every_command_in_the_manifests_parses():
    compose = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    commands = [compose[name]["command"] for name in ("scheduler", "worker", "keys")]
    for name in ("api", "scheduler", "worker"):
        deployment = next(yaml.safe_load_all((DEPLOY / "kubernetes" / f"{name}.yaml").read_text()))
        commands.append(deployment["spec"]["template"]["spec"]["containers"][0]["args"])
    dockerfile = (DEPLOY / "Dockerfile").read_text()
    commands.append(yaml.safe_load(re.search(r"^CMD (.*)", dockerfile, re.M)[1]))
    commands.append(shlex.split(re.search(r"^RUN cutset (.*)", dockerfile, re.M)[1]))
    group = typer.main.get_command(build_app())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUTSET_SCHEDULER", "tls://scheduler:8786")
        for name, *arguments in commands:
            assert group.commands[name].make_context(name, arguments).args == []


def test_the_files_name_real_settings_and_this_version():
    text = "".join(path.read_text() for path in DEPLOY.rglob("*") if path.is_file())
    named = {name.lower() for name in re.findall(r"CUTSET_(?!TEST_)(\w+)", text)}
    assert named - set(Settings.model_fields) == {"cache_dir", "scratch"}
    assert set(re.findall(r"(?:cutset:|newTag: )(\d[\d.]+)", text)) == {VERSION}


def test_the_worker_pod_has_limits_to_size_itself_by_and_disk_for_its_cache():
    pod = yaml.safe_load((DEPLOY / "kubernetes" / "worker.yaml").read_text())["spec"]["template"]["spec"]
    requests, limits = (pod["containers"][0]["resources"][kind] for kind in ("requests", "limits"))
    assert limits == {"cpu": requests["cpu"], "memory": requests["memory"]}
    uploads = int(limits["cpu"]) * Settings.model_fields["max_upload_bytes"].default
    assert int(requests["ephemeral-storage"].removesuffix("Gi")) * 2**30 >= CACHE_BYTES + uploads


def test_every_setting_is_documented():
    manual = (ROOT / "docs" / "operations.md").read_text()
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in manual] == []


@only_on("postgresql-s3")
def test_the_local_script_runs_a_cluster_and_leaves_nothing_running(settings, tmp_path):
    variables = {
        "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
        "CUTSET_DATABASE_URL": settings["database_url"],
        "CUTSET_STORAGE_URL": settings["storage_url"],
        "CUTSET_STORAGE_OPTIONS": json.dumps(settings["storage_options"]),
    }
    command = [DEPLOY / "local", "0", "0"]
    options = {"cwd": tmp_path, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(command, env=os.environ | variables, **options) as script:
        try:
            urls = re.findall(r"http\S+", script.stdout.readline())
            first, second = (
                httpx.Client(base_url=url, timeout=2 * PATIENCE, trust_env=False) for url in urls
            )
            until(lambda: second.get("/readyz").json()["workers"] == 2)
            first.post("/v1/graphs?filename=ring.csv", content=as_csv(ring(5, 6)))
            job = second.post("/v1/jobs", json={"graph": "ring.csv"}).json()
            assert first.get(f"/v1/jobs/{job['id']}?wait={PATIENCE}").json()["summary"]["communities"] == 5
            family = psutil.Process(script.pid).children(recursive=True)
            listening = [link.laddr.ip for one in family for link in one.net_connections() if not link.raddr]
            assert set(listening) == {"127.0.0.1"}
            script.terminate()
            assert script.wait(PATIENCE) == 0
            until(lambda: not any(map(alive, family)))
        finally:
            with suppress(ProcessLookupError):
                os.killpg(script.pid, signal.SIGKILL)
    assert list(tmp_path.iterdir()) == []


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE


def test_the_compile_command_reads_every_format_and_runs_every_method():
    output = CliRunner().invoke(build_app(), ["compile"], catch_exceptions=False).output
    assert {line.partition(":")[0] for line in output.splitlines()} >= {"readers", *METHODS}
