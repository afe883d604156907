"""What the pictures show, checked against networkx and SciPy, and that any id shows as typed."""

import io
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from xml.etree import ElementTree

import matplotlib
import networkx as nx
import numpy as np
import pytest
from matplotlib.font_manager import fontManager
from matplotlib.image import imread
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist

from cutset.core import Graph, InputError, ParameterError, partition
from cutset.plots import KINDS, available_kinds, matrices, plot, plot_sweep
from cutset.plots.dendrogram import lay_out
from cutset.plots.eigenvector import find_cuts
from cutset.plots.node_link import weights_between
from cutset.plots.style import PALETTE
from cutset.plots.text import choose_fonts, legible
from tests.support import karate, without_warnings

IDS = ["<script>", "$x$", "东京", "=1+1", "a/b?c", "_$\\frac{$ & 서울"]
METHOD_FOR = {
    "eigenvector": "fiedler",
    "dendrogram": "hierarchical",
    "annealing": "annealing",
    "ensemble": "ensemble",
    "scales": "auto",
}
CORNERS = {
    "one vertex": Graph.from_edges([], vertices=["only"]),
    "no edges": Graph.from_edges([], vertices=range(3)),
    "a loop and a sink": Graph.from_edges([(0, 0, 1e-12), (0, 1, 1e12), (2, 1, 1)], directed=True),
    "bipartite": Graph.from_edges([(0, 0), (0, 1), (1, 1), (2, 2)], bipartite=True),
}


def triangles(ids):
    return Graph.from_edges((ids[u], ids[v]) for u, v in nx.barbell_graph(3, 0).edges)


def picture_of(kind, graph):
    return plot(kind, partition(graph, METHOD_FOR.get(kind, "leiden"), threads=1), graph)


def texts(picture):
    tree = ElementTree.fromstring(picture.render("svg"))
    assert not tree.findall(".//{*}script")
    return [element.text for element in tree.iterfind(".//{*}text")]


@cache
def weighted(directed, order):
    """Return a random graph with loops, sinks and lone vertices, and its dense matrix from networkx."""
    random = np.random.default_rng(order)
    source = nx.gnm_random_graph(order, 2 * order, seed=1, directed=directed)
    source.add_edges_from([(0, 0), (5, 5)])
    for *_, data in source.edges(data=True):
        data["weight"] = random.uniform(0.5, 3)
    return Graph.from_networkx(source), source


@pytest.mark.parametrize("kind", ["graph", "adjacency", "eigenvector", "dendrogram"])
def test_ids_show_as_typed(kind):
    assert set(IDS) <= set(texts(picture_of(kind, triangles(IDS))))


def test_png_has_east_asian_glyphs_without_the_machines_fonts(monkeypatch):
    choose_fonts(["东"])
    shipped = [
        font
        for font in fontManager.ttflist
        if font.fname.startswith((sys.prefix, matplotlib.get_data_path()))
    ]
    monkeypatch.setattr(fontManager, "ttflist", shipped)
    assert choose_fonts(IDS) == (["DejaVu Sans", "Noto Sans CJK JP"], set())
    # Boxes in place of the glyphs would be the same picture.
    first, second = (
        picture_of("graph", triangles([*"abcde", name])).render("png") for name in ("东京", "北京")
    )
    assert (imread(io.BytesIO(first)) != imread(io.BytesIO(second))).any()
    thai = picture_of("graph", triangles([*"abcde", "ก"]))
    assert "ก" in texts(thai)
    assert "\\u0e01" in [text.get_text() for text in thai.figure().axes[0].texts]


def test_control_characters_are_escaped_and_long_names_shortened():
    assert legible("a\0\n\ufffeb", ()) == "a\\x00\\n\\ufffeb"
    assert legible("a" * 100 + "z" * 100, ()) == "a" * 20 + "…" + "z" * 19


def test_long_names_leave_the_matrix_its_room():
    figure = picture_of("adjacency", triangles(["东京" * 30 + letter for letter in "abcdef"])).figure()
    assert figure.axes[0].get_window_extent().width > 3 * figure.dpi


@pytest.mark.parametrize("matrix", ["adjacency", "laplacian", "transition"])
@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("order", [30, 2 * matrices.BINS])
def test_cells_are_sums_of_the_matrix(matrix, directed, order, monkeypatch):
    monkeypatch.setattr(matrices, "ARCS_PER_BLOCK", 50)
    graph, source = weighted(directed, order)
    result = partition(graph, threads=1)
    expected = nx.to_numpy_array(source, range(order))
    if matrix == "laplacian":
        expected = nx.laplacian_matrix(source, range(order)).toarray()
    if matrix == "transition":
        expected += np.diag(expected.sum(axis=1) == 0)
        expected /= expected.sum(axis=1, keepdims=True)
    before, after = matrices.panels(matrix, result, graph)
    assert before.rows.tolist() == sorted(after.rows) == list(range(order))
    assert (np.diff(result.labels[after.rows]) >= 0).all()
    for panel in (before, after):
        bins = len(panel.cells)
        blocks = expected[np.ix_(panel.rows, panel.columns)].reshape(bins, order // bins, bins, -1)
        assert panel.cells == pytest.approx(blocks.sum(axis=(1, 3)), abs=1e-12)


def test_a_bipartite_graph_shows_its_table():
    table = np.array([[1, 0, 2, 0, 1], [0, 3, 0, 1, 0], [4, 0, 1, 0, 0]])
    graph = Graph.from_scipy(table)
    before, after = matrices.panels("adjacency", partition(graph), graph)
    assert before.cells.tolist() == table.tolist()
    assert after.cells.tolist() == table[np.ix_(after.rows, after.columns - 3)].tolist()


def test_an_eigenvector_order_makes_a_shuffled_path_banded():
    path = np.random.default_rng(0).permutation(30)
    graph = Graph.from_edges(np.column_stack([path[1:], path[:-1]]))
    _, after = matrices.panels("adjacency", partition(graph, "fiedler", k=2, split="sign"), graph)
    assert after.cells.tolist() == (np.eye(30, k=1) + np.eye(30, k=-1)).tolist()


def test_the_cut_of_a_sign_split_is_where_the_vector_passes_zero():
    result = partition(karate(), "fiedler", k=2, split="sign")
    axes = plot("eigenvector", result).figure().axes[0]
    (cut,) = (line for line in axes.lines if line.get_linestyle() == "--")
    assert cut.get_xdata()[0] == np.count_nonzero(result.columns["vector"] < 0) - 0.5
    assert axes.collections[0].get_offsets()[:, 1].tolist() == sorted(result.columns["vector"])


def test_cuts_allow_for_strays_but_not_for_mixtures():
    labels = np.repeat([1, 0, 2], [20, 30, 10])
    assert find_cuts(labels).tolist() == [20, 50]
    labels[[5, 25]] = 0, 1
    assert find_cuts(labels).tolist() == [20, 50]
    labels[:50] = np.arange(50) % 2
    assert find_cuts(labels).tolist() == [50]


def test_the_cut_of_a_dendrogram_crosses_a_branch_of_each_community():
    axes = plot("dendrogram", partition(karate(), "girvan-newman", k=4)).figure().axes[0]
    cut, branches = axes.lines[0].get_xdata()[0], axes.collections[0]
    crossing = [
        matplotlib.colors.to_hex(colour)
        for ((start, _), (end, _)), colour in zip(branches.get_segments(), branches.get_colors(), strict=True)
        if start < cut <= end
    ]
    assert sorted(crossing) == sorted(PALETTE[:4])


def test_a_large_tree_keeps_just_its_large_branches():
    linkage = hierarchy.linkage(np.random.default_rng(0).random((500, 2)), "average")
    nodes = hierarchy.to_tree(linkage, rd=True)[1]
    forks = [node for node in nodes[500:] if min(node.left.count, node.right.count) >= 20]
    drawing = lay_out(linkage, merges_made=495, cut=linkage[494, 2], min_size=20)
    assert len(drawing.tip_sizes) == len(forks) + 1 and min(drawing.tip_sizes) >= 20
    assert sorted(x for (x, y), (_, v) in drawing.lines if y != v) == sorted(node.dist for node in forks)


def test_a_tree_that_is_one_long_path_needs_no_recursion():
    count = 50_000
    steps = np.arange(count - 1)
    linkage = np.column_stack([np.append(0, count + steps[:-1]), steps + 1, steps + 1.0, steps + 2])
    assert lay_out(linkage, merges_made=10, cut=10.5, min_size=400).tip_sizes == [count]


@pytest.mark.parametrize("directed", [False, True])
def test_links_on_the_map_are_cuts(directed):
    graph, source = weighted(directed, 30)
    result = partition(graph, threads=1)
    groups = result.communities()[:3]
    expected = [
        [(one != other) * nx.cut_size(source, one, other, "weight") for one in groups] for other in groups
    ]
    assert weights_between(result, graph, 3) == pytest.approx(np.array(expected))


def test_a_drawn_graph_keeps_its_communities_together():
    graph = Graph.from_networkx(nx.ring_of_cliques(6, 8))
    result = partition(graph)
    points = plot("graph", result, graph).figure().axes[0].collections[1].get_offsets()
    gaps = cdist(points, points) + np.diag(np.full(48, np.inf))
    assert gaps.min() > 5
    assert (result.labels[gaps.argmin(axis=1)] == result.labels).all()


def test_a_large_graph_is_mapped_and_binned():
    graph = Graph.from_edges(np.arange(200_000).reshape(-1, 2))
    result = partition(graph, threads=1)
    pictures = [plot(kind, result, graph) for kind in ("graph", "sizes", "laplacian")]
    assert pictures[0].title == "Map of communities"
    assert all(len(picture.render("svg")) < 400_000 for picture in pictures)


def test_sizes_and_traces_are_the_results_own():
    result = partition(karate(), "annealing", restarts=3, sweeps=20)
    assert [bar.get_height() for bar in plot("sizes", result).figure().axes[0].patches] == [12, 11, 6, 5]
    panes = {axes.get_label(): axes for axes in plot("annealing", result).figure().axes}
    assert panes["best"].lines[0].get_ydata()[-1] == pytest.approx(result.modularity)
    assert len(panes["current"].collections[0].get_segments()) == 2


def test_the_ensembles_trace_has_its_own_picture():
    result = partition(karate(), "ensemble", rounds=20)
    search, spread = plot("ensemble", result).figure().axes
    assert search.lines[1].get_ydata()[-1] == pytest.approx(result.modularity)
    assert spread.patches[0].get_data().values.sum() == 34
    with pytest.raises(InputError, match="no annealing picture"):
        plot("annealing", result)


@pytest.mark.parametrize("name", CORNERS)
@without_warnings
def test_corner_cases_are_drawn(name):
    for kind in KINDS:
        picture = picture_of(kind, CORNERS[name])
        assert picture.title in texts(picture)


def test_a_sweep_pools_seeds_and_has_a_curve_for_each_graph():
    graphs = {"_$a$": karate(), "东京": triangles(range(6))}
    runs = {
        (name, resolution, seed): partition(graph, resolution=resolution, seed=seed)
        for name, graph in graphs.items()
        for resolution in (4, 0.5, 1)
        for seed in (0, 1)
    }
    picture = plot_sweep(runs.values(), graphs=[name for name, *_ in runs])
    assert {"Sweep over resolution", *graphs} <= set(texts(picture))
    for axes, figure in zip(picture.figure().axes, ("modularity", "communities"), strict=True):
        for line, name in zip(axes.lines, graphs, strict=True):
            assert list(line.get_xdata()) == [0.5, 1, 4]
            pooled = [[getattr(runs[name, x, seed].summary, figure) for seed in (0, 1)] for x in (0.5, 1, 4)]
            assert line.get_ydata() == pytest.approx(np.mean(pooled, axis=1))


def test_a_sweep_over_methods_has_one_series():
    runs = [partition(karate(), method) for method in ("leiden", "fiedler", "hierarchical")]
    (line,) = plot_sweep(runs).figure().axes[0].lines
    assert list(line.get_ydata()) == [run.modularity for run in runs]


def test_threads_and_the_users_settings_do_not_change_a_picture():
    pictures = [picture_of(kind, triangles(IDS)) for kind in ("graph", "sizes")]
    alone = [picture.render("svg") for picture in pictures]
    with matplotlib.rc_context({"text.usetex": True, "svg.fonttype": "path"}), ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda picture: picture.render("svg"), 2 * pictures)) == 2 * alone
        assert matplotlib.rcParams["text.usetex"]


def test_refusals_name_the_cause(tmp_path):
    result = partition(karate())
    assert {"dendrogram", "eigenvector", "annealing", "ensemble", "scales"} == KINDS.keys() - {
        kind.name for kind in available_kinds(())
    }
    for error, words, call in (
        (ParameterError, "did you mean 'sizes'", lambda: plot("size", result)),
        (InputError, "girvan-newman or hierarchical", lambda: plot("dendrogram", result)),
        (ParameterError, "needs the graph", lambda: plot("adjacency", result)),
        (InputError, "not of this graph", lambda: plot("graph", result, triangles(IDS))),
        (ParameterError, "must end in", lambda: plot("sizes", result).save(tmp_path / "a.gif")),
        (ParameterError, "did you mean 'resolution'", lambda: plot_sweep([result], by="resolutoin")),
        (InputError, "at least one", lambda: plot_sweep([])),
    ):
        with pytest.raises(error, match=words):
            call()
    assert not list(tmp_path.iterdir())
