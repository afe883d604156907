import csv
from types import SimpleNamespace

import pyarrow as pa
import pytest

from cutset.io import read_assignment, write_assignments
from tests.io.read.writers import saved
from tests.io.write.awkward_ids import HARMLESS, RISKY


@pytest.mark.parametrize(("name", "exact"), [("r.csv", False), ("r.csv", True), ("r.parquet", False)])
def test_a_result_file_is_read_back_exactly(tmp_path, name, exact):
    table = pa.table({"vertex": RISKY + HARMLESS, "community": range(len(RISKY + HARMLESS))})
    guarded = write_assignments(table, tmp_path / name, exact=exact)
    assert read_assignment(tmp_path / name) == table
    assert guarded == (len(RISKY) if name == "r.csv" and not exact else 0)
    if name == "r.csv":
        with (tmp_path / name).open(newline="", encoding="utf-8") as file:
            cells = [row["vertex"] for row in csv.DictReader(file)]
        assert cells == ["'" * (not exact) + cell for cell in RISKY] + HARMLESS


@pytest.mark.parametrize("exact", [False, True])
def test_a_column_name_that_needs_quotes_does_not_change_the_ids(tmp_path, exact):
    table = pa.table({"vertex": ["=1", "'=2", " a"], "community": [0, 0, 1], "city, state": ["a", "b", "c"]})
    write_assignments(table, tmp_path / "r.csv", exact=exact)
    assert read_assignment(tmp_path / "r.csv") == table.select(["vertex", "community"])


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = saved(tmp_path, "r.csv", "old")

    def batches():
        yield pa.record_batch({"vertex": [1]})
        raise OSError("the store went away")

    with pytest.raises(OSError, match="went away"):
        write_assignments(SimpleNamespace(schema=pa.schema({"vertex": pa.int64()}), to_batches=batches), path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("r.csv", "old")]
