from functools import partial

import numpy as np
import pyarrow as pa
import pytest

from cutset.core.graph import ids
from cutset.io import ReadLimits, ReadOptions, import_graph
from cutset.io.read.formats import parquet_and_arrow
from cutset.io.read.importing.memory_estimate import BoundedSink, EstimateExceeded, estimate_import
from cutset.io.read.sources import source
from tests.io.read.writers import saved, write_table


def test_the_estimate_follows_the_rows_and_not_the_packing(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "HEAD_BYTES", 2**20)
    ends = np.random.default_rng(0).integers(10**5, size=(2, 300_000))
    table = pa.table({"source": ends[0], "target": ends[1]})
    needs = [
        estimate_import(write_table(table, tmp_path, kind), "graph", ReadOptions(), ReadLimits())
        for kind in ("parquet", "csv", "csv.gz")
    ]
    assert all(need.shardable for need in needs)
    assert [need.memory_bytes for need in needs] == pytest.approx([needs[0].memory_bytes] * 3, rel=0.25)
    matrix = saved(tmp_path, "matrix.txt", ("0 1 " * 10 + "\n") * 20)
    assert not estimate_import(matrix, "matrix.txt", ReadOptions(), ReadLimits()).shardable


def test_a_table_with_more_vertices_than_estimated_is_stopped(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_and_arrow, "_BLOCK_ROWS", 10_000)
    ends = np.random.default_rng(0).integers(2**62, size=(2, 100_000))

    def read(source, target):
        path = write_table(pa.table({"source": source, "target": target}), tmp_path, "arrow")
        return import_graph(path, new_sink=partial(BoundedSink, 10e6, lambda: None))[0]

    assert read(*ends % 5000).order == 5000
    with pytest.raises(EstimateExceeded):
        read(*ends)


def test_text_ids_count_by_the_bytes_of_the_distinct_ones(tmp_path, monkeypatch):
    monkeypatch.setattr(parquet_and_arrow, "_BLOCK_ROWS", 100)
    monkeypatch.setattr(ids, "_MAX_BUFFERED_TEXT_BYTES", 0)
    names = pa.array([f"{number:01000}x" for number in range(4000)])

    def read(ends):
        table = pa.table({"source": names.take(ends[::2]), "target": names.take(ends[1::2])})
        return import_graph(
            write_table(table, tmp_path, "arrow"), new_sink=partial(BoundedSink, 10e6, lambda: None)
        )

    assert read(np.arange(20_000) % 100)[0].order == 100
    with pytest.raises(EstimateExceeded):
        read(np.arange(4000))
