"""The pages of a service that needs a token."""

from playwright.sync_api import expect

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
    page.get_by_alt_text("The graph coloured").evaluate("image => image.decode()")
    with page.expect_download() as saved:
        page.get_by_role("link", name="Parquet").click()
    assert saved.value.path().read_bytes().startswith(b"PAR1")

    # The browser holds nothing that it would add to another site's request.
    assert page.context.cookies() == []
    assert page.evaluate("fetch('v1/jobs').then((response) => response.status)") == 401
    assert not [address for address in addresses if TOKEN in address]
    assert page.evaluate("localStorage.length") == 0

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    assert page.evaluate("sessionStorage.length") == 0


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
