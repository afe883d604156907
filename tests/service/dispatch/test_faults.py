from tests.harness import only_on
from tests.service.dispatch.chaos import run_with_faults

FAULTS = [
    *[("kill", victim) for victim in ("dispatcher", "worker", "scheduler", "host")],
    ("freeze", "dispatcher"),
    *[("cut", link) for link in ("database", "storage", "scheduler")],
]


@only_on("postgresql-s3")
def test_every_accepted_job_ends_once_with_the_right_labels_whatever_fails(launcher, tmp_path):
    damage = run_with_faults(launcher, FAULTS, jobs=80)
    assert damage.accepted == 80 and damage.is_none and damage.rerun > 0, damage
    logged = [line for log in tmp_path.glob("serve-*.log") for line in log.read_text().splitlines()]
    assert [line for line in logged if not line.startswith(("{", "Cutset is serving"))] == []
