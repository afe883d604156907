"""Making a batch and a schedule in the pages, and reading what they give."""

from playwright.sync_api import expect

from tests.harness import ring
from tests.service.http.routes.test_timelines import NIGHTS
from tests.service.pages.test_browsing import press
from tests.support import BARBELL, as_csv


def test_dropped_files_are_compared_across_methods_and_settings(page, service):
    service.upload(ring(4, 4), "stored.csv")
    page.goto("/#/batches")
    press(page, "New batch", "link")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("Choose graphs first")
    files = {"<b>.csv": as_csv(BARBELL), "<b>.labels.txt": "0 0\n1 0\n"}
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()]
    )
    expect(page.get_by_label("<b>.labels.txt")).not_to_be_checked()
    page.get_by_label("stored.csv").check()
    page.get_by_label("coclustering", exact=True).check()
    auto = page.locator(".choice", has=page.get_by_label("auto", exact=True))
    auto.get_by_text("Parameters").click()
    auto.get_by_label("Resolution", exact=True).fill("0,1")
    page.get_by_label("Name", exact=True).fill("trial")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("“Resolution” of auto cannot be")
    auto.get_by_label("Resolution", exact=True).fill("0.1, 1")
    press(page, "Run")

    table = page.locator(".card", has=page.get_by_role("heading", name="Comparison"))
    row = table.get_by_role("row").filter(has_text="<b>.csv")
    expect(row.get_by_role("cell")).to_have_text(["<b>.csv", "7", "0.0000", "0.3571", "failed"])
    expect(row.locator("strong")).to_have_text("0.3571")
    expect(table.get_by_role("columnheader").nth(3)).to_have_text("auto resolution=1best on 2 graphs")
    page.get_by_label("Figure").select_option("Communities")
    expect(row.get_by_role("cell")).to_have_text(["<b>.csv", "7", "1", "2", "failed"])
    expect(page.get_by_text("coclustering needs a bipartite graph").first).to_be_visible()
    expect(page.get_by_role("heading", level=1)).to_have_text("trial")
    assert sorted(graph["name"] for graph in service.get("/v1/graphs")["items"]) == ["<b>.csv", "stored.csv"]


def test_a_schedule_is_made_and_one_of_its_communities_followed(page, service):
    service.upload(NIGHTS[1], name="follows")
    page.goto("/#/schedules")
    press(page, "New schedule", "link")
    page.get_by_label("Name", exact=True).fill("nightly")
    page.get_by_label("Cron").fill("0 0 29 2 *")
    press(page, "Create")
    expect(page.get_by_role("alert")).to_contain_text("either “Graph” or “Source”")
    page.get_by_label("Graph", exact=True).fill("follows")
    page.get_by_label("Keep runs").fill("7")
    press(page, "Create")
    press(page, "Run now")
    expect(page.get_by_role("heading", name="Follow a community")).to_be_visible()
    assert {"keep_runs": 7, "graph": "follows"}.items() <= service.get("/v1/schedules/nightly").items()

    service.upload(NIGHTS[2], name="follows")
    job = service.finish({"id": service.post("/v1/schedules/nightly/run")["job"]})
    page.goto(f"/#/jobs/{job['id']}")
    report = page.locator(".card", has=page.get_by_role("heading", name="Changes since"))
    expect(report.get_by_role("row").filter(has_text="split").get_by_role("cell")).to_have_text(
        ["split", "0", "0, 3", "7"]
    )
    report.get_by_text("The vertices that moved").click()
    expect(report.get_by_role("cell", name="v5", exact=True)).to_be_visible()
    report.get_by_role("button", name="Stable id 3").first.click()
    expect(page.get_by_label("The chosen community")).to_contain_text("stable id 3")
    press(page, "Follow it from run to run", "link")
    timeline = page.locator(".card", has=page.get_by_role("heading", name="Follow a community"))
    expect(timeline.get_by_role("row").nth(1)).to_contain_text("0 split into 0, 3")

    page.get_by_label("Find it by").select_option("Vertex")
    page.get_by_label("Id", exact=True).fill("v12")
    press(page, "Follow")
    expect(timeline.get_by_role("heading", level=3)).to_have_text("Stable id 1")
