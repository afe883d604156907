"""Following one community through a schedule's runs."""

import json
from itertools import combinations
from uuid import uuid4

import pytest

from tests.harness import refusal
from tests.support import as_csv, cutset


def cliques(*groups):
    return [(f"v{u}", f"v{v}") for group in groups for u, v in combinations(group, 2)]


NIGHTS = [
    cliques(range(8), range(10, 15), range(20, 24)),
    cliques(range(7), [7, *range(10, 15)], range(20, 24)),
    cliques(range(4), range(4, 7), [7, *range(10, 15)]),
]
"""The stable id 0 loses a vertex to 1 and then splits, while 2 ends."""


@pytest.fixture
def schedule(service):
    name = uuid4().hex
    service.upload(NIGHTS[0], name=name)
    service.post("/v1/schedules", {"name": name, "cron": "@daily", "graph": name, "suspend": True})
    yield name
    service.http.delete(f"/v1/schedules/{name}")


def run_night(service, schedule, edges):
    service.upload(edges, name=schedule)
    return service.finish({"id": service.post(f"/v1/schedules/{schedule}/run")["job"]})["id"]


def test_a_timeline_has_sizes_moves_and_events(service, schedule):
    route = f"/v1/schedules/{schedule}/timeline"
    assert "no result with stable ids" in refusal(service.http.get(f"{route}/0"), 409)
    jobs = [run_night(service, schedule, edges) for edges in NIGHTS]

    def followed(stable_id):
        entries = service.get(f"{route}/{stable_id}", order="oldest")["items"]
        assert [entry["job"] for entry in entries] == jobs
        return [
            (
                entry["figures"] and entry["figures"]["size"],
                entry["moved_in"],
                entry["moved_out"],
                [(event["kind"], event["before"], event["after"]) for event in entry["events"]],
            )
            for entry in entries
        ]

    split = [("split", [0], [0, 3])]
    assert followed(0) == [(8, 0, 0, [("born", [], [0])]), (7, 0, 1, []), (4, 0, 3, split)]
    assert followed(1)[1:] == [(6, 1, 0, []), (6, 0, 0, [])]
    assert followed(2)[2] == (None, 0, 0, [("ended", [2], [])])
    assert followed(3) == [(None, 0, 0, []), (None, 0, 0, []), (3, 3, 0, split)]
    assert "0 to 3" in refusal(service.http.get(f"{route}/4"), 404)
    runs = service.get(f"/v1/schedules/{schedule}/runs")["items"]
    assert [(run["communities"], run["alignment"]["moved"]) for run in runs] == [(3, 3), (3, 1), (3, 0)]

    service.http.patch(f"/v1/schedules/{schedule}", json={"align": False})
    run_night(service, schedule, NIGHTS[0])
    first = service.get(f"{route}/0", page_size=2)
    rest = service.get(f"{route}/0", page_token=first["next_page_token"])
    assert [entry["job"] for entry in first["items"] + rest["items"]] == jobs[::-1]

    service.http.patch(f"/v1/schedules/{schedule}", json={"align": True})
    jobs.append(run_night(service, schedule, NIGHTS[2]))
    assert followed(3)[-1] == (3, 0, 0, [])


def test_pages_of_the_latest_result_stay_with_one_run(service, schedule):
    job = run_night(service, schedule, NIGHTS[0])
    route = f"/v1/schedules/{schedule}/result/assignments"
    pages = [service.get(route, page_size=6)]
    run_night(service, schedule, NIGHTS[2])
    while token := pages[-1]["next_page_token"]:
        pages.append(service.get(route, page_size=6, page_token=token))
    rows = [row for page in pages for row in page["items"]]
    assert len(pages) == 3 and rows == service.get(f"/v1/jobs/{job}/result/assignments")["items"]
    assert service.get(route)["total"] == 13


def test_the_commands_run_a_relative_source_and_follow_a_vertex(service, outside):
    name = uuid4().hex

    def command(*arguments):
        return cutset("schedules", *arguments, "--url", service.url, cwd=outside)

    assert command("create", name, "--cron", "@daily", "--source", f"in/{name}.csv", "--suspend").stderr == ""
    missing = command("run", name, "--wait", "--json")
    assert (missing.returncode, json.loads(missing.stdout)["state"]) == (1, "failed")
    for edges in NIGHTS[1:]:
        (outside / "in" / f"{name}.csv").write_text(as_csv(edges))
        assert command("run", name, "--wait").returncode == 0
    _, last, first = command("follow", name, "--vertex", "v5").stdout.splitlines()
    assert last.split()[2] == "3" and last.endswith("0 split into 0, 3") and first.split()[2] == "-"
    service.http.delete(f"/v1/schedules/{name}")
