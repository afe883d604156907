"""What the result's page says of each community's names and attributes."""

import pyarrow as pa
from playwright.sync_api import expect

from tests.service.http.routes.test_explanations import upload
from tests.service.pages.test_browsing import download, find
from tests.service.pages.test_scale_and_levels import card


def test_communities_are_described_sorted_and_filtered(page, service):
    rings = {"big": (range(6), "ab"), "tight": (range(10, 14), "cdef")}
    edges = [(one, device) for accounts, devices in rings.values() for one in accounts for device in devices]
    edges += [(one, "a") for one in range(20, 24)]
    ids = [*range(6), *range(20, 24), *range(10, 14)]
    people = {"id": ids, "name": [f"<b>{one}" for one in ids], "<i>city": ["Oslo"] * 10 + ["<u>Rome"] * 4}
    graph = upload(service, edges, pa.table(people | {"amount": [0.5 * one for one in ids]}), bipartite=True)
    page.goto(f"/#/jobs/{service.run(graph, method='leiden')['id']}")
    listing = card(page, "Communities")
    listing.get_by_label("Order").select_option("Densest")
    expect(listing.locator("tbody tr").first).to_contain_text("<b>10, <b>11, <b>12<i>city = <u>Rome8442")
    listing.get_by_label("Least columns").fill("3")
    expect(listing.locator("tbody tr")).to_have_count(1)
    expect(find(page, "11")).to_contain_text("11 (<b>11) is in community")
    detail = page.get_by_label("The chosen community")
    expect(detail).to_contain_text("4 rows · 4 columns · density 2")
    expect(detail.get_by_role("row", name="amount")).to_have_text("amount4235.75")
    detail.get_by_label("Show an attribute").select_option("<i>city")
    expect(detail.get_by_role("row", name="<b>10").last).to_contain_text("<u>Rome")
    assert download(page, "CSV for programs").path().read_text().startswith("vertex,community,side,name\n")
