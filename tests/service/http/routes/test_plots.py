"""Pictures over HTTP, and the files of the pages."""

import psutil

from cutset.core import Graph, partition
from cutset.plots import plot
from tests.harness import ENDLESS, refusal, ring
from tests.support import BARBELL, cutset


def test_a_worker_draws_what_the_library_draws(service):
    job = service.run(service.upload(), method="girvan-newman")
    route = f"/v1/jobs/{job['id']}/result/plots"
    kinds = [item["kind"] for item in service.get(route)["items"]]
    assert "dendrogram" in kinds and "annealing" not in kinds
    graph = Graph.from_edges(BARBELL)
    result = partition(graph, "girvan-newman")
    svg, png = service.http.get(f"{route}/dendrogram"), service.http.get(f"{route}/adjacency?format=png")
    assert (svg.headers["content-type"], svg.content) == (
        "image/svg+xml",
        plot("dendrogram", result).render(),
    )
    assert png.headers["content-type"] == "image/png"
    assert png.content == plot("adjacency", result, graph).render("png")
    assert "default-src 'none'" in svg.headers["content-security-policy"]
    assert service.http.get(svg.url, headers={"If-None-Match": svg.headers["etag"]}).status_code == 304
    if psutil.LINUX:
        mapped = psutil.Process(service.process.pid).memory_maps()
        assert not [region.path for region in mapped if "matplotlib" in region.path]

    assert "did you mean 'sizes'" in refusal(service.http.get(f"{route}/size"), 404)
    assert "no annealing picture" in refusal(service.http.get(f"{route}/annealing"), 404)
    assert "format" in refusal(service.http.get(f"{route}/sizes?format=gif"), 422)
    assert "job_none" in refusal(service.http.get("/v1/jobs/job_none/result/plots/sizes"), 404)


def test_a_batch_has_a_sweep(service, tmp_path):
    graphs = [service.upload(name=name)["id"] for name in ("<b>$x$", "东京")]
    batch = service.finish(service.post("/v1/batches", {"graphs": graphs, "grid": {"resolution": [1, 9]}}))
    route = f"/v1/batches/{batch['id']}/plots/sweep"
    drawn = service.http.get(route).text
    assert all(words in drawn for words in ("Sweep over resolution", ">&lt;b&gt;$x$<", ">东京<"))
    assert "did you mean 'graph'" in refusal(service.http.get(route, params={"by": "grahp"}), 422)
    out = tmp_path / "sweep.svg"
    done = cutset("plot", "sweep", "--batch", batch["id"], "--by", "graph", "--url", service.url, "-o", out)
    assert done.returncode == 0, done.stderr
    assert "Sweep over graph" in out.read_text()


def test_there_is_nothing_to_draw_before_a_job_succeeds(service):
    batch = service.post("/v1/batches", {"graphs": [service.upload(ring())["id"]], **ENDLESS})
    service.post(f"/v1/batches/{batch['id']}/cancel")
    service.finish(batch, "cancelled")
    (job,) = service.get("/v1/jobs", batch=batch["id"])["items"]
    assert "nothing to draw" in refusal(service.http.get(f"/v1/batches/{batch['id']}/plots/sweep"), 409)
    assert "cancelled" in refusal(service.http.get(f"/v1/jobs/{job['id']}/result/plots/sizes"), 409)


def test_the_pages_serve_only_their_own_files(service):
    policy = service.http.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert service.http.get("/assets/main.js").headers["content-type"].startswith("text/javascript")
    for name in ("app.py", "..%2Fapp.py", "%2E%2E"):
        refusal(service.http.get(f"/assets/{name}"), 404)
