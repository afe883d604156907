"""Which work gets which worker's threads and memory, staged step by step with no cluster."""

import random
from collections import Counter

import pytest

from cutset.workers.scheduling.reservations import SPARE_THREADS, Demand, Reservations, Worker

GB = 1e9


def one_host(workers=4, memory=10 * GB):
    """As the embedded cluster has it: each worker may use all the memory, but not all at once."""
    reservations = Reservations()
    reservations.set_workers(
        Worker(f"worker-{number}", 1, memory, {"host": memory}) for number in range(workers)
    )
    return reservations


def granted(reservations):
    return list(iter(reservations.grant, None))


def start(reservations, demand):
    """Ask for one task, and return its reservation if it starts now."""
    reservations.request(demand)
    reservation = reservations.grant()
    reservations.withdraw(demand)
    return reservation


def test_a_task_goes_to_a_worker_that_is_large_enough_and_a_forced_one_to_the_largest():
    for need, expected in ((0.6 * GB, "small"), (0.9 * GB, "large"), (5 * GB, "large")):
        reservations = Reservations()
        reservations.set_workers(
            [
                Worker("small", 1, 0.7 * GB, {"a": 8 * GB}, last_used=2),
                Worker("large", 1, 4 * GB, {"b": 8 * GB}),
            ]
        )
        reservation = start(reservations, Demand(need))
        assert (reservation.worker.address, reservation.memory_bytes) == (expected, min(need, 4 * GB))


def test_containers_keep_within_their_own_limits_and_their_machines():
    reservations = Reservations()
    reservations.set_workers(
        Worker(f"{box}{number}", 1, 16 * GB, {"machine": 24 * GB, box: 16 * GB})
        for box in "ab"
        for number in range(2)
    )
    assert reservations.capacity.memory_bytes == 24 * GB
    assert {start(reservations, Demand(10 * GB)).worker.address[0] for _ in range(2)} == {"a", "b"}
    assert start(reservations, Demand(5 * GB)) is None
    assert start(reservations, Demand(4 * GB))


@pytest.mark.parametrize("queued", [False, True], ids=["waiting task", "queued job"])
def test_memory_is_held_for_a_large_job_while_small_tasks_end(queued):
    reservations, many, large = one_host(), Demand(3 * GB), Demand(6 * GB, priority=1000)
    woken = []
    reservations.on_room = lambda: woken.append(True)
    reservations.request(many)
    running = granted(reservations)
    assert len(running) == 3
    if queued:
        assert not reservations.try_start(large)
        reservations.hold_for([large])
    else:
        reservations.request(large)
    reservations.release(running.pop())
    assert reservations.grant() is None and not woken
    reservations.release(running.pop())
    if queued:
        assert reservations.grant() is None and woken and reservations.try_start(large)
    else:
        assert reservations.grant().demand is large


def test_quick_work_passes_only_while_slow_tasks_are_in_the_way_anyway():
    reservations, large = one_host(), Demand(9.5 * GB)
    slow = start(reservations, Demand(2 * GB))
    reservations.request(large)
    assert start(reservations, Demand(GB)) is None
    quick = start(reservations, Demand(GB, quick=True))
    reservations.release(slow)
    assert quick and start(reservations, Demand(GB, quick=True)) is None
    reservations.release(quick)
    assert reservations.grant().demand is large


def test_a_job_with_a_running_task_holds_nothing_for_its_next():
    reservations, fanned_out = one_host(), Demand(6 * GB, priority=5)
    reservations.request(fanned_out)
    assert len(granted(reservations)) == 1
    assert start(reservations, Demand(3 * GB))


def test_a_free_thread_goes_to_the_job_that_has_the_fewest():
    reservations, first, second = one_host(), Demand(), Demand()
    reservations.request(first)
    running = granted(reservations)
    reservations.request(second)
    for reservation in running[:2]:
        reservations.release(reservation)
    assert [reservation.demand for reservation in granted(reservations)] == [second, second]


def test_an_admitted_job_keeps_its_place_until_its_first_task_or_its_end():
    reservations, job = one_host(workers=1), Demand(GB)
    assert reservations.try_start(job) and reservations.is_full
    assert start(reservations, Demand()) is None
    reservations.release(start(reservations, job))
    assert not reservations.try_start(Demand())
    reservations.dismiss(job)
    unused = Demand()
    assert reservations.try_start(unused)
    reservations.dismiss(unused)
    assert start(reservations, Demand(10 * GB))


def test_a_first_reservation_goes_with_its_worker():
    reservations, job = one_host(workers=1), Demand(GB)
    assert reservations.try_start(job)
    reservations.set_workers([other := Worker("other", 1, 2 * GB, {"elsewhere": 2 * GB})])
    assert start(reservations, job).worker is other and job.running == 1


def test_short_calls_run_beside_a_job_and_their_memory_counts():
    reservations = one_host(workers=1)
    job = start(reservations, Demand(9.7 * GB))
    call = start(reservations, Demand(0.25 * GB, spare_thread=True))
    assert call and start(reservations, Demand(0.25 * GB, spare_thread=True)) is None
    # With 50 MB free, one small call may draw on the margin, and a second would overdraw it.
    within, beyond = (start(reservations, Demand(0.06 * GB, spare_thread=True)) for _ in range(2))
    assert within and beyond is None
    reservations.release(within)
    small = [start(reservations, Demand(0.02 * GB, spare_thread=True)) for _ in range(SPARE_THREADS)]
    assert all(small[:-1]) and small[-1] is None
    reservations.release(job)
    assert start(reservations, Demand(9.7 * GB)) is None


@pytest.mark.parametrize("seed", range(20))
def test_no_worker_or_host_is_ever_overbooked_and_every_task_starts(seed):
    draw, reservations = random.Random(seed), Reservations()
    workers = [
        Worker(f"w{number}", draw.choice([1, 2]), draw.choice([2, 4, 6]) * GB, {f"h{number % 2}": 7 * GB})
        for number in range(5)
    ]
    reservations.set_workers(workers)
    arriving = [Demand(draw.uniform(0, 8) * GB, draw.randrange(3), draw.random() < 0.3) for _ in range(30)]
    left, running = Counter({demand: draw.randint(1, 6) for demand in arriving}), []
    while left.total():
        if arriving:
            reservations.request(arriving.pop())
        while reservation := reservations.grant():
            running.append(reservation)
            left[reservation.demand] -= 1
            if not left[reservation.demand]:
                reservations.withdraw(reservation.demand)
        assert running
        for worker in workers:
            own = [taken.memory_bytes for taken in running if taken.worker is worker]
            assert len(own) <= worker.threads and sum(own) <= worker.memory_bytes
            beside = [taken for taken in running if taken.worker.shared_bytes == worker.shared_bytes]
            assert sum(taken.memory_bytes for taken in beside) <= 7 * GB
        reservations.release(running.pop(draw.randrange(len(running))))


def test_a_job_between_two_tasks_does_not_lose_its_memory_to_a_lesser_one_from_the_queue():
    reservations, staged = one_host(), Demand(6 * GB, priority=5)
    assert reservations.try_start(staged)
    reservations.release(start(reservations, staged))
    assert not reservations.try_start(Demand(6 * GB)) and not reservations.try_start(
        Demand(6 * GB, priority=5)
    )
    assert reservations.try_start(Demand(3 * GB))
    assert reservations.try_start(Demand(6 * GB, priority=6))


def test_room_stays_held_while_quick_work_takes_the_last_thread():
    reservations, many, large = one_host(workers=2), Demand(3 * GB), Demand(9 * GB, priority=1000)
    assert reservations.try_start(many)
    task = start(reservations, many)
    reservations.hold_for([large])
    assert reservations.try_start(quick := Demand(quick=True), [large]) and start(reservations, quick)
    reservations.release(task)
    assert reservations.is_full and start(reservations, many) is None


def test_nothing_is_held_for_a_job_that_must_wait_for_a_whole_job_to_end():
    reservations, many = one_host(workers=1), Demand(3 * GB)
    assert reservations.try_start(many)
    reservations.release(start(reservations, many))
    reservations.hold_for([Demand(9 * GB, priority=1000)])
    assert start(reservations, many)
