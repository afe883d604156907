"""The forms with their previews, the lists with their filters, and batches and schedules that go wrong."""

import re

from playwright.sync_api import expect

from tests.harness import ENDLESS, ring, until
from tests.service.pages.test_browsing import drop, figure, press
from tests.support import BARBELL, as_csv

CALLS = "day,from,to,minutes\n2026-01-01,a,b,2\n2026-01-01,b,a,1\n2026-01-02,b,<i>c,4\n2026-01-02,a,<i>c,1\n"
PHONE = {"width": 375, "height": 700}


def field(page, label):
    return page.get_by_label(label, exact=True)


def enter(page, label, text):
    field(page, label).fill(text)
    page.keyboard.press("Enter")


def card(page, title):
    return page.locator(".card", has=page.get_by_role("heading", name=title))


def shown_record(page, service, kind):
    page.wait_for_url(re.compile(f"#/{kind}/"))
    return service.get(f"/v1/{kind}/{page.url.rpartition('/')[2]}")


def lose_one_answer(page, pattern):
    """Let the next such request reach the service, and drop its answer."""

    def lose(route):
        route.fetch()
        route.abort()

    page.route(pattern, lose, times=1)


def refresh_quickly(page):
    """Shorten the pauses between a page's looks at the service."""
    page.add_init_script(
        "{ const later = setTimeout; setTimeout = (f, ms) => later(f, ms < 2000 ? ms : 400); }"
    )


def fits_a_phone(page):
    """Whether no page, table or cell needs scrolling sideways."""
    page.set_viewport_size(PHONE)
    script = "[document.documentElement, ...document.querySelectorAll('.stacked')]"
    return page.evaluate(f"{script}.every((each) => each.scrollWidth <= each.clientWidth)")


def test_a_file_is_previewed_and_read_again_whenever_an_option_changes(page, service):
    preview, files = page.locator(".preview"), service.files()
    page.goto("/")
    expect(page.locator(".drop")).to_be_visible()
    page.context.set_offline(True)
    drop(page, "calls.csv", CALLS)
    expect(page.get_by_role("alert")).to_contain_text("could not be read, or not be sent")
    page.context.set_offline(False)
    expect(preview).to_contain_text("3 vertices · 3 edges · undirected")
    expect(preview).to_contain_text("set “Directed: yes” if the rows are arcs")
    expect(preview).not_to_contain_text("--")
    expect(preview.locator("th")).to_have_text(["dayignored", "fromsource", "totarget", "minutesignored"])
    expect(preview.locator("tbody tr").nth(2).locator("td")).to_have_text(["2026-01-02", "b", "<i>c", "4"])

    page.get_by_text("Reading options").click()
    enter(page, "Skip lines", "two")
    expect(page.get_by_role("alert")).to_have_text("“Skip lines”: it must be a whole number")
    expect(field(page, "Skip lines")).to_have_attribute("aria-invalid", "true")
    enter(page, "Skip lines", "0")
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(preview).to_have_attribute("aria-busy", "false")
    enter(page, "Weight column", "--directed")
    expect(preview.get_by_role("alert")).to_contain_text("'--directed'")
    expect(preview.locator("tbody tr")).to_have_count(4)
    enter(page, "Weight column", "minutes")
    expect(preview.locator("th").last).to_have_text("minutesweight")
    with page.expect_file_chooser() as chooser:
        press(page, "Add a table of vertices")
    chooser.value.set_files({"name": "people.csv", "mimeType": "text/csv", "buffer": b"id,age\na,3\nd,4\n"})
    expect(preview).to_contain_text(re.compile("4 vertices.*Vertex attributesage"))
    assert service.get("/v1/graphs")["items"] == []
    until(lambda: len(service.files() - files) == 1)

    field(page, "Method").select_option("leiden")
    field(page, "Labels").fill("urgent")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("Write “Labels” as key=value")
    field(page, "Labels").fill("team = a, b, env=test")
    lose_one_answer(page, "**/v1/jobs")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_have_text("the service cannot be reached")
    press(page, "Run")
    job = shown_record(page, service, "jobs")
    (graph,) = service.get("/v1/graphs")["items"]
    assert [each["id"] for each in service.get("/v1/jobs")["items"]] == [job["id"]]
    assert job["labels"] == graph["labels"] == {"team": "a, b", "env": "test"} and graph["weighted"]

    expect(figure(page, "Edges")).to_have_text("3")
    page.go_back()
    expect(field(page, "Labels")).to_have_value(re.compile("team=a, b"))
    page.get_by_text("Reading options").click()
    field(page, "Directed").select_option("true")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text(
        ["Drop 'calls.csv' again, with any table of vertices"] * 2
    )
    drop(page, "calls.csv", CALLS)
    press(page, "Run")
    expect(figure(page, "Edges")).to_have_text("4")
    newest = service.get("/v1/graphs/calls.csv")
    assert newest["options"] == {"directed": True, "weight_column": "minutes"}

    # Both graphs have one name, and the picker tells them apart.
    press(page, "New job", "link")
    choices = page.locator(".picker label")
    expect(choices).to_contain_text([f"calls.csv {each['id'][-6:]}" for each in (newest, graph)])
    expect(choices.first).to_contain_text("Directed: yes")
    for each, reference in ((graph, graph["id"]), (newest, "calls.csv")):
        page.goto(f"/#/graphs/{each['id']}")
        link = page.get_by_role("link", name="Schedule", exact=True)
        expect(link).to_have_attribute("href", f"#/new-schedule?graph={reference}")


def test_a_source_is_read_again_by_itself(page, service, outside):
    (path := outside / "in" / "pages-calls.csv").write_text(CALLS)
    job = service.run(service.post("/v1/graphs", {"source": str(path), "name": "sourced"}), method="leiden")
    page.goto(f"/#/?like={job['id']}")
    page.get_by_text("Reading options").click()
    field(page, "Where").fill("minutes > 1")
    press(page, "Run")
    expect(figure(page, "Edges")).to_have_text("2")
    assert [graph["edges"] for graph in service.get("/v1/graphs", name="sourced")["items"]] == [2, 3]

    press(page, "New job", "link")
    page.get_by_text("Or read a source").click()
    enter(page, "Source", str(path))
    press(page, "Keep the graph for later")
    assert shown_record(page, service, "graphs") == service.get(f"/v1/graphs/{path.name}")

    part = service.post(f"/v1/jobs/{job['id']}/result/communities/0/subgraph")
    page.goto(f"/#/graphs/{part['id']}")
    parent = page.get_by_role("link", name=f"community 0 in {job['id']}")
    expect(parent).to_have_attribute("href", f"#/jobs/{job['id']}?community=0")


def test_a_batch_names_what_went_wrong_and_is_made_once(page, service):
    for number in range(12):
        service.upload(name=f"stored {number}", label="kind=picked")
    page.goto("/#/new-batch")
    files = {"good.csv": as_csv(BARBELL), "empty.csv": "", "bad.csv": "source,target,weight\na,b,-1\n"}
    page.locator("input[type=file]").set_input_files(
        [{"name": name, "mimeType": "text/csv", "buffer": text.encode()} for name, text in files.items()]
    )
    expect(page.locator(".ticks > div", has_text="empty.csv")).to_contain_text("the file is empty")
    page.get_by_role("button", name="Preview").first.click()
    expect(page.locator(".preview")).to_contain_text("6 vertices · 7 edges")
    expect(page.get_by_label("stored 0")).to_have_count(0)
    field(page, "Or find one that is here").fill("picked")
    press(page, "Tick all matches")
    expect(page.get_by_text("Ticked: 2 dropped files, and 12 stored graphs")).to_be_visible()
    press(page, "Untick the stored graphs")
    field(page, "Or find one that is here").fill("STORED 0")
    page.get_by_label("stored 0").check()
    field(page, "auto").uncheck()
    field(page, "leiden").check()
    field(page, "Seed").fill(", ".join(map(str, range(13))))
    field(page, "Labels").fill("trial=1")
    lose_one_answer(page, "**/v1/batches")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_have_text("the service cannot be reached")
    press(page, "Run")

    expect(figure(page, "Succeeded")).to_have_text("26")
    (batch,) = service.get("/v1/batches")["items"]
    assert (batch["jobs"], batch["labels"]) == (39, {"trial": "1"})
    expect(page.locator(".notice.warning")).to_have_text("empty.csv was left out: the file is empty")
    expect(page.locator(".notice.error")).to_have_text(
        re.compile("negative unless “Signed” is set.*bad.csv .* and 8 more")
    )
    rows = card(page, "Comparison").locator("tbody tr")
    expect(rows).to_have_count(13)
    expect(rows.last.locator("td")).to_have_text(
        ["leiden seed=12", "0.3571", "failed", "0.3571", "0.3571 of 2", "2"]
    )
    field(page, "State").select_option("failed")
    expect(card(page, "Jobs").locator("tbody tr")).to_have_count(13)
    assert page.url.endswith(f"{batch['id']}?state=failed") and fits_a_phone(page)

    page.go_back()
    expect(page.get_by_text("Ticked: 2 dropped files, and 1 stored graph.")).to_be_visible()
    expect(page.locator(".choice:has(> label > :checked) > label")).to_have_text(["leiden"])
    expect(field(page, "Labels")).to_have_value("trial=1")


def test_a_list_is_filtered_keeps_up_and_keeps_the_place(page, service):
    name = "https://example.org/" + "é%" * 40
    blocker = service.submit(service.upload(ring(), name="blocker"), **ENDLESS)
    service.computing(blocker)
    graph = {"graphs": [blocker["graph"]], "method": "leiden", "grid": {"seed": list(range(30))}}
    batch = service.post("/v1/batches", {**graph, "labels": {"list": "long"}, "name": name})
    refresh_quickly(page)
    page.goto("/#/jobs?label=list%3Dlong")
    rows = page.locator("tbody tr")
    expect(field(page, "Labels")).to_have_value("list=long")
    expect(rows).to_have_count(25)
    press(page, "Show more")
    expect(rows.locator(".queued")).to_have_count(30)
    service.post(f"/v1/batches/{batch['id']}/cancel")
    service.cancel(blocker)
    expect(rows.locator(".cancelled")).to_have_count(30)

    link = rows.last.get_by_role("link", name="job_")
    link.scroll_into_view_if_needed()
    top = page.evaluate("scrollY")
    link.click()
    expect(page.get_by_text("The job was cancelled.")).to_be_visible()
    page.go_back()
    expect(rows).to_have_count(30)
    expect(link).to_be_focused()
    assert page.evaluate("scrollY") == top > 0

    press(page, "Clear")
    field(page, "Search").fill("BLOCK")
    field(page, "Method").select_option("annealing")
    expect(rows).to_have_count(1)
    today = page.evaluate("(stamp) => new Date(stamp).toLocaleDateString('sv')", blocker["created_at"])
    field(page, "To").fill("2020-01-01")
    expect(page.get_by_text("No jobs match")).to_be_visible()
    field(page, "Created from").fill(today)
    field(page, "To").fill(today)
    expect(rows).to_contain_text([blocker["id"]])
    assert page.url.endswith(f"#/jobs?q=BLOCK&method=annealing&from={today}&to={today}")
    assert fits_a_phone(page)

    page.goto("/#/batches?q=%C3%89%25")
    expect(rows).to_contain_text([name])
    assert fits_a_phone(page)


def test_a_schedule_is_edited_and_its_page_keeps_up(page, service, outside, receiver):
    page.context.new_cdp_session(page).send(
        "Emulation.setTimezoneOverride", {"timezoneId": "America/New_York"}
    )
    (path := outside / "in" / "pages-nights.csv").write_text(as_csv(ring()))
    hook, labels = receiver.new_url(), {"odd": "a, b=c"}
    spec = {"name": "tokyo", "cron": "30 2 29 2 *", "time_zone": "Asia/Tokyo", "source": str(path)}
    kept = {"notify": hook, "labels": labels, "max_vertex_loss": None, "seed": 2**53 + 1}
    service.post("/v1/schedules", {**spec, **kept, **ENDLESS, "keep_runs": 9})
    refresh_quickly(page)
    page.goto("/#/schedules/tokyo")
    expect(page.locator(".title")).to_contain_text(re.compile(r"2:30\sAM Asia/Tokyo \(.*12:30\sPM your time"))
    expect(page.get_by_text("No runs yet")).to_be_visible()
    service.post("/v1/schedules/tokyo/run")
    press(page, "Cancel the run")
    runs = card(page, "Runs").locator("tbody tr")
    expect(runs).to_contain_text(["cancelled"])
    expect(card(page, "Webhook").locator("tbody tr")).to_contain_text(
        [re.compile("run.cancelled.*delivered")]
    )

    press(page, "Edit", "link")
    field(page, "Method").select_option("leiden")
    field(page, "Cron").fill("30 2 * * 0")
    field(page, "Keep runs").fill("0")
    page.get_by_text("Reading options and filters").click()
    field(page, "Where").fill("source < 2")
    press(page, "Preview the source")
    expect(page.locator(".preview")).to_contain_text("Rows filtered out")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_have_text("“Keep runs”: it must be at least 1")
    expect(field(page, "Keep runs")).to_be_focused()
    field(page, "Keep runs").clear()
    field(page, "Cron").fill(spec["cron"])
    field(page, "Where").fill("source < 200")
    press(page, "Save")
    saved = shown_record(page, service, "schedules")
    assert (saved["method"], saved["keep_runs"], saved["options"]["where"]) == (
        "leiden",
        None,
        "source < 200",
    )
    assert [saved[name] for name in ("labels", "max_vertex_loss", "seed")] == [labels, None, 2**53 + 1]

    page.get_by_text("Run it for past dates").click()
    field(page, "From").fill("2024-02-29")
    press(page, "Run these dates")
    expect(runs.last).to_contain_text(re.compile(r"Feb 29, 2024, 2:30\sAMbackfillsucceeded"))
    expect(page.get_by_role("link", name="Latest result")).to_be_visible()
    receiver.wait(hook, 2)

    service.http.patch(
        "/v1/schedules/tokyo", json={"max_vertex_loss": 0.5, "options": {"where": "source < 4"}}
    )
    press(page, "Run now")
    expect(page.get_by_role("alert")).to_contain_text(re.compile("accept this run. .*“Max vertex loss”"))
    press(page, "Accept the smaller graph")
    expect(runs.first.locator(".badge")).to_have_text("succeeded")
    assert fits_a_phone(page)


def test_the_groups_of_a_table_are_run_scheduled_and_followed(page, service, outside):
    rows = [f"{tenant},{u},{v}" for tenant in ("a&b", "") for u, v in BARBELL] + ["a&b,8,9"]
    table = "\n".join(["tenant,source,target", *rows])
    (path := outside / "in" / "pages-tenants.csv").write_text(table)
    refresh_quickly(page)
    page.goto("/")
    drop(page, "tenants.csv", table)
    page.get_by_text("Reading options").click()
    enter(page, "Group by", "tenant")
    expect(page.locator(".preview")).to_contain_text("2 groups by tenant")
    expect(page.locator(".preview th").first).to_have_text("tenantgroup")
    field(page, "Method").select_option("leiden")
    press(page, "Graphs", "link")
    expect(page.get_by_role("heading", level=1)).to_have_text("Graphs")
    page.go_back()
    expect(page.locator(".preview")).to_contain_text("2 groups by tenant")
    press(page, "Run")
    compared = card(page, "Comparison").locator("tbody tr")
    expect(compared.locator("td:nth-child(2)")).to_have_text(["8", "7"])
    expect(card(page, "Comparison").locator("th")).to_have_text(["Graph", "Edges", "leiden"])
    compared.get_by_role("link", name="tenants.csv (a&b)").click()
    press(page, "a table", "link")
    expect(card(page, "Groups").locator("tbody tr")).to_have_count(2)

    page.goto("/#/new-batch")
    field(page, "Source").fill(str(path))
    field(page, "Group by").fill("tenant")
    field(page, "Output").fill(str(dataset := outside / "out" / "pages-tenants"))
    field(page, "auto").uncheck()
    field(page, "leiden").check()
    press(page, "Run")
    expect(figure(page, "Succeeded")).to_have_text("2")
    assert len(list((dataset / "assignments").glob("tenant=*"))) == 2

    page.goto("/#/new-schedule")
    for label, text in {"Cron": "0 0 29 2 *", "Source": str(path), "Group by": "tenant"}.items():
        field(page, label).fill(text)
    field(page, "Method").select_option("leiden")
    field(page, "Resolution").fill("0.9")
    press(page, "Create")
    assert shown_record(page, service, "schedules")["method"] == "leiden"
    page.go_back()
    for label, text in {"Group by": "tenant", "Method": "leiden", "Resolution": "0.9"}.items():
        expect(field(page, label)).to_have_value(text)
    page.go_forward()
    press(page, "Run now")
    expect(card(page, "Runs").locator("tbody tr")).to_contain_text([re.compile("succeededbatch_")])
    expect(card(page, "Runs").locator("th", has_text="Modularity")).to_have_count(0)
    expect(card(page, "Group").locator("option")).to_have_attribute("value", "a&b")
    for tenant, edges in (("", "7"), ("a&b", "8")):
        enter(page, "tenant", tenant)
        press(page, "The latest result of this group", "link")
        expect(figure(page, "Edges")).to_have_text(edges)
        page.get_by_role("button", name="Community 0").first.click()
        press(page, "Follow it from run to run", "link")
        expect(field(page, "tenant")).to_have_value(tenant)
        expect(card(page, "Follow a community").locator("tbody tr")).to_have_count(1)
