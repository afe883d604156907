"""The pages as a user meets them."""

import re

from playwright.sync_api import expect

from cutset.core.methods.registry import METHODS
from tests.harness import ENDLESS, ring
from tests.support import BARBELL, as_csv

IDS = ["<script>alert(1)</script>", "$x$", "东京", "=1+1", "a/b?c#d&e", "<img src=x>"]
NAME = "<b>$x$ & 东京#?.csv"


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def drop(page, name, content):
    script = """([name, content]) => {
        const transfer = new DataTransfer();
        transfer.items.add(new File([content], name));
        return transfer;
    }"""
    page.locator(".drop").dispatch_event(
        "drop", {"dataTransfer": page.evaluate_handle(script, [name, content])}
    )


def figure(page, name):
    return page.locator(".figures > div", has_text=name).locator("dd")


def find(page, vertex):
    page.get_by_label("Find a vertex").fill(vertex)
    page.keyboard.press("Enter")
    return page.get_by_label("The chosen vertex").get_by_role("status")


def download(page, name):
    if not page.locator(".menu[open]").count():
        page.get_by_text("Download", exact=True).click()
    with page.expect_download() as saved:
        press(page, name, "link")
    return saved.value


def tab_to(page, target):
    expect(target).to_be_attached()
    for _ in range(60):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    raise AssertionError(f"the keyboard does not reach {target}")


def test_from_a_dropped_file_to_a_download(page, service):
    page.goto("/")
    drop(page, NAME, as_csv((IDS[u], IDS[v]) for u, v in BARBELL))
    expect(page.get_by_text("6 vertices · 7 edges · undirected")).to_be_visible()
    page.get_by_label("Method", exact=True).select_option("fiedler")
    page.get_by_label("K", exact=True).fill("2")
    page.get_by_label("Split").fill("0.0")
    page.get_by_label("Normalized").select_option("true")
    page.get_by_label("Seed").fill(str(2**53 + 1))
    press(page, "Run")
    expect(figure(page, "Modularity")).to_have_text("0.3571")
    expect(page.get_by_role("heading", level=1)).to_have_text(NAME)
    job = service.job({"id": page.url.rpartition("/")[2]})
    assert {"k": 2, "split": 0, "normalized": True}.items() <= job["params"].items()
    assert job["seed"] == 2**53 + 1

    labels, members = service.labels(job), page.get_by_label("The chosen community")
    for vertex in IDS:
        expect(find(page, vertex)).to_have_text(f"{vertex} is in community {labels[vertex]}")
        expect(members.get_by_role("cell", name=vertex, exact=True).last).to_be_visible()
    find(page, "<i>nobody")
    expect(page.get_by_role("search")).to_contain_text("There is no vertex with <i>nobody")
    assert page.locator("main :is(script, b, i, img[src=x])").count() == 0

    press(page, "Eigenvector", "tab")
    page.get_by_alt_text("The sorted eigenvector").evaluate("image => image.decode()")
    assert "\n'=1+1," in download(page, "CSV for spreadsheets").path().read_text().replace('"', "")

    press(page, "Change and run", "link")
    expect(page.get_by_label("K", exact=True)).to_have_value("2")
    expect(page.get_by_label("Seed")).to_have_value(str(2**53 + 1))


def test_the_keyboard_is_enough(page):
    large = 2**62 + 1
    content = as_csv((large + u, large + v) for u, v in BARBELL).encode()
    # Playwright takes a moment to begin catching the dialog.
    with page.expect_file_chooser() as chooser:
        page.goto("/")
        tab_to(page, page.locator("input[type=file]"))
        page.keyboard.press("Space")
    chooser.value.set_files({"name": "large-ids.csv", "mimeType": "text/csv", "buffer": content})
    tab_to(page, page.get_by_role("button", name="Run"))
    page.keyboard.press("Enter")
    tab_to(page, page.get_by_role("tab", name="Explore"))
    expect(page.get_by_role("tab", name="Graph")).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page.get_by_role("tab", name="Graph", selected=True)).to_be_focused()
    tab_to(page, page.get_by_role("button", name="Community 1").first)
    page.keyboard.press("Enter")
    members = page.get_by_label("The chosen community")
    expect(members).to_be_focused()
    expect(members.get_by_role("cell", name=str(large + 4))).to_be_visible()


def test_the_form_has_every_parameter_of_every_method(page):
    page.goto("/")
    for method in METHODS.values():
        page.get_by_label("Method", exact=True).select_option(method.name)
        names = (
            page.locator(".card", has_text="2. Method")
            .locator("[name]")
            .evaluate_all("all => all.filter((one) => one.labels.length).map((one) => one.name)")
        )
        assert set(names) >= {*method.params.model_fields, "seed"}


def test_the_form_chooses_rows(page):
    page.goto("/")
    drop(page, "events.csv", "source,target,kind\na,b,<b>\nb,,<b>\nb,c,<b>\nc,d,other\n")
    expect(page.get_by_role("alert").first).to_contain_text("no target")
    page.get_by_label("Where").fill("kind = '<b>'")
    page.get_by_label("Skip bad rows").select_option("true")
    press(page, "Run")
    expect(figure(page, "Vertices")).to_have_text("3")
    expect(page.get_by_text("1 bad row skipped")).to_be_visible()


def test_mistakes_are_explained_and_can_be_mended(page):
    page.goto("/")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("Choose a graph first")
    drop(page, "signed.csv", "source,target,weight\na,b,-1\nb,c,2\n")
    expect(page.get_by_role("alert").first).to_contain_text("negative")
    page.get_by_label("Weighted", exact=True).select_option("false")
    page.get_by_label("Resolution", exact=True).fill("much")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_have_text(
        [re.compile("^“Resolution” of auto cannot be 'much': it must be a number")]
    )
    page.get_by_label("Resolution", exact=True).fill("1")
    press(page, "Run")
    expect(figure(page, "Vertices")).to_have_text("3")

    page.goto("/#/jobs/%3Cb%3Enone")
    expect(page.get_by_role("alert")).to_contain_text("<b>none")
    page.goto("/#/elsewhere")
    expect(page.get_by_role("alert")).to_have_text("there is no such page")


def test_a_running_job_shows_progress_through_an_outage_and_can_be_cancelled(page, service):
    job = service.submit(service.upload(ring()), **ENDLESS)
    page.goto(f"/#/jobs/{job['id']}")
    expect(page.get_by_role("progressbar", name="Annealing")).to_be_visible()
    page.context.set_offline(True)
    expect(page.get_by_role("status")).to_contain_text("cannot be reached")
    page.context.set_offline(False)
    expect(page.get_by_role("status")).to_have_text("Annealing")
    press(page, "Cancel")
    expect(page.get_by_text("The job was cancelled.")).to_be_visible()
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Delete")
    expect(page.get_by_role("heading", name="Jobs")).to_be_visible()
    assert service.http.get(f"/v1/jobs/{job['id']}").status_code == 404


def test_communities_are_paged_filtered_and_clustered_further(page, service):
    job = service.run(service.upload(ring(20, 12)))
    page.goto(f"/#/jobs/{job['id']}")
    listing = page.locator(".card", has=page.get_by_role("heading", name="Communities"))
    expect(listing.locator("tbody tr")).to_have_count(15)
    press(listing, "Show more")
    expect(listing.locator("tbody tr")).to_have_count(20)
    page.get_by_label("Least size").fill("13")
    expect(listing).to_contain_text("No community is within these bounds")
    press(page.get_by_label("The chosen community"), "Community 0")
    press(page, "Cluster it further")
    expect(page.get_by_text("12 vertices · 66 edges").first).to_be_visible()


def test_graphs_batches_and_schedules(page, service):
    graph = service.upload(name="<i>barbell")
    spec = {"graphs": [graph["id"]], "name": "<i>sweep", "grid": {"resolution": [1, 9]}}
    service.post("/v1/batches", spec)
    service.post("/v1/schedules", {"name": "nightly", "cron": "@yearly", "graph": graph["id"]})
    page.goto("/#/batches")
    press(page, "<i>sweep", "link")
    page.get_by_alt_text("across the batch").evaluate("image => image.decode()")
    expect(figure(page, "Succeeded")).to_have_text("2")

    press(page, "Graphs", "link")
    press(page, "<i>barbell", "link")
    expect(page.get_by_role("link", name="job_")).to_have_count(2)

    press(page, "Schedules", "link")
    press(page, "nightly", "link")
    press(page, "Suspend")
    expect(page.get_by_role("button", name="Resume")).to_be_visible()
    assert service.get("/v1/schedules/nightly")["suspend"]
    press(page, "Run now")
    expect(page.get_by_role("cell", name="succeeded")).to_be_visible()
    page.reload()
    press(page, "Latest result", "link")
    expect(figure(page, "Communities")).to_have_text("2")
