"""A result that a release stored with `levels` answers at its lower level, which that release could not."""

from collections import Counter

from tests.released.test_released import recorded, unpacked, upgraded  # noqa: F401


def test_a_released_result_answers_and_is_followed_at_its_second_level(upgraded):  # noqa: F811
    (job,) = (
        job for job in upgraded.get("/v1/jobs", page_size=1000)["items"] if job["params"].get("levels") == 2
    )
    result = f"/v1/jobs/{job['id']}/result"
    rows = upgraded.get(f"{result}/assignments", page_size=1000)["items"]
    listed = upgraded.get(f"{result}/communities", level=2)["items"]
    sizes = Counter((row["community"], row["level_2"]) for row in rows)
    assert {(row["parent"], row["community"]): row["size"] for row in listed} == sizes
    again = upgraded.run(
        {"id": job["graph"]}, method="leiden", params={"levels": 2}, seed=job["seed"], align_to=job["id"]
    )
    later = upgraded.get(f"/v1/jobs/{again['id']}/result/assignments", page_size=1000)["items"]
    assert [row["level_2_stable_id"] for row in later] == [row["level_2"] for row in rows]
