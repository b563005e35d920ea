"""The scheduler and the allowances, with work whose steps the tests control."""

import asyncio
import threading
from itertools import count
from types import SimpleNamespace

import pytest
from starlette.requests import ClientDisconnect

from hinsight.api import scheduling
from hinsight.api.memory import Allowance
from hinsight.serving.work import Cost, answer_each, one_step
from hinsight_core.errors import TooLarge, Unavailable


def caller(graph="shop", is_gone=lambda: False):
    async def is_disconnected():
        return is_gone()

    return SimpleNamespace(scope={}, path_params={"graph": graph}, is_disconnected=is_disconnected)


def scheduler(seconds=60):
    return scheduling.Scheduler(seconds, is_warm=lambda: True)


def endless(steps):
    for step in count():
        yield Cost(0.05)
        steps.append(step)


@pytest.mark.parametrize(("seconds", "is_on_loop"), [(0, True), (0.01, False)])
def test_only_quick_steps_run_on_the_event_loop(monkeypatch, seconds, is_on_loop):
    monkeypatch.setattr(scheduling, "_SLICE_SECONDS", 60)
    thread = asyncio.run(scheduler().run(caller(), one_step(seconds, threading.current_thread)))
    assert (thread is threading.current_thread()) == is_on_loop


def test_a_batch_over_its_budget_is_refused_after_one_entry():
    done = []
    batch = answer_each(range(1000), lambda entry: one_step(0.2, done.append, entry), lambda _: 0.2)
    with pytest.raises(TooLarge, match="budget"):
        asyncio.run(scheduler().run(caller(), batch))
    assert done == [0]


def test_work_ends_with_its_caller():
    steps = []
    with pytest.raises(ClientDisconnect):
        asyncio.run(scheduler().run(caller(is_gone=lambda: len(steps) >= 3), endless(steps)))
    assert len(steps) == 3


def test_work_ends_at_its_deadline():
    with pytest.raises(Unavailable, match="had not ended"):
        asyncio.run(scheduler(0.2).run(caller(), endless([])))


def test_a_shutdown_waits_for_no_step(monkeypatch):
    monkeypatch.setattr(scheduling, "_GRACE_SECONDS", 0)
    draining, never = scheduler(), threading.Event()
    draining.drain()
    with pytest.raises(Unavailable, match="shutting down"):
        asyncio.run(draining.run(caller(), one_step(1, never.wait)))
    never.set()


def test_long_queries_hold_up_no_other_graph_and_no_short_query():
    async def ask():
        shared, gate = scheduler(), threading.Event()
        stuck = [asyncio.create_task(shared.run(caller("busy"), one_step(5, gate.wait))) for _ in range(50)]
        await asyncio.sleep(0)
        assert await shared.run(caller("other"), one_step(5, int, "1")) == 1
        assert await shared.run(caller("busy"), one_step(0.01, int, "2")) == 2
        assert not any(task.done() for task in stuck)
        gate.set()
        assert all(await asyncio.gather(*stuck))

    asyncio.run(ask())


def test_batches_of_one_graph_take_turns():
    async def ask():
        shared, has_ended = scheduler(), []
        busy = [
            asyncio.create_task(shared.run(caller(is_gone=lambda: bool(has_ended)), endless([]))) for _ in range(12)
        ]
        await asyncio.sleep(0)
        has_ended.append(await shared.run(caller(), one_step(0.01, int, "1")))
        assert {type(each) for each in await asyncio.gather(*busy, return_exceptions=True)} == {ClientDisconnect}

    asyncio.run(ask())


def test_large_holdings_wait_for_room_and_small_ones_never_do():
    async def hold(allowance, size):
        async with allowance.held(size):
            return True

    async def ask():
        allowance = Allowance(10 << 20, 0.05, "replies")
        async with allowance.held(100 << 20):
            assert await hold(allowance, 1000)
            with pytest.raises(Unavailable, match="large replies"):
                await hold(allowance, 1 << 20)
            waiting = asyncio.create_task(hold(allowance, 1 << 20))
            await asyncio.sleep(0)
            assert not waiting.done()
        assert await waiting

    asyncio.run(ask())
