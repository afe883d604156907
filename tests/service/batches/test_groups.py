"""`group_by` and datasets over HTTP, in the client and in `submit`, on a real service."""

from uuid import uuid4

import duckdb
import pyarrow.parquet as pq
import pytest

import cutset
from cutset.client import Client, ServiceError
from tests.harness import until
from tests.support import BARBELL


def csv(groups, extra=""):
    """`groups` has the number that is added to each group's ids."""
    rows = (f"{name},{u + shift},{v + shift}\n" for name, shift in groups.items() for u, v in BARBELL)
    return "tenant,source,target\n" + "".join(rows) + extra


def tables(folder):
    return {
        str(file.relative_to(folder)): pq.ParquetFile(file).read().replace_schema_metadata()
        for file in folder.rglob("*.parquet")
        if not {"summary", "_dormant"} & {*file.parts}
    }


@pytest.fixture
def client(service):
    with Client(service.url) as connected:
        yield connected


@pytest.fixture
def places(outside):
    name = uuid4().hex
    return outside / "in" / f"{name}.csv", outside / "out" / name


def test_a_batch_writes_what_the_library_does_and_one_groups_failure_leaves_the_others(
    service, client, places, receiver, tmp_path
):
    (source, out), url = places, receiver.new_url()
    source.write_text(csv({"007": 0, "7": 10, "../x": 0, "": 0, "bad": 0}, "bad,1,\n"))
    batch = client.submit_batch(
        source=str(source), group_by="tenant", method="leiden", output=str(out), notify=url
    )
    ended = client.wait_for_batch(batch.id)
    assert (ended.state, ended.counts["succeeded"], ended.counts["failed"]) == ("failed", 4, 1)
    cutset.partition(source, "leiden", group_by="tenant").write(tmp_path)
    assert tables(out) == tables(tmp_path) and len(tables(out)) == 8
    summary = pq.read_table(out / "summary").to_pydict()
    assert summary["tenant"] == ["7", "007", "../x", "bad", None]
    assert "line 37: the row has no target" in summary["error"][3]
    (message,) = receiver.wait(url)
    assert (
        message.message["data"]["output"] == str(out) and "tenant='bad'" in message.message["data"]["error"]
    )

    (job,) = client.jobs(batch=batch.id, group="007")
    assert job.group == {"tenant": "007"} and client.result(job.id).ids.tolist() == list(range(6))
    assert client.batch_results(batch.id)["group_tenant"].to_pylist() == summary["tenant"]
    table = client.graph(client.graph(job.graph).table)
    assert (table.state, table.groups, len(list(client.graphs(table=table.id)))) == ("grouped", 5, 5)
    with pytest.raises(ServiceError, match="it takes a batch"):
        client.submit(table)
    with pytest.raises(ServiceError, match="the graph has jobs"):
        client.delete_graph(table.id)
    client.delete_graph(table.id, cascade=True)
    assert not [name for name in service.files() if table.id in name or job.graph in name or job.id in name]


def test_many_groups_follow_their_own_results_in_an_earlier_batch(client, tmp_path):
    def run(groups, **fields):
        (path := tmp_path / "t.csv").write_text(csv(groups))
        batch = client.submit_batch([client.add_graph(path, group_by="tenant")], method="leiden", **fields)
        assert client.wait_for_batch(batch.id).state == "succeeded"
        return batch.id

    first = run(dict.fromkeys(range(100), 0))
    assert client.batch(first).jobs == 100
    second = run({3: 3, "new": 0}, align_to=first, params={"initial": first})
    found = {
        job.group["tenant"]: client.result(job.id).stable_ids.tolist() for job in client.jobs(batch=second)
    }
    assert found == {"3": [1, 1, 1, 2, 2, 2], "new": [0, 0, 0, 1, 1, 1]}


def test_a_table_that_cannot_be_read_and_a_folder_that_cannot_be_written_are_retried(
    client, places, receiver
):
    (source, out), url = places, receiver.new_url()
    batch = client.submit_batch(
        source=str(source), group_by="tenant", method="leiden", output=str(out), notify=url
    )
    assert client.wait_for_batch(batch.id).state == "failed"
    source.write_text(csv({"a": 0, "b": 0}))
    out.write_text("in the way")
    client.retry_batch(batch.id)
    failed = client.wait_for_batch(batch.id)
    assert (failed.state, failed.counts["succeeded"]) == (
        "failed",
        2,
    ) and "cannot write the output" in failed.error
    out.unlink()
    client.retry_batch(batch.id)
    assert client.wait_for_batch(batch.id).state == "succeeded" and len(tables(out)) == 4
    messages = sorted((received.message for received in receiver.wait(url, 3)), key=lambda m: m["timestamp"])
    assert [message["type"] for message in messages] == ["batch.failed", "batch.failed", "batch.succeeded"]
    assert "there is no such file" in messages[0]["data"]["error"]


def test_a_cancelled_batch_writes_nothing(service, client, places):
    graphs = [service.upload(name=name)["id"] for name in ("quick", "slow")]
    failing = client.submit_batch(graphs[:1], method="leiden", output=str(places[1]), output_columns="nope")
    assert client.wait_for_batch(failing.id).counts["failed"] == 1
    slow = service.upload([(v, (v + 1) % 3000) for v in range(3000)], name="ring")["id"]
    params = {"time_limit": 100, "rounds": 10**5}
    batch = client.submit_batch([slow], method="ensemble", params=params, output=str(places[1]))
    client.cancel_batch(batch.id)
    assert client.wait_for_batch(batch.id).state == "cancelled" and not places[1].exists()


@pytest.mark.parametrize("params", [{}, {"shards": 2, "effort": "fast"}])
def test_one_job_or_a_batch_of_graphs_can_write_a_dataset(service, client, places, params):
    out, graphs = places[1], [service.upload(name=name) for name in ("a/1", "b")]
    service.run(graphs[0], method="leiden", params=params, output=f"{out}/job")
    batch = client.submit_batch(
        [g["id"] for g in graphs], method="leiden", params=params, output=f"{out}/batch"
    )
    assert client.wait_for_batch(batch.id).state == "succeeded"
    assert (
        duckdb.sql(f"select size, density from '{out}/job/communities/*.parquet'").fetchall() == [(3, 1)] * 2
    )
    found = duckdb.sql(
        f"select graph, count(*) from '{out}/batch/assignments/*/*.parquet' group by 1 order by 1"
    )
    assert found.fetchall() == [("a/1", 6), ("b", 6)]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"output": "OUT.parquet"}, "go to a folder"),
        ({"output": "OUT", "grid": {"seed": [1, 2]}}, "one method and no grid"),
        ({"output": "/elsewhere"}, "not under the roots"),
        ({"options": {"group_by": ["tenant"]}}, "beside `options`"),
        ({"align_to": {"1": 1}}, "the id of an earlier batch"),
        ({"graphs": ["x"]}, "either `graphs`"),
    ],
)
def test_a_batch_that_cannot_work_is_refused_at_once(service, places, fields, cause):
    if "output" in fields:
        fields = fields | {"output": fields["output"].replace("OUT", str(places[1]))}
    response = service.http.post(
        "/v1/batches", json={"source": str(places[0]), "group_by": "tenant", **fields}
    )
    assert response.is_client_error and cause in response.text


def test_retention_keeps_each_groups_latest_result_and_nothing_else(service, client, places):
    source, name = places[0], uuid4().hex
    fields = {"source": str(source), "group_by": "tenant", "method": "leiden", "keep_runs": 1}
    client.create_schedule(name=name, cron="@yearly", **fields)

    def run(groups):
        source.write_text(csv(groups))
        assert client.wait_for_run(client.run_schedule(name)).state == "succeeded"

    def kept():
        return sorted(job.group["tenant"] for job in client.jobs(schedule=name))

    run({"a": 0, "b": 0})
    run({"a": 0})
    until(lambda: len(list(client.runs(name))) == 1)
    assert kept() == ["a", "b"]
    run({"a": 0, "b": 3})
    assert client.latest_result(name, group="b").stable_ids.tolist() == [1, 1, 1, 2, 2, 2]
    until(lambda: kept() == ["a", "b"] and len(list(client.graphs(q=name))) == 3)
    with pytest.raises(ServiceError, match="a result for each group"):
        client.latest_result(name)
    run({"c": 0})
    client.delete_schedule(name, cascade=True)
    assert not list(client.graphs(q=name))


def test_a_run_that_has_lost_nearly_all_its_groups_must_be_accepted(client, places):
    (source, out), name = places, uuid4().hex
    fields = {"source": str(source), "group_by": "tenant", "method": "leiden", "output": str(out)}
    client.create_schedule(name=name, cron="@hourly", suspend=True, **fields)
    for count in (11, 1):
        source.write_text(csv(dict.fromkeys(range(count), 0)))
        run = client.wait_for_run(client.run_schedule(name))
    assert run.error_code == "graph_shrank" and "1 of the 11 groups" in run.reason
    assert len(list(out.glob("summary/run_date=*/run_time=*"))) == 1
    (job,) = client.jobs(batch=run.batch)
    client.accept(job.id)
    assert client.wait_for_run(run).state == "succeeded" and client.batch(run.batch).jobs == 1


@pytest.fixture
def nightly(client, places):
    """Returns a daily schedule's name, and what runs it on a table."""
    (source, out), name = places, uuid4().hex
    fields = {"source": str(source), "group_by": "tenant", "method": "leiden", "output": str(out)}
    client.create_schedule(name=name, cron="@daily", suspend=True, max_vertex_loss=0.5, **fields)

    def run(text):
        source.write_text(text)
        return client.wait_for_run(*client.backfill(name, "2026-01-01"))

    return name, run


def test_one_request_accepts_a_run_with_all_its_groups_that_have_shrunk(client, nightly):
    _, run = nightly
    run(csv(dict.fromkeys("abcde", 0)))
    shrunk = run(csv({"a": 0}, "b,0,1\nc,0,1\nd,0,\n"))
    assert f"cutset batches accept {shrunk.batch}" in shrunk.reason
    client.accept_batch(shrunk.batch)
    assert client.wait_for_batch(shrunk.batch).counts["succeeded"] == 3
    few = run(csv({}, "a,0,1\n"))
    (standing,) = client.jobs(batch=few.batch)
    client.accept(standing.id)
    assert standing.group is None and client.wait_for_run(few).state == "succeeded"


def test_a_retry_of_an_older_run_leaves_what_a_later_one_wrote(client, places, nightly):
    (_, run), out = nightly, places[1]
    out.write_text("in the way")
    older = run(csv({"a": 0, "b": 0}))
    out.unlink()
    run(csv({"a": 10}))
    written = {file: file.read_bytes() for file in out.rglob("*.parquet")}
    client.retry_batch(older.batch)
    assert (older.state, client.wait_for_run(older).state) == ("failed", "succeeded")
    assert written and written == {file: file.read_bytes() for file in out.rglob("*.parquet")}


def test_a_change_that_would_give_the_dataset_other_keys_is_refused(client, places, nightly):
    name, run = nightly
    run(csv({"a": 0}))
    for change in ({"cron": "@hourly"}, {"group_by": "source"}, {"group_by": None}):
        with pytest.raises(ServiceError, match="partitioned by run_date, tenant, and this change"):
            client.change_schedule(name, **change)
    assert client.change_schedule(name, cron="@weekly").cron == "@weekly"
    assert client.change_schedule(name, cron="@hourly", output=f"{places[1]}-hourly").cron == "@hourly"


def test_a_job_for_one_graph_is_not_retried_on_a_table_of_groups(client, nightly):
    name, run = nightly
    client.change_schedule(name, group_by=None, output=None)
    run(csv({"a": 0}))
    shrunk = run(csv({}, "a,0,1\n"))
    client.change_schedule(name, group_by="tenant")
    with pytest.raises(ServiceError, match="now has groups"):
        client.retry(shrunk.job)
