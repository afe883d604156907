"""Sharded imports on real workers: the same graph as in memory, whatever happens on the way."""

import gzip
from contextlib import suppress

import numpy as np
import psutil
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from cutset.io import ReadOptions, import_graph, load_graph
from tests.harness import PATIENCE, only_on, refusal, until


def random_edges(rows, vertices):
    random = np.random.default_rng(rows)
    source, target = random.integers(2**62, size=vertices)[random.integers(vertices, size=(2, rows))]
    return pa.table({"source": source, "target": target, "weight": random.random(rows)})


def write_csv(table, path):
    with gzip.open(path, "wb", 1) as file:
        pyarrow.csv.write_csv(table, file)
    return path


def write_parts(table, folder):
    pq.write_to_dataset(table, folder, max_rows_per_file=len(table) // 3, row_group_size=len(table) // 6)
    return folder


def stored_files(service):
    filesystem, path = service.store.locate("graphs")
    return [name.removeprefix(f"{path}/") for name in filesystem.find(path)]


def check_same(service, record, path, *, sharded=True, **options):
    """Check a graph and its report against the import in memory, and that its folder holds nothing else."""
    record = service.get(f"/v1/graphs/{record['id']}", wait=PATIENCE)
    assert record["state"] == "ready", (record, service.log.read_text()[-3000:])
    expected, report = import_graph(path, ReadOptions(**options), filename=path.name)
    assert record["report"] == report.model_dump(mode="json")
    (folder,) = (name for name in service.store.entries("graphs") if record["id"] in name)
    graph = load_graph(*service.store.locate(folder))
    assert graph.vertices.equals(expected.vertices)
    assert all(map(np.array_equal, (*graph.adjacency, graph.loops), (*expected.adjacency, expected.loops)))
    names = [name for name in stored_files(service) if record["id"] in name]
    assert (len(names) > 2) == sharded
    assert (
        sum(
            pq.read_metadata(f"{path_}", filesystem=fs).num_rows
            for fs, path_ in (service.store.locate(f"graphs/{name}") for name in names)
        )
        == report.vertices + report.edges
    )
    return record


def merging(service):
    """Tell whether an import's rows are on their way between the workers."""
    with suppress(FileNotFoundError):
        return any("send_to_ranges" in name for name in stored_files(service))


def test_uploads_and_sources_are_stored_as_in_memory(launcher, tmp_path):
    remote = launcher.settings.get("storage_url")
    root = f"{remote}-in" if remote else str(tmp_path)
    service = launcher.serve(shard_imports_from="1MB", source_roots=root)
    table = random_edges(30_000, 300)

    upload = write_csv(table, tmp_path / "edges.csv.gz")
    graph = check_same(service, service.upload(upload.read_bytes(), upload.name), upload)
    job = service.run(graph)
    part = service.post(f"/v1/jobs/{job['id']}/result/communities/0/subgraph?wait={PATIENCE}")
    assert part["vertices"] == list(service.labels(job).values()).count(0)

    text = pa.schema({"source": pa.string(), "target": pa.string(), "weight": pa.float64()})
    parts = write_parts(table.cast(text), tmp_path / "parts.parquet")
    if remote:
        service.store.locate("")[0].put(str(parts), f"{root}/{parts.name}", recursive=True)
    source = {"source": f"{root}/{parts.name}", "directed": True}
    check_same(service, service.post("/v1/graphs", source), parts, directed=True)

    # Every range but one lists its edges in both directions.
    path = np.arange(10_000)
    both = pa.table({"source": np.append(path, path[1:] + 1), "target": np.append(path + 1, path[1:])})
    nearly = write_csv(both, tmp_path / "nearly.csv.gz")
    check_same(service, preview := service.upload(nearly.read_bytes(), nearly.name, preview=True), nearly)
    assert service.get(f"/v1/graphs/{preview['id']}")["first_rows"]["rows"][:2] == [["0", "1"], ["1", "2"]]

    before = service.files()
    failed = service.upload(upload.read_bytes(), upload.name, duplicates="error")
    assert failed["error"].startswith("edges.csv.gz: the edge ") and "repeated rows in all" in failed["error"]
    until(lambda: service.files() <= before)


@only_on("sqlite-disk")
def test_a_killed_worker_or_a_deletion_leaves_nothing_behind(launcher, tmp_path):
    launcher.scheduler()
    node = launcher.worker(workers=2)
    service = launcher.serve(shard_imports_from="2MB", source_roots=str(tmp_path))
    until(lambda: "cutset_workers 2" in service.http.get("/metrics").text)
    parts = write_parts(random_edges(600_000, 5000), tmp_path / "parts.parquet")

    graph = service.post("/v1/graphs", {"source": str(parts)})
    until(lambda: merging(service))
    assert service.http.delete(f"/v1/graphs/{graph['id']}").status_code == 204
    service.expect("its graph was deleted")
    until(lambda: not service.files())

    graph = service.post("/v1/graphs", {"source": str(parts)})
    until(lambda: merging(service))
    psutil.Process(node.worker_processes()[0].pid).kill()
    check_same(service, graph, parts)
    assert service.store.entries("graphs") == [f"graphs/{graph['id']}.1"]


@only_on("sqlite-disk")
def test_a_small_worker_shards_by_itself_and_refuses_what_it_cannot_hold(launcher, tmp_path):
    service = launcher.serve(worker_memory="480MB", source_roots=str(tmp_path))
    large = write_parts(random_edges(4_000_000, 100_000), tmp_path / "large.parquet")
    graph = check_same(service, service.post("/v1/graphs", {"source": str(large)}), large)
    small = write_parts(random_edges(3000, 100), tmp_path / "small.parquet")
    check_same(service, service.post("/v1/graphs", {"source": str(small)}), small, sharded=False)

    detail = refusal(service.http.get(f"/v1/graphs/{graph['id']}/export"), 422)
    assert "is estimated to need 0.22 GB of memory, and a worker can spare 0.21 GB" in detail
    pajek = service.upload(
        gzip.compress(b"*Vertices 20000\n*Edges\n" + b"12345 12346\n" * 3_000_000), "a.net.gz"
    )
    assert "pajek file is estimated to need 0." in pajek["error"] and "Parquet or CSV" in pajek["error"]
    repeats = pa.table({"source": [1], "target": [2], "weight": [0.5]}).take(np.zeros(3_000_000, int))
    pq.write_table(repeats, tmp_path / "repeats.parquet")
    failed = service.post(f"/v1/graphs?wait={PATIENCE}", {"source": str(tmp_path / "repeats.parquet")})
    assert "one edge is repeated in so many rows" in failed["error"]
    assert "killing worker" not in service.log.read_text()
