"""The script that a data engineer would write in place of `cutset run --group-by`: DuckDB, then igraph.

It writes each tenant's assignments, and each community's size and density, as a Hive-partitioned dataset.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import duckdb
import igraph
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

EDGES = """
with pairs as (
    select distinct tenant, account, device from read_parquet($events || '/*/*.parquet')
    where day >= $until::date - 30 and day < $until::date and amount > 0
)
select * from pairs qualify count(*) over (partition by tenant, device) <= $max_degree
"""


def cluster(out: Path, tenant: str, edges: pa.Table) -> None:
    accounts, devices = (edges[name].combine_chunks().dictionary_encode() for name in ("account", "device"))
    rows, columns = len(accounts.dictionary), len(devices.dictionary)
    source, target = accounts.indices.to_numpy(), devices.indices.to_numpy() + rows
    graph = igraph.Graph(rows + columns, list(zip(source.tolist(), target.tolist(), strict=True)))
    labels = np.array(graph.community_leiden("CPM", resolution=0.01).membership)
    sizes = np.bincount(labels)
    inside = np.bincount(labels[source], labels[source] == labels[target], len(sizes))
    tables = {
        "assignments": {
            "vertex": pa.concat_arrays([accounts.dictionary.cast(pa.string()), devices.dictionary]),
            "side": pa.array(["row", "column"]).take(np.repeat([0, 1], [rows, columns])),
            "community": labels,
        },
        "communities": {"community": np.arange(len(sizes)), "size": sizes, "density": inside / sizes},
    }
    for name, table in tables.items():
        (folder := out / name / f"tenant={tenant}").mkdir(parents=True, exist_ok=True)
        pq.write_table(pa.table(table), folder / "0.parquet")


def main(events: str, out: str, until: str, max_degree: str, processes: str) -> None:
    given = {"events": events, "until": until, "max_degree": int(max_degree)}
    edges = duckdb.sql(EDGES, params=given).to_arrow_table()
    tenants = edges["tenant"].unique().to_pylist()
    shares = (edges.filter(pc.field("tenant") == tenant) for tenant in tenants)
    arguments = [Path(out)] * len(tenants), tenants, shares
    if processes == "1":
        list(map(cluster, *arguments))
    else:
        with ProcessPoolExecutor(int(processes), get_context("fork")) as pool:
            list(pool.map(cluster, *arguments))


if __name__ == "__main__":
    main(*sys.argv[1:])
