"""No root opens the service's own files."""

import os
from pathlib import Path
from threading import Event

import pytest

from cutset.workers import facade
from cutset.workers.storage import hung_mounts
from cutset.workers.storage.roots import OutsideRoots, under_roots
from tests.harness import ENDLESS, only_on, refusal, ring, until
from tests.support import BARBELL, as_csv


@pytest.mark.parametrize(
    "uri",
    [
        "s3://b/cutset/results/a.csv",
        "s3a://b/cutset/a.csv",
        "s3://b//cutset/a.csv",
        "s3:///b/cutset/a.csv",
        "s3://B/Cutset/a.csv",
        "s3://b/cutset",
        "s3://b/",
    ],
)
def test_no_spelling_reaches_the_storages_prefix(uri):
    check = {"roots": ["s3://", "s3a://b"], "setting": "roots", "private": ["s3://b/cutset"]}
    assert under_roots("s3://b/cutset-in/a.csv", **check) == "s3://b/cutset-in/a.csv"
    with pytest.raises(OutsideRoots, match="own files"):
        under_roots(uri, **check)


def test_a_disk_that_ignores_case_has_no_second_name_for_the_data_folder(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    stat = Path.stat
    monkeypatch.setattr(Path, "stat", lambda path, **_: stat(Path(str(path).replace("/DATA", "/data"))))
    with pytest.raises(OutsideRoots, match="own files"):
        under_roots(f"{tmp_path}/DATA/a.csv", [str(tmp_path)], setting="roots", private=[f"{tmp_path}/data"])


def test_the_service_waits_once_for_a_hung_mount_and_not_for_that_of_another_root(monkeypatch):
    mended, looks, realpath = Event(), [], os.path.realpath

    def hanging(path, **options):
        if str(path).startswith("/hung"):
            looks.append(path)
            mended.wait()
        return realpath(path, **options)

    def check(uri):
        return facade.under_roots(uri, ["/hung", "/sound"], setting="roots")

    monkeypatch.setattr(os.path, "realpath", hanging)
    assert check("/sound/a.csv") == "/sound/a.csv"
    with monkeypatch.context() as hasty:
        hasty.setattr(hung_mounts, "PATIENCE_SECONDS", 0.05)
        for name in ("a", "b"):
            with pytest.raises(facade.DiskSilent, match=f"/hung/{name}.csv: the disk that holds it has not"):
                check(f"/hung/{name}.csv")
    assert until(lambda: looks) == ["/hung/a.csv"]
    mended.set()
    until(lambda: not hung_mounts._unanswered)
    assert check("/hung/a.csv") == "/hung/a.csv"


@only_on("sqlite-disk")
def test_a_root_around_the_data_folder_leaves_it_closed(launcher, tmp_path):
    service = launcher.serve(workers=1, source_roots=tmp_path, output_roots=tmp_path)
    graph = service.upload(ring())
    done = service.run(graph, method="leiden", output=f"{tmp_path}/data-out/a.csv")
    (result,) = (tmp_path / "data/storage/results").iterdir()
    (tmp_path / "link").symlink_to(result)
    stored = {path: path.read_bytes() for path in result.iterdir()}
    name = min(result.glob("*.parquet")).name
    for uri in (f"{result}/{name}", f"file://{tmp_path}/link/{name}", f"{tmp_path}/x/../data/a.csv"):
        for path, body in [
            ("jobs", {"graph": graph["id"], "output": uri}),
            ("schedules", {"graph": graph["id"], "cron": "@yearly", "output": uri}),
            ("graphs", {"source": uri}),
        ]:
            assert "own files" in refusal(service.http.post(f"/v1/{path}", json=body), 403)
    assert "own files" in refusal(service.http.post("/v1/graphs", json={"source": str(tmp_path)}), 403)

    # A worker checks again, for links inside a source and those made since the request.
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts/part-0.csv").write_text(as_csv(BARBELL))
    (tmp_path / "parts/part-1.parquet").symlink_to(result / name)
    assert (
        service.post("/v1/graphs?wait=60", {"source": f"{tmp_path}/parts"})["error_code"] == "outside_roots"
    )
    blocker = service.computing(service.submit(graph, **ENDLESS))
    late = service.submit(graph, method="leiden", output=f"{tmp_path}/later/{name}")
    (tmp_path / "later").symlink_to(result)
    service.cancel(blocker)
    assert service.finish(late, "failed")["error_code"] == "outside_roots"
    assert {path: path.read_bytes() for path in result.iterdir()} == stored and service.labels(done)
