"""Write a fixture with a release of Cutset: `python tests/released/write_fixture.py COMMIT.tar.xz`.

Run it with the Python of an environment that has that release. It uses only the commands and HTTP.
A service fills a data folder and is killed with work unfinished. A second one then opens a copy of the
folder, and its answers are recorded. The archive holds:

    data/          the folder as the killed service left it
    backup/        what `cutset backup` wrote just before the kill
    kept.zip       what `cutset run --keep` wrote
    answers.json   the requests, their answers, and the tokens, which open only this folder

Jobs that the tests run have graphs whose communities are beyond doubt, so that the expected labels do not
depend on a method's random choices.
"""

import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import sys
import tarfile
import time
from contextlib import closing, contextmanager
from itertools import chain, combinations, product
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import psutil
from answers import WAIT_SECONDS, ask, outcome, parquet_columns

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
COMMAND = [sys.executable, "-m", "cutset.cli"]
FINISHED = {"stage": "finished"}
"""The label of the records that had ended by the kill, and so never change."""


def cutset(*arguments):
    return subprocess.run([*COMMAND, *map(str, arguments)], check=True, capture_output=True, text=True).stdout


def until(condition):
    deadline = time.monotonic() + WAIT_SECONDS
    while not (answer := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.02)
    return answer


@contextmanager
def serving(data, token, **settings):
    """Yield a client of a service with one worker, and the service's process. Kill it afterwards."""
    settings = {"host": "127.0.0.1", "port": 0, "workers": 1, "lease_seconds": 2, "data": data, **settings}
    variables = {f"CUTSET_{name.upper()}": str(value) for name, value in settings.items()}
    log = Path("serve.log")
    with log.open("w") as file:
        process = psutil.Popen(
            [*COMMAND, "serve"], env=os.environ | variables, stdout=file, stderr=file, start_new_session=True
        )
    try:
        url = until(lambda: re.search(r"serving at (\S+)", log.read_text()))[1]
        headers = {"Authorization": f"Bearer {token}"}
        with httpx.Client(base_url=url, headers=headers, timeout=2 * WAIT_SECONDS, trust_env=False) as http:
            yield http, process
    finally:
        os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def post(http, path, body=None, **options):
    response = http.post(f"/v1/{path}", json=body, **options)
    assert response.is_success, response.text
    return response.json()


def get(http, path, **params):
    return http.get(f"/v1/{path}", params=params).raise_for_status().json()


def upload(http, name, edges, vertices=None, wait=WAIT_SECONDS, **options):
    files = {"file": (f"{name}.csv", edges)} | ({"vertices": ("vertices.csv", vertices)} if vertices else {})
    labels = {"label": "stage=finished"} if wait else {}
    return post(http, "graphs", files=files, params={"name": name, "wait": wait, **labels, **options})["id"]


def run(http, graph, method, ending="succeeded", **spec):
    job = post(http, "jobs", {"graph": graph, "method": method, "labels": FINISHED, **spec})
    job = get(http, f"jobs/{job['id']}", wait=WAIT_SECONDS)
    assert job["state"] == ending, job
    return job["id"]


def as_csv(header, rows):
    return "".join(f"{','.join(map(str, row))}\n" for row in [header.split(), *rows])


def joined_cliques(groups):
    """Return the edges of a clique on each group, and one edge from each group to the next."""
    inside = [pair for group in groups for pair in combinations(group, 2)]
    return inside + [(groups[number - 1][-1], group[-2]) for number, group in enumerate(groups)]


def cliques(*sizes):
    return [list(range(100 * number, 100 * number + size)) for number, size in enumerate(sizes)]


def follows(night):
    """Return a graph that changes each night: users join, one moves, a circle splits, and two merge."""
    circles = cliques(16 + night, 13, 10, 8, 6)
    if night >= 2:
        circles[2].append(circles[1].pop(0))
    if night >= 3:
        circles[:1] = circles[0][:5], circles[0][5:]
    if night >= 4:
        circles[-2:] = [circles[-2] + circles[-1]]
    return as_csv("follower followed", [(f"user{u}", f"user{v}") for u, v in joined_cliques(circles)])


def add_graphs(http):
    upload(http, "karate", (EXAMPLES / "karate.csv").read_text())
    upload(http, "novel", (EXAMPLES / "les-miserables.csv").read_text())
    upload(http, "cliques", as_csv("source target", joined_cliques(cliques(9, 8, 7, 6, 5))))
    edges = joined_cliques(cliques(7, 6, 5))
    arcs = [(u, v, 1 + (u + v) % 4 / 2) for u, v in edges] + [(v, u, 2) for u, v in edges[::2]] + [(0, 0, 3)]
    upload(http, "payments", as_csv("source target weight", arcs), directed=True)
    purchases = [(u, v) for group in cliques(6, 5, 4) for u, v in product(group, group[1:])]
    upload(http, "purchases", as_csv("source target", [*purchases, (0, 101), (100, 201)]), bipartite=True)
    teams = [["007", "7", "=1+1", "Zoë", "东京"], ["a/b", "c d", "e", "f"], ["g", "h", "i"]]
    people = [(name, name.upper(), 1 + row % 3, 20 + row) for row, name in enumerate(chain(["lone"], *teams))]
    attributes = as_csv("id name weight age", people)
    upload(http, "people", as_csv("source target", joined_cliques(teams)), attributes)
    upload(http, "broken", "source,target,weight\n1,2,1\n2,3,-4\n")


def add_jobs(http):
    """Run a job of each kind, and return their ids by name."""
    jobs = {
        name: run(http, name, "leiden") for name in ("cliques", "payments", "purchases", "people", "sharded")
    }
    jobs |= {
        "levels": run(http, "novel", "leiden", params={"levels": 2}, seed=3, priority=5, timeout=600),
        "in shards": run(http, "sharded", "leiden", params={"shards": 2}),
        "aligned": run(http, "cliques", "leiden", params={"k": 3}, align_to=jobs["cliques"]),
        "aligned in shards": run(http, "sharded", "leiden", params={"shards": 3}, align_to=jobs["sharded"]),
        "annealing": run(http, "karate", "annealing", params={"restarts": 2, "sweeps": 20}),
        "ensemble": run(http, "karate", "ensemble", params={"rounds": 20}),
        "spectral-modularity": run(http, "karate", "spectral-modularity"),
        "kernighan-lin": run(http, "cliques", "kernighan-lin", params={"initial": jobs["cliques"]}),
        "fiedler": run(http, "novel", "fiedler", params={"k": 3}),
        "markov": run(http, "payments", "markov", params={"k": 3}),
        "adjacency": run(http, "karate", "adjacency", params={"k": 2}),
        "coclustering": run(http, "purchases", "coclustering", params={"k": 3}),
        "balanced": run(http, "people", "balanced", params={"k": 2}),
        "girvan-newman": run(http, "karate", "girvan-newman"),
        "hierarchical": run(http, "people", "hierarchical"),
    }
    # The first query about communities builds a result's index. The other results are left without one.
    for name in ("cliques", "payments", "purchases", "people", "in shards", "aligned"):
        get(http, f"jobs/{jobs[name]}/result/communities")
    subgraph = f"jobs/{jobs['people']}/result/communities/0/subgraph"
    post(http, subgraph, {"name": "team", "labels": FINISHED}, params={"wait": WAIT_SECONDS})
    jobs["subgraph"] = run(http, "team", "leiden")
    endless = {"params": {"sweeps": 10_000_000, "restarts": 1}, "force": True, "labels": FINISHED}
    jobs["failed"] = run(http, "novel", "annealing", "failed", timeout=0.2, **endless)
    jobs["cancelled"] = post(http, "jobs", {"graph": "novel", "method": "annealing", **endless})["id"]
    post(http, f"jobs/{jobs['cancelled']}/cancel")
    assert get(http, f"jobs/{jobs['cancelled']}", wait=WAIT_SECONDS)["state"] == "cancelled"
    return jobs


def add_batch(http):
    """Run a batch in which `coclustering` fails on the graph that is not bipartite."""
    methods = [{"method": "leiden", "grid": {"resolution": [1, 2]}}, "coclustering"]
    spec = {"name": "sweep", "graphs": ["karate", "purchases"], "methods": methods, "labels": FINISHED}
    return get(http, f"batches/{post(http, 'batches', spec)['id']}", wait=WAIT_SECONDS)["id"]


def add_schedule(http):
    """Give a schedule runs on three nights' graphs, and leave it suspended with the fourth uploaded."""
    upload(http, "follows", follows(1))
    spec = {"name": "nightly", "graph": "follows", "method": "leiden", "warm_start": True, "keep_runs": 30}
    # It fires every two seconds at first, so that the history has a run that the clock started.
    post(
        http, "schedules", {**spec, "cron": "*/2 * * * * *", "time_zone": "Europe/Lisbon", "labels": FINISHED}
    )
    until(lambda: get(http, "schedules/nightly")["latest_job"])
    http.patch("/v1/schedules/nightly", json={"cron": "@yearly", "suspend": True}).raise_for_status()
    for entry in get(http, "schedules/nightly/runs")["items"]:
        if entry["job"]:
            outcome(http, entry["job"])
    for night in (2, 3):
        upload(http, "follows", follows(night))
        outcome(http, post(http, "schedules/nightly/run")["job"])
    upload(http, "follows", follows(4))


def add_requests_with_keys(http):
    """Send a request of each kind with an idempotency key and no method. Return each with its record's id."""
    edges = as_csv("source target", joined_cliques(cliques(7, 6, 5)))
    source, yearly = "/exports/keyed.csv", {"cron": "@yearly", "suspend": True}
    requests = [
        ("graphs", {"content": edges, "params": {"filename": "keyed.csv", "name": "keyed", "wait": 60}}),
        ("jobs", {"json": {"graph": "keyed"}}),
        ("batches", {"json": {"graphs": ["keyed"], "grid": {"seed": [1, 2]}}}),
        ("schedules", {"json": {"name": "unnamed method", "graph": "keyed", **yearly}}),
        ("schedules", {"json": {"source": source, "options": {"directed": True}, **yearly}}),
    ]
    sent = []
    for number, (route, request) in enumerate(requests):
        request["headers"] = {"Idempotency-Key": f"key {number}"}
        sent.append([route, request, http.post(f"/v1/{route}", **request).raise_for_status().json()["id"]])
    get(http, f"batches/{sent[2][2]}", wait=WAIT_SECONDS)
    return sent


def leave_work_unfinished(http, process, jobs):
    """Freeze the worker inside a job that has checkpoints, queue more work, and return the jobs by name."""

    def submit(graph, method, **spec):
        return post(http, "jobs", {"graph": graph, "method": method, **spec})["id"]

    running = submit("cliques", "annealing", params={"restarts": 12, "sweeps": 20_000})
    until(lambda: len(list(Path("data/storage/checkpoints", running).glob("*"))) >= 3)
    for child in process.children(recursive=True):
        child.suspend()
    until(lambda: get(http, f"jobs/{running}")["state"] == "running")
    upload(http, "late", as_csv("source target", joined_cliques(cliques(6, 5, 4))), wait=0)
    mapping = {str(vertex): group[0] for group in cliques(9, 8, 7, 6, 5) for vertex in group}
    queued = {
        "queued": submit("people", "leiden"),
        "queued with no method": post(http, "jobs", {"graph": "keyed"})["id"],
        "queued on earlier jobs": submit(
            "cliques", "leiden", params={"initial": jobs["cliques"]}, align_to=jobs["aligned"]
        ),
        "queued on mappings": submit("cliques", "leiden", params={"initial": mapping}, align_to=mapping),
        "queued in shards": submit("sharded", "leiden", params={"shards": 2}),
        "waiting for an import": submit("late", "leiden"),
    }
    assert {get(http, f"jobs/{job}")["state"] for job in queued.values()} == {"queued"}
    return {"running": running, **queued}


def cancel_a_batch(http):
    """While the worker is frozen, cancel a batch that names no method, and return its id."""
    batch = post(http, "batches", {"graphs": ["keyed"]})["id"]
    assert post(http, f"batches/{batch}/cancel")["state"] == "cancelled"
    return batch


def queries(http, jobs, batch):
    """Yield the arguments of `ask` for each record that had ended, and for each query about its result."""
    paths = [f"{kind}?label=stage=finished" for kind in ("graphs", "jobs", "batches", "schedules")]
    paths += ["graphs?state=failed", "graphs?name=follows", "jobs?state=failed"]
    paths += ["jobs?state=cancelled&graph=novel"]
    paths += ["jobs?method=fiedler", "jobs?graph=karate&order=oldest", f"jobs?batch={batch}"]
    for graph in get(http, "graphs", label="stage=finished")["items"]:
        paths += [f"graphs/{graph['id']}", f"graphs/{graph['id']}/export?format=graphml"]
    paths += [f"batches/{batch}{rest}" for rest in ("", "/results", "/results?format=csv", "/assignments")]
    paths += [f"schedules/nightly{rest}" for rest in ("", "/runs", "/result", "/result/assignments")]
    paths += [f"schedules/nightly/timeline/{stable_id}" for stable_id in range(7)]
    paths += [f"jobs/{jobs['people']}/result/export?format=gexf", f"batches/{batch}/plots/sweep"]
    pictures = {"annealing": "annealing", "ensemble": "ensemble", "fiedler": "eigenvector"}
    pictures |= {"hierarchical": "dendrogram", "in shards": "map"}
    paths += [f"jobs/{jobs[name]}/result/plots/{kind}" for name, kind in pictures.items()]
    for job in jobs.values():
        paths += [f"jobs/{job}", f"jobs/{job}/result"]
        if get(http, f"jobs/{job}")["state"] == "succeeded":
            paths += [f"jobs/{job}/result/{rest}" for rest in result_queries(http, f"jobs/{job}/result")]
    yield from (("GET", f"/v1/{path}") for path in paths)
    yield "POST", f"/v1/jobs/{jobs['people']}/result/vertices", {"ids": ["007", "7", "东京", "lone"]}
    for first, second in (
        ("annealing", "adjacency"),
        ("sharded", "in shards"),
        ("purchases", "coclustering"),
    ):
        yield "POST", "/v1/comparisons", {"first": jobs[first], "second": jobs[second]}


def result_queries(http, result):
    contents, page = get(http, f"{result}/contents"), get(http, f"{result}/assignments", page_size=3)
    yield from ("contents", "assignments?format=parquet&column=all", "assignments?format=csv")
    yield f"assignments?page_size=3&page_token={page['next_page_token']}"
    yield f"vertices?{httpx.QueryParams(id=[row['vertex'] for row in page['items']])}"
    yield from (
        "communities",
        "communities?sort=cut&min_size=5",
        "communities/0",
        "links",
        "links?community=0",
    )
    yield from (f"tables/{name}?format=parquet" for name in contents["tables"])
    if "merges" in contents["tables"]:
        yield from (f"dendrogram?format={format}" for format in ("linkage", "newick"))
        yield from ("dendrogram/3", "dendrogram/3/assignments")


def new_jobs(jobs):
    """Return requests for jobs that use the old graphs and results."""
    uses = {name: name for name in ("cliques", "payments", "purchases", "people", "sharded")}
    specs = [
        {"graph": graph, "method": "leiden", "params": {"initial": jobs[job]}, "align_to": jobs[job]}
        for graph, job in uses.items()
    ]
    in_shards = {"shards": 2, "initial": jobs["in shards"]}
    return [
        *specs,
        {"graph": "team", "method": "leiden"},
        {"graph": "cliques", "method": "leiden", "align_to": jobs["aligned"]},
        {"graph": "sharded", "method": "leiden", "params": in_shards, "align_to": jobs["aligned in shards"]},
    ]


def record_answers(http, jobs, batch, unfinished):
    return {
        "unfinished": {name: [job, outcome(http, job)] for name, job in unfinished.items()},
        "queries": [[request, ask(http, *request)] for request in queries(http, jobs, batch)],
        "new jobs": [[spec, outcome(http, post(http, "jobs", spec)["id"])] for spec in new_jobs(jobs)],
        "next run": outcome(http, post(http, "schedules/nightly/run")["job"]),
    }


def keep_a_result():
    """Write kept.zip, and return what `cutset dendrogram` makes of it."""
    shutil.copy(EXAMPLES / "les-miserables.csv", "novel.csv")
    cutset("run", "novel.csv", "-m", "girvan-newman", "--keep", "kept.zip")
    summary = cutset(
        "dendrogram", "kept.zip", "-k", 4, "--out", "cut.parquet", "--newick", "tree.nwk", "--json"
    )
    return {
        "summary": json.loads(summary),
        "assignments": parquet_columns(Path("cut.parquet").read_bytes()),
        "newick": Path("tree.nwk").read_text(),
    }


def create_token(name, *options):
    return cutset("token", "create", name, "--data", "data", *options).strip()


def without_owner(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


def write_fixture(destination):
    # `cutset token` takes only a folder that a service has made.
    with serving("data", "none"):
        pass
    tokens = {"read-write": create_token("writer"), "read-only": create_token("reader", "--read-only")}
    tokens["revoked"] = create_token("leaked")
    cutset("token", "revoke", "leaked", "--data", "data")
    with serving("data", tokens["read-write"], shard_imports_from="20kB") as (http, _):
        edges = [(u, v, 1 + (u + v) % 3) for u, v in joined_cliques(cliques(*range(24, 14, -1)))]
        upload(http, "sharded", as_csv("source target weight", edges))
    with serving("data", tokens["read-write"], checkpoint_seconds=0, source_roots="/exports") as (
        http,
        process,
    ):
        add_graphs(http)
        jobs, batch = add_jobs(http), add_batch(http)
        add_schedule(http)
        defaults = {"method": post(http, "estimates", {"graph": "karate"})["method"]}
        defaults["requests with keys"] = add_requests_with_keys(http)
        unfinished = leave_work_unfinished(http, process, jobs)
        defaults["cancelled batch"] = cancel_a_batch(http)
        cutset("backup", "backup", "--data", "data")
    # A lease ends at a time on this machine's clock. It must have ended wherever the tests run.
    with closing(sqlite3.connect("data/cutset.db")) as database, database:
        database.execute("UPDATE deployment SET lease_ends = 0")
    shutil.copytree("data/storage", "copy/storage")
    shutil.copy("data/cutset.db", "copy")
    with serving("copy", tokens["read-write"]) as (http, _):
        answers = record_answers(http, jobs, batch, unfinished)
    answers |= {"tokens": tokens, "kept": keep_a_result(), "defaults": defaults}
    Path("answers.json").write_text(json.dumps(answers))
    with tarfile.open(destination, "w:xz") as archive:
        # The rest of the data folder is the workers' scratch space, which names paths of this machine.
        for name in ("data/cutset.db", "data/storage", "backup", "kept.zip", "answers.json"):
            archive.add(name, filter=without_owner)


if __name__ == "__main__":
    destination = Path(sys.argv[1]).resolve()
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        write_fixture(destination)
