"""Results that a release stored and indexed have the figures, explanations and queries that it lacked."""

from collections import Counter

import pytest

from tests.released.test_released import recorded, unpacked, upgraded  # noqa: F401


def test_released_results_are_indexed_again_and_have_their_graphs_attributes(upgraded):  # noqa: F811
    seen = Counter()
    for job in upgraded.get("/v1/jobs", state="succeeded", page_size=1000)["items"]:
        result, summary = f"/v1/jobs/{job['id']}/result", job["summary"]
        attributes = upgraded.get(f"{result}/contents")["attributes"]
        kinds = {
            "named": "name" in attributes,
            "bipartite": summary["modularity_form"] == "bipartite",
            "sharded": (summary["params"].get("shards") or 1) > 1,
        }
        if not (new := [kind for kind, holds in kinds.items() if holds and not seen[kind]]):
            continue
        seen.update(new)
        rows = upgraded.get(f"{result}/assignments", column=attributes)["items"]
        for found in upgraded.get(f"{result}/communities", sort="density", explain=True)["items"]:
            own = [row for row in rows if row["community"] == found["community"]]
            assert found["density"] == pytest.approx(found["internal_weight"] / len(own))
            on_rows = sum(row["side"] == "row" for row in own) if kinds["bipartite"] else None
            assert found["row_vertices"] == on_rows
            assert {*found["central_names"]} <= {row.get("name") or str(row["vertex"]) for row in own}
            assert len(found["central_names"]) == min(len(own), 3)
        last = rows[-1]
        matches = upgraded.get(f"{result}/search", q=last.get("name") or last["vertex"])["items"]
        assert last["vertex"] in [match["vertex"] for match in matches]
        side = {"side": last["side"]} if kinds["bipartite"] else {}
        around = upgraded.get(f"{result}/neighbours", id=last["vertex"], **side)
        assert sum(edge["weight"] for edge in around["items"]) == pytest.approx(around["vertex"]["degree"])
    assert {*seen} == {"named", "bipartite", "sharded"}
