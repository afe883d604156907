from tests.harness import only_on
from tests.service.dispatch.faults import run_with_faults


@only_on("postgresql-s3")
def test_every_accepted_job_ends_once_with_the_right_labels_whatever_is_killed(launcher, tmp_path):
    damage = run_with_faults(launcher, jobs=60, kills=4, replicas=2)
    assert (damage.accepted, damage.recorded, damage.succeeded, damage.same_labels) == (60, 60, 60, 60)
    assert (damage.changed, damage.stray_files) == (0, 0)
    assert damage.rerun > 0
    logged = [line for log in tmp_path.glob("serve-*.log") for line in log.read_text().splitlines()]
    assert [line for line in logged if not line.startswith(("{", "Cutset is serving"))] == []
