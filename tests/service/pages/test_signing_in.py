"""The pages of a service that needs a token."""

import re
from contextlib import closing

from playwright.sync_api import expect

from cutset.service.records.database import Database
from cutset.service.records.tokens import create_token
from cutset.service.settings import Settings
from tests.harness import until
from tests.support import BARBELL, as_csv

TOKEN = "a-secret-for-the-tests"
SETTINGS = {"token": TOKEN}


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


def test_a_first_visit(page):
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    page.goto("/#/batches")
    sign_in(page, "wrong")
    expect(page.get_by_role("alert")).to_have_text("the token is not valid")
    sign_in(page, TOKEN)
    for section in ("batches", "schedules", "graphs", "jobs"):
        page.goto(f"/#/{section}")
        expect(page.get_by_text(f"No {section} yet")).to_be_visible()

    page.get_by_role("link", name="Drop a file").click()
    file = {"name": "graph.csv", "mimeType": "text/csv", "buffer": as_csv(BARBELL).encode()}
    page.locator("input[type=file]").set_input_files(file)
    page.get_by_role("button", name="Run").click()
    page.get_by_role("tab", name="Graph").click()
    page.get_by_alt_text("The graph coloured").evaluate("image => image.decode()")
    page.get_by_text("Download", exact=True).click()
    with page.expect_download() as saved:
        page.get_by_role("link", name="Parquet").click()
    assert saved.value.path().read_bytes().startswith(b"PAR1")

    # The browser holds nothing that it would add to another site's request.
    assert page.context.cookies() == []
    assert page.evaluate("fetch('v1/jobs').then((response) => response.status)") == 401
    assert not [address for address in addresses if TOKEN in address]
    assert page.evaluate("localStorage.length") == 0

    # Of two more tabs with a token of their own, one is elsewhere during the sign-out.
    other, away = page.context.new_page(), page.context.new_page()
    for tab in (other, away):
        tab.goto("/#/graphs")
        sign_in(tab, TOKEN)
        expect(tab.get_by_role("link", name="graph.csv")).to_be_visible()
    away.goto("/healthz")
    page.get_by_role("button", name="Sign out").click()
    away.go_back()
    for tab in (page, other, away):
        expect(tab.get_by_role("heading", name="Sign in")).to_be_visible()
        assert tab.evaluate("sessionStorage.length") == 0
    sign_in(other, TOKEN)
    expect(other.get_by_role("link", name="graph.csv")).to_be_visible()


def test_a_remembered_token_serves_other_tabs_until_it_is_refused(page):
    page.goto("/")
    page.get_by_label("Remember").check()
    sign_in(page, TOKEN)
    expect(page.get_by_role("heading", name="New job")).to_be_visible()
    other = page.context.new_page()
    other.goto("/#/jobs")
    expect(other.get_by_role("heading", name="Jobs")).to_be_visible()
    other.evaluate("localStorage.setItem('cutset.token', 'stale')")
    other.get_by_label("State").select_option("failed")
    expect(other.get_by_role("heading", name="Sign in")).to_be_visible()
    expect(other.get_by_role("alert")).to_have_text("the token is not valid")


def test_a_read_only_token_is_offered_nothing_that_it_may_not_do(page, service):
    with closing(Database.open(Settings(**service.settings))) as database, database.write() as connection:
        reader = create_token(connection, "reader", "read-only", None)
    until(lambda: service.http.get("/v1/access", headers={"Authorization": f"Bearer {reader}"}).is_success)
    graph = service.upload(name="seen")
    batch = service.post("/v1/batches", {"graphs": ["seen"], "methods": ["coclustering"], "name": "tried"})
    service.post("/v1/schedules", {"name": "yearly", "cron": "@yearly", "graph": "seen", "method": "leiden"})
    page.goto("/")
    sign_in(page, reader)
    expect(page.get_by_role("heading", level=1)).to_have_text("Jobs")
    writing = re.compile("^(New |Run|Edit|Delete|Retry|Cancel|Suspend|Schedule$|Change)")
    titles = {
        f"graphs/{graph['id']}": "seen",
        f"batches/{batch['id']}": "tried",
        f"jobs/{service.get('/v1/jobs', batch=batch['id'])['items'][0]['id']}": "seen",
        "batches": "Batches",
        "schedules": "Schedules",
        "schedules/yearly": "yearly",
        "edit-schedule/yearly": "Read-only",
    }
    for address, title in titles.items():
        page.goto(f"/#/{address}")
        expect(page.get_by_role("heading", level=1)).to_have_text(title)
        expect(page.locator("a:visible, button, summary").filter(has_text=writing)).to_have_count(0)
