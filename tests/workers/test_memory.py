"""Small requests that unpack to gigabytes are refused, and the small worker that gets them lives."""

import gzip
import json

import pyarrow as pa
import pytest

from tests import expanding_files as files
from tests.expanding_files import EDGE, PARTITION
from tests.harness import PATIENCE, Launcher, refusal

MEMORY, EXPANSION = "GB of memory, and a worker can spare 0.32 GB", "200 times its size"


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    folder = tmp_path_factory.mktemp("small")
    with Launcher(folder, {"data": str(folder / "data")}) as launcher:
        (folder / "in").mkdir()
        service = launcher.serve(workers=1, worker_memory="600MB", retries=0, source_roots=str(folder / "in"))
        service.sources, service.first = folder / "in", service.run(service.upload(), method="leiden")["id"]
        yield service


@pytest.fixture(autouse=True)
def worker_lives(small):
    yield
    # A worker that has compiled kernels may be replaced by a fresh one, which is no death.
    assert "killing worker" not in small.log.read_text(), small.log.read_text()[-3000:]


def zeros(rows, names):
    return pa.table([pa.repeat(0, rows)] * 2, names)


GRAPHS = {
    "dictionary.parquet": (lambda: files.parquet(files.repeating(20_000, EDGE)), EXPANSION),
    "prefixed.parquet": (lambda: files.prefixed(5000, EDGE), EXPANSION),
    "dictionary.arrow": (lambda: files.arrow(files.repeating(20_000, EDGE)), EXPANSION),
    "views.arrow": (lambda: files.views(100_000, EDGE), EXPANSION),
    "batch.arrow": (lambda: files.arrow(zeros(16_000_000, EDGE)), MEMORY),
    "line.csv.gz": (lambda: files.one_line(240), MEMORY),
    "default.graphml": (lambda: files.long_default(20_000), MEMORY),
    "repeated.sif": (lambda: files.long_first_word(100_000, " pp"), MEMORY),
    "repeated.adjlist": (lambda: files.long_first_word(100_000, ""), MEMORY),
    "shared.xlsx": (lambda: files.shared_text(30_000), MEMORY),
    **{name: (lambda text=text: text, MEMORY) for name, text in files.declaring(10**8).items()},
}
TABLES = {
    "counting.parquet": lambda: files.counting(15_000_000, PARTITION),
    "dictionary.parquet": lambda: files.parquet(files.repeating(20_000, PARTITION)),
    "dictionary.arrows": lambda: files.arrow(files.repeating(20_000, PARTITION), pa.ipc.new_stream),
    "narrow.csv.gz": lambda: gzip.compress(b"vertex,community\n" + b"1,0\n" * 9_000_000, 1),
    "fields.jsonl": lambda: "".join(json.dumps({"id": n, f"f{n}": 1}) + "\n" for n in range(20_000)).encode(),
}


@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_is_judged_by_what_it_unpacks_to(small, name):
    content, cause = GRAPHS[name]
    graph = small.upload(content(), name)
    assert graph["error_code"] == "limit_exceeded" and cause in graph["error"], graph["error"]


def test_so_are_the_parts_of_a_source(small):
    (small.sources / "parts").mkdir()
    (small.sources / "parts" / "part-0.parquet").write_bytes(files.parquet(files.repeating(20_000, EDGE)))
    graph = small.post(f"/v1/graphs?wait={PATIENCE}", {"source": str(small.sources / "parts")})
    assert EXPANSION in graph["error"]


@pytest.mark.parametrize("name", TABLES)
def test_so_are_a_reference_and_a_vertex_table(small, name):
    content = TABLES[name]()
    response = small.http.post(
        "/v1/comparisons", params={"first": small.first, "filename": name}, content=content
    )
    assert MEMORY in refusal(response, 422)
    form = {"file": ("g.csv", "0,1\n"), "vertices": (name, content)}
    assert MEMORY in small.http.post("/v1/graphs", params={"wait": PATIENCE}, files=form).json()["error"]


def test_what_unpacks_to_less_than_a_worker_has_gets_its_memory(small):
    assert small.upload(files.declaring(2_500_000)["g.mtx"], "g.mtx")["vertices"] == 2_500_000
    query, reference = {"first": small.first, "filename": "t.parquet"}, files.counting(10**6, PARTITION)
    compared = small.http.post("/v1/comparisons", params=query, content=reference).json()
    assert (compared["vertices"], compared["only_in_second"]) == (6, 10**6 - 6)


def test_the_bytes_of_ids_count_towards_a_job(small):
    edges = [(f"{number:04000}x", f"{number + 1:04000}x") for number in range(2000)]
    estimate = small.post("/v1/estimates", {"graph": small.upload(edges)["id"], "method": "leiden"})
    assert 5 * 8e6 < estimate["memory_bytes"] < 6 * 8e6
