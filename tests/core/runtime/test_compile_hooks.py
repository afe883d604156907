from threading import Thread

import pytest

from cutset.core.runtime import compile_hooks
from cutset.core.runtime.compile_hooks import compile_time, discount_compilation, job_clock


@pytest.fixture
def now(monkeypatch):
    """A clock that the test moves."""
    moment = [0.0]
    monkeypatch.setattr(compile_hooks, "perf_counter", lambda: moment[0])
    return moment


def test_the_clock_stands_still_while_a_kernel_and_its_callees_compile(now):
    started = job_clock()
    now[0] += 1
    with compile_time.counting():
        now[0] += 10
        with compile_time.counting():
            now[0] += 10
        assert job_clock() - started == pytest.approx(1)
    now[0] += 2
    assert job_clock() - started == pytest.approx(3)


def test_workers_that_wait_for_one_kernel_count_once_and_for_one_driver_only(now):
    started, seen = job_clock(), []
    now[0] += 11

    def driver():
        sent = job_clock() - 11
        for _ in range(3):
            discount_compilation(10, sent)
            seen.append(job_clock() - sent)

    (thread := Thread(target=driver)).start()
    thread.join()
    assert seen == pytest.approx([1, 0, 0]) and job_clock() - started == pytest.approx(11)
