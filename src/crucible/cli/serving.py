"""The life of a server command: it says that it is ready, serves until told to stop, and drains."""

import math
import os
import resource
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import trio

from crucible.model.interlay import InterlaySpec
from crucible.runtime.interlay import Interlay, open_interlay
from crucible.runtime.locator import Locator

Signals = AsyncIterator[int]


def say(text: str) -> None:
    """A terminal or a log that has gone away must not stop a server, nor leave anything to flush at exit."""
    if sys.stderr:
        with suppress(OSError):
            os.write(sys.stderr.fileno(), f"crucible: {text}\n".encode(errors="replace"))


@contextmanager
def as_a_server() -> Iterator[Signals]:
    """Takes all the descriptors that the process may have, and the signals that ask it to stop."""
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    hang_up = [] if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN else [signal.SIGHUP]  # Ignored under nohup.
    with trio.open_signal_receiver(signal.SIGINT, signal.SIGTERM, *hang_up) as signals:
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
        notice = "finishing the work in flight; interrupt again to stop at once"
        await trio.to_thread.run_sync(say, notice, abandon_on_cancel=True)

    async def watch() -> None:
        # A closing terminal may send SIGHUP twice.
        while await anext(signals) == signal.SIGHUP:
            pass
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
