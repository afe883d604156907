"""Globs, which name some of a folder's files as one table."""

import pyarrow as pa
import pytest
from deltalake import write_deltalake

from cutset.core.errors import InputError
from cutset.io import read_graph
from tests.io.read.sources.lake_tables import put

NAMES = ["a1.csv", "a2.csv", "b[1].csv", "b1.csv", "day=1/x.csv", "day=2/x.csv", "day=2/deep/y.csv"]


@pytest.mark.parametrize(
    ("pattern", "files"),
    [
        ("a*.csv", [0, 1]),
        ("?1.csv", [0, 3]),
        ("a[2-9].csv", [1]),
        ("b[1].csv", [2]),
        ("*/x.csv", [4, 5]),
        ("day=[2]", [5, 6]),
        ("l*/x.csv", [5]),
        ("**/[ay]*.csv", [0, 1, 6]),
    ],
)
def test_a_glob_is_one_table_of_the_files_that_match(pattern, files, tmp_path, monkeypatch):
    put(tmp_path, {name: f"source,target\n{number},-1\n" for number, name in enumerate(NAMES)})
    put(tmp_path, {"notes.pdf": "%PDF-", "other/_temporary/0": ""})
    (tmp_path / "latest").symlink_to("day=2")
    monkeypatch.chdir(tmp_path)
    assert read_graph(pattern).ids.tolist() == read_graph(tmp_path / pattern).ids.tolist() == [-1, *files]


def test_a_glob_cannot_bring_back_deleted_or_unfinished_rows(tmp_path):
    edges = {"source": [1], "target": [2]}
    write_deltalake(tmp_path / "delta", pa.table(edges))
    put(tmp_path, {"ice/metadata/v1.metadata.json": "{}", "ice/data/0.parquet": edges})
    put(tmp_path, {"spark/part-00000.parquet": edges, "spark/_temporary/0/x": "x"})
    causes = {
        "delta/*.parquet": "Delta table",
        "d*/*.parquet": "Delta table",
        "ice/data/*.parquet": "Iceberg",
        "ice/**/*.parquet": "Iceberg",
        "spark/*.parquet": "no _SUCCESS",
        "*.csv": r"no file matches '\*.csv'",
        "absent/*.csv": "No such file",
    }
    for pattern, cause in causes.items():
        with pytest.raises(InputError, match=cause):
            read_graph(tmp_path / pattern)
