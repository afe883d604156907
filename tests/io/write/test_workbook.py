"""Workbooks, as openpyxl reads them."""

import datetime
from types import SimpleNamespace
from zipfile import ZipFile

import pyarrow as pa
import pytest
from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from cutset.core.errors import ParameterError
from cutset.io import read_assignment, write_assignments
from cutset.io.write import workbook
from tests.io.write.awkward_ids import HARMLESS, RISKY

USUAL = ["José", "007", "7", "9223372036854775807", "@alice", "+4915112345678", "=1+1", "1e5", "2026-01-02"]


def cells_of(path):
    return list(load_workbook(path).active.iter_rows())


def test_ids_are_text_cells_and_never_formulas(monkeypatch, tmp_path):
    monkeypatch.setattr(workbook, "_BLOCK_CELLS", 10)
    ids = [*USUAL, *RISKY, *HARMLESS, "bell\x07", "_x0041_", "🙂"]
    table = pa.table({"vertex": ids, "=community": range(len(ids))})
    write_assignments(table, path := tmp_path / "r.xlsx")
    header, *rows = cells_of(path)
    assert [(cell.value, cell.data_type) for cell in header] == [("vertex", "s"), ("=community", "s")]
    # openpyxl leaves Excel's escapes in the text.
    assert [(unescape(one.value), other.value) for one, other in rows] == list(
        zip(ids, range(99), strict=False)
    )
    assert {(one.data_type, one.number_format, other.data_type) for one, other in rows} == {("s", "@", "n")}
    with ZipFile(path) as archive:
        assert b"<f" not in archive.read("xl/worksheets/sheet1.xml")


def test_other_values_keep_their_kind_unless_excel_would_change_them(tmp_path):
    columns = {
        "vertex": [7, 2**63 - 1],
        "account": [12, 10**15],
        "share": [1e-7, float("inf")],
        "flag": [True, None],
        "day": [datetime.date(2026, 1, 2), None],
        "city": pa.array(["Oslo", None]).dictionary_encode(),
    }
    write_assignments(pa.table(columns), path := tmp_path / "r.xlsx")
    assert [[cell.value for cell in row] for row in cells_of(path)[1:]] == [
        ["7", 12, 1e-7, True, "2026-01-02", "Oslo"],
        ["9223372036854775807", "1000000000000000", "inf", None, None, None],
    ]


@pytest.mark.parametrize(("name", "bom"), [("r.xlsx", False), ("r.csv", True)])
def test_a_file_for_excel_is_read_back_as_a_partition(tmp_path, name, bom):
    table = pa.table({"vertex": USUAL, "community": range(len(USUAL))})
    write_assignments(table, tmp_path / name, bom=bom)
    assert read_assignment(tmp_path / name) == table
    assert (tmp_path / name).read_bytes().startswith(b"\xef\xbb\xbfvertex" if bom else b"PK")


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (
            SimpleNamespace(schema=pa.schema({"vertex": pa.int64()}), num_rows=2**20, to_batches=list),
            "1,048,575",
        ),
        (pa.table({"vertex": [1], "name": ["x" * 2**15]}), "32,767 characters"),
        (pa.table({"vertex": [1], "vector": [[1.0]]}), "several values a row"),
    ],
)
def test_what_a_sheet_cannot_hold_is_refused(tmp_path, table, cause):
    with pytest.raises(ParameterError, match=cause):
        write_assignments(table, tmp_path / "r.xlsx")
    assert list(tmp_path.iterdir()) == []
