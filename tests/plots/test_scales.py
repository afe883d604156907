"""The picture of the scales that `auto` tried, and `auto` in a sweep."""

import pytest

from cutset.core import Graph, InputError, partition
from cutset.plots import plot, plot_sweep
from tests.harness import ring
from tests.plots.test_drawing import texts
from tests.support import karate, random_edges, without_warnings


@without_warnings
@pytest.mark.parametrize("resolution", [None, 0, 2.5])
def test_each_pane_has_its_column_with_the_chosen_scale_marked(resolution):
    result = partition(Graph.from_edges(ring()), resolution=resolution)
    rows, chosen = result.tables["scales"].to_pylist(), result.summary.details["resolution"]
    picture = plot("scales", result)
    for axes, name in zip(picture.figure().axes, ("evidence", "stability", "communities"), strict=True):
        curve, _, marker, *_ = axes.lines
        points = [[row["resolution"], row[name]] for row in rows if row[name] is not None]
        assert curve.get_xydata().tolist() == points and list(marker.get_xdata()) == [chosen] * 2
    assert f"{'Chosen' if resolution is None else 'Given'}: {chosen:.4g}" in texts(picture)


def test_a_caption_says_when_the_communities_are_not_significant():
    assert "not significant" in plot("sizes", partition(Graph.from_edges(random_edges()))).caption
    assert "not significant" not in plot("sizes", partition(karate())).caption
    with pytest.raises(InputError, match="that takes auto"):
        plot("scales", partition(karate(), "leiden"))


def test_in_a_sweep_auto_stands_at_the_resolution_that_it_chose():
    runs = [*(partition(karate(), "leiden", resolution=value) for value in (0.5, 4)), partition(karate())]
    leiden, auto = plot_sweep(runs).figure().axes[0].lines
    assert list(leiden.get_xdata()) == [0.5, 4]
    assert auto.get_xydata().tolist() == [[runs[2].summary.details["resolution"], runs[2].modularity]]
