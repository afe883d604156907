"""From a table of events to a dataset of each tenant's rings: accuracy, speed, and 100 million events."""

import shutil
import sys
from contextlib import suppress
from pathlib import Path
from threading import Event, Thread
from typing import Any

import numpy as np
import psutil
import pyarrow.parquet as pq

from benchmarks.harness import Bench, duration, note, table, timed
from benchmarks.processes import CUTSET, keep_bytecode, launcher_on, process_seconds
from cutset.client import Client
from cutset.workers.memory import private_bytes
from examples import events

ACCOUNTS = [10_000, 20_000, 30_000, 50_000, 70_000, 90_000, 120_000, 150_000]
DAYS, UNTIL, MAX_DEGREE = 30, "2026-12-01", 200
READING: dict[str, Any] = {
    "source_column": "account",
    "target_column": "device",
    "duplicates": "max",
    "max_degree": MAX_DEGREE,
    "where": "amount > 0",
    "time_column": "day",
    "window": "30d",
    "until": UNTIL,
}
CPM = ["-m", "leiden", "-p", "objective=cpm", "-p", "resolution=0.01"]
PEER = Path(__file__).parent.parent / "event_peer.py"


def generate(bench: Bench, name: str, accounts: list[int], rows: float, *, loose: bool = False) -> Any:
    """Return the tenants, and the folder of their events."""
    tenants = {f"t{seed}": events.tenant(n, n // 400, seed, loose=loose) for seed, n in enumerate(accounts)}
    if not (folder := bench.cache.resolve() / f"rings-{name}-{rows:g}").exists():
        pairs = sum(len(tenant.accounts) for tenant in tenants.values())
        events.write_events(Path(f"{folder}.new"), tenants, range(DAYS), rows / DAYS / pairs).rename(folder)
    return tenants, folder


def ours(folder: Path, out: Path, method: list[str]) -> float:
    shutil.rmtree(out, ignore_errors=True)
    options = [part for name, value in READING.items() for part in (f"--{name.replace('_', '-')}", value)]
    fixed = "--bipartite", "--unweighted", "--group-by", "tenant"
    return process_seconds(*CUTSET, "run", folder, *fixed, *options, *method, "--out", out)


def peer(folder: Path, out: Path, processes: int) -> float:
    shutil.rmtree(out, ignore_errors=True)
    return process_seconds(sys.executable, PEER, folder, out, UNTIL, MAX_DEGREE, processes)


def recovered(tenants: dict[str, events.Tenant], out: Path) -> str:
    """Return the share of rings that were recovered in the worst tenant, and in all together."""
    shares = []
    for name, tenant in tenants.items():
        rows = pq.read_table(out / "assignments" / f"tenant={name}", filters=[("side", "=", "row")])
        accounts, labels = rows["vertex"].cast("int64").to_numpy(), rows["community"].to_numpy()
        order = np.argsort(labels, kind="stable")
        groups = np.split(accounts[order], np.flatnonzero(np.diff(labels[order])) + 1)
        shares.append(events.recovered(tenant.rings, [set(own.tolist()) for own in groups if len(own) > 3]))
    rings = [len(tenant.rings) for tenant in tenants.values()]
    return f"{min(shares):.1%} ({np.average(shares, weights=rings):.1%})"


def on_small_workers(bench: Bench, tenants: dict[str, events.Tenant], folder: Path, out: Path) -> str:
    shutil.rmtree(out, ignore_errors=True)
    with launcher_on(bench, "sqlite-disk") as launcher:
        service = launcher.serve(worker_memory="1GB", source_roots=str(folder), output_roots=str(out))
        peak, done = [0], Event()

        def watch() -> None:
            while not done.wait(0.05):
                for child in service.children():
                    with suppress(psutil.Error):
                        peak[0] = max(peak[0], private_bytes(child.pid))

        Thread(target=watch, daemon=True).start()
        with Client(service.url) as client:
            batch = client.submit_batch(
                source=str(folder),
                options=READING | {"bipartite": True, "weighted": False},
                group_by="tenant",
                method="leiden",
                params={"objective": "cpm", "resolution": 0.01},
                output=str(out),
            )
            seconds, ended = timed(client.wait_for_batch, batch.id)
            attempts = max(job.attempt for job in client.jobs(batch=batch.id))
        done.set()
    assert (ended.state, attempts) == ("succeeded", 1), ended
    found = recovered(tenants, out)
    return f"{duration(seconds)}. No worker passed {peak[0] / 1e6:,.0f} MB, and it recovered {found}"


def run(bench: Bench) -> str:
    keep_bytecode(bench.cache)
    accounts, scale = (ACCOUNTS[:2], 0.02) if bench.quick else (ACCOUNTS, 1)
    out = bench.cache.resolve() / "rings-out"
    tenants, folder = generate(bench, "tight", accounts, 20e6 * scale)
    loose_tenants, loose = generate(bench, "loose", accounts, 20e6 * scale, loose=True)
    sides = {
        "`cutset run`, CPM at 0.01": lambda events: ours(events, out, CPM),
        "`cutset run` with `auto`": lambda events: ours(events, out, []),
        "DuckDB, then igraph's CPM at 0.01": lambda events: peer(events, out, 1),
        "The same, with igraph in two processes": lambda events: peer(events, out, 2),
    }
    lines, seconds = [], []
    for name, side in sides.items():
        side(loose)
        loosely = recovered(loose_tenants, out)
        seconds.append(min(side(folder) for _ in range(3)))
        lines.append(
            [
                name,
                duration(seconds[-1]),
                f"{seconds[-1] / seconds[0]:.1f}×",
                recovered(tenants, out),
                loosely,
            ]
        )
        note(*lines[-1])
    large = on_small_workers(bench, *generate(bench, "tight", accounts * 2, 100e6 * scale), out)
    header = ["", "Time", "Against the first", "Rings recovered", "Loose rings recovered"]
    return f"""## From events to rings

[The tutorial's job](tutorial.md#find-each-tenants-rings-every-night) on {20 * scale:g} million events of
{len(accounts)} tenants, which have {accounts[0]:,} to {accounts[-1]:,} accounts and a ring for every 400.
Each time is a whole process, from Parquet to the dataset, and the best of three. The peer,
`benchmarks/event_peer.py`, writes fewer figures. A ring is recovered if a community's accounts match it with
a Jaccard index of 0.8. The share is that of the worst tenant, and in brackets of all.
`examples/events.py` describes the two kinds of ring.

{table(header, lines)}
As a batch on a service with two workers of 1 GB, {100 * scale:g} million events of {2 * len(accounts)}
tenants took {large}."""
