import asyncio
import concurrent.futures
import contextlib
import datetime
import math
import queue
import random
import sys
import threading
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
lazy from wsgiref import util

import anyio
from harness import run, value_of

from simlab.live.virtual.runtime import EPOCH, abort, async_sleep_until, now, sleep_until

POOL = ThreadPoolExecutor(2)
AT_IMPORT = POOL.submit(lambda: time.sleep(3) or asyncio.run(asyncio.sleep(1, "worked"))).result()
LOCK = threading.Lock()
SEMAPHORE = asyncio.Semaphore(1)
BACKGROUND_LOOP = asyncio.new_event_loop()
threading.Thread(target=BACKGROUND_LOOP.run_forever).start()


def start(function, *arguments, daemon=False):
    thread = threading.Thread(target=function, args=arguments, daemon=daemon)
    thread.start()
    return thread


def case_sleeps_threads_and_loops_work_at_import():
    assert AT_IMPORT == "worked"


def case_every_clock_follows_a_sleep():
    def agent():
        started = time.monotonic(), time.perf_counter(), time.monotonic_ns()
        time.sleep(90)
        assert time.monotonic() - started[0] == time.perf_counter() - started[1] == 90
        assert time.monotonic_ns() - started[2] == 90e9
        return now(), time.time(), datetime.datetime.now()

    assert value_of(agent) == (90, EPOCH + 90, datetime.datetime(2026, 1, 1, 0, 1, 30))


def case_waits_end_at_exactly_their_time():
    times = sorted(random.Random(1).random() * 10**power for power in range(-9, 4))

    async def waits():
        return [await async_sleep_until(t) or now() for t in times]

    assert value_of(lambda: [sleep_until(t) or now() for t in times]) == times
    assert value_of(waits) == times


def case_timed_waits_of_threading_and_queue_are_virtual():
    def agent():
        threading.Event().wait(1)
        threading.Semaphore(0).acquire(timeout=2)
        for empty in (queue.Queue(), queue.SimpleQueue()):
            with contextlib.suppress(queue.Empty):
                empty.get(timeout=4)
        thread = start(time.sleep, 20)
        thread.join(8)
        assert (now(), thread.is_alive()) == (19, True)
        thread.join()
        return now(), thread.is_alive()

    assert value_of(agent) == (31, False)


def case_locks_held_across_a_wait_take_turns():
    def agent(lock):
        def hold(_):
            with lock:
                time.sleep(5)
                return now()

        with ThreadPoolExecutor() as pool:
            return list(pool.map(hold, range(3)))

    assert value_of(lambda: agent(threading.Lock())) == [5, 10, 15]
    assert value_of(lambda: agent(threading.RLock())) == [5, 10, 15]


def case_a_short_tool_in_a_thread_beats_a_long_timeout():
    async def agent():
        await asyncio.wait_for(asyncio.to_thread(time.sleep, 0.25), 300)
        with anyio.fail_after(300):
            await anyio.to_thread.run_sync(time.sleep, 0.25)
        with anyio.move_on_after(2):
            await anyio.sleep_forever()
        return now()

    assert value_of(agent) == value_of(lambda: anyio.run(agent)) == 2.5


def case_the_default_pool_has_32_threads_on_any_machine():
    async def agent(count):
        await asyncio.gather(*(asyncio.to_thread(time.sleep, 1) for _ in range(count)))
        return now()

    assert (value_of(lambda: agent(32)), value_of(lambda: agent(33))) == (1, 2)


def case_a_seed_fixes_random_uuid_and_numpy():
    def agent():
        import numpy

        return random.random(), uuid.uuid4(), numpy.random.random()

    first, other, again = (value_of(agent, seed=seed) for seed in (1, 2, 1))
    assert first == again
    assert all(a != b for a, b in zip(first, other, strict=True))


def case_a_seed_fixes_the_uuids_that_hold_the_time():
    def agent():
        time.sleep(5 * random.random())
        return uuid.uuid1(), uuid.uuid6(), uuid.uuid7(), uuid.uuid7()

    first, other, again = (run(agent, seed=seed) for seed in (1, 2, 1))
    assert (first.value, first.blocked) == (again.value, [])
    assert len({*first.value, *other.value}) == 8
    assert first.value[2] < first.value[3]


def case_a_lazy_import_is_resolved_inside_a_run():
    assert "wsgiref.util" not in sys.modules
    assert value_of(lambda: util.guess_scheme({"HTTPS": "on"})) == "https"


def case_sets_of_tasks_and_futures_keep_one_order():
    async def agent():
        done, _ = await asyncio.wait([asyncio.create_task(asyncio.sleep(1, n)) for n in range(20)])
        each = asyncio.as_completed([asyncio.sleep(1, n) for n in range(20)])
        finished, _ = concurrent.futures.wait([POOL.submit(int, n) for n in range(20)])
        return [f.result() for f in (*done, *finished)] + [await f for f in each]

    assert len({tuple(value_of(agent)) for _ in range(5)}) == 1


def case_an_exception_shows_only_the_users_frames():
    def broken_tool():
        raise KeyError("order")

    ending = run(lambda: POOL.submit(broken_tool).result())
    assert (ending.kind, type(ending.error)) == ("raised", KeyError)
    assert "in broken_tool" in ending.detail
    assert "concurrent" not in ending.detail


def case_a_deadlock_names_each_thread():
    def take_both(first, second):
        with first:
            time.sleep(1)
            with second:
                pass

    def agent():
        other = threading.Lock()
        start(take_both, LOCK, other)
        take_both(other, LOCK)

    ending = run(agent)
    assert (ending.kind, ending.seconds, ending.reusable) == ("deadlock", 1, True)
    assert ending.detail.count("in take_both") == 2
    assert not LOCK.locked()


def case_a_cancelled_timer_does_not_delay_a_deadlock():
    async def agent():
        await asyncio.wait_for(asyncio.sleep(1), 500)
        await asyncio.Event().wait()

    ending = run(agent)
    assert (ending.kind, ending.seconds) == ("deadlock", 1)
    assert "asyncio.Event().wait()" in ending.detail


def case_hangs_reach_the_horizon_and_leave_no_thread_behind():
    async def in_threads():
        await asyncio.gather(
            asyncio.to_thread(sleep_until, math.inf),
            anyio.to_thread.run_sync(sleep_until, math.inf),
            async_sleep_until(math.inf),
        )

    def in_pool():
        with ThreadPoolExecutor(2) as pool:
            list(pool.map(sleep_until, [math.inf] * 5))

    async def slow_to_clean_up():
        try:
            await asyncio.sleep(99)
        finally:
            await asyncio.sleep(1)

    for agent in (in_threads, lambda: asyncio.run(in_threads()), in_pool, slow_to_clean_up) * 30:
        ending = run(agent, horizon_s=50)
        assert (ending.kind, ending.seconds, ending.reusable) == ("horizon", 50, True), ending
    assert threading.active_count() == 3  # This one, the server's and the background loop's.


def case_polling_without_waiting_is_a_spin():
    async def poll():
        while True:
            await asyncio.sleep(0)

    def watch_the_clock():
        while time.time() < EPOCH + 1:
            pass

    for agent in (poll, watch_the_clock):
        ending = run(agent)
        assert (ending.kind, ending.reusable) == ("spin", True)
        assert "spinning" in ending.detail
        assert f"in {agent.__name__}" in ending.detail


def case_abort_cannot_be_swallowed():
    def stop():
        time.sleep(2)
        with contextlib.suppress(BaseException):
            abort("enough")

    async def stop_in_a_task():
        await asyncio.sleep(2)
        abort("enough")

    async def gather():
        await asyncio.gather(stop_in_a_task(), asyncio.sleep(9), return_exceptions=True)

    for agent in (stop, lambda: POOL.submit(stop).result(), gather):
        ending = run(agent)
        assert (ending.kind, ending.detail, ending.seconds) == ("aborted", "enough", 2)
        assert ending.reusable


def case_a_global_pool_forgets_the_work_of_earlier_runs():
    finished = []

    def abandon():
        for _ in range(5):
            POOL.submit(lambda: finished.append(time.sleep(5)))

    for _ in range(3):
        assert run(abandon).seconds == 0
        assert value_of(lambda: (list(POOL.map(time.sleep, [9] * 4)), now())[1]) == 18
    assert not finished


def case_a_lock_left_held_is_free_in_the_next_run():
    assert run(lambda: LOCK.acquire() and sleep_until(math.inf)).kind == "horizon"
    assert value_of(lambda: LOCK.acquire(timeout=1))


def case_a_global_asyncio_semaphore_serves_every_run():
    async def hold():
        async with SEMAPHORE:
            await asyncio.sleep(1)

    async def agent():
        await asyncio.gather(hold(), hold(), hold())

    assert [run(agent, horizon_s=h).kind for h in (9, 1.5, 9)] == [
        "returned",
        "horizon",
        "returned",
    ]


def case_a_background_loop_outlives_runs_and_their_tasks_do_not():
    finished = []

    async def job(seconds):
        await asyncio.sleep(seconds)
        finished.append(now())

    def agent(seconds):
        return asyncio.run_coroutine_threadsafe(job(seconds), BACKGROUND_LOOP).result()

    assert run(lambda: agent(5), horizon_s=1).kind == "horizon"
    value_of(lambda: agent(7))
    assert finished == [7]


def case_a_daemon_started_on_first_use_serves_later_runs():
    jobs, results, started = queue.Queue(), queue.Queue(), []

    def serve():
        while True:
            results.put(time.sleep(jobs.get()) or now())

    def agent():
        if not started:
            started.append(start(serve, daemon=True))
        jobs.put(4)
        return results.get()

    assert [value_of(agent), value_of(agent)] == [4, 4]


# Last, because it spoils the process.
def case_a_loop_that_swallows_everything_still_ends():
    def stubborn():
        while True:
            try:  # noqa: SIM105
                time.sleep(1)
            except:  # noqa: E722
                pass

    ending = run(lambda: (start(stubborn), stubborn()), horizon_s=5)
    assert (ending.kind, ending.reusable) == ("horizon", False)
