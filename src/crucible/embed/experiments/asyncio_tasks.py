"""Where async contenders run under asyncio: on the caller's loop, to which their pools and locks belong."""

import asyncio
from collections.abc import Callable
from contextvars import Context
from functools import partial

from crucible._native.experiments.lanes import Call, Lane
from crucible._native.wire.python.interruptions import is_interruption

# The loop holds its tasks only weakly. Tasks are made directly, since a task factory may start them at once.
_workers: set[asyncio.Task[None]] = set()


def summoner() -> Callable[[Lane], object]:
    """For the running loop. Making a task would cost the caller more than all the rest, so the loop does it."""
    call_soon: Callable[..., object] = asyncio.get_running_loop().call_soon
    return partial(call_soon, _start_worker, context=Context())


def _start_worker(lane: Lane) -> None:
    name = f"crucible-{lane.name}"
    worker = asyncio.Task(_work(lane), loop=asyncio.get_running_loop(), name=name, context=Context())
    _workers.add(worker)
    worker.add_done_callback(partial(_note_end, lane))


def _note_end(lane: Lane, worker: asyncio.Task[None]) -> None:
    _workers.discard(worker)
    if worker.cancelled() or worker.exception():
        lane.resign()


async def _work(lane: Lane) -> None:
    worker = asyncio.current_task()
    assert worker is not None
    while not lane.retire():
        if call := lane.take():
            try:
                await asyncio.Task(_attempt(lane, call), loop=worker.get_loop(), context=call.new_context())
            finally:
                lane.failed(call, "abandoned")  # It has no effect on a call that has ended.
        if worker.cancelling():
            raise asyncio.CancelledError


async def _attempt(lane: Lane, call: Call) -> None:
    deadline = None
    try:
        running = lane.invoke(call)
        async with asyncio.timeout(lane.allowed_s(call)) as deadline:
            value = await running
    except BaseException as error:
        if isinstance(error, GeneratorExit) or is_interruption(error):
            raise
        if deadline and deadline.expired():
            lane.failed(call, "timeout")
        elif not isinstance(error, asyncio.CancelledError):
            lane.raised(call, error)
    else:
        lane.returned(call, value)
