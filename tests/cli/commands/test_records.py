"""`cutset graphs`, `jobs`, `batches` and `schedules`, against a real service."""

import json
from uuid import uuid4

import pytest
from typer.testing import CliRunner

from cutset.cli.main import build_app
from tests.harness import ENDLESS, ring


@pytest.fixture
def command(service):
    def run(*arguments, status=0):
        result = CliRunner().invoke(
            build_app(), arguments, env={"CUTSET_URL": service.url}, catch_exceptions=False
        )
        assert result.exit_code == status, result.output
        if "--json" in arguments:
            return [json.loads(line) for line in result.stdout.splitlines()]
        return result.output

    return run


def test_commands_list_show_cancel_and_delete(service, command):
    name = uuid4().hex
    graph = service.upload(ring(), name=name)
    done = service.run(graph, labels={"owner": name})["id"]
    batch = service.post("/v1/batches", {"graphs": [name], "name": name, "grid": {"seed": [1, 2]}, **ENDLESS})
    header, row = command("jobs", "list", "--label", f"owner={name}").splitlines()
    assert header.split()[:2] == ["ID", "STATE"] and row.split()[:4] == [done, "succeeded", name, "auto"]
    assert "newest 2" in command("jobs", "list", "--graph", name, "--limit", "2")
    assert command("graphs", "show", name, "--json") == [graph]
    assert "summary.communities" in command("jobs", "show", done)
    first, second = command("jobs", "list", "--batch", batch["id"], "--json")
    assert "cancel it" in command("batches", "delete", batch["id"], status=1)
    assert "no job 'job_0'" in command("jobs", "cancel", "job_0", first["id"], status=1)
    service.finish(first, "cancelled")
    command("batches", "cancel", batch["id"])
    service.finish(second, "cancelled")
    assert command("batches", "list", "--name", name, "--json")[0]["state"] == "cancelled"
    command("batches", "delete", batch["id"])
    assert done in command("graphs", "delete", name, status=1)
    command("jobs", "delete", done)
    command("graphs", "delete", name)
    assert command("graphs", "list", "--name", name, "--json") == []


def test_commands_drive_a_schedule(service, command):
    name = service.upload(ring(), name=uuid4().hex)["name"]
    options = "--cron", "@yearly", "--graph", name, "-p", "k=5", "--set", "priority=3", "--json"
    (created,) = command("schedules", "create", name, *options)
    assert (created["params"], created["priority"]) == ({"k": 5}, 3)
    assert command("schedules", "suspend", name, "--json")[0]["next_run_at"] is None
    (run,) = command("schedules", "run", name, "--json")
    assert service.finish({"id": run["job"]})["summary"]["communities"] == 5
    assert run["job"] in command("schedules", "history", name)
    command("schedules", "set", name, *(f"{key}={json.dumps(value)}" for key, value in ENDLESS.items()))
    (run,) = command("schedules", "run", name, "--json")
    command("schedules", "cancel", name)
    service.finish({"id": run["job"]}, "cancelled")
    assert command("schedules", "resume", name, "--json")[0]["next_run_at"] == created["next_run_at"]
    assert name in command("schedules", "list")
    command("schedules", "delete", name)
    assert name not in command("schedules", "list")
