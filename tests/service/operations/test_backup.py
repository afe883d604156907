"""Backing up a service and restoring it."""

import subprocess
import sys
from contextlib import closing

import pytest
from fastapi.testclient import TestClient

from cutset.core.errors import CutsetError
from cutset.service.app import create_app
from cutset.service.operations import backup
from cutset.service.records.database import Database
from cutset.service.records.tokens import all_tokens, create_token, token_state
from cutset.service.settings import Settings
from tests.harness import ENDLESS, Launcher, Process, fresh_settings, only_on, ring
from tests.support import BARBELL, as_csv


def command(folder, settings, *arguments):
    process = Process(folder / "command.log", "cutset.cli", *arguments, settings=settings)
    assert process.process.wait() == 0, process.log.read_text()
    return process.log.read_text()


def test_a_running_service_is_backed_up_and_restored_elsewhere(launcher, settings, tmp_path):
    old = launcher.serve(workers=1)
    graph = old.upload(ring())
    done = old.run(graph, labels={"kept": "yes"})
    schedule = old.post("/v1/schedules", {"cron": "@yearly", "graph": graph["id"]})
    labels, running = old.labels(done), old.submit(graph, **ENDLESS)
    old.computing(running)
    queued = old.submit(old.upload(BARBELL, wait=0))
    assert "graphs 2, jobs 3" in command(tmp_path, settings, "backup", tmp_path / "backup")
    old.kill()

    (folder := tmp_path / "new").mkdir()
    kind = "postgresql-s3" if "database_url" in settings else "sqlite-disk"
    with fresh_settings(kind, folder) as empty, Launcher(folder, empty) as elsewhere:
        command(folder, empty, "restore", tmp_path / "backup")
        new = elsewhere.serve()
        assert (new.job(done), new.labels(done)) == (done, labels)
        assert new.get(f"/v1/schedules/{schedule['id']}") == schedule
        assert new.computing(running)["attempt"] == 2
        new.cancel(running)
        assert new.finish(queued)["summary"]["modularity"] == pytest.approx(5 / 14)
        assert new.labels(new.run(graph)) == labels
        with pytest.raises(CutsetError, match="restore into an empty one"):
            backup.restore(Settings(**empty), tmp_path / "backup")


@pytest.fixture
def idle(settings):
    """An app with no workers, whose uploads stay as they are."""
    app = create_app(Settings(**settings))
    with closing(app.state.backend):
        http = TestClient(app, base_url="http://127.0.0.1")
        yield http, [http.post("/v1/graphs?filename=a.csv", content=as_csv(BARBELL)).json() for _ in range(3)]


@pytest.mark.parametrize(("keep", "state"), [(False, "revoked"), (True, "active")])
def test_a_restore_revives_no_token_unless_asked(settings, tmp_path, keep, state):
    with closing(Database.open(Settings(**settings))) as database, database.write() as connection:
        create_token(connection, "leaked", "read-write", None)
    backup.back_up(Settings(**settings), tmp_path / "backup")
    backup.restore(new := Settings(data=tmp_path / "new"), tmp_path / "backup", keep_tokens=keep)
    for data, expected in ((new.data, state), (tmp_path / "backup", "active")):
        with closing(Database.open(Settings(data=data))) as database, database.read() as connection:
            assert [token_state(row) for row in all_tokens(connection)] == [expected]


def test_a_deletion_during_a_backup_leaves_it_whole(idle, settings, tmp_path, monkeypatch):
    (http, graphs), copy = idle, backup._copy_entry

    def delete_then_copy(*arguments):
        http.delete(f"/v1/graphs/{graphs[0]['id']}")
        return copy(*arguments)

    monkeypatch.setattr(backup, "_copy_entry", delete_then_copy)
    copied = backup.back_up(Settings(**settings), tmp_path / "backup")
    assert (copied.counts["graphs"], copied.missing) == (2, [])
    assert len(list((tmp_path / "backup/storage/uploads").iterdir())) == 2


@only_on("sqlite-disk")
def test_a_lost_file_is_named_and_nothing_is_overwritten(idle, settings, tmp_path):
    (lost := min((tmp_path / "data/storage/uploads").iterdir())).unlink()
    assert backup.back_up(Settings(**settings), tmp_path / "backup").missing == [f"uploads/{lost.name}"]
    with pytest.raises(CutsetError, match="new folder"):
        backup.back_up(Settings(**settings), tmp_path / "backup")
    with pytest.raises(CutsetError, match="holds no service"):
        backup.back_up(Settings(data=tmp_path / "misspelt"), tmp_path / "other")
    with pytest.raises(CutsetError, match="not a backup"):
        backup.restore(Settings(data=tmp_path / "new"), tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {"backup", "data"}


STALLED_BACKUP = """
import sys
from cutset.cli.main import main
from cutset.service.operations import backup
backup._copy = lambda *_: (print(flush=True), sys.stdin.read())
main()
"""


@only_on("sqlite-disk")
def test_the_next_backup_removes_a_killed_one_and_not_one_under_way(settings, tmp_path):
    Database.open(source := Settings(**settings)).close()
    backups = tmp_path / "backups"
    command = sys.executable, "-c", STALLED_BACKUP, "backup", backups / "monday", "--data", source.data
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as stalled:
        stalled.stdout.readline()
        backup.back_up(source, backups / "tuesday")
        assert len(list(backups.glob("monday.*.partial/backup"))) == 1
        stalled.kill()
    backup.back_up(source, backups / "wednesday")
    assert {path.name for path in backups.iterdir()} == {"tuesday", "wednesday"}
