"""Where async contenders run under trio: in system tasks of the caller's run, which its cancel scopes do not reach."""

import math
from collections.abc import Callable
from contextvars import Context

import trio

from crucible._native.experiments.lanes import Call, Lane


def summoner() -> Callable[[Lane], object]:
    return _summon


def _summon(lane: Lane) -> None:
    trio.lowlevel.spawn_system_task(_work, lane, name=f"crucible-{lane.name}", context=Context())


async def _work(lane: Lane) -> None:
    try:
        while not lane.retire():
            await trio.lowlevel.checkpoint_if_cancelled()
            if call := lane.take():
                async with trio.open_nursery() as nursery:
                    call.new_context().run(nursery.start_soon, _attempt, lane, call)
    except trio.Cancelled:
        lane.resign()
        raise


async def _attempt(lane: Lane, call: Call) -> None:
    """An exception that left a system task would end the whole run."""
    try:
        running = lane.invoke(call)
        with trio.move_on_after(lane.allowed_s(call)):
            lane.returned(call, await running)
            return
    except BaseException as error:
        if trio.current_effective_deadline() == -math.inf:
            lane.failed(call, "abandoned")
        else:
            lane.raised(call, error)
    else:
        lane.failed(call, "timeout")
