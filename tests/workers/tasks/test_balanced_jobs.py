"""`balanced` on a cluster, with vertex weights from a file."""

import networkx as nx

from cutset.core import Graph, partition


def as_metis(graph, weights):
    rows = ([weights[vertex], *(other + 1 for other in graph[vertex])] for vertex in graph)
    return f"{len(graph)} {graph.size()} 010\n" + "".join(" ".join(map(str, row)) + "\n" for row in rows)


def test_its_tasks_give_the_labels_of_the_library(service):
    grid = nx.convert_node_labels_to_integers(nx.grid_2d_graph(80, 90))
    weights, params = [vertex % 5 for vertex in grid], {"k": 70, "effort": "strong"}
    job = service.run(service.upload(as_metis(grid, weights), "grid.graph"), method="balanced", params=params)
    expected = partition(Graph.from_networkx(grid).with_vertex_weights(weights), "balanced", **params)
    assert service.labels(job) == dict(enumerate(expected.labels.tolist(), 1))
    assert job["summary"]["details"] == expected.summary.details
    assert job["summary"]["tasks"] == expected.summary.tasks > 5


def test_a_vertex_too_heavy_fails_the_job_by_name(service):
    graph = service.upload(as_metis(nx.path_graph(3), [1, 8, 1]), "path.graph")
    job = service.finish(service.submit(graph, method="balanced"), "failed")
    assert "vertex 2 weighs 8" in str(job["error"])
