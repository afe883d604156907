"""Communities that get their stable ids back."""

from dataclasses import replace
from functools import cache, reduce

import numpy as np
import pyarrow as pa
import pytest

from cutset.core import Graph, partition
from cutset.core.results.alignment import MAX_ABSENT_RUNS, NO_EARLIER_RUN, align_to
from cutset.core.results.levels import name_at
from tests.support import BARBELL


@cache
def any_result():
    return partition(Graph.from_edges(BARBELL), "leiden")


def night(vertices, *levels):
    """Return a result that gives these vertices these labels."""
    labels, *lower = (np.unique(level, return_inverse=True)[1] for level in levels)
    columns = {name_at(level): own for level, own in enumerate(lower, 2)}
    return replace(any_result(), vertices=pa.table({"vertex": vertices}), labels=labels, columns=columns)


def series(*nights):
    """Align each night to the one before, and return the last. A night may be groups of letters."""

    def as_result(given):
        if not isinstance(given, str):
            return given
        pairs = [(vertex, label) for label, group in enumerate(given.split()) for vertex in group]
        return night(*map(list, zip(*pairs, strict=True)))

    return reduce(lambda last, given: align_to(as_result(given), last), nights, pa.table(NO_EARLIER_RUN))


def ids(result):
    return "".join(map(str, result.stable_ids))


@pytest.mark.parametrize("absent", range(1, MAX_ABSENT_RUNS + 2))
def test_a_community_returns_after_missing_up_to_three_runs(absent):
    last = series("abc def", *["abc"] * absent, "abc defg")
    kind, label = ("returned", 1) if absent <= 3 else ("born", 2)
    assert last.tables["changes"].to_pylist() == [{"kind": kind, "before": [], "after": [label], "size": 4}]
    assert len(last.tables["dormant"]) == last.summary.dormant.rows == 0


def test_the_table_has_the_former_members():
    last = series("abc de fg", "abc fg", "a fg")
    assert last.tables["dormant"].to_pydict() == {
        "vertex": list("abcde"),
        "stable_id": [0, 0, 0, 1, 1],
        "level": [1] * 5,
        "absent_runs": [1, 1, 1, 2, 2],
    }
    assert last.summary.dormant.model_dump() == {"rows": 5, "id_bytes": 5}
    assert "dormant" not in last.unaligned().tables and last.unaligned().summary.dormant is None


@pytest.mark.parametrize(
    ("nights", "expected"),
    [
        pytest.param(("abcde fghi", "abcdefghi", "abc fghi"), "0001111", id="the smaller was merged"),
        pytest.param(("abcde fghi", "abcdefghi", "abcfghi"), "0000000", id="they stay merged"),
        pytest.param(("abcde fghi", "a fghi", "bcde afghi"), "000011111", id="its remnant left it"),
        pytest.param(("abcdefg", "a", "a bcdefg"), "1000000", id="its remnant stays apart"),
        pytest.param(("abcdefg", "ab", "abcdefg", "ab cdefg"), "1100000", id="its remnant splits off later"),
        pytest.param(
            ("abcdefghij", "abcd efg hij", "abcd efghij"), "0000222222", id="two of its parts merge"
        ),
        pytest.param(("abcdefg xy", "xy", "a xy"), "211", id="one member is no return"),
    ],
)
def test_an_id_goes_to_the_community_that_is_most_like_its_owner(nights, expected):
    assert ids(series(*nights)) == expected


def test_a_return_from_a_merger_is_also_a_split():
    events = series("abcde fghi", "abcdefghi", "abcde fghi").tables["changes"].to_pylist()
    assert [(event["kind"], event["after"]) for event in events] == [("returned", [1]), ("split", [0, 1])]


def test_ids_of_another_type_on_the_bad_night_do_not_matter():
    good = night([1, 2, 3, 4], [0, 0, 1, 1])
    assert ids(series(good, night(["x", "1"], [0, 0]), night([9], [0]), good)) == "0011"


def test_a_run_in_the_middle_of_a_series_takes_the_later_run_s_ids():
    earlier, later = series("ab"), series("ab", "ab cd ef")
    result = align_to(series("ab ef gh").unaligned(), earlier, later=later, unused_id=7)
    assert (ids(result), result.summary.alignment.born) == ("002277", 2)


def bad_night(random, vertices, top):
    """Return what a broken source might make of a partition."""
    kind = random.integers(4)
    if kind == 0:
        few = np.sort(random.choice(vertices, 10, replace=False))
        return night(few, random.integers(5, size=10))
    if kind == 1:
        return night(vertices, random.integers(random.integers(1, 8), size=top.max() + 1)[top])
    if kind == 2:
        return night(vertices, vertices)
    return night(vertices + len(vertices), top)


@pytest.mark.parametrize("seed", range(40))
def test_every_id_of_every_level_comes_back_after_bad_nights(seed):
    random = np.random.default_rng(seed)
    top = random.permutation(np.repeat(np.arange(40), random.integers(8, 40, size=40)))
    vertices = np.arange(len(top))
    halves = np.argsort(np.argsort(top)) % 2
    good = night(vertices, top, 2 * top + halves)
    bad = [bad_night(random, vertices, top) for _ in range(random.integers(1, MAX_ABSENT_RUNS + 1))]
    first, last = series(good), series(good, *bad, good)
    for name in ("stable_id", "level_2_stable_id"):
        assert last.columns[name].tolist() == first.columns[name].tolist()


@pytest.mark.parametrize("seed", range(15))
def test_along_any_series_ids_are_distinct_and_accounted_for(seed):
    random, earlier = np.random.default_rng(seed), pa.table(NO_EARLIER_RUN)
    base, held = random.integers(12, size=60), [set()]
    for _ in range(10):
        kept = np.flatnonzero((random.random(12) < 0.7)[base] & (random.random(60) < 0.9) | (base == base[0]))
        joined = np.where(random.random(12) < 0.2, 0, np.arange(12))[base[kept]]
        labels = np.where(random.random(len(kept)) < 0.15, random.integers(16, size=len(kept)), joined)
        result = align_to(night(kept, labels), earlier)
        now, used, recent = (
            set(result.stable_ids),
            set().union(*held),
            set().union(*held[-MAX_ABSENT_RUNS - 1 :]),
        )
        assert len(now) == result.labels.max() + 1 and now & used <= recent
        events = result.tables["changes"].to_pylist()
        assert {event["after"][0] for event in events if event["kind"] == "returned"} == now & used - held[-1]
        assert not now & {event["before"][0] for event in events if event["kind"] == "ended"}
        assert result.summary.alignment.continued == len(now & held[-1])
        dormant = result.tables["dormant"]
        assert len(dormant.group_by(["vertex", "absent_runs"]).aggregate([])) == len(dormant)
        assert set(dormant["stable_id"].to_pylist()) >= set().union(*held[-MAX_ABSENT_RUNS:]) - now
        earlier = result
        held.append(now)
