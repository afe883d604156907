"""Many jobs on PostgreSQL and S3, while processes are killed and frozen and connections are cut."""

import os
from collections import Counter
from time import monotonic

from benchmarks.harness import Bench, note, table
from benchmarks.processes import launcher_on
from tests.service.dispatch.chaos import RETRIES, run_with_faults
from tests.service.dispatch.faults import SETTINGS

SEED = 0
FAULTS = {
    ("kill", "worker"): (20, "A worker's process is killed"),
    ("kill", "host"): (8, "A worker is killed with its parent"),
    ("kill", "dispatcher"): (12, "The dispatching replica is killed"),
    ("kill", "scheduler"): (5, "The scheduler is killed"),
    ("freeze", "worker"): (10, "A worker's process is frozen for good"),
    ("freeze", "host"): (8, "A worker is frozen with its parent, for up to 9 s"),
    ("freeze", "dispatcher"): (22, "The dispatching replica is frozen for up to 2 s"),
    ("freeze", "scheduler"): (10, "The scheduler is frozen for up to 2 s"),
    ("cut", "database"): (45, "All connections to PostgreSQL are cut for up to 0.5 s"),
    ("cut", "storage"): (45, "All connections to S3 are cut for up to 0.5 s"),
    ("cut", "scheduler"): (12, "The replicas are cut off from the scheduler"),
    ("cut", "workers"): (3, "The workers are cut off from the scheduler"),
}


def run(bench: Bench) -> str:
    if "CUTSET_TEST_POSTGRES" not in os.environ:
        return "## Chaos\n\nNot run: it needs the PostgreSQL and S3 of `.ci/services`."
    counts = Counter({fault: 2 if bench.quick else count for fault, (count, _) in FAULTS.items()})
    started = monotonic()
    with launcher_on(bench, "postgresql-s3") as launcher:
        damage = run_with_faults(
            launcher,
            list(counts.elements()),
            jobs=50 * counts.total(),
            seed=SEED,
            note=lambda *parts: note(f"{monotonic() - started:.0f} s:", *parts),
        )
    note(f"{monotonic() - started:.0f} s:", damage)
    if not damage.is_none:
        raise AssertionError(damage)
    figures = {
        "Accepted": f"{damage.accepted:,}",
        "Lost": damage.lost,
        "Made twice": damage.duplicated,
        "Failed": damage.failed.total(),
        "Stuck": damage.stuck,
        "Changed after ending": damage.changed,
        "Other labels": damage.wrong_labels,
        "Stray files": len(damage.stray_files),
    }
    settings = ", ".join(f"`CUTSET_{name.upper()}={value}`" for name, value in SETTINGS.items())
    return f"""## Chaos

{damage.accepted:,} jobs on PostgreSQL and S3, with two replicas, a scheduler and two workers, through
{counts.total()} faults in an order drawn from seed {SEED}. Before each fault a new graph is uploaded, with 49
small `leiden` jobs and one other: sharded, `annealing`, `auto`, `ensemble` or with a `k`. The fault
strikes once a job is running. Whatever is killed is started again.

{table(["Fault", "Times"], [[FAULTS[fault][1], count] for fault, count in counts.items()])}
Every result is compared with the library's, undisturbed. Stray files are counted after a sweep of the
janitor with its clock two days on, since it keeps the upload of a failed request for a day.

{table(list(figures), [list(figures.values())])}
{damage.rerun} jobs took another attempt, and {damage.resumed} of them went on from a checkpoint. Jobs had
`retries={RETRIES}`, and the service waited less than it does by default:
{settings}."""
