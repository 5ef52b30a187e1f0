"""Async functions, under asyncio and under trio."""

import asyncio
import contextvars
import inspect
import threading
from types import SimpleNamespace

import pytest
import trio

from tests.support.experiments import fates, settled

LIBRARIES = {
    "asyncio": SimpleNamespace(
        run=lambda main: asyncio.run(main()),
        sleep=asyncio.sleep,
        in_thread=asyncio.to_thread,
        Event=asyncio.Event,
        Cancelled=asyncio.CancelledError,
    ),
    "trio": SimpleNamespace(
        run=trio.run, sleep=trio.sleep, in_thread=trio.to_thread.run_sync, Event=trio.Event, Cancelled=trio.Cancelled
    ),
}
FOREVER_S = 3600


@pytest.fixture(params=LIBRARIES)
def library(request, caplog):
    yield LIBRARIES[request.param]
    assert not caplog.get_records("call")


async def echo(value):
    return value


def test_contenders_run_later_on_the_callers_loop_and_in_its_context(trial, library):
    tenant = contextvars.ContextVar("tenant")

    async def describe(items):
        items.append(1)
        return items, tenant.get(), threading.get_ident()

    async def when_told(items):
        await told.wait()
        return await describe(items)

    async def main():
        nonlocal told
        told = library.Event()
        for name in ("ann", "bob"):
            tenant.set(name)
            assert (await function([]))[:2] == ([1], name)
        told.set()
        return await library.in_thread(settled, function)

    told, function = None, trial(describe, when_told)
    assert inspect.iscoroutinefunction(function)
    assert fates(library.run(main)) == {"matched": 2}
    assert fates(library.run(main)) == {"matched": 4}


def test_exceptions_stay_where_they_were_raised(trial, library):
    async def divide(number):
        return 1 / number

    async def rewrite(number):
        raise SystemExit if number else ZeroDivisionError

    async def main():
        assert await function(1) == 1
        with pytest.raises(ZeroDivisionError):
            await function(0)
        return await library.in_thread(settled, function)

    function = trial(divide, rewrite)
    assert fates(library.run(main)) == {"matched": 1, "mismatched": 1}


def test_a_contender_is_cancelled_at_its_deadline(trial, library):
    async def main():
        cancelled = library.Event()

        async def hang(value):
            try:
                await library.sleep(FOREVER_S)
            except library.Cancelled:
                cancelled.set()
                raise ValueError from None

        function = trial(echo, contenders={"hung": hang, "sound": echo}, timeout_s=0.5)
        await function(1)
        await cancelled.wait()
        return await library.in_thread(settled, function)

    summary = library.run(main)
    assert (fates(summary, "hung"), fates(summary, "sound")) == ({"timeout": 1}, {"matched": 1})


def test_one_that_ignores_cancellation_gets_no_more_work(trial):
    async def main():
        release = trio.Event()

        async def stubborn(value):
            with trio.CancelScope(shield=True):
                await release.wait()

        function = trial(echo, stubborn, timeout_s=0.05)
        for _ in range(2):
            await function(1)
            summary = await trio.to_thread.run_sync(settled, function)
        release.set()
        return summary

    assert fates(trio.run(main)) == {"timeout": 1, "lane_full": 1}


@pytest.mark.parametrize("turns", range(4))
def test_the_end_of_the_loop_abandons_what_is_left(trial, library, turns):
    async def hang(value):
        await library.sleep(FOREVER_S)

    async def main():
        for number in range(5):
            await function(number)
        assert function.tap.flush()
        for _ in range(turns):
            await library.sleep(0)

    function = trial(echo, hang, concurrency=2, timeout_s=FOREVER_S)
    library.run(main)
    assert fates(settled(function)) == {"abandoned": 5}


def test_a_cancelled_caller_is_a_skip_and_cancels_no_earlier_copy(trial):
    async def wait(seconds):
        await trio.sleep(seconds)

    async def main():
        with trio.CancelScope() as scope:
            await function(0)
            scope.cancel()
            await function(FOREVER_S)
        return await trio.to_thread.run_sync(settled, function)

    function = trial(wait, wait)
    assert fates(trio.run(main)) == {"matched": 1, "skipped client_gone": 1}


def test_a_contender_that_awaits_the_function_starts_no_more_copies(trial, library):
    async def delegate(value):
        return await function(value)

    async def main():
        await function(1)
        return await library.in_thread(settled, function)

    function = trial(echo, delegate)
    assert fates(library.run(main)) == {"matched": 1, "skipped already_a_copy": 1}
