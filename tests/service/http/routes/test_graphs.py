"""Uploading, listing and deleting graphs over HTTP."""

import gzip
import io
from uuid import uuid4

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.harness import PATIENCE, refusal, until
from tests.support import BARBELL, as_csv


def as_parquet(edges):
    file = io.BytesIO()
    pq.write_table(pa.table({"source": [u for u, _ in edges], "target": [v for _, v in edges]}), file)
    return file.getvalue()


FILES = {
    "b.csv": as_csv(BARBELL).encode(),
    "b.txt.gz": gzip.compress("".join(f"{u} {v}\n" for u, v in BARBELL).encode()),
    "b.graph": b"6 7\n2 3\n1 3\n1 2 4\n3 5 6\n4 6\n4 5\n",
    "b.parquet": as_parquet(BARBELL),
}


@pytest.mark.parametrize("filename", FILES)
def test_a_raw_body_is_imported(service, filename):
    graph = service.upload(FILES[filename], filename)
    assert (graph["state"], graph["name"], graph["vertices"], graph["edges"]) == ("ready", filename, 6, 7)
    assert graph["report"]["components"] == 1
    assert service.get(f"/v1/graphs/{filename}") == graph


def test_a_form_takes_options_and_a_table_of_vertices(service):
    files = {
        "file": ("../../東京.csv", FILES["b.csv"]),
        "vertices": ("people.csv", "id\n0\n1\n2\n3\n4\n5\n9\n"),
    }
    response = service.http.post("/v1/graphs", files=files, data={"directed": "true", "label": "team=a"})
    assert response.status_code == 201
    graph = service.get(response.headers["location"], wait=PATIENCE)
    assert (graph["name"], graph["directed"], graph["vertices"]) == ("東京.csv", True, 7)
    assert graph["labels"] == {"team": "a"}


def test_many_files_in_one_request_fail_one_by_one(service):
    files = [("file", item) for item in [("empty.csv", b""), *FILES.items()]]
    created = service.http.post("/v1/graphs/bulk", files=files).json()["items"]
    graphs = [service.get(f"/v1/graphs/{graph['id']}", wait=PATIENCE) for graph in created]
    assert [(graph["name"], graph["edges"]) for graph in graphs] == [
        ("empty.csv", None),
        *((n, 7) for n in FILES),
    ]
    assert "empty" in graphs[0]["error"]
    assert "/v1/graphs/bulk" in refusal(service.http.post("/v1/graphs", files=files), 422)


def test_a_body_of_many_chunks_arrives_whole(service):
    edges = [(number, number + 1) for number in range(500_000)]
    files = [("file", ("first.csv", FILES["b.csv"])), ("file", ("path.csv", as_csv(edges).encode()))]
    graph = service.http.post("/v1/graphs/bulk", files=files).json()["items"][1]
    graph = service.get(f"/v1/graphs/{graph['id']}", wait=PATIENCE)
    assert (graph["vertices"], graph["edges"], graph["report"]["components"]) == (500_001, 500_000, 1)


def test_a_bad_file_names_its_cause_and_leaves_nothing(service):
    before = service.files()
    graph = service.upload("source,target,weight\na,b,1\nb,c,-1\n", "negative.csv")
    assert graph["state"] == "failed"
    assert "negative.csv" in graph["error"] and "line 3" in graph["error"]
    assert "line 3" in refusal(service.http.post("/v1/jobs", json={"graph": graph["id"]}), 422)
    until(lambda: service.files() <= before)


@pytest.mark.parametrize(
    ("request_options", "cause"),
    [
        ({"params": {"filename": "a.csv"}, "content": b""}, "empty"),
        ({"params": {"directd": "true"}, "content": b"1 2"}, "did you mean 'directed'"),
        ({"params": {"duplicates": "most"}, "content": b"1 2"}, "duplicates"),
        ({"files": {"file": ("a.csv", b"1 2")}, "data": {"directd": "true"}}, "did you mean 'directed'"),
        ({"json": {"nodes": []}}, "source"),
        ({"json": {"source": "/a", "nmae": "x"}}, "did you mean 'name'"),
        ({"content": b"--x\r\n", "headers": {"content-type": "multipart/form-data; boundary=x"}}, "closing"),
        ({"content": b"1 2", "headers": {"content-type": "multipart/form-data"}}, "boundary"),
    ],
)
def test_a_bad_request_is_refused_and_leaves_nothing(service, request_options, cause):
    before = service.files()
    assert cause in refusal(service.http.post("/v1/graphs", **request_options), 422)
    assert service.files() <= before


def test_a_repeated_upload_creates_one_graph(service):
    def send(content):
        return service.http.post(
            "/v1/graphs", files={"file": (name, content)}, headers={"Idempotency-Key": name}
        )

    name = f"{uuid4().hex}.csv"
    first, second = send(FILES["b.csv"]), send(FILES["b.csv"])
    assert second.status_code == 201 and first.json()["id"] == second.json()["id"]
    assert "different request" in refusal(send(b"1,2\n"), 422)
    assert len(service.get("/v1/graphs", name=name)["items"]) == 1
    until(lambda: not service.store.entries("uploads"))


def test_sources_are_read_only_under_the_roots(service, outside):
    def create(source):
        return service.http.post("/v1/graphs", params={"wait": PATIENCE}, json={"source": str(source)})

    inside = outside / "in" / uuid4().hex
    (inside / "parts").mkdir(parents=True)
    (inside / "b.csv").write_bytes(FILES["b.csv"])
    for number, edges in enumerate((BARBELL[:3], BARBELL[3:])):
        (inside / "parts" / f"{number}.parquet").write_bytes(as_parquet(edges))
    for source in (inside / "b.csv", f"file://{inside}/b.csv", inside / "parts"):
        assert create(source).json()["edges"] == 7
    assert "no such file" in create(inside / "absent.csv").json()["error"]

    private = outside / "input.parquet"
    private.write_bytes(FILES["b.parquet"])
    (inside / "parts" / "link.parquet").symlink_to(private)
    for source in (private, f"{outside}/in/../input.parquet", inside / "parts" / "link.parquet", "in/b.csv"):
        assert "CUTSET_SOURCE_ROOTS" in refusal(create(source), 403)
    assert "CUTSET_SOURCE_ROOTS" in create(inside / "parts").json()["error"]

    if "storage_url" in service.settings:
        filesystem, _ = service.store.locate("")
        root = f"{service.settings['storage_url']}-in"
        filesystem.pipe(f"{root}/b.txt.gz", FILES["b.txt.gz"])
        filesystem.pipe(f"{root}/parts/0.parquet", as_parquet(BARBELL[:3]))
        filesystem.pipe(f"{root}/parts/1.parquet", as_parquet(BARBELL[3:]))
        assert [create(f"{root}/{name}").json()["edges"] for name in ("b.txt.gz", "parts")] == [7, 7]
        refusal(create(service.store.url("cutset.json")), 403)


def test_lists_are_filtered_and_paged(service):
    tag = f"list={uuid4().hex}"
    ids = [service.upload(label=tag)["id"] for _ in range(3)]
    first = service.get("/v1/graphs", label=tag, page_size=2)
    second = service.get("/v1/graphs", label=tag, page_size=2, page_token=first["next_page_token"])
    assert [graph["id"] for graph in first["items"] + second["items"]] == ids[::-1]
    assert second["next_page_token"] is None
    assert service.get("/v1/graphs", label=tag, order="oldest")["items"][0]["id"] == ids[0]
    assert service.get("/v1/graphs", label=tag, state="failed")["items"] == []
    assert "did you mean 'page_size'" in refusal(service.http.get("/v1/graphs?pagesize=2"), 422)
    refusal(service.http.get("/v1/graphs?page_token=x"), 422)
    refusal(service.http.get("/v1/graphs/a%00b"), 404)


def test_deleting_a_graph_takes_its_results_only_when_asked(service):
    before = service.files()
    graph = service.upload()
    job, path = service.run(graph), f"/v1/graphs/{graph['id']}"
    assert job["id"] in refusal(service.http.delete(path), 409)
    assert service.http.delete(path, params={"cascade": True}).status_code == 204
    assert graph["id"] in refusal(service.http.get(path), 404)
    assert job["id"] in refusal(service.http.get(f"/v1/jobs/{job['id']}"), 404)
    until(lambda: service.files() <= before)


def test_a_nul_in_an_import_report_does_not_stop_the_queue(service):
    graph = service.upload('{"source": "a", "target": "b", "x\\u0000": "y"}\n', "odd.jsonl")
    assert graph["state"] == "ready"
    assert service.run(graph)["state"] == "succeeded"
