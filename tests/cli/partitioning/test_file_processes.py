"""`cutset run` on many small files, which other processes take."""

import multiprocessing
import re

import networkx as nx
import pyarrow.parquet as pq
from typer.testing import CliRunner

from cutset.cli.main import build_app
from cutset.cli.partitioning import file_processes, local
from tests.support import as_csv


def test_processes_print_and_write_what_one_does(tmp_path, monkeypatch):
    (folder := tmp_path / "graphs").mkdir()
    for seed in range(9):
        edges = nx.gnm_random_graph(30, 600 if seed == 4 else 60, seed=seed, directed=True).edges
        (folder / f"{seed}.csv").write_text(as_csv(edges))
    (folder / "2.csv").write_text("source,target,weight\n1,2,-1\n")
    (folder / "7.labels.csv").write_text("".join(f"{vertex},{vertex // 10}\n" for vertex in range(30)))
    for name, value in {"FILES_PER_PROCESS": 4, "_FILES_PER_TASK": 3, "SMALL_FILE_BYTES": 2000}.items():
        monkeypatch.setattr(file_processes, name, value)
    monkeypatch.setattr(file_processes, "usable_memory", lambda: 2**40)
    read_here, run_file = [], local._run_file
    monkeypatch.setattr(local, "_run_file", lambda *given: (read_here.append(given[1]), run_file(*given)))

    def run(threads):
        read_here.clear()
        options = ["-m", "leiden", "--grid", "seed=0,1", "--json", "--out", f"{tmp_path}/out/"]
        ran = CliRunner().invoke(build_app(), ["run", str(folder), *options, "--threads", str(threads)])
        rows = {path.name: pq.read_table(path).to_pydict() for path in (tmp_path / "out").iterdir()}
        for name in rows:
            (tmp_path / "out" / name).unlink()
        return ran.exit_code, re.sub(r'"timings": ?{.*?}', "", ran.stdout), ran.stderr, rows

    children, alone = multiprocessing.active_children(), run(1)
    assert alone[0] == 1 and len(alone[3]) == 16 and "2.csv: line 2" in alone[2] and '"ami"' in alone[1]
    assert run(2) == alone
    assert [file.path.name for file in read_here] == ["4.csv"]
    assert {*multiprocessing.active_children()} <= {*children}
