"""A schedule's history under bad nights and reruns of past dates, on a real service."""

import json
from datetime import date
from itertools import combinations
from uuid import uuid4

import pytest

from cutset.api.errors import GraphShrank
from cutset.client import Client, ServiceError
from cutset.core import Graph, partition
from cutset.io import read_assignment
from cutset.service.admission import BYTES_PER_EARLIER_VERTEX, check_vertex_loss
from tests.harness import ENDLESS
from tests.support import as_csv, cutset


def cliques(*numbers):
    return [edge for number in numbers for edge in combinations(range(10 * number, 10 * number + 5), 2)]


class Nightly:
    """A suspended schedule with a source for each date."""

    def __init__(self, client, outside):
        self.client, self.name = client, uuid4().hex
        self.sources, self.outputs = outside / "in" / self.name, outside / "out" / self.name
        self.sources.mkdir()

    def create(self, source="{date}.csv", output="{date}.csv", **fields):
        files = {"source": f"{self.sources}/{source}", "output": f"{self.outputs}/{output}"}
        fields = {"cron": "30 2 * * *", "method": "leiden", "suspend": True, **files, **fields}
        self.client.create_schedule(name=self.name, **fields)

    def run(self, day, edges):
        (self.sources / f"2021-03-0{day}.csv").write_text(as_csv(edges))
        (run,) = self.client.backfill(self.name, date(2021, 3, day))
        return self.client.wait_for_run(run)

    def ids(self, file):
        """Return the stable id of each clique in an output."""
        rows = read_assignment(self.outputs / (f"2021-03-0{file}.csv" if isinstance(file, int) else file))
        return {row["vertex"] // 10: row["stable_id"] for row in rows.to_pylist()}

    @property
    def latest(self):
        return self.client.schedule(self.name).latest_job


@pytest.fixture
def nightly(service, outside):
    with Client(service.url) as client:
        yield (made := Nightly(client, outside))
        client.delete_schedule(made.name)


def test_the_limit_is_a_loss_of_more_than_the_share():
    job = {"id": "job_a", "earlier_vertices": 20_000, "max_vertex_loss": 0.9}
    check_vertex_loss(job, 2000)
    with pytest.raises(GraphShrank, match=r"1,999 vertices .* had 20,000, a loss of over 90%.* accept job_a"):
        check_vertex_loss(job, 1999)


def test_a_bad_night_writes_nothing_until_it_is_repaired_or_accepted(nightly):
    client, source = nightly.client, nightly.sources / "a.csv"
    nightly.create("a.csv", "latest.csv", keep_runs=1)

    def run(edges):
        source.write_text(as_csv(edges))
        return client.wait_for_run(client.run_schedule(nightly.name))

    good, bad = run(cliques(*range(12))), run(cliques(0))
    assert (bad.state, bad.error_code) == ("failed", "graph_shrank")
    assert "has 5 vertices where the result before it had 60" in bad.reason and bad.job in bad.reason
    assert client.wait(client.retry(bad.job).id).error_code == "graph_shrank"
    assert (nightly.latest, len(nightly.ids("latest.csv"))) == (good.job, 12)

    small = client.job(bad.job).graph
    source.write_text(as_csv(cliques(*range(13))))
    assert client.wait(client.retry(bad.job).id).summary.alignment.continued == 12
    with pytest.raises(ServiceError, match="no graph"):
        client.graph(small)
    with pytest.raises(ServiceError, match="only a job that failed with graph_shrank"):
        client.accept(bad.job)

    before = nightly.ids("latest.csv")
    accepted = client.wait(client.accept(run(cliques(1)).job).id)
    assert (accepted.accepted, nightly.latest, list(nightly.ids("latest.csv"))) == (True, accepted.id, [1])
    assert run(cliques(*range(13))).alignment.returned == 12 and nightly.ids("latest.csv") == before
    assert [event.kind for event in next(client.timeline(nightly.name, before[5])).events] == ["returned"]
    client.change_schedule(nightly.name, max_vertex_loss=None)
    assert run(cliques(0)).state == "succeeded"


def test_an_old_run_that_is_accepted_leaves_the_newer_result(nightly):
    client = nightly.client
    nightly.create(output="latest.csv")
    first, bad = nightly.run(1, cliques(*range(12))), nightly.run(2, cliques(50))
    newer = nightly.run(3, cliques(*range(13)))
    job = client.wait(client.accept(bad.job).id)
    assert (job.state, job.align_to_job, job.output) == ("succeeded", first.job, None)
    assert (nightly.latest, len(nightly.ids("latest.csv"))) == (newer.job, 13)
    assert set(client.result(job.id).stable_ids) == {13}
    nightly.run(4, cliques(*range(14)))
    assert nightly.ids("latest.csv")[13] == 14


def test_a_rerun_replaces_only_its_own_date(nightly):
    client = nightly.client
    nightly.create()
    runs = [nightly.run(day, cliques(*range(day + 1))) for day in (1, 2, 3)]
    rerun = nightly.run(2, cliques(0, 1, 9))
    assert (client.job(rerun.job).align_to_job, nightly.latest) == (runs[0].job, runs[2].job)
    assert [nightly.ids(day) for day in (2, 3)] == [{0: 0, 1: 1, 9: 4}, {0: 0, 1: 1, 2: 2, 3: 3}]
    timeline = client.timeline(nightly.name, 4, order="oldest")
    expected = [(runs[0].job, False), (rerun.job, True), (runs[2].job, False)]
    assert [(entry.job, entry.figures is not None) for entry in timeline] == expected
    assert nightly.run(3, cliques(0, 1, 2, 3)).job == nightly.latest
    assert nightly.ids(3) == {0: 0, 1: 1, 2: 2, 3: 3}


def test_dates_before_the_first_run_get_the_ids_that_it_gave(nightly):
    nightly.create(keep_runs=1)
    nightly.run(5, cliques(2, 3, 4))
    nightly.run(1, cliques(0, 3))
    nightly.run(2, cliques(0, 1, 3, 4))
    nightly.run(6, cliques(2, 3, 4, 5))
    assert [nightly.ids(day) for day in (2, 6)] == [{0: 3, 1: 4, 3: 1, 4: 2}, {2: 0, 3: 1, 4: 2, 5: 5}]


def test_dormant_communities_count_in_a_job_s_memory(service):
    whole, small = (service.upload(cliques(*range(count))) for count in (100, 1))
    plain = service.run(small, method="leiden")
    bad = service.run(small, method="leiden", align_to=service.run(whole, method="leiden")["id"])
    without, loaded = (
        service.run(small, method="leiden", align_to=job["id"])["estimated_memory_bytes"]
        for job in (plain, bad)
    )
    assert loaded - without == 495 * BYTES_PER_EARLIER_VERTEX


def test_the_client_sends_a_local_result_s_dormant_communities(nightly):
    whole, small = Graph.from_edges(cliques(0, 1, 2)), Graph.from_edges(cliques(2))
    bad = partition(small, "leiden", align_to=partition(whole, "leiden"))
    back = nightly.client.partition(whole, "leiden", align_to=bad, progress=False)
    assert back.stable_ids.tolist() == back.labels.tolist() and back.summary.alignment.returned == 2
    nightly.create()
    with pytest.raises(ServiceError, match="`dormant` must have the columns"):
        nightly.client.change_schedule(nightly.name, align_to={"1": 0, "dormant": {"vertex": [1]}})


def test_the_command_runs_a_range_and_goes_on_past_a_missing_date(service, nightly):
    nightly.create(keep_runs=1, warm_start=True)
    for day in (1, 3, 4):
        (nightly.sources / f"2021-03-0{day}.csv").write_text(as_csv(cliques(*range(5 - day, 6))))
    options = "--from", "2021-03-01", "--to", "2021-03-04", "--wait", "--json", "--url", service.url
    done = cutset("schedules", "run", nightly.name, *options)
    failed = [json.loads(line)["state"] == "failed" for line in done.stdout.splitlines()]
    assert (done.returncode, failed) == (1, [False, True, False, False]), done.stderr
    assert nightly.ids(4) == {4: 0, 5: 1, 2: 2, 3: 3, 1: 4}


def test_a_schedule_on_uploads_is_guarded_and_retries_one_run_at_a_time(service, nightly):
    client, name = nightly.client, nightly.name
    first = service.upload(cliques(*range(12)), name=name)
    client.create_schedule(name=name, graph=name, cron="@yearly", method="leiden")
    client.wait_for_run(client.run_schedule(name))
    service.upload(cliques(0), name=name)
    bad = client.run_schedule(name)
    assert bad.error_code == "graph_shrank"
    with pytest.raises(ServiceError, match="would fail again: the graph has 5 vertices"):
        client.retry(bad.job)
    (past,) = client.backfill(name, "2021-01-01")
    assert client.job(client.wait_for_run(past).job).graph == first["id"]
    repaired = service.upload(cliques(*range(11)), name=name)
    client.change_schedule(name, **ENDLESS)
    endless = client.run_schedule(name)
    with pytest.raises(ServiceError, match="another run of its schedule"):
        client.retry(bad.job)
    service.cancel({"id": endless.job})
    job = client.wait(client.retry(bad.job).id)
    assert (job.state, job.graph) == ("succeeded", repaired["id"])
