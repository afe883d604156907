"""Parts and row groups that can hold no chosen row are not read. Damage in them shows it."""

from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import write_deltalake

from cutset.io import ReadOptions, import_graph
from cutset.io.read.rows.skipping import PartSkipper
from cutset.io.read.sources.origins import LocalOrigin
from cutset.io.read.sources.versions import read_one_version
from tests.io.read.sources.lake_tables import delete_by_vector, put

START = datetime(2026, 12, 1, tzinfo=UTC)
SECOND_DAY = ReadOptions(time_column="ts", window="1d", until="2026-12-03")


def on_days(*days):
    times = [START + timedelta(days=day - 1, microseconds=500) for day in days]
    return {"source": list(days), "target": [100 + day for day in days], "ts": times}


def test_a_key_rules_out_parts_unopened(tmp_path):
    put(tmp_path, {"day=2026-12-01/0.parquet": "damaged", "day=2026-12-02/0.parquet": on_days(2)})
    graph, report = import_graph(tmp_path, SECOND_DAY.model_copy(update={"time_column": "day"}))
    assert (graph.ids.tolist(), report.skipped_parts) == ([2, 102], 1)


def test_a_partition_that_is_ruled_out_may_be_written_meanwhile(tmp_path):
    put(tmp_path, {"day=1/0.parquet": on_days(1), "day=2/0.parquet": on_days(2)})
    reads = []

    def read(parts):
        reads.append(list(parts.sizes))
        put(tmp_path, {"day=2/1.parquet": on_days(2)})

    read_one_version(LocalOrigin(tmp_path), read, part_filter=PartSkipper(ReadOptions(where="day < 2")))
    assert reads == [["day=1/0.parquet"]]


def test_a_late_event_is_found_in_a_later_days_folder(tmp_path):
    days = {1: on_days(1), 2: on_days(2), 3: on_days(3), 4: on_days(2, 4)}
    put(tmp_path, {f"day=2026-12-0{day}/0.parquet": rows for day, rows in days.items()})
    _, report = import_graph(tmp_path, SECOND_DAY)
    assert (report.rows, report.filtered_rows, report.skipped_parts) == (2, 1, 2)


def test_row_groups_are_skipped(tmp_path):
    (tmp_path / "t").mkdir()
    pq.write_table(pa.table(on_days(1, 2, 3)), path := tmp_path / "t/0.parquet", row_group_size=1)
    content, start = path.read_bytes(), pq.read_metadata(path).row_group(1).column(0).dictionary_page_offset
    path.write_bytes(content[:4] + bytes(start - 4) + content[start:])
    for given in (path, path.parent):
        graph, report = import_graph(given, SECOND_DAY)
        assert (graph.ids.tolist(), report.filtered_rows) == ([2, 102], 2)


def test_a_delta_log_rules_out_files_and_deleted_rows_stay_deleted(tmp_path):
    write_deltalake(
        tmp_path, pa.table(on_days(1, 2, 2)), configuration={"delta.enableDeletionVectors": "true"}
    )
    delete_by_vector(tmp_path, [1])
    before = set(tmp_path.glob("*.parquet"))
    write_deltalake(tmp_path, pa.table(on_days(5)), mode="append")
    (set(tmp_path.glob("*.parquet")) - before).pop().write_text("damaged")
    # The log rounds the highest time down to 2026-12-02T00:00:00.000.
    _, report = import_graph(
        tmp_path, ReadOptions(where="ts > '2026-12-02 00:00:00.0001' and ts < 2026-12-03")
    )
    assert (report.rows, report.skipped_parts) == (1, 1)


def test_keys_choose_among_parts_that_have_no_header(tmp_path):
    parts = {"1": "1,2\n", "2": "3,4\n4,5\n", "__HIVE_DEFAULT_PARTITION__": "6,7\n"}
    put(tmp_path, {f"batch={key}/part-00000.csv": text for key, text in parts.items()})
    graph, _ = import_graph(tmp_path, ReadOptions(where="batch > 1 and 1 = 3"))
    assert graph.ids.tolist() == [3, 4]
