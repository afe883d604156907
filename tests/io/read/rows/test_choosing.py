"""`where`, windows and `skip_bad_rows`, in each format of table."""

import json
from collections import Counter
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import duckdb
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from deltalake import write_deltalake

from cutset.core.errors import InputError, ParameterError
from cutset.io import ReadOptions, import_graph, read_graph
from tests.io.read.test_sharded import same_both_ways, small_chunks  # noqa: F401
from tests.io.read.writers import edges_of, saved

START = datetime(2026, 12, 1, tzinfo=UTC)


def events(rows=120):
    random = np.random.default_rng(0)

    def with_nulls(values):
        return [None if random.random() < 0.1 else value for value in values]

    times = [START + timedelta(hours=2 * row) for row in range(rows)]
    return pa.table(
        {
            "source": random.integers(12, size=rows),
            "target": random.integers(20, 32, size=rows),
            "amount": with_nulls((random.integers(-8, 9, size=rows) / 2).tolist()),
            "tenant": with_nulls(random.choice(["acme", "o'neil", "007", "7"], rows).tolist()),
            "paid": with_nulls((random.random(rows) < 0.5).tolist()),
            "ts": pa.array(with_nulls(times), pa.timestamp("us")),
            "day": [time.date() for time in times],
        }
    )


def write_json_lines(table, path):
    path.write_text("".join(json.dumps(row, default=str) + "\n" for row in table.to_pylist()))


def write_workbook(table, path):
    book = openpyxl.Workbook()
    for row in [table.column_names, *(list(row.values()) for row in table.to_pylist())]:
        book.active.append(row)
    book.save(path)


def by_day(options):
    def write(table, path):
        duckdb.from_arrow(table).query("t", f"copy t to '{path}' ({options}, partition_by (day))")

    return write


WRITERS = {
    "t.parquet": lambda table, path: pq.write_table(table, path, row_group_size=10),
    "int96.parquet": lambda table, path: pq.write_table(table, path, use_deprecated_int96_timestamps=True),
    "t.arrow": pyarrow.feather.write_feather,
    "t.csv": pyarrow.csv.write_csv,
    "t.jsonl": write_json_lines,
    "t.xlsx": write_workbook,
    "hive": by_day("format parquet"),
    "hive-csv": by_day("format csv"),
    "hive-json": by_day("format json"),
    "delta": lambda table, path: write_deltalake(path, table, partition_by=["day"]),
}
CONDITIONS = [
    "amount > 0",
    "amount between -1.5 and 2 and tenant != 'acme'",
    "amount in (1, 2.5, 0) AND source <> 3",
    "tenant in ('007', 'o''neil')",
    "tenant not in ('7') and source >= 2.5",
    "((tenant is null) and source > 0)",
    '"amount" is not null and paid = true',
    "day >= '2026-12-03' and day < date '2026-12-06' and target < 1e30",
    "day in ('2026-12-02', '2026-12-09')",
    "ts <= '2026-12-04 06:00:00' and ts > '2026-12-02T10:00:00'",
]


def by_duckdb(table, condition):
    rows = duckdb.from_arrow(table).filter(condition).select("source, target").fetchall()
    return dict(Counter(map(frozenset, rows)))


@pytest.mark.parametrize("name", WRITERS)
def test_every_format_gives_the_rows_that_duckdb_does(name, tmp_path):
    WRITERS[name](table := events(), path := tmp_path / name)
    for condition in CONDITIONS:
        assert edges_of(read_graph(path, where=condition)) == by_duckdb(table, condition), condition
    window = {"window": "3d", "until": "2026-12-07"}
    for column in ("ts", "day"):
        expected = by_duckdb(table, f"{column} >= '2026-12-04' and {column} < '2026-12-07' and amount > 0")
        assert edges_of(read_graph(path, time_column=column, where=["amount > 0"], **window)) == expected
    with pytest.raises(InputError, match="no row is left: none has ts >= 2020"):
        read_graph(path, time_column="ts", window="1d", until="2020-01-05")


@pytest.mark.parametrize("name", ["t.parquet", "t.csv"])
def test_shards_give_the_same_graph_and_report(name, tmp_path):
    WRITERS[name](events(), path := tmp_path / name)
    options = {"where": "day != '2026-12-03'", "weight_column": "amount", "skip_bad_rows": True}
    options |= {"max_degree": 3, "bipartite": True}
    report = same_both_ways(path, time_column="ts", window="7d", until="2026-12-09", **options)
    assert report.hubs
    assert report.bad_rows
    assert report.rows + report.bad_rows + report.filtered_rows == 120


def chosen(tmp_path, values, **options):
    """Return the numbers of the rows that are chosen by a column `x`, whatever the size of the row groups."""
    table = pa.table({"source": range(len(values)), "target": [-1] * len(values), "x": values})
    found = []
    for size in (1, 2, 100):
        pq.write_table(table, tmp_path / "t.parquet", row_group_size=size)
        found.append(read_graph(tmp_path / "t.parquet", **options).ids.tolist()[1:])
    assert found[0] == found[1] == found[2]
    return found[0]


END = datetime(2026, 12, 10, tzinfo=UTC)
AROUND = [END + timedelta(days=days, seconds=seconds) for days in (-1, 0) for seconds in (-1, 0)]
SECONDS = [int(time.timestamp()) for time in AROUND]
DELHI = timezone(timedelta(hours=5, minutes=30))


@pytest.mark.parametrize(
    "times",
    [
        *(
            pa.array(AROUND, pa.timestamp(unit, zone))
            for unit in ("s", "ns")
            for zone in (None, "Asia/Tokyo")
        ),
        *([seconds * 1000**power for seconds in SECONDS] for power in range(4)),
        [seconds * 1000**power for power, seconds in enumerate(SECONDS)],
        [seconds + 0.5 for seconds in SECONDS],
        list(map(str, SECONDS)),
        list(map(Decimal, SECONDS)),
        [time.astimezone(DELHI).isoformat() for time in AROUND],
        [f"{time:%Y-%m-%dT%H:%M:%S}.123456789Z" for time in AROUND],
        [f"{time:%Y/%m/%d %H:%M:%S} UTC" for time in AROUND],
        ["2026-12-08", "2026-12-08T19:00-05:00", str(SECONDS[2]), "2026-12-10 00:00"],
        [time.date() for time in AROUND],
        [int(f"{time:%Y%m%d}") for time in AROUND],
        pa.array([f"{time:%Y-%m-%d}" for time in AROUND]).dictionary_encode(),
    ],
)
def test_a_window_has_its_start_and_not_its_end_however_times_are_written(times, tmp_path):
    assert chosen(tmp_path, times, time_column="x", window=timedelta(1), until=END.date()) == [1, 2]


@pytest.mark.parametrize("until", ["2026-12-10T00:00+09:00", "2026-12-10T02:30Z", "2026-12-10T23:00-08:00"])
def test_a_window_takes_the_dates_that_have_ended_where_until_is(until, tmp_path):
    days = [date(2026, 12, day) for day in range(7, 12)]
    for column in (days, list(map(str, days)), [int(f"{day:%Y%m%d}") for day in days]):
        assert chosen(tmp_path, column, time_column="x", window="2 days", until=until) == [1, 2]


def test_a_window_ends_now_by_default(tmp_path):
    times = [datetime.now(UTC) + timedelta(minutes=minutes) for minutes in (-100, -80, 10)]
    assert chosen(tmp_path, times, time_column="x", window="1h30m") == [1]


@pytest.mark.parametrize(
    ("values", "where", "rows"),
    [
        ([2**63 - 1, 2**63 - 2], f"x = {2**63 - 2}", [1]),
        (pa.array([2**64 - 1, 1], pa.uint64()), f"x > {2**63} and x > -1", [0]),
        (pa.array([1, 100], pa.int8()), "x < 1000 and x not in (1, 1.5, 300)", [1]),
        (pa.array([0.1, 0.2], pa.float32()), "x <= 0.1", [0]),
        ([float("nan"), 1.0, None, 2.0], "x != 2", [1]),
        ([float("nan"), 1.0, None], "x is null", [0, 2]),
        ([-0.0, 1.0, 2.0], "x in (0, 2)", [0, 2]),
        ([Decimal("0.10"), Decimal("0.11")], "x > 0.105", [1]),
        (["007", "7", "x"], "x = 007", [0]),
        (["007", "7", "x"], "x = '7'", [1]),
        (["01", "1.0", "x"], "x = 1", [0, 1]),
        (["1234567890123456789", "1234567890123456788", "x"], "x = 1234567890123456788", [1]),
        (["9", "10", "NA", "9,5"], "x > 9", [1, 3]),
        (["1.234", "9,5"], "x > 100", [0]),
        (["1,234", "9.5"], "x > 100", [0]),
        ([7, 8], "x not in ('007', acme, '8')", [0]),
        (["a", "1) or (1=1", ""], "x in ('1) or (1=1', '')", [1, 2]),
        ([[1], None], "x is not null", [0]),
    ],
)
def test_values_are_compared_exactly(values, where, rows, tmp_path):
    assert chosen(tmp_path, values, where=where) == rows


TABLE = 'source,target,n,when\n1,2,5,2026-12-01\n2,3,many,01/02/2026\n3,4,"1,234",\n'


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "n > 1 or n < 0"}, "joined only by 'and'"),
        ({"where": "n = null"}, "COLUMN is null"),
        ({"where": "n > 1; drop table t"}, "expected 'and' after '1', not ';'"),
        ({"where": "len(n) > 1"}, "expected =, "),
        ({"where": "n = 'a"}, "not closed"),
        ({"where": ""}, "expected a column"),
        ({"where": "amount > 1"}, "unknown column 'amount'"),
        ({"where": "source != target"}, "'target' is a column"),
        ({"where": "n > 1"}, "'1,234' in the column 'n' has two readings"),
        ({"where": "n > 1", "decimal": "."}, "line 3: 'many' in the column 'n' is not a number"),
        ({"window": "1d"}, "needs a time column"),
        ({"window": 30, "time_column": "when"}, "such as 30d"),
        ({"window": "6M", "time_column": "when"}, "such as 30d"),
        ({"until": "10/12/2026", "time_column": "when"}, "such as 2026-12-10"),
        ({"until": "2027-01-01", "time_column": "when"}, "line 3: '01/02/2026' in the column 'when' is not"),
        ({"until": "2027-01-01", "time_column": "source"}, "'1' in the column 'source' is not a Unix time"),
        (
            {"until": "2020-01-01", "time_column": "when", "where": "source = 1"},
            "from 2026-12-01 to 2026-12-01",
        ),
    ],
)
def test_mistakes_are_named(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        read_graph(saved(tmp_path, "t.csv", TABLE), **options)


def test_only_tables_have_rows_to_choose(read_file):
    with pytest.raises(ParameterError, match="read as gml"):
        read_file("g.gml", "graph [ node [ id 1 ] node [ id 2 ] edge [ source 1 target 2 ] ]", where="a = 1")


def test_a_row_that_is_not_chosen_has_no_effect(import_text):
    text = "source,target,weight,kind\n1,2,1,a\nx,,-1,b\n2,3,2,a\n"
    graph, report = import_text(text, where="kind = a")
    assert edges_of(graph) == {frozenset((1, 2)): 1, frozenset((2, 3)): 2}
    assert (report.rows, report.filtered_rows, report.ignored_columns) == (2, 1, [])


def test_an_error_names_its_row_in_the_whole_file(tmp_path):
    table = pa.table({"source": range(9), "target": [1] * 7 + [None, 1], "x": [0, 0, 1, 1, 0, 0, 1, 1, 1]})
    pq.write_table(table, tmp_path / "t.parquet", row_group_size=2)
    with pytest.raises(InputError, match="row 8: the row has no target"):
        read_graph(tmp_path / "t.parquet", where="x = 1")


def test_bad_rows_are_skipped_and_counted_once(import_text):
    bad = [
        ",3,-1,2026-01-01",
        "NA,3,1,2026-01-01",
        "8,\\N,1,2026-01-01",
        "8,9,x,2026-01-01",
        "8,9,,2026-01-01",
    ]
    bad += ["8,9,inf,2026-01-01", "8,9,1,2026-02-30", "8,9,1,2026-01-01,more"]
    text = "\n".join(["source,target,weight,ts", "1,2,1.5,2026-01-01", *bad, "8,9,1,", "2,3,2,2026-01-01"])
    graph, report = import_text(text, skip_bad_rows=True, time_column="ts", until="2027-01-01")
    assert edges_of(graph) == {frozenset((1, 2)): 1.5, frozenset((2, 3)): 2}
    assert (report.rows, report.bad_rows, report.filtered_rows) == (2, 8, 1)
    assert report.warnings == [
        "1 row left out for having no time in 'ts'",
        "8 bad rows skipped, the first at line 3: the row has no source",
    ]
    with pytest.raises(InputError, match="no row is left: 1 bad row"):
        import_text("source,target,weight\n1,2,-1\n", skip_bad_rows=True)


def test_what_is_not_surely_bad_is_not_skipped(import_text):
    text = "source;target;weight\nNA;ZA;1,5\nZA;FR;-2\n"
    graph, report = import_text(text, skip_bad_rows=True, signed=True)
    assert edges_of(graph) == {frozenset(("NA", "ZA")): 1.5, frozenset(("ZA", "FR")): -2}
    assert not report.bad_rows


def test_bad_rows_of_typed_tables_and_json(tmp_path):
    table = pa.table(
        {"source": [1.0, float("nan"), 2, 3], "target": [2, 1, None, 4], "weight": [1, 1, 1, None]}
    )
    pq.write_table(table, tmp_path / "t.parquet")
    lines = '{"source": 1, "target": 2}\n{"source": 1}\n[1]\n{"source": 3, "tar'
    for path in (tmp_path / "t.parquet", saved(tmp_path, "t.jsonl", lines)):
        graph, report = import_graph(path, ReadOptions(skip_bad_rows=True))
        assert (graph.ids.tolist(), report.bad_rows) == ([1, 2], 3)
