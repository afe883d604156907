"""Fixtures that run a test on SQLite with a folder, and on PostgreSQL with S3."""

import pytest

from cutset.io.read.sources import origins
from tests.harness import Launcher, fresh_settings
from tests.receiver import Receiver

KINDS = ("sqlite-disk", "postgresql-s3")


@pytest.fixture(autouse=True)
def fresh_files_are_whole(monkeypatch):
    """Spare commands that run in this process their wait for a file that the test has only just written."""
    monkeypatch.setattr(origins, "FRESH_SECONDS", 0)


@pytest.fixture(scope="session")
def outside(tmp_path_factory):
    """A folder whose `in` and `out` are the shared service's source and output roots."""
    folder = tmp_path_factory.mktemp("outside")
    for name in ("in", "out"):
        (folder / name).mkdir()
    return folder


@pytest.fixture(scope="session")
def receiver():
    """A receiver of webhooks, whose `root` the shared service may notify."""
    with Receiver() as running:
        yield running


@pytest.fixture(scope="session", params=KINDS)
def service(request, tmp_path_factory, outside, receiver):
    """A service with two workers, shared by many tests. Leave no job running on it."""
    folder = tmp_path_factory.mktemp("service")
    with fresh_settings(request.param, folder) as settings, Launcher(folder, settings) as launcher:
        sources = [
            str(outside / "in"),
            *([f"{settings['storage_url']}-in"] if "storage_url" in settings else []),
        ]
        yield launcher.serve(
            source_roots=",".join(sources), output_roots=str(outside / "out"), notify_roots=receiver.root
        )


@pytest.fixture(params=KINDS)
def settings(request, tmp_path):
    """The fields of `Settings` for an empty database and store."""
    with fresh_settings(request.param, tmp_path) as fresh:
        yield fresh


@pytest.fixture
def launcher(settings, tmp_path):
    """For a test that starts and kills its own services, schedulers and workers."""
    with Launcher(tmp_path, settings) as started:
        yield started
