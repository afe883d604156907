import io

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cutset.io.read.formats import parquet_batches
from cutset.io.read.formats.arrow_sizes import arrow_sizes
from tests.expanding_files import arrow, parquet

TEXT = "x" * 5000
PREFIXES = {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}


@pytest.mark.parametrize(
    ("cells", "options"),
    [
        (pa.array(["a"] + [TEXT] * 999), {}),
        (pa.array([None] + [TEXT] * 999), {}),
        (pa.array(["a"] * 500 + [TEXT] * 500), {"row_group_size": 250}),
        (pa.array([f"{number}{TEXT}" for number in range(1000)]), {"use_dictionary": False}),
        (pa.array(["a"] + [TEXT] * 999), PREFIXES),
        (pa.array([TEXT.encode()] * 1000, pa.binary(5000)), {}),
        (pa.array([["a"]] + [[TEXT, TEXT]] * 999), {}),
        (pa.array([{"note": "a"}] + [{"note": TEXT}] * 999), {}),
    ],
)
def test_no_batch_of_parquet_decodes_to_much_more_than_its_bound(monkeypatch, cells, options):
    monkeypatch.setattr(parquet_batches, "BATCH_BYTES", 100_000)
    file = io.BytesIO(parquet(pa.table({"cells": cells}), **options))
    batches = list(
        parquet_batches.parquet_batches(
            file, footer := pq.read_metadata(file), range(footer.num_row_groups), ["cells"], 300
        )
    )
    assert max(batch.nbytes for batch in batches) < 110_000
    assert pa.Table.from_batches(batches)["cells"].to_pylist() == cells.to_pylist()


@pytest.mark.parametrize("new", [pa.ipc.new_file, pa.ipc.new_stream])
@pytest.mark.parametrize("compression", [None, "lz4", "zstd"])
def test_the_sizes_of_arrow_batches_are_those_that_arrow_unpacks(new, compression):
    names = pa.array([f"{number}{TEXT}" for number in range(40)])
    batches = [
        pa.record_batch(
            {"a": np.zeros(rows), "b": pa.DictionaryArray.from_arrays(np.zeros(rows, int), names)}
        )
        for rows in (10_000, 0, 50_000)
    ]
    sizes = arrow_sizes(io.BytesIO(arrow(pa.Table.from_batches(batches), new, compression)))
    assert sizes == pytest.approx((60_000, names.nbytes + 16 * 60_000, names.nbytes + 16 * 50_000), rel=0.02)
