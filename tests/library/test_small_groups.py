"""Small groups that are joined get all that they would one at a time."""

import pickle

import numpy as np
import pandas as pd
import pytest

import cutset
from cutset.core.multilevel import compiled
from cutset.library import group_results, groups, small_groups


@pytest.fixture(autouse=True)
def joining(monkeypatch):
    monkeypatch.setattr(compiled, "MANY_NETWORKS", 1)
    monkeypatch.setattr(small_groups, "BATCH_ROWS", 300)
    monkeypatch.setattr(small_groups, "MAX_EDGES", 150)
    monkeypatch.setattr(group_results, "_MOST_WARNINGS", 1000)


def both_ways(rows):
    return pd.concat([rows, rows.rename(columns={"source": "target", "target": "source"})])


def table(change=lambda rows, group: rows):
    """Return 40 groups of 1 to 200 rows, with loops and repeats, and with ids in common."""
    random, parts = np.random.default_rng(0), []
    for group in range(40):
        rows = int(200 ** random.random())
        ends = random.integers(rows // 2 + 2, size=(rows, 2))
        own = pd.DataFrame(ends, columns=["source", "target"]).assign(g=group)
        parts.append(change(own, group))
    return pd.concat(parts).sample(frac=1, random_state=0)


def weighted(rows, group):
    random = np.random.default_rng(group)
    weights = random.lognormal(0, 5, len(rows)) * 10.0 ** (group - 20) * (random.random(len(rows)) > 0.1)
    return rows.assign(weight=weights if group % 4 else 1.0)


def mirrored(rows, group):
    return both_ways(rows[rows.source < rows.target].drop_duplicates())


def text_ids(rows, group):
    prefix = "v" if group % 9 else "V"
    return rows.assign(source=prefix + rows.source.astype(str), target="v" + rows.target.astype(str))


def sometimes(change):
    return lambda rows, group: change(rows, group) if group % 7 == 3 else rows


CPM = {"objective": "cpm", "resolution": 0.3}
CASES = {
    "plain": (table(), {"seed": 5}),
    "fast": (table(), {"effort": "fast", "duplicates": "max", "directed": False}),
    "weighted": (table(weighted), {}),
    "weights ignored": (table(weighted), {"weighted": False, **CPM}),
    "directed": (table(weighted), {"directed": True, "duplicates": "mean", **CPM}),
    "bipartite": (table(weighted), {"bipartite": True}),
    "sides of two types": (
        table().astype({"target": str}).replace({"target": {"0": "x"}}),
        {"bipartite": True},
    ),
    "text": (table(text_ids), {}),
    "mirrored": (table(mirrored), CPM),
    "some mirrored": (table(sometimes(mirrored)), CPM),
    "hubs": (table(), {"max_degree": 1}),
    "bipartite hubs": (table(), {"max_degree": 2, "bipartite": True}),
    "repeats refused": (table(lambda rows, g: rows if g == 30 else rows[:1]), {"duplicates": "error"}),
    "bad rows": (table(lambda rows, g: rows.assign(weight=1 - 2 * (rows.source == g))), {}),
    "bad rows skipped": (
        table(lambda rows, g: rows.assign(weight=1 - 2 * (rows.source == g))),
        {"skip_bad_rows": True},
    ),
    "signed": (table(lambda rows, g: rows.assign(weight=1 - 2 * (rows.source == g))), {"signed": True}),
}


@pytest.mark.parametrize("case", CASES)
def test_joined_groups_get_what_they_would_one_at_a_time(monkeypatch, caplog, case):
    rows, options = CASES[case]
    monkeypatch.setattr(small_groups, "BATCH_ROWS", 10 if case == "repeats refused" else 300)
    joined = cutset.partition(rows, "leiden", group_by="g", threads=2, **options)
    logged = caplog.messages
    caplog.clear()
    monkeypatch.setattr(groups, "partition_small_groups", lambda *_: None)
    alone = cutset.partition(rows, "leiden", group_by="g", **options)
    assert joined._small_sizes and not alone._small_sizes
    assert joined.to_arrow().equals(alone.to_arrow(), check_metadata=True)
    assert logged == caplog.messages
    assert repr(joined.errors) == repr(alone.errors)
    for value, result in alone.items():
        assert joined[value].summary.model_dump(exclude={"timings"}) == result.summary.model_dump(
            exclude={"timings"}
        )


def test_results_that_are_made_on_request_serve_as_any_do():
    results = cutset.partition(table(), "leiden", group_by="g")
    assert results[3] is results[3] and 3 in results.graphs and results.get(40) is None
    assert results.to_arrow("all") == results.to_arrow() == pickle.loads(pickle.dumps(results)).to_arrow()
    assert sum(results.communities()["size"].to_pylist()) == len(results.to_pandas())
    with pytest.raises(cutset.InputError, match="seed must be a whole number"):
        cutset.partition(table(), "leiden", group_by="g", seed=-1)
