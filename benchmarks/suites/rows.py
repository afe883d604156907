"""Reading a window of 30 days from a table of 300, against a table of only those days."""

from datetime import date, timedelta
from pathlib import Path
from time import process_time
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.harness import Bench, duration, table
from cutset.io import read_graph

DAYS, WINDOW_DAYS = 300, 30
FIRST_DAY = date(2026, 1, 1)
COLUMNS: dict[str, Any] = {"source_column": "account", "target_column": "device", "bipartite": True}


def write_events(folder: Path, days: range, rows: int) -> Path:
    """Write a part for each day, unless that is done."""
    for number in days:
        day, random = FIRST_DAY + timedelta(number), np.random.default_rng(number)
        if not (path := folder / f"day={day}" / "0.parquet").exists():
            accounts = random.integers(150_000, size=rows)
            events = {
                "ts": np.datetime64(day, "us") + np.sort(random.integers(86_400 * 10**6, size=rows)),
                "account": accounts,
                "device": accounts // 3 + random.integers(3, size=rows),
            }
            path.parent.mkdir(parents=True, exist_ok=True)
            pq.write_table(pa.table(events), path)
    return folder


def cpu_seconds(folder: Path, **options: Any) -> float:
    started = process_time()
    read_graph(folder, **COLUMNS, **options)
    return process_time() - started


def run(bench: Bench) -> str:
    window = {"window": timedelta(WINDOW_DAYS), "until": FIRST_DAY + timedelta(DAYS)}
    lines = []
    for rows in [1000] if bench.quick else [10_000, 70_000]:
        whole = write_events(bench.cache / f"events-{rows}", range(DAYS), rows)
        recent = write_events(bench.cache / f"recent-events-{rows}", range(DAYS - WINDOW_DAYS, DAYS), rows)
        rounds = [
            [cpu_seconds(recent), *(cpu_seconds(whole, time_column=name, **window) for name in ("day", "ts"))]
            for _ in range(7)
        ]
        alone, *windowed = np.min(rounds, axis=0)
        ratios = (f"{duration(seconds)} ({seconds / alone:.2f}×)" for seconds in windowed)
        lines.append([f"{rows * DAYS:,}", duration(alone), *ratios])
    header = ["Events in all", "A table of only those days", "A window on the key", "A window on a timestamp"]
    return f"""## A window of time

The CPU time of `read_graph` on {WINDOW_DAYS} days of a Parquet table that has a folder for each of
{DAYS}. Each is the best of seven.

{table(header, lines)}"""
