"""Files and folders that change while they are read."""

import os
import subprocess
import sys
import time

import pytest

from cutset.core.errors import InputError, SourceChanging
from cutset.io import import_graph, read_graph
from cutset.io.read.sinks import MemorySink
from cutset.io.read.sources import origins, source, versions
from cutset.io.read.sources.origins import named_by_user
from tests.io.read.sources.lake_tables import put


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(origins, "CHANGING_SECONDS", 0.02)
    monkeypatch.setattr(versions, "_LOOK_SECONDS", 0.02)


def path_of(first, edges):
    return "".join(f"{vertex},{vertex + 1}\n" for vertex in range(first, first + edges))


def import_during(path, *changes):
    """Import a graph, and make each change when the next block of rows arrives."""
    left = list(changes)

    class Sink(MemorySink):
        def end_block(self, *, weights_pending):
            if left:
                left.pop(0)()

    return import_graph(path, new_sink=Sink)[0]


@pytest.mark.parametrize("edges", [9_000, 5_000, 20_000], ids=["same size", "shorter", "longer"])
def test_a_file_that_is_rewritten_is_read_again(tmp_path, monkeypatch, edges):
    monkeypatch.setattr(source, "HEAD_BYTES", 2**10)
    monkeypatch.setattr(source, "BLOCK_BYTES", 2**12)
    path = put(tmp_path, {"g.csv": path_of(10_000, 9_000)}) / "g.csv"
    os.utime(path, (1e9, 1e9))

    def rewrite():
        path.write_text(path_of(50_000, edges))
        os.utime(path, (1e9, 1e9))

    assert import_during(path, rewrite).ids.tolist() == list(range(50_000, 50_001 + edges))


def test_a_folder_whose_parts_change_is_read_again(tmp_path):
    put(tmp_path, {f"part-{n}.parquet": {"source": [n], "target": [n + 1]} for n in (1, 2)})
    added = {"part-3.parquet": {"source": [7], "target": [8]}}
    graph = import_during(tmp_path, (tmp_path / "part-2.parquet").unlink, lambda: put(tmp_path, added))
    assert graph.ids.tolist() == [1, 2, 7, 8]
    with pytest.raises(InputError, match="_temporary"):
        import_during(tmp_path, (tmp_path / "_temporary").mkdir)


def test_a_file_that_never_stops_changing_fails_with_the_cause(tmp_path, monkeypatch):
    monkeypatch.setattr(versions, "PATIENCE_SECONDS", 0.1)
    path = put(tmp_path, {"g.csv": path_of(0, 5)}) / "g.csv"
    changes = [lambda edges=edges: path.write_text(path_of(0, edges)) for edges in range(6, 1000)]
    with pytest.raises(SourceChanging, match=r"g\.csv: it is still being written"):
        import_during(path, *changes)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
def test_a_writer_that_has_the_file_open_is_waited_for(tmp_path):
    script = (
        "import sys, time; print('1,2', flush=True); print(file=sys.stderr); time.sleep(0.3); print('2,3')"
    )
    with (tmp_path / "g.csv").open("w") as file:
        writer = subprocess.Popen([sys.executable, "-c", script], stdout=file, stderr=subprocess.PIPE)
    with writer:
        writer.stderr.readline()
        assert read_graph(tmp_path / "g.csv").ids.tolist() == [1, 2, 3]


def test_the_command_waits_for_a_writer_that_appends_and_closes(tmp_path, monkeypatch):
    monkeypatch.setattr(origins, "FRESH_SECONDS", 0.2)
    path, rows, sleep = put(tmp_path, {"g.csv": "1,2\n"}) / "g.csv", ["2,3\n", "3,4\n"], time.sleep

    def append_instead(seconds):
        if rows:
            path.write_text(path.read_text() + rows.pop(0))
        sleep(seconds)

    monkeypatch.setattr(time, "sleep", append_instead)
    assert read_graph(named_by_user(path)).size.edges == 3


def test_a_file_at_rest_is_not_waited_for(tmp_path, monkeypatch):
    monkeypatch.setattr(origins, "FRESH_SECONDS", 0.5)
    monkeypatch.setattr(time, "sleep", lambda seconds: pytest.fail("it waited"))
    path = put(tmp_path, {"g.csv": path_of(0, 5)}) / "g.csv"
    assert read_graph(path).size.edges == 5
    for modified in (time.time() - 6, time.time() + 3600):
        os.utime(path, (modified, modified))
        with path.open("a"):
            assert read_graph(named_by_user(path)).size.edges == 5
