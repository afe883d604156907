"""The Hive-partitioned dataset, as DuckDB, Polars and Arrow read it."""

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
import pytest

import cutset
from cutset.core.errors import InputError
from cutset.core.results.result import is_level_or_id
from cutset.io.write import dataset
from cutset.io.write.dataset import OWN_COLUMNS, DatasetWriter
from tests.support import BARBELL

AWKWARD = [
    "007",
    "7",
    "../up",
    "a/b",
    "a=b",
    "a b+c",
    "50%",
    "é中",
    "NULL",
    "x\n",
    "*",
    None,
]


def barbells(values, column="tenant", shift=0):
    rows = [{column: value, "source": u + shift, "target": v + shift} for value in values for u, v in BARBELL]
    return pa.Table.from_pylist(rows)


def by_group(table, column="tenant", **options):
    return cutset.partition(table, "leiden", group_by=column, **options)


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_every_reader_gets_each_value_back_and_none_leaves_the_folder(tmp_path):
    by_group(barbells(AWKWARD), align_to={}).write(out := tmp_path / "out")
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    assert {path.name for path in out.iterdir()} == {"assignments", "communities", "changes", "summary"}
    text = ds.partitioning(pa.schema({"tenant": pa.string()}), flavor="hive")
    for table, rows in {"assignments": 6, "communities": 2, "changes": 2}.items():
        read = [
            duckdb.sql(f"from '{out}/{table}/*/*.parquet'").to_arrow_table(),
            pl.scan_parquet(out / table, hive_schema={"tenant": pl.String}).collect().to_arrow(),
            pq.read_table(out / table, partitioning=text),
        ]
        for found in read:
            values = found["tenant"].to_pylist()
            assert {value: values.count(value) for value in values} == dict.fromkeys(AWKWARD, rows)


def test_a_rerun_replaces_only_its_own_groups(tmp_path):
    by_group(barbells("abc"), align_to={}).write(tmp_path)
    before = files(tmp_path)
    again = pa.concat_tables(
        [barbells("bc", shift=10), pa.table({"tenant": ["c"], "source": [1]})], promote_options="default"
    )
    by_group(again).write(tmp_path)
    after = files(tmp_path)
    changed = {name for name in before | after if before.get(name) != after.get(name)}
    assert changed == {
        *(f"{table}/tenant=b/part-0.parquet" for table in dataset.TABLES),
        "summary/part-0.parquet",
    }
    assert "changes/tenant=b/part-0.parquet" not in after
    summary = pq.read_table(tmp_path / "summary").select(["tenant", "state", "communities"]).to_pylist()
    assert [tuple(row.values()) for row in summary] == [("b", "succeeded", 2), ("c", "failed", None)]


def test_a_run_that_fails_while_writing_changes_nothing(tmp_path):
    by_group(barbells("ab")).write(tmp_path)
    before, results = files(tmp_path), by_group(barbells("ab", shift=10))
    with pytest.raises(KeyboardInterrupt), DatasetWriter(str(tmp_path), ["tenant"]) as writer:
        writer.add({"tenant": "a"}, results["a"].summary, {"assignments": results["a"].to_arrow()})
        assert {name: data for name, data in files(tmp_path).items() if name[0] != "_"} == before
        raise KeyboardInterrupt
    assert files(tmp_path) == before and not (tmp_path / "_staging").exists()


def test_a_new_date_appears_in_one_step_for_each_table(tmp_path, monkeypatch):
    results, moved = by_group(barbells("abc")), []

    def write(day):
        with DatasetWriter(str(tmp_path), ["tenant"], f"run_date={day}") as writer:
            for value, result in results.items():
                writer.add({"tenant": value}, result.summary, {"assignments": result.to_arrow()})

    def replace(new, place):
        new.rename(place)
        moved.append(str(place.relative_to(tmp_path)))

    write("2026-12-01")
    monkeypatch.setattr(type(tmp_path), "replace", replace)
    write("2026-12-02")
    assert moved == ["assignments/run_date=2026-12-02", "summary/run_date=2026-12-02"]


def test_what_a_killed_run_left_goes_after_a_day(tmp_path):
    for name in ("1000-0123456789ab", f"{2**40}-0123456789ab"):
        (tmp_path / "_staging" / name).mkdir(parents=True)
    by_group(barbells("a")).write(tmp_path)
    assert [path.name for path in (tmp_path / "_staging").iterdir()] == [f"{2**40}-0123456789ab"]


def test_a_folder_with_other_keys_is_refused(tmp_path):
    by_group(barbells("a")).write(tmp_path)
    with pytest.raises(InputError, match="partitioned by tenant, and this run's is by shop"):
        by_group(barbells("a", "shop"), "shop").write(tmp_path)


def test_a_key_never_has_the_name_of_a_column(tmp_path):
    table = barbells("a", "size").set_column(2, "target", pa.array([f"d{v}" for _, v in BARBELL]))
    by_group(table, "size", bipartite=True, align_to={}).write(tmp_path)
    assert (tmp_path / "communities" / "group_size=a").is_dir()
    names = {name for file in tmp_path.rglob("*.parquet") for name in pq.read_schema(file).names}
    assert {name for name in names if not is_level_or_id(name)} - OWN_COLUMNS == {"group_size"}
