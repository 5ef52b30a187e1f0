"""The life of a server command: it says that it is ready, serves until told to stop, and drains."""

import math
import resource
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager

import trio

from crucible.model.interlay import InterlaySpec
from crucible.runtime.interlay import Interlay, open_interlay
from crucible.runtime.locator import Locator

Signals = AsyncIterator[int]


def say(text: str) -> None:
    print(f"crucible: {text}", file=sys.stderr, flush=True)


@contextmanager
def as_a_server() -> Iterator[Signals]:
    """Takes all the descriptors that the process may have, and the signals that ask it to stop."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:
        yield signals


def announce(interlay: Interlay, contenders: Sequence[Locator] = (), warnings: Sequence[str] = ()) -> None:
    for warning in (*interlay.serving.warnings, *warnings):
        say(f"warning: {warning}")
    for locator in (interlay.locator, *contenders):
        if not locator.addresses:
            say(f"warning: the host of {locator.endpoint.url} does not resolve; it will be looked up again")
    names = ", ".join(locator.endpoint.name for locator in contenders)
    comparing = f", comparing with {names}" if names else ""
    say(f"listening on {interlay.address}, serving from {interlay.spec.serving.url}{comparing}")


async def wait_for_stop(signals: Signals, duration_s: float | None) -> None:
    with trio.move_on_after(math.inf if duration_s is None else duration_s):
        await anext(signals)


async def drain(signals: Signals, *steps: Callable[[], Awaitable[None]]) -> None:
    """Another signal cuts it short."""

    async def explain() -> None:
        await trio.sleep(1)
        say("finishing the work in flight; interrupt again to stop at once")

    async def watch() -> None:
        await anext(signals)
        nursery.cancel_scope.cancel()

    async with trio.open_nursery() as nursery:
        nursery.start_soon(explain)
        nursery.start_soon(watch)
        for step in steps:
            await step()
        nursery.cancel_scope.cancel()


async def proxy(spec: InterlaySpec, duration_s: float | None) -> None:
    with as_a_server() as signals:
        async with open_interlay(spec) as interlay:
            interlay.start()
            announce(interlay)
            await wait_for_stop(signals, duration_s)
            await drain(signals, interlay.drain)
