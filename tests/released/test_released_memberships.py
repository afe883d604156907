"""A result that a release stored has the table `memberships`, which that release did not know."""

from tests.released.test_released import recorded, unpacked, upgraded  # noqa: F401


def test_every_released_result_lists_each_vertex_in_its_own_community_first(upgraded):  # noqa: F811
    jobs = upgraded.get("/v1/jobs", state="succeeded", page_size=1000)["items"]
    assert jobs
    for job in jobs:
        assignments, memberships = (
            upgraded.get(f"/v1/jobs/{job['id']}/result/{route}")["items"]
            for route in ("assignments", "tables/memberships")
        )
        first = {(row["vertex"], row.get("side")): row["community"] for row in reversed(memberships)}
        assert first == {(row["vertex"], row.get("side")): row["community"] for row in assignments}
