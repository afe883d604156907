"""`cutset.partition` with `group_by`."""

import numpy as np
import pandas as pd
import pytest

import cutset
from cutset.library import groups
from examples import events
from tests.support import BARBELL


def frame(**shifts):
    rows = [(name, u + shift, v + shift) for name, shift in shifts.items() for u, v in BARBELL]
    return pd.DataFrame(rows, columns=["tenant", "source", "target"])


@pytest.mark.parametrize("small_rows", [0, 10**6])
def test_each_group_gets_the_labels_that_it_would_alone(monkeypatch, small_rows):
    monkeypatch.setattr(groups, "_SMALL_ROWS", small_rows)
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.integers([5, 60, 60], size=(900, 3)), columns=["g", "source", "target"])
    results = cutset.partition(table, "leiden", group_by="g", seed=3, threads=2)
    alone = {
        g: cutset.partition(own[["source", "target"]], "leiden", seed=3) for g, own in table.groupby("g")
    }
    assert {g: found.to_dict() for g, found in results.items()} == {g: r.to_dict() for g, r in alone.items()}
    expected = pd.concat([result.to_pandas().assign(g=g) for g, result in alone.items()], ignore_index=True)
    pd.testing.assert_frame_equal(results.to_pandas(), expected[["g", "vertex", "community"]])
    sizes = results.communities().to_pandas().groupby("g")["size"].sum()
    assert sizes.tolist() == [len(result.labels) for result in alone.values()]


def test_one_failure_leaves_the_others_and_is_logged(caplog):
    table = frame(a=0, b=0).assign(weight=[1] * 13 + [-1])
    results = cutset.partition(table, "leiden", group_by="tenant")
    assert list(results) == ["a"] and "row 14" in str(results.errors["b"]) and results.get("b") is None
    assert "tenant='b': it has no result: row 14" in caplog.text
    with pytest.raises(cutset.InputError, match="no group has a result; tenant='a'"):
        cutset.partition(frame(a=0), "balanced", k=99, group_by="tenant")


def test_groups_come_and_go_and_each_has_its_own_stable_ids(tmp_path):
    first = cutset.partition(frame(a=0, b=0), "leiden", group_by="tenant", align_to={})
    first.write(tmp_path)
    for earlier in (first, tmp_path):
        second = cutset.partition(frame(a=3, c=0), "leiden", group_by="tenant", align_to=earlier)
        assert second["a"].stable_ids.tolist() == [1, 1, 1, 2, 2, 2]
        assert second["c"].stable_ids.tolist() == [0, 0, 0, 1, 1, 1]
    second.write(tmp_path)
    returned = cutset.partition(frame(a=0), "leiden", group_by="tenant", align_to=tmp_path)
    assert returned["a"].stable_ids.tolist() == [0, 0, 0, 1, 1, 1]
    with pytest.raises(cutset.ParameterError, match="the folder of its dataset"):
        cutset.partition(frame(a=0), "leiden", group_by="tenant", align_to=tmp_path / "misspelt")


def test_one_setting_recovers_the_rings_of_every_tenant(tmp_path):
    tenants = {"small": events.tenant(1500, 10, 1), "large": events.tenant(6000, 30, 2)}
    results = cutset.partition(
        events.write_events(tmp_path, tenants, range(3), 2),
        "leiden",
        group_by="tenant",
        source_column="account",
        target_column="device",
        bipartite=True,
        max_degree=200,
        objective="cpm",
        resolution=0.01,
        duplicates="max",
    )
    for name, tenant in tenants.items():
        found = [{id for side, id in members if side == "row"} for members in results[name].communities()]
        assert events.recovered(tenant.rings, found) >= 0.95
