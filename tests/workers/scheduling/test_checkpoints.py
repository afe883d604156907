"""The answers that a job which fans out keeps for a later attempt."""

from concurrent.futures import Future
from math import inf
from types import SimpleNamespace

from cutset.workers.attempts import JobAttempt
from cutset.workers.scheduling import executor


def test_a_job_stops_storing_answers_once_it_has_stored_its_share():
    thresholds = []

    def submit(task_set, call):
        thresholds.append(call.args[0].checkpoint_seconds)
        (future := Future()).set_result(("answer", False, executor.CHECKPOINT_BYTES * 2 // 5))
        return future

    job = JobAttempt("job", 1, None, "ensemble", {}, 0, None, None, retries=1, checkpoint_seconds=0.25)
    running = executor.CheckpointingExecutor(SimpleNamespace(submit=submit), None, job)
    for key in "abcde":
        running.submit(key, print)
        assert list(running.as_completed()) == [(key, "answer")]
    assert thresholds == [0.25, 0.25, 0.25, inf, inf]
