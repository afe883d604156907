"""The exchange through scratch files, on disk and on S3: a sharded import, a sharded job and its index."""

import json
import os
from collections import defaultdict
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks.generators import lfr_parts
from benchmarks.harness import Bench, duration, note, table, timed
from benchmarks.processes import Http
from tests.harness import Launcher, fresh_settings

STORES = {"sqlite-disk": "A folder", "postgresql-s3": "S3"}
WORKERS, WORKER_MEMORY, SHARDS = 4, "1GB", 4
SHARD_IMPORTS_FROM = "128MB"


def run(bench: Bench) -> str:
    kinds = list(STORES) if "CUTSET_TEST_S3" in os.environ else ["sqlite-disk"]
    edges, rounds = (10**6, 1) if bench.quick else (3 * 10**7, 3)
    seconds = {kind: _measure(bench, kind, edges, rounds) for kind in kinds}
    rows = [[step, *(duration(median(seconds[kind][step])) for kind in kinds)] for step in seconds[kinds[0]]]
    return f"""## The exchange on disk and on S3

An LFR graph of about {edges // 10**6} million edges, from Parquet files on disk, through a service with
{WORKERS} workers of {WORKER_MEMORY} each and `SHARD_IMPORTS_FROM={SHARD_IMPORTS_FROM}`. S3 is SeaweedFS on
the same two cores, with PostgreSQL as the database, so it costs processor time and has no network's delay.
Times are medians of {rounds}.

{table(["Storage", *(STORES[kind] for kind in kinds)], rows)}"""


def _measure(bench: Bench, kind: str, edges: int, rounds: int) -> dict[str, list[float]]:
    sources = [lfr_parts(count, bench.cache).resolve() for count in (10**6, *[edges] * rounds)]
    seconds = defaultdict(list)
    with (
        TemporaryDirectory(dir=bench.cache) as temporary,
        fresh_settings(kind, folder := Path(temporary).resolve()) as settings,
        Launcher(folder, settings) as launcher,
    ):
        service = launcher.serve(
            workers=WORKERS,
            worker_memory=WORKER_MEMORY,
            shard_imports_from=SHARD_IMPORTS_FROM,
            source_roots=str(sources[0].parent),
        )
        http = Http(service.url)
        for source in sources:
            importing, graph = timed(http.post, "graphs", {"source": str(source)}, wait=3600)
            running, job = timed(http.run, graph["id"], method="leiden", params={"shards": SHARDS})
            indexing, page = timed(http.get, f"jobs/{job}/result/communities")
            note(kind, source.name, importing, running, indexing, json.loads(page)["total"])
            seconds["Sharded import"].append(importing)
            seconds[f"Job with `shards={SHARDS}`"].append(running)
            seconds["First query, which writes the index"].append(indexing)
    # The first source is small, and only loads the kernels.
    return {step: times[1:] for step, times in seconds.items()}
