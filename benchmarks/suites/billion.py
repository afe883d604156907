"""A billion edges from a Parquet source to a queried result, on workers of 4 GB."""

from shutil import disk_usage

from benchmarks.generators import lfr_parts
from benchmarks.harness import Bench, duration, table
from benchmarks.suites.sharded import STEPS, byte_size, bytes_in, measure_in_shards

WORKERS, WORKER_MEMORY = 2, "4GB"
EDGES = 10**9
SCALE = 2
"""This doubles the mean degree. At 20, a billion edges have more vertices than these workers take."""
DISK_BYTES_PER_EDGE = 45
"""The source and the storage at its fullest, with a margin."""


def run(bench: Bench) -> str:
    room = disk_usage(bench.cache).free // DISK_BYTES_PER_EDGE
    return section(bench, 10**6 if bench.quick else min(EDGES, max(room // 10**8, 1) * 10**8))


def section(bench: Bench, edges: int) -> str:
    source = lfr_parts(edges, bench.cache, SCALE).resolve()
    found, _ = measure_in_shards(bench, source, WORKERS, WORKER_MEMORY)
    summary, details = found.summary, found.summary["details"]
    peaks = found.worker_peaks, found.api_peaks, found.storage_peaks
    rows = [
        [title, duration(found.seconds[step]), *(byte_size(peak[step]) for peak in peaks)]
        for step, title in STEPS.items()
    ]
    minutes = sum(found.seconds[step] for step in ("import", "job", "index")) / 60
    return f"""## A billion edges

An LFR graph of **{summary["edges"]:,} edges** and {summary["vertices"]:,} vertices (mean degree {20 * SCALE},
mixing 0.3), as {byte_size(bytes_in(source))} of Parquet files, through a service with {WORKERS} workers of
{WORKER_MEMORY} each. It is measured once, and checked as in [Sharded runs](#sharded-runs). No worker was
restarted. With less than {byte_size(DISK_BYTES_PER_EDGE * EDGES)} of free disk, the suite takes the largest
graph that fits.

{table(["Step", "Time", "Peak of a worker", "Peak of the API", "Peak of the storage"], rows)}
From the source to the first answer takes **{minutes:.1f} minutes**. `leiden` finds {summary["communities"]:,}
communities with Q = {found.quality["job"]:.4f}, in {details["shards"]} shards and {details["rounds"]} rounds,
and moves {details["bytes_moved"] / summary["edges"]:.0f} bytes an edge."""
