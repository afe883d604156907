"""A file that cannot be read fails only the work that needs it, and is no outage of the storage."""

from tests.harness import PATIENCE, only_on, ring


@only_on("sqlite-disk")
def test_an_unreadable_source_or_a_missing_file_fails_only_its_own_work(launcher, tmp_path):
    (sources := tmp_path / "sources").mkdir()
    # Unlike a file without permissions, a link to itself cannot be read even by root.
    (sources / "loop.csv").symlink_to(sources / "loop.csv")
    service = launcher.serve(workers=1, source_roots=str(sources))
    damaged = service.upload()
    (folder,) = service.store.entries("graphs")
    service.store.remove(f"{folder}/vertices.parquet")
    sound = service.upload(ring())

    unreadable, absent = (
        service.post("/v1/graphs", {"source": str(sources / name)}) for name in ("loop.csv", "absent.csv")
    )
    doomed, other = service.submit(damaged), service.submit(sound)
    assert service.finish(other)["attempt"] == 1
    doomed = service.finish(doomed, "failed")
    assert (doomed["error_code"], doomed["attempt"]) == ("file_unusable", 1)
    assert "vertices.parquet" in doomed["error"]
    unreadable, absent = (
        service.get(f"/v1/graphs/{one['id']}", wait=PATIENCE) for one in (unreadable, absent)
    )
    assert unreadable["error_code"] == "file_failed"
    assert "loop.csv" in unreadable["error"] and "symbolic links" in unreadable["error"]
    assert absent["error"].endswith("absent.csv: there is no such file")
    assert "the storage failed" not in service.log.read_text()
    service.run(sound)
