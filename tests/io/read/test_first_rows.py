"""The first rows that a preview shows."""

import gzip
import json
from contextlib import suppress

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from openpyxl import Workbook

from cutset.core.errors import InputError
from cutset.io import ReadOptions, import_graph
from cutset.io.read.first_rows import MAX_CHARACTERS, MAX_COLUMNS, watching_first_rows

NAMES = ["note", "from", "to"]
ROWS = [[f"é, {number}", f"00{number}", f"00{number + 1}"] for number in range(12)]


def first_rows(path, **options):
    with watching_first_rows() as watcher, suppress(InputError):
        import_graph(path, ReadOptions(**options))
    return watcher.first_rows


def write_text(path):
    lines = ["Calls in May", *(";".join(row) for row in (NAMES, *ROWS))]
    path.write_bytes(gzip.compress("\r\n".join(lines).encode("utf-16")))


def write_workbook(path):
    book = Workbook()
    for row in (NAMES, *ROWS):
        book.active.append(row)
    book.save(path)


RECORDS = [dict(zip(NAMES, row, strict=True)) for row in ROWS]
WRITERS = {
    "calls.csv.gz": write_text,
    "calls.xlsx": write_workbook,
    "calls.parquet": lambda path: pq.write_table(pa.Table.from_pylist(RECORDS), path),
    "calls.jsonl": lambda path: path.write_text("\n".join(map(json.dumps, RECORDS))),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("options", [{}, {"weight_column": "missing"}], ids=["read", "refused"])
def test_a_table_shows_all_its_columns_as_written(tmp_path, name, options):
    WRITERS[name](tmp_path / name)
    top = first_rows(tmp_path / name, **options)
    assert (top.columns, top.rows) == (NAMES, ROWS[:10])


def test_the_options_decide_what_the_rows_are(tmp_path):
    (path := tmp_path / "edges.csv").write_text("source,target\na,b\n")
    assert first_rows(path).rows == [["a", "b"]]
    top = first_rows(path, header=False)
    assert (top.columns, top.rows) == (["1", "2"], [["source", "target"], ["a", "b"]])


def test_a_file_that_is_no_table_shows_its_lines(tmp_path):
    lines = ["graph [", "  node [ id 1 ]", "]"]
    (path := tmp_path / "one.gml").write_text("\n".join(lines))
    top = first_rows(path)
    assert (top.columns, top.rows) == ([], [[line] for line in lines])


def test_their_size_is_bounded_and_an_odd_column_does_not_fail_the_import(tmp_path):
    columns = {"source": [1], "target": [2], "n" * 999: ["x" * 10**6], "tags": [[1]]}
    columns |= {f"extra{number}": ["y"] for number in range(60)}
    pq.write_table(pa.table(columns), path := tmp_path / "wide.parquet")
    top = first_rows(path)
    assert top.rows[0][:3] == ["1", "2", "x" * (MAX_CHARACTERS - 1) + "…"] and "list" in top.rows[0][3]
    assert (len(top.columns[2]), len(top.rows[0]), top.more_columns) == (MAX_CHARACTERS, MAX_COLUMNS, 14)

    (path := tmp_path / "odd.jsonl").write_text('{"source": 1, "target": 2, "note": ["\\ud800"]}\n' * 2)
    with watching_first_rows():
        assert import_graph(path, ReadOptions(weighted=False))[1].edges == 1
