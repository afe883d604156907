"""Ordinary tables need no option, and misleading ones are read as meant or refused, in every table format."""

import json
import random
from collections import Counter

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cutset.core import InputError
from cutset.io import import_graph
from tests.io.read.tables.generated_tables import misleading_table, ordinary_table
from tests.io.read.writers import edges_of, saved, undirected, workbook
from tests.support import BARBELL

NAMES = ["Ada", "Bo", "Cy", "Di", "Ed", "Flo"]
WEIGHTS = [3, 2, 4, 1, 5, 2, 3]


def outcome(table, import_text):
    names = table.names or [str(number) for number in range(1, 9)]
    try:
        _, report = import_text(table.text("\t"), header=bool(table.names))
    except InputError as error:
        assert "; set --" in str(error)
        return "refused"
    meant = [None if index is None else names[index] for index in (*table.ends, table.weight)]
    return (
        "read" if [report.source_column, report.target_column, report.weight_column] == meant else "misread"
    )


def test_ordinary_tables_are_read(import_text):
    # A few have weights in just the range of their ids, and so read both ways.
    outcomes = Counter(outcome(ordinary_table(random.Random(seed)), import_text) for seed in range(300))
    assert outcomes["misread"] == 0 and outcomes["refused"] <= 6


def test_a_misleading_column_is_no_end_and_no_weight(import_text):
    tables = (misleading_table(random.Random(seed), orders=(10, 34, 100, 400)) for seed in range(300))
    # An id before two kinds of number is written just as two kinds of id and a weight are.
    outcomes = Counter(outcome(table, import_text) for table in tables if "bipartite" not in table.about)
    assert outcomes["misread"] == 0 and outcomes["read"] > outcomes["refused"]


def barbell(row):
    fields = (
        {"u": u + 1, "v": v + 1, "a": NAMES[u], "b": NAMES[v], "w": weight, "row": number}
        for number, ((u, v), weight) in enumerate(zip(BARBELL, WEIGHTS, strict=True))
    )
    return [row.format(**values) for values in fields]


@pytest.mark.parametrize(
    ("row", "source", "target"),
    [
        ("sp|Q{u}|X\tsp|Q{v}|X", "sp|Q{u}|X", "sp|Q{v}|X"),
        ("sp|Q{u}|X sp|Q{v}|X", "sp|Q{u}|X", "sp|Q{v}|X"),
        ("sp|Q{u}|X,sp|Q{v}|X", "sp|Q{u}|X", "sp|Q{v}|X"),
        ("{a}, J;{b}, J", "{a}, J", "{b}, J"),
        ("{a} Lee|{b} Lee", "{a} Lee", "{b} Lee"),
        ("{u},{u} {v},{v}", "{u},{u}", "{v},{v}"),
        ("{a},{b},x;y", "{a}", "{b}"),
        ("{row} {a} {b}", "{a}", "{b}"),
        ("EBI-{row} {a} {b}", "{a}", "{b}"),
        ("acme {a} {b}", "{a}", "{b}"),
        ("2024-01-02 10:00:0{row} {a} {b}", "{a}", "{b}"),
        ("{a} knows {b}", "{a}", "{b}"),
        ("n{u} n{v} {a} {b}", "n{u}", "n{v}"),
        ("0704.000{u} 0704.000{v} 1", "0704.000{u}", "0704.000{v}"),
    ],
)
def test_the_ends_are_the_columns_that_share_ids(import_text, row, source, target):
    graph, _ = import_text("\n".join(barbell(row)))
    assert edges_of(graph) == undirected(zip(barbell(source), barbell(target), strict=True))


def in_format(suffix, columns, folder):
    table, path = pa.table(columns), folder / f"table.{suffix}"
    rows = [table.column_names, *zip(*columns.values(), strict=True)]
    if suffix == "parquet":
        pq.write_table(table, path)
    elif suffix == "xlsx":
        workbook({"Sheet": rows}, path)
    elif suffix == "jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in table.to_pylist()))
    else:
        path.write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return path


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx", "jsonl"])
def test_the_rule_is_the_same_in_every_format(suffix, tmp_path):
    calls = {"ref": list(range(100, 107)), "caller": barbell("{a}"), "callee": barbell("{b}")}
    graph, report = import_graph(in_format(suffix, calls, tmp_path))
    assert edges_of(graph) == undirected((NAMES[u], NAMES[v]) for u, v in BARBELL)
    assert report.column_choice == "the columns used are source = caller, target = callee"

    logins = {"user": barbell("u{u}"), "device": barbell("d{v}"), "address": barbell("10.0.0.{w}")}
    with pytest.raises(
        InputError, match=r"'user' and 'device', or .*--source-column.*'u1 \| d2 \| 10.0.0.3'"
    ):
        import_graph(in_format(suffix, logins, tmp_path))

    gaps = {"source": ["1", "2", "3"], "target": ["2", "\\N", "NULL"]}
    with pytest.raises(InputError, match="the row has no target"):
        import_graph(in_format(suffix, gaps, tmp_path))


def test_a_large_sorted_table_is_judged_by_more_than_its_top(tmp_path):
    generator = random.Random(0)
    pairs = sorted({(u // 300, generator.randrange(10**5)) for u in range(30_000)})
    text = "".join(f"{u} {v} {generator.randint(1, 100)}\n" for u, v in pairs)
    assert import_graph(saved(tmp_path, "graph.txt", text))[1].weight_column == "3"
    with pytest.raises(InputError, match="--source-column"):
        import_graph(
            saved(tmp_path, "graph.txt", "".join(f"{row} {u} {v}\n" for row, (u, v) in enumerate(pairs)))
        )


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("TF,target,source", "{a},{b},db"),
        ("caller,callee,from,to", "{a},{b},2020-01-0{w},2021-01-0{w}"),
        ("id,name,score", "{row},person {row},{w}"),
        ("vertex,rank", "{row},0.{w}"),
    ],
)
def test_a_header_that_the_data_belies_is_not_trusted(import_text, header, row):
    with pytest.raises(InputError, match="--source-column and --target-column"):
        import_text("\n".join([header, *barbell(row)]))


def test_columns_are_named_only_if_there_was_a_choice(import_text):
    for text in ("1 2\n2 3\n", "from,to,weight\n1,2,3\n"):
        assert import_text(text)[1].column_choice is None
    assert import_text("1 2 5\n2 3 5\n")[1].column_choice.endswith("source = 1, target = 2, weight = 3")
    assert import_text("1 2 5\n2 3 5\n", source_column=2, target_column=1)[1].column_choice is None


def test_ends_of_any_type_are_weighed(tmp_path):
    ids = [bytes([number]) * 16 for number in range(6)]
    ends = [pa.array([ids[edge[side]] for edge in BARBELL], pa.uuid()) for side in (0, 1)]
    times = pa.array(range(7), pa.timestamp("s"))
    table = pa.table([times, [[1]] * 7, *ends, [0.5] * 7], names=["at", "tags", "payer", "payee", "share"])
    pq.write_table(table, tmp_path / "table.parquet")
    assert import_graph(tmp_path / "table.parquet")[1].column_choice.endswith("= payer, target = payee")
