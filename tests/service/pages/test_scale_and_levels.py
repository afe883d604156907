"""What the pages show of a result's scale, warnings, confidence and levels."""

import re
from itertools import combinations

import networkx as nx
from openpyxl import load_workbook
from playwright.sync_api import expect

from tests.harness import ring
from tests.service.pages.test_browsing import download, drop, figure, find, press
from tests.support import as_csv, random_edges


def card(page, heading):
    return page.locator(".card", has=page.get_by_role("heading", name=heading))


def shown_job(page, service):
    expect(figure(page, "Communities")).to_be_visible()
    return service.job({"id": re.search(r"job_\w+", page.url)[0]})


def test_the_default_shows_its_scale_and_confidence(page, service):
    page.goto("/")
    expect(page.get_by_label("Method", exact=True)).to_have_value("auto")
    expect(page.get_by_label("Resolution", exact=True)).to_have_value("")
    drop(page, "ring.csv", as_csv(ring()))
    press(page, "Run")
    job = shown_job(page, service)
    assert job["params"]["resolution"] is None
    assert (
        abs(float(figure(page, "Resolution").inner_text()) - job["summary"]["details"]["resolution"]) < 1e-3
    )
    expect(page.locator(".notice.warning")).to_have_count(0)
    expect(figure(page, "Quality")).to_have_count(0)
    press(page, "Scales", "tab")
    page.get_by_alt_text("at each resolution").evaluate("image => image.decode()")
    (scale,) = (
        row for row in service.get(f"/v1/jobs/{job['id']}/result/tables/scales")["items"] if row["chosen"]
    )
    expect(page.get_by_role("row", name="chosen").get_by_role("cell").nth(1)).to_have_text(
        str(scale["communities"])
    )
    expect(find(page, "7")).to_contain_text(re.compile(r"with confidence [01]\.\d\d"))
    expect(page.get_by_role("columnheader", name="Confidence")).to_be_visible()
    assert download(page, "CSV for programs").path().read_text().startswith("vertex,community,confidence\n")
    assert 0 < nx.read_gexf(download(page, "GEXF").path()).nodes["7"]["confidence"] <= 1
    press(page, "Change and run", "link")
    expect(page.get_by_label("Resolution", exact=True)).to_have_value("")


def test_a_random_graph_is_warned_of_on_its_job_batch_and_schedule(page, service):
    service.upload(random_edges(), "<b>random.csv")
    service.upload(ring(), "cliques.csv")
    page.goto("/#/new-batch")
    for name in ("<b>random.csv", "cliques.csv"):
        page.get_by_label(name).check()
    auto = page.locator(".choice", has=page.get_by_label("auto", exact=True))
    auto.get_by_text("Parameters").click()
    auto.get_by_label("Resolution", exact=True).fill("unset, 1")
    press(page, "Run")
    page.get_by_label("Figure").select_option("Significant")
    expect(card(page, "Comparison").locator("th.compared")).to_have_text(["auto", "auto resolution=1"])
    row = card(page, "Comparison").get_by_role("row").filter(has_text="random")
    expect(row.locator(".compared")).to_have_text(["no", "no"])
    links = page.locator(".notice.warning").get_by_role("link")
    expect(links).to_have_text(["<b>random.csv (auto)", "<b>random.csv (auto resolution=1)"])
    links.first.click()
    (warning,) = shown_job(page, service)["summary"]["warnings"]
    expect(page.locator(".notice.warning")).to_have_text(warning)

    service.post("/v1/schedules", {"name": "noise", "cron": "@yearly", "graph": "<b>random.csv"})
    service.finish({"id": service.post("/v1/schedules/noise/run")["job"]})
    page.goto("/#/schedules/noise?follow=0")
    expect(card(page, "Runs")).to_contain_text(warning)
    for heading in ("Runs", "Follow a community"):
        expect(card(page, heading).get_by_role("cell", name="no", exact=True)).to_be_visible()


def test_levels_are_chosen_and_followed(page, service):
    page.goto(f"/#/?graph={service.upload(ring(), 'nested')['id']}")
    page.get_by_label("Resolution", exact=True).fill("0.2")
    page.get_by_label("Split above").fill("6")
    press(page, "Run")
    job = shown_job(page, service)
    result = f"/v1/jobs/{job['id']}/result"
    parts = service.get(f"{result}/communities", level=2, parent=0)["items"]
    chosen = page.get_by_label("The chosen community")
    press(chosen, "Community 0")
    press(page, "List its parts")
    expect(page.get_by_label("Level", exact=True)).to_have_value("2")
    expect(card(page, "Communities").locator("tbody tr")).to_have_count(len(parts))
    (row,) = service.get(f"{result}/vertices", id=200, level=2)["items"]
    page.reload()
    expect(find(page, "200")).to_have_text(f"200 is in community {row['community']}")
    expect(chosen.get_by_role("heading", level=2)).to_have_text(f"Community {row['community']}")
    chosen.get_by_role("button", name="of level 1").click()
    expect(page.get_by_label("Level", exact=True)).to_have_value("1")
    expect(chosen.get_by_role("heading", level=2)).to_have_text(f"Community {service.labels(job)[200]}")
    page.get_by_label("Level", exact=True).select_option("2")
    press(chosen.filter(has_text="At a glance"), "Community 0")
    expect(chosen).to_contain_text("Part of")
    press(page, "Cluster it further")
    size = service.get(f"{result}/communities/0", level=2)["size"]
    expect(page.get_by_text(f"{size} vertices · ").first).to_be_visible()

    params = {"resolution": 0.2, "split_above": 6}
    service.post("/v1/schedules", {"name": "nested", "cron": "@yearly", "graph": "nested", "params": params})
    for edges in (ring(), ring(41)):
        service.upload(edges, "nested")
        job = service.finish({"id": service.post("/v1/schedules/nested/run")["job"]})
    page.goto(f"/#/jobs/{job['id']}?level=2&community=0")
    kept = card(page, "Changes since").locator(".facts > div", has_text="kept").locator("dd")
    expect(kept).to_have_text(str(job["summary"]["level_alignments"][0]["kept"]))
    press(page, "Follow it from run to run", "link")
    size = service.get(f"/v1/jobs/{job['id']}/result/communities/0", level=2)["size"]
    newest = card(page, "Follow a community").get_by_role("row").nth(1)
    expect(newest.get_by_role("cell").nth(4)).to_have_text(str(size))
    expect(page.get_by_label("Level", exact=True)).to_have_value("2")


def test_a_signed_graph_is_read_and_another_objective_is_shown(page, service):
    page.goto("/")
    drop(page, "factions.csv", "source,target,weight\na,b,2\nc,d,2\na,c,-1\nb,d,-1\n")
    expect(page.get_by_role("alert")).to_contain_text("“Signed”")
    page.get_by_label("Signed", exact=True).select_option("true")
    expect(page.get_by_text("4 edges · undirected · signed")).to_be_visible()
    page.get_by_label("Method", exact=True).select_option("leiden")
    page.get_by_label("Objective", exact=True).select_option("cpm")
    page.get_by_label("Resolution", exact=True).fill("0.5")
    press(page, "Run")
    # Each of the two pairs has a weight of 2, less the resolution.
    expect(figure(page, "Quality (cpm)")).to_have_text("3")
    expect(figure(page, "Signed modularity")).to_be_visible()
    expect(page.locator(".map .negative").first).to_be_attached()
    press(page, "Graph", "tab")
    page.get_by_alt_text("The graph coloured").evaluate("image => image.decode()")
    press(page.get_by_label("The chosen community"), "Community 0")
    expect(page.get_by_label("The chosen community")).to_contain_text("2 vertices")


def test_a_bridge_shows_both_of_its_communities(page, service):
    edges = [*combinations("abcde", 2), *combinations("efghi", 2)]
    page.goto(f"/#/jobs/{service.run(service.upload(edges))['id']}")
    find(page, "e")
    page.get_by_text("Every community that it belongs to").click()
    expect(page.locator("details td.number")).to_have_text(["50.0%", "50.0%"])
    with download(page, "Memberships").path().open("rb") as file:
        assert [row[0] for row in load_workbook(file).active.values].count("e") == 2


def test_a_result_says_which_columns_were_chosen(page):
    page.goto("/")
    drop(page, "calls.csv", "ref,<b>caller,callee\n" + "".join(f"7,n{u},n{v}\n" for u, v in ring()))
    press(page, "Run")
    expect(figure(page, "Communities")).to_be_visible()
    expect(page.get_by_text("the columns used are source = <b>caller, target = callee")).to_be_visible()
