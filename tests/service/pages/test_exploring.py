"""The result's page: its map, its search, its tables, its downloads and its place in the address."""

import csv
import re
from itertools import combinations
from urllib.parse import parse_qsl

import pyarrow as pa
import pytest
from openpyxl import load_workbook
from playwright.sync_api import expect

from tests.harness import ring
from tests.service.http.routes.test_explanations import upload
from tests.service.pages.test_browsing import download, figure, find, press
from tests.service.pages.test_scale_and_levels import card

STARKS = ["Arya-Stark", "Sansa-Stark", "José", "007", "=1+1"]
OTHERS = ["@alice", "+4915112345678", "9223372036854775807", "155"]


def place(page):
    return dict(parse_qsl(page.url.partition("?")[2]))


def disc(page, name):
    return page.get_by_role("application").get_by_role("button", name=name, exact=True)


def trail(page):
    return page.get_by_label("Where the map is").locator("[aria-current]")


@pytest.fixture(scope="module")
def people(service):
    edges = [*combinations(STARKS, 2), *combinations(OTHERS, 2), (STARKS[0], OTHERS[3])]
    vertices = pa.table({"id": ["155"], "name": ["dailykos.com"], "city": ["Oslo"]})
    return service.run(upload(service, edges, vertices, name="Zoë's people.csv"), method="leiden")


def test_the_map_opens_communities_and_vertices_and_back_retraces_the_way(page, people):
    page.goto(f"/#/jobs/{people['id']}")
    chosen, listing = page.get_by_label("The chosen community"), card(page, "Communities")
    expect(page.locator(".map text.community:visible")).to_have_text(["#0", "+4915112345678"])
    disc(page, "Community 1").hover()
    expect(page.locator(".tip")).to_contain_text("4 vertices")
    expect(listing.locator("tr:has(.lit)")).to_contain_text("dailykos.com")
    listing.get_by_role("row").nth(1).hover()
    expect(disc(page, "Community 0")).to_contain_class("lit")

    disc(page, "Community 1").click()
    expect(page.locator(".disc.vertex")).to_have_count(4)
    expect(chosen.get_by_role("heading", level=2)).to_have_text("Community 1")
    expect(listing.locator("tr:has(.current)")).to_contain_text("dailykos.com")
    disc(page, "dailykos.com").click()
    expect(trail(page)).to_have_text("dailykos.com")
    vertex = page.get_by_label("The chosen vertex")
    expect(vertex).to_contain_text("155 (dailykos.com) is in community 1cityOslo4 edges")
    expect(page.locator(".disc.bubble")).to_have_count(2)
    vertex.get_by_role("button", name="Arya-Stark").click()
    expect(trail(page)).to_have_text("Arya-Stark")
    assert place(page) == {"community": "0", "vertex": "Arya-Stark"}

    page.reload()
    expect(disc(page, "José")).to_be_visible()
    page.locator(".result").evaluate("element => element.dataset.kept = 'yes'")
    for step in ("dailykos.com", "Community 1", "All communities"):
        page.go_back()
        expect(trail(page)).to_have_text(step)
    expect(page.locator(".result")).to_have_attribute("data-kept", "yes")

    page.get_by_role("application").focus()
    for key in ("n", "Enter"):
        page.keyboard.press(key)
    expect(trail(page)).to_have_text("Community 0")
    page.keyboard.press("Escape")
    expect(trail(page)).to_have_text("All communities")
    page.goto(f"{page.url}?community=7")
    expect(page.locator(".map").get_by_role("alert")).to_contain_text("there is no community 7")


def test_the_map_pans_and_zooms_and_keeps_its_view(page, people):
    page.goto(f"/#/jobs/{people['id']}")
    circle = disc(page, "Community 0")
    first = circle.bounding_box()

    def view_after(act):
        before = page.url
        act()
        page.wait_for_function("before => location.href !== before", arg=before)
        return [float(part) for part in place(page).get("view", "0_0_1").split("_")]

    def drag():
        page.mouse.down()
        page.mouse.move(first["x"] + first["width"] / 2 - 60, first["y"] + first["height"] / 2, steps=3)
        page.mouse.up()

    def pinch():
        touches, middle = page.context.new_cdp_session(page), page.locator(".frame").bounding_box()
        for kind, gap in [("touchStart", 40), ("touchMove", 60), ("touchMove", 80), ("touchEnd", 0)]:
            points = [{"x": middle["x"] + 300 + side * gap, "y": middle["y"] + 200} for side in (-1, 1)]
            touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points * bool(gap)})

    assert view_after(lambda: press(page, "Zoom in"))[2] == 1.5
    assert view_after(lambda: press(page, "Show the whole map"))[2] == 1
    circle.hover()
    x, _, zoom = view_after(lambda: page.mouse.wheel(0, -400))
    assert zoom == pytest.approx(2, abs=0.01)
    dragged = view_after(drag)
    assert dragged[0] > x and "community" not in place(page)
    assert view_after(lambda: page.keyboard.press("ArrowLeft"))[0] < dragged[0]
    page.reload()
    assert circle.bounding_box()["width"] == pytest.approx(2 * first["width"], rel=0.03)
    assert view_after(pinch)[2] == pytest.approx(4, rel=0.05)


def test_search_suggests_and_downloads_keep_ids(page, people):
    page.goto(f"/#/jobs/{people['id']}")
    page.get_by_label("Find a vertex").fill("STARK")
    expect(page.get_by_role("listbox").get_by_role("option")).to_have_text(["Arya-Stark0", "Sansa-Stark0"])
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(trail(page)).to_have_text("Sansa-Stark")
    for typed, found in {"Arya": "Arya-Stark", "dailykos.com": "155 (", "jose": "José"}.items():
        expect(find(page, typed)).to_contain_text(found)
    page.get_by_label("Find a vertex").fill("+49 151")
    page.get_by_role("option", name="+4915112345678").click()
    expect(trail(page)).to_have_text("+4915112345678")

    ids, workbook = sorted(STARKS + OTHERS), download(page, "Excel workbook")
    assert workbook.suggested_filename == "Zoë-s-people-communities.xlsx"
    with workbook.path().open("rb") as file:
        header, *rows = load_workbook(file).active.values
    assert header == ("vertex", "community", "name") and [row[0] for row in rows] == ids
    exact, guarded = (
        download(page, f"CSV for {use}").path().read_text() for use in ("programs", "spreadsheets")
    )
    assert [row["vertex"] for row in csv.DictReader(exact.splitlines())] == ids
    assert guarded.startswith("\ufeffvertex") and "\n'@alice," in guarded


def test_a_refused_download_says_why(page, service):
    job = service.run(service.upload([("bell\x07", "b")]), method="leiden")
    page.goto(f"/#/jobs/{job['id']}")
    page.get_by_text("Download", exact=True).click()
    press(page, "GraphML", "link")
    expect(page.get_by_role("alert")).to_contain_text("a control character that XML cannot hold")


def test_levels_open_into_parts_and_back_keeps_the_place_on_the_page(page, service):
    job = service.run(service.upload(ring()), method="leiden", params={"resolution": 0.2, "split_above": 6})
    parts = service.get(f"/v1/jobs/{job['id']}/result/communities", level=2, parent=0)["items"]
    page.goto(f"/#/jobs/{job['id']}?community=0")
    expect(page.locator(".disc.community")).to_have_count(len(parts))
    press(page, "Show its members")
    expect(page.locator(".disc.vertex")).to_have_count(6 * len(parts))
    press(page, "Show its parts")
    disc(page, f"Community {parts[1]['community']}").click()
    expect(trail(page)).to_have_text(f"Part {parts[1]['community']}")
    expect(page.get_by_label("Level", exact=True)).to_have_value("2")
    expect(figure(page, "Communities")).to_have_text("40")
    expect(figure(page, "Modularity at level 1")).to_have_text(f"{job['summary']['modularity']:.4f}")

    listing, address = card(page, "Communities"), page.url
    listing.get_by_label("List").select_option("links")
    for count in (30, 40):
        press(listing, "Show more")
        expect(listing.locator("tbody tr")).to_have_count(count)
    top = page.evaluate("scrollY")
    page.get_by_role("link", name="About the graph").dispatch_event("click")
    expect(page.get_by_role("heading", name="How it was read")).to_be_visible()
    page.go_back()
    expect(listing.locator("tbody tr")).to_have_count(40)
    page.wait_for_function("top => top > 500 && Math.abs(scrollY - top) < 2", arg=top)

    subgraph = service.post(
        f"/v1/jobs/{job['id']}/result/communities/{parts[1]['community']}/subgraph?level=2"
    )
    page.goto(f"/#/jobs/{service.run(subgraph, method='leiden')['id']}")
    page.get_by_role("link", name="Made from community").click()
    expect(page).to_have_url(address)


def test_choosing_k_recuts_the_tree(page, service):
    job = service.run(service.upload(ring(4, 4)), method="hierarchical")
    page.goto(f"/#/jobs/{job['id']}")
    expect(page.locator(".disc.community")).to_have_count(4)
    page.get_by_label("Cut into").fill("2")
    page.keyboard.press("Enter")
    expect(page.locator(".disc.community")).to_have_count(2)
    expect(card(page, "Communities").locator("tbody tr")).to_have_count(2)
    cut = service.get(f"/v1/jobs/{job['id']}/result/dendrogram/2")
    expect(figure(page, "Modularity")).to_have_text(f"{cut['modularity']:.4f}")
    rows = csv.DictReader(download(page, "CSV for programs").path().read_text().splitlines())
    assert {row["community"] for row in rows} == {"0", "1"}
    page.keyboard.press("Escape")
    with page.expect_response(re.compile("plots/dendrogram")) as picture:
        press(page, "Dendrogram", "tab")
    assert "Cut into 2 communities" in service.http.get(picture.value.url).text
    with page.expect_download() as saved:
        press(page, "SVG", "link")
    assert saved.value.suggested_filename == "graph-dendrogram.svg"
    press(page, "Back to 4")
    expect(figure(page, "Communities")).to_have_text("4")
    assert len(service.get("/v1/jobs", graph=job["graph"])["items"]) == 1


def test_urls_as_ids_are_readable_on_a_phone(page, service):
    url = "https://www.example.org/people/profiles/person-{}?utm_source=newsletter".format
    job = service.run(service.upload([(url(u), url(v)) for u, v in ring(3, 4)]), method="leiden")
    page.set_viewport_size({"width": 375, "height": 700})
    page.goto(f"/#/jobs/{job['id']}?community=0")
    members = page.locator(".plain.vertex bdi")
    expect(members).to_have_text([f"…person-{number}…" for number in range(4)])
    expect(members.first).to_have_attribute("title", url(0))
    expect(card(page, "Communities").locator("tbody tr")).to_have_count(3)
    edges = page.locator(".result td").evaluate_all(
        "all => all.map((one) => one.getBoundingClientRect().right)"
    )
    assert max(edges) <= 375 == page.evaluate("document.documentElement.scrollWidth")
