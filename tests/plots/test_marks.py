"""Names, positions and colours that the user chooses."""

import pickle

import igraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import PathCollection
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import cutset
from cutset import InputError
from cutset.plots import node_link
from cutset.plots.style import GREY, PALETTE

PEER = nx.Graph([("d", "b"), ("b", "c"), ("c", "a")])
POINTS = {"d": (0, 0), "b": (4, 1), "c": (1, 3), "a": (2, 2)}
for node, (x, y) in POINTS.items():
    PEER.add_node(node, pos=(x, y), x=x, y=y, size=x / 2, title=f"${node}$")
nx.set_node_attributes(PEER, {"d": "_red", "b": "<b>", "c": "_red"}, "team")
del PEER.nodes["c"]["title"]


@pytest.fixture(scope="module")
def result():
    return cutset.partition(PEER, "leiden")


def dots(figure):
    return next(item for item in figure.axes[0].collections if isinstance(item, PathCollection))


@pytest.mark.parametrize("given", ["pos", ("x", "y"), "x,y", POINTS, np.array(list(POINTS.values()))])
def test_vertices_stand_where_they_are_put(result, given):
    drawn = dots(cutset.plot("graph", result, PEER, positions=given)).get_offsets()
    expected = np.array([POINTS[node] for node in result.ids])
    assert np.asarray(drawn) / drawn.max() == pytest.approx(expected / 4)


def test_groups_are_coloured_and_names_shown_as_typed(result):
    figure = cutset.plot("graph", result, PEER, names="title", colours="team")
    assert isinstance(figure, Figure) and pickle.loads(pickle.dumps(figure))._repr_png_().startswith(
        b"\x89PNG"
    )
    assert list(map(to_hex, dots(figure).get_facecolors())) == [GREY, PALETTE[1], PALETTE[0], PALETTE[0]]
    assert [text.get_text() for text in figure.legends[0].texts] == ["_red  (2)", "<b>  (1)", "others  (1)"]
    assert {text.get_text() for text in figure.axes[0].texts} == {"$a$", "$b$", "c", "$d$"}


def test_numbers_are_coloured_on_a_scale(result):
    figure = cutset.plot("graph", result, PEER, names=False, colours=pd.Series({"a": 1.5, "d": 4, "b": 1.5}))
    assert list(map(to_hex, dots(figure).get_facecolors())) == ["#440154", "#440154", GREY, "#fde725"]
    assert figure.axes[1].get_ylim() == (1.5, 4) and not figure.axes[0].texts


def test_other_pictures_take_names(result):
    figure = cutset.plot("adjacency", result, PEER, names={"a": "Ada"})
    assert "Ada" in {label.get_text() for axes in figure.axes for label in axes.get_yticklabels()}


def test_a_large_graph_with_positions_is_drawn_as_points(monkeypatch):
    monkeypatch.setattr(node_link, "MAX_VERTICES", 5)
    monkeypatch.setattr(node_link, "MAX_PLACED", 8)
    ring = igraph.Graph.Ring(12)
    found = cutset.partition(ring, "leiden")
    figure = cutset.plot("graph", found, ring, positions=ring.layout_circle())
    assert len(dots(figure).get_offsets()) == 8 and "8 of the vertices" in figure.get_supxlabel()
    with pytest.raises(InputError, match="colours need positions"):
        cutset.plot("graph", found, ring, colours="community")


@pytest.mark.parametrize(
    ("kind", "marks", "message"),
    [
        ("graph", {"colours": "teem"}, "did you mean 'team'"),
        ("graph", {"colours": "pos"}, "must be text or numbers"),
        ("graph", {"colours": [0, 0, 1, 1]}, "own order"),
        ("graph", {"names": {"z": "Zed"}}, "for no vertex"),
        ("graph", {"positions": {"a": (0, 1)}}, "3 of the vertices have no position, such as 'b'"),
        ("graph", {"positions": "team"}, "two numbers"),
        ("graph", {"positions": dict.fromkeys(PEER, (1, 2, 3))}, "two numbers"),
        ("sizes", {"colours": "team"}, "for the picture graph"),
        (PEER, {}, "kind of picture comes first"),
    ],
)
def test_marks_that_cannot_be_drawn_are_refused(result, kind, marks, message):
    with pytest.raises(InputError, match=message):
        cutset.plot(kind, result, PEER, **marks)
