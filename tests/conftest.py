"""Fixtures that run a test on SQLite with a folder, and on PostgreSQL with S3."""

import os

import pytest

from cutset.io.read.sources import origins
from tests.harness import Launcher, fresh_settings
from tests.receiver import Receiver

KINDS = ("sqlite-disk", "postgresql-s3")


def pytest_addoption(parser):
    parser.addoption("--slow-on-s3", action="store_true", help="Run the tests that are marked so on S3 too.")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow_on_s3: runs on SQLite and a folder alone, unless asked")
    # Workers lower their own priority, and so would starve beside another test. Here all have the lowest.
    os.nice(19)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(config, items):
    """Give one process all the tests of a shared service, so that it starts once. The rest go by file.

    Groups that start services go first, which leaves the short ones to even out the end.
    """
    groups, slow = {}, set()
    for item in items:
        kind = item.callspec.params.get("service") if hasattr(item, "callspec") else None
        groups[item] = kind or f"{item.path.parent.name}/{item.path.stem}"
        item.add_marker(pytest.mark.xdist_group(groups[item]))
        if {"service", "launcher"} & {*item.fixturenames}:
            slow.add(groups[item])
        if kind == "postgresql-s3" and item.get_closest_marker("slow_on_s3") and not config.option.slow_on_s3:
            item.add_marker(pytest.mark.skip(reason="its hundreds of tasks are slow on S3: add --slow-on-s3"))
    yield
    items.sort(key=lambda item: (groups[item] not in slow, groups[item] not in KINDS))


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
