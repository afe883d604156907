import asyncio
import io
from types import SimpleNamespace

import pyarrow.csv
import pyarrow.parquet as pq
import pytest

from cutset.core import Graph, InputError, partition
from cutset.core.comparison import compare
from cutset.core.dendrogram import Dendrogram
from cutset.core.graph.graph import GraphSize
from cutset.service.http import recuts
from cutset.workers.storage.references import StoredGraph, StoredResult
from tests.harness import refusal, ring

EDGES = [(f"={source}", f"={target}") for source, target in ring(8, 5)]
TRUTH = "vertex,community\n" + "".join(f"={vertex},c{vertex // 5}\n" for vertex in range(40))


@pytest.fixture(scope="module")
def jobs(service):
    graph = service.upload(EDGES)
    return {method: service.run(graph, method=method)["id"] for method in ("leiden", "girvan-newman")} | {
        "halves": service.run(graph, method="hierarchical", params={"k": 2})["id"]
    }


def test_a_tree_is_recut_at_any_k_and_the_result_stays(service, jobs):
    path = f"/v1/jobs/{jobs['girvan-newman']}/result"
    for k in (1, 3, 40):
        expected = partition(Graph.from_edges(EDGES), "girvan-newman", k=k)
        summary = service.get(f"{path}/dendrogram/{k}")
        assert (summary["communities"], summary["params"]["k"], summary["cut"]) == (k, k, expected.cut)
        assert summary["modularity"] == pytest.approx(expected.modularity)
        rows = f"{path}/dendrogram/{k}/assignments"
        first = service.get(rows, page_size=30)
        second = service.get(rows, page_size=30, page_token=first["next_page_token"])
        assert first["items"] + second["items"] == expected.to_arrow().to_pylist()
        assert second["next_page_token"] is None
        parquet = service.http.get(rows, params={"format": "parquet"}).content
        assert pq.read_table(io.BytesIO(parquet)) == expected.to_arrow()
    assert service.http.get(rows, params={"format": "csv"}).text.splitlines()[1] == "'=0,0"
    assert service.get(path)["communities"] == 8


def test_a_tree_is_exported(service, jobs):
    tree = Dendrogram.of(partition(Graph.from_edges(EDGES), "hierarchical"))
    path = f"/v1/jobs/{jobs['halves']}/result/dendrogram"
    assert service.get(path) == {
        "leaves": tree.leaves["vertex"].to_pylist(),
        "linkage": tree.linkage().tolist(),
    }
    newick = service.http.get(path, params={"format": "newick"})
    assert (newick.text, newick.headers["content-type"]) == (tree.newick(), "text/plain; charset=utf-8")
    levels = pyarrow.csv.read_csv(io.BytesIO(service.http.get(path, params={"format": "levels"}).content))
    assert levels.to_pydict() == tree.levels.to_pydict()


def test_a_tree_built_by_many_workers_is_the_one_that_threads_build(service):
    edges = ring(300, 6)
    job = service.run(service.upload(edges), method="girvan-newman")
    expected = partition(Graph.from_edges(edges), "girvan-newman")
    path = f"/v1/jobs/{job['id']}/result"
    assert service.get(path)["tasks"] == expected.summary.tasks > 4
    assert service.get(f"{path}/dendrogram")["linkage"] == Dendrogram.of(expected).linkage().tolist()


def test_the_pages_of_a_cut_share_one_task(monkeypatch):
    monkeypatch.setattr(recuts, "_cuts", {})
    monkeypatch.setattr(recuts, "REMEMBERED_VERTICES", 25)
    asked = []

    async def cut_dendrogram(result, k):
        asked.append(k)
        if k == 9:
            raise InputError("no worker")
        return [k]

    backend = SimpleNamespace(workers=SimpleNamespace(queries=SimpleNamespace(cut_dendrogram=cut_dendrogram)))
    result = StoredResult(StoredGraph(None, "graph", GraphSize(10, 9)), "result")

    async def pages(*counts):
        cuts = (recuts.cut_labels(backend, result, k) for k in counts)
        return await asyncio.gather(*cuts, return_exceptions=True)

    async def requests():
        assert await pages(2, 2, 3) == [[2], [2], [3]]
        # There is room for two cuts, so 4 displaces 3. A cut that failed is tried again.
        for k in (2, 4, 2, 3, 9, 9):
            await pages(k)

    asyncio.run(requests())
    assert asked == [2, 3, 4, 3, 9, 9]


def test_what_cannot_be_recut_is_refused(service, jobs):
    def get(job, rest=""):
        return service.http.get(f"/v1/jobs/{job}/result/dendrogram{rest}")

    assert "leiden keeps no dendrogram" in refusal(get(jobs["leiden"]), 422)
    assert "40 vertices" in refusal(get(jobs["halves"], "/41/assignments"), 422)
    assert "k" in refusal(get(jobs["halves"], "/0"), 422)
    assert "newick" in refusal(get(jobs["halves"], "?format=xml"), 422)
    refusal(get("job_nothing", "/2"), 404)


def test_two_results_are_compared(service, jobs):
    graph = Graph.from_edges(EDGES)
    expected = compare(partition(graph), partition(graph, "hierarchical", k=2))
    found = service.post("/v1/comparisons", {"first": jobs["leiden"], "second": jobs["halves"]})
    assert found == expected.model_dump()
    assert found["fraction_correct"] == 0.25


def test_a_result_is_compared_with_an_upload_that_is_not_kept(service, jobs):
    before = service.store.entries("uploads")
    raw = service.http.post("/v1/comparisons", params={"first": jobs["leiden"]}, content=TRUTH + "extra,c0\n")
    form = service.http.post(
        "/v1/comparisons", data={"first": jobs["leiden"]}, files={"file": ("t.csv", TRUTH)}
    )
    assert [(r.json()["nmi"], r.json()["vertices"], r.json()["only_in_second"]) for r in (raw, form)] == [
        (1, 40, 1),
        (1, 40, 0),
    ]
    assert set(service.store.entries("uploads")) <= set(before)


def test_comparisons_that_cannot_be_made_are_refused(service, jobs):
    def post(**request):
        return service.http.post("/v1/comparisons", **request)

    before, first = service.store.entries("uploads"), {"first": jobs["leiden"]}
    assert "second" in refusal(post(json=first), 422)
    assert "did you mean 'second'" in refusal(post(json=first | {"secnd": "x"}), 422)
    assert "object" in refusal(post(json=[1]), 422)
    refusal(post(json=first | {"second": "job_nothing"}), 404)
    assert "`first`" in refusal(post(content=TRUTH), 422)
    assert "empty" in refusal(post(params=first, content=""), 422)
    assert "no vertex in common" in refusal(post(params=first, content="vertex,community\nx,1\n"), 422)
    assert "t.csv" in refusal(post(params=first | {"filename": "t.csv"}, content="a,b,c\n1,2,3\n"), 422)
    assert set(service.store.entries("uploads")) <= set(before)
