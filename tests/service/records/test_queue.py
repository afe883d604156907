"""The queue's rules, staged step by step on a real database with no cluster."""

from dataclasses import replace
from time import time

import pytest

from cutset.api.batches import BatchSpec
from cutset.api.jobs import JobSpec
from cutset.core import Graph, partition
from cutset.core.errors import CutsetError, InputError
from cutset.core.graph.graph import GraphSize
from cutset.io import ReadOptions
from cutset.service.admission import plan_batch, plan_job
from cutset.service.backend import Backend
from cutset.service.dispatch.claiming import claim_imports, claim_jobs
from cutset.service.dispatch.selection import Selector
from cutset.service.operations.janitor import Janitor
from cutset.service.records import batches, graphs, jobs, lease, queue, tables
from cutset.service.records.common import update_each
from cutset.service.settings import Settings
from cutset.workers.facade import (
    MAX_EXCUSED_CRASHES,
    Collateral,
    Crashed,
    Finished,
    HandedBack,
    Imported,
    Interrupted,
    Upload,
    UploadedFile,
)
from cutset.workers.scheduling.reservations import Demand, Reservations, Worker
from tests.support import BARBELL

GB = 10**9
LARGE = GraphSize(2 * 10**7, 2 * 10**8)
"""With leiden, one fits in 8 GB and two do not."""
SMALL = GraphSize(6, 7)


class Stage:
    def __init__(self, backend):
        self.backend = backend

    def write(self, function, *args, **kwargs):
        with self.backend.database.write() as connection:
            return function(connection, *args, **kwargs)

    def graph(self, size=None, upload="uploads/none"):
        origins = [Upload(upload, UploadedFile("a.csv", 0, 9))]
        (graph,) = self.write(
            graphs.create_graphs, origins, ReadOptions(), name=None, labels={}, max_queue_length=9
        )
        if size is not None:
            self.imported(graph, size)
        return graph

    def imported(self, graph, size):
        (attempt,) = self.write(claim_imports, self.backend, [self.write(graphs.find_graph, graph)])
        ending = queue.ImportEnding(attempt, Imported(size, None), True)
        self.write(queue.record_import_endings, [ending], self.backend.policy)

    def job(self, graph, **given):
        spec, row = JobSpec(graph=graph, **given), self.write(graphs.find_graph, graph)
        return self.write(jobs.create_jobs, [row], [plan_job(spec)], spec, self.backend.policy, refuse=True)[
            0
        ]

    def row(self, job):
        return self.write(jobs.find_job, job)

    def start(self, job):
        return self.write(claim_jobs, self.backend, [self.row(job)])[0]

    def end(self, attempt, answer, alone=True):
        return self.write(queue.record_job_endings, [queue.JobEnding(attempt, answer, 1, alone)])

    def choose(self, used=0):
        """Return what would start on two workers that share 8 GB, one of which has a job if `used` is set."""
        reservations = Reservations()
        reservations.set_workers(Worker(address, 1, 8 * GB, {"host": 8 * GB}) for address in "ab")
        assert not used or reservations.try_start(Demand(used))
        candidate = self.write(Selector(reservations).select)
        return candidate and [row.id for row in candidate.rows]


@pytest.fixture
def stage(settings):
    backend = Backend.open(Settings(**settings, worker_memory=8 * GB))
    yield Stage(backend)
    backend.close()


@pytest.fixture(scope="module")
def finished():
    return Finished(partition(Graph.from_edges(BARBELL)).summary)


def test_only_the_latest_attempt_may_write(stage, finished):
    job = stage.job(stage.graph(SMALL))
    stale = stage.start(job)
    assert stage.write(queue.recover, ()) == [stale.name]
    latest = stage.start(job)
    assert stage.end(stale, finished) == [stale.location]
    assert stage.row(job).state == "running"
    for _ in range(2):
        assert latest.location not in stage.end(latest, finished)
    stage.end(stale, CutsetError("late"))
    assert (stage.row(job).state, stage.row(job).location) == ("succeeded", latest.location)


def test_a_lease_has_one_holder_until_it_runs_out(stage):
    assert stage.write(lease.take_lease, "a", 1000) and not stage.write(lease.take_lease, "b", 1000)
    assert stage.write(lease.take_lease, "a", -1) and stage.write(lease.take_lease, "b", 1000)
    stage.write(lease.release_lease, "a")
    assert stage.write(lease.holds_lease, "b") and not stage.write(lease.holds_lease, "a")


def test_retries_are_bounded_and_spent_only_by_the_one_to_blame(stage):
    graph = stage.graph(SMALL)
    job, others = stage.job(graph, retries=1), [stage.job(graph) for _ in range(3)]
    stage.end(stage.start(job), Interrupted("restart"))
    assert stage.choose() == [job, *others]
    for _ in range(2):
        stage.end(stage.start(job), Crashed("died"), alone=False)
    assert stage.choose() == [job]
    stage.end(stage.start(job), Collateral("died beside a query"))
    for state in ("queued", "failed"):
        stage.end(stage.start(job), Crashed("died"))
        assert stage.row(job).state == state
    assert stage.row(job).error == "died (tried 2 times)"
    assert stage.row(job).error_code == Crashed.code
    stage.write(jobs.retry_jobs, jobs.jobs.c.id == job, stage.backend.policy)
    assert (stage.row(job).error, stage.row(job).error_code) == (None, None)


def test_jobs_that_run_alone_after_a_crash_share_one_turn(stage, monkeypatch):
    spec, clock = BatchSpec(graphs=[stage.graph(SMALL)], method="leiden", grid={"seed": [0, 1, 2, 3]}), [1.0]
    plans = plan_batch(spec, max_batch_size=4)
    crashed, other = sorted(
        stage.write(batches.create_batch, spec, plans, stage.backend.policy) for _ in "ab"
    )
    for row in stage.write(batches.batch_jobs, crashed):
        stage.end(stage.start(row.id), Crashed("died"), alone=False)
    monkeypatch.setattr("cutset.service.dispatch.selection.monotonic", lambda: clock[0])
    (reservations := Reservations()).set_workers([Worker("a", 8, 8 * GB, {})])
    selector, turns = Selector(reservations), []
    for _ in range(4):
        rows = stage.write(selector.select).rows
        stage.write(claim_jobs, stage.backend, rows)
        turns.append(rows[0].batch)
        clock[0] += 0.3
    assert turns == [crashed, crashed, crashed, other]


@pytest.mark.parametrize(
    ("workers", "cores", "memory", "busy", "spread_from", "at_once"),
    [
        (4, 4, GB, False, 10, 4),
        (2, 64, GB, False, 10, 2),
        (4, 1, GB, False, 10, None),
        (4, 4, GB, True, 10, None),
        (4, 4, GB / 50, False, 10, None),
        (4, 4, GB, False, 0.1, None),
    ],
)
def test_a_short_job_stays_on_one_idle_worker_that_has_the_cores_and_memory(
    stage, workers, cores, memory, busy, spread_from, at_once
):
    job = stage.job(stage.graph(replace(SMALL, vertices=20_000, edges=100_000)), method="fiedler")
    (reservations := Reservations()).set_workers(Worker(str(n), 1, memory, {}, cores) for n in range(workers))
    assert not busy or reservations.try_start(Demand())
    chosen = stage.write(Selector(reservations, spread_from).select)
    assert (chosen.tasks_at_once, chosen.fans_out) == (at_once, at_once is None)
    assert chosen.tasks.memory_bytes == (at_once or 1) * stage.row(job).estimated_memory_bytes


def test_a_job_that_is_at_every_crash_fails_in_the_end(stage):
    job = stage.job(stage.graph(SMALL), retries=0)
    for _ in range(MAX_EXCUSED_CRASHES + 1):
        stage.end(stage.start(job), Collateral("died beside a query"))
    assert stage.row(job).state == "failed"


def test_one_job_of_a_group_runs_and_only_a_job_that_began_has_an_attempt(stage, finished):
    graph = stage.graph(SMALL)
    ids = [stage.job(graph) for _ in range(5)]

    def seen():
        shown = [jobs.as_job(stage.row(job)) for job in ids]
        assert [bool(job.started_at) for job in shown] == [bool(job.attempt) for job in shown]
        return [(job.state, job.attempt) for job in shown]

    first, second, slow, cancelled, last = stage.write(claim_jobs, stage.backend, list(map(stage.row, ids)))
    assert seen() == [("running", 1), *[("queued", 0)] * 4] and stage.choose() is None
    assert stage.write(claim_jobs, stage.backend, [stage.row(last.job_id)]) == []
    stage.write(jobs.cancel_jobs, jobs.jobs.c.id == cancelled.job_id)
    assert seen()[3] == ("cancelling", 0)
    for attempt, answer in (
        (first, finished),
        (second, finished),
        (cancelled, HandedBack()),
        (last, HandedBack()),
    ):
        stage.end(attempt, answer, alone=False)
    stage.write(queue.record_progress, [(slow, {"progress": {"phase": "loading"}})])
    assert seen() == [("succeeded", 1), ("succeeded", 1), ("running", 1), ("cancelled", 0), ("queued", 0)]
    assert stage.write(queue.superseded_attempts, [slow.name, last.name, "uploads/index"]) == {last.name}

    ids = [stage.job(graph), last.job_id]
    claimed = stage.write(claim_jobs, stage.backend, list(map(stage.row, ids)))
    assert set(stage.write(queue.recover, [slow.name])) == {attempt.name for attempt in claimed}
    assert seen() == [("queued", 1), ("queued", 0)] and set(stage.choose()) == set(ids)


@pytest.mark.parametrize("order", [(0, 1, 2), (1, 0, 2), (2, 1, 0)], ids=str)
def test_a_batch_keeps_its_state_when_its_jobs_are_deleted(stage, finished, order):
    for endings, state in ((CutsetError("bad"), None), "failed"), ((None, finished), "cancelled"):
        spec = BatchSpec(graphs=[stage.graph(SMALL)], grid={"seed": [0, 1, 2]})
        batch = stage.write(
            batches.create_batch, spec, plan_batch(spec, max_batch_size=3), stage.backend.policy
        )
        ids = [row.id for row in stage.write(batches.batch_jobs, batch)]
        for job, answer in zip(ids, (*endings, finished), strict=True):
            if answer is not None:
                stage.end(stage.start(job), answer)
        stage.write(jobs.cancel_jobs, jobs.jobs.c.batch == batch)
        for place in order:
            stage.write(jobs.delete_jobs, jobs.jobs.c.id == ids[place])
            assert stage.write(batches.find_batch, batch).state == state


def test_a_small_job_is_not_grouped_with_a_quick_one_that_must_wait_for_memory(stage):
    graph = stage.graph(SMALL)
    before, wide, after = (stage.job(graph) for _ in range(3))
    stage.write(update_each, jobs.jobs, [(wide, {"estimated_memory_bytes": 7 * GB})])
    assert stage.choose(used=2 * GB) == [before]
    stage.start(before)
    assert stage.choose(used=2 * GB) == [after]


def test_a_job_waits_for_busy_memory_and_only_quick_ones_pass_it(stage):
    large = stage.graph(LARGE)
    first, second = stage.job(large), stage.job(large)
    stage.job(stage.graph(GraphSize(10**6, 10**7)))
    assert stage.choose() == [first]
    stage.start(first)
    used = stage.row(first).estimated_memory_bytes
    assert stage.choose(used) is None
    quick = stage.job(stage.graph(SMALL))
    assert (stage.choose(used), stage.choose()) == ([quick], [second])


def test_a_job_that_cannot_fit_is_refused_at_once_or_when_its_import_ends(stage):
    graph = stage.graph()
    waiting, forced = stage.job(graph), stage.job(graph, force=True)
    stage.imported(graph, replace(LARGE, vertices=10**9, edges=10**10))
    assert stage.row(waiting).state == "failed" and "there is 7.35 GB" in stage.row(waiting).error
    assert stage.row(waiting).error_code == "limit_exceeded"
    with pytest.raises(InputError, match="GB of memory"):
        stage.job(graph)
    assert stage.choose() == [forced] and stage.choose(used=1) is None


def test_jobs_that_waited_for_a_graph_too_large_are_sharded_and_run_alone(stage):
    graph = stage.graph()
    first, second = stage.job(graph), stage.job(graph)
    stage.imported(graph, replace(LARGE, edges=10**9))
    assert stage.row(first).params["shards"] == stage.row(second).params["shards"] > 1
    assert stage.row(first).estimated_memory_bytes < 8 * GB and stage.choose() == [first]


def test_an_earlier_result_that_fits_no_worker_is_read_in_shards_or_refused(stage, finished):
    huge = stage.job(stage.graph(GraphSize(10**8, 10**8)))
    stage.end(stage.start(huge), finished)
    graph = stage.graph()
    waiting = stage.job(graph, align_to=huge)
    stage.imported(graph, SMALL)
    queued = [waiting, stage.job(graph, params={"initial": huge}), stage.job(graph)]
    assert [stage.row(job).params["shards"] for job in queued] == [2, 2, None]
    with pytest.raises(InputError, match="earlier result of 100,000,000 vertices"):
        stage.job(graph, params={"k": 2}, align_to=huge)
    forced = stage.job(graph, params={"k": 2}, align_to=huge, force=True)
    assert stage.row(forced).estimated_memory_bytes > 8 * GB


def test_a_retry_chooses_shards_again_unless_they_were_given(stage):
    graph = stage.graph(replace(LARGE, edges=10**9))
    chosen, given = stage.job(graph), stage.job(graph, params={"shards": 200})
    before = stage.row(chosen).params["shards"]

    def shards_after_retry(memory):
        with stage.backend.database.write() as connection:
            jobs.cancel_jobs(connection, tables.jobs.c.graph == graph)
            jobs.retry_jobs(connection, tables.jobs.c.graph == graph, jobs.Policy(100, 3, memory))
        return [stage.row(job).params["shards"] for job in (chosen, given)]

    assert shards_after_retry(4 * GB)[0] > before
    assert shards_after_retry(500 * GB) == [None, 200]
    assert shards_after_retry(8 * GB) == [before, 200]


def test_jobs_share_one_record_of_a_partition_until_the_last_is_deleted(stage):
    graph, partition = stage.graph(SMALL), {"a": 1, "b": 2}
    first = stage.job(graph, params={"initial": partition}, align_to={"a": 5})
    second = stage.job(graph, align_to=partition)

    def stored_after_deleting(job):
        with stage.backend.database.write() as connection:
            jobs.cancel_jobs(connection, tables.jobs.c.id == job)
            jobs.delete_jobs(connection, tables.jobs.c.id == job)
            return sorted(row.rows for row in connection.execute(tables.partitions.select()))

    assert [stored_after_deleting(job) for job in ("none", first, second)] == [[1, 2], [2], []]


def test_jobs_with_large_partitions_or_many_pins_are_not_grouped(stage):
    graph, pins = stage.graph(SMALL), dict.fromkeys(map(str, range(30_000)), 0)
    for params in ({"initial": {"x" * 15_000_000: 0}}, {"pins": pins}):
        queued = [stage.job(graph, method="leiden", params=params) for _ in range(4)]
        assert stage.choose() == queued[:1]
        stage.write(jobs.cancel_jobs, tables.jobs.c.graph == graph)


def test_an_inline_partition_counts_even_in_shards(stage):
    graph, partition = stage.graph(SMALL), dict.fromkeys(map(str, range(10_000)), 0)
    plain, started = (stage.job(graph, params={"shards": 2, "initial": given}) for given in (None, partition))
    assert stage.row(started).estimated_memory_bytes > stage.row(plain).estimated_memory_bytes + 10**6


def test_the_janitor_removes_only_what_no_record_names(stage, finished, monkeypatch):
    store, tail = stage.backend.store, "0" * 20
    graph = stage.graph(SMALL)
    stage.graph(upload=f"uploads/2-{tail}")
    done, running = stage.job(graph), stage.job(graph)
    stale = stage.start(done)
    stage.end(stale, Interrupted("restart"))
    stage.end(final := stage.start(done), finished)
    current = stage.start(running)
    kept = [f"graphs/{graph}.1", final.location, current.location, current.checkpoints, "results/notes"]
    unknown = [f"graphs/graph_{tail}.1", f"results/job_{tail}.1"]
    for name in [*kept, *unknown, stale.location, final.checkpoints]:
        store.write(f"{name}/file", b"x")
    kept += [f"uploads/2-{tail}", f"uploads/{int(time())}-{tail}"]
    for name in (*kept[-2:], f"uploads/1-{tail}"):
        store.write(name, b"x")
    Janitor(stage.backend).step()
    areas = "uploads", "graphs", "results", "checkpoints"
    # What has no record at all may be the work of a newer database than this one.
    assert {name for area in areas for name in store.entries(area)} == {*kept, *unknown}
    for days, left in ((29, unknown), (31, [])):
        monkeypatch.setattr(
            "cutset.service.operations.janitor.time", lambda days=days: time() + days * 24 * 3600
        )
        Janitor(stage.backend).step()
        assert {name for area in areas[1:] for name in store.entries(area)} == {*kept[:-2], *left}


def test_storage_cannot_be_given_to_another_database(stage, settings, tmp_path):
    with pytest.raises(CutsetError, match="belongs to another database"):
        Backend.open(Settings(**settings | {"database_url": f"sqlite:///{tmp_path}/other.db"}))
