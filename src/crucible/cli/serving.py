"""The life of a server command: it says that it is ready, serves until told to stop, and drains."""

import math
import os
import resource
import signal
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress

import trio

from crucible.api.server import Server, open_server
from crucible.model.declaration import Declaration
from crucible.model.settings import ApiSettings, Storage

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


def announce(server: Server, *, from_flags: bool) -> None:
    """One line says `listening on`, and names the address that the command is about."""
    node, lines = server.plane.node, []
    warnings = list(server.warnings)
    for uuid, interlay in node.interlays.items():
        run = next((run for run in node.runs.values() if str(run.record.interlay_uuid) == uuid), None)
        contenders = run.locators if run else ()
        warnings += (*interlay.serving.warnings, *(run.warnings if run else ()))
        warnings += [
            f"the host of {locator.endpoint.url} does not resolve; it will be looked up again"
            for locator in (interlay.locator, *contenders)
            if not locator.addresses
        ]
        names = ", ".join(locator.endpoint.name for locator in contenders)
        where = interlay.address if interlay.spec.listen else "the taps of an embedded interlay"
        lines.append(f"{where}, serving from {interlay.spec.serving.url}{names and f', comparing with {names}'}")
    for warning in warnings:
        say(f"warning: {warning}")
    api = f"{server.address.grpc}, the gRPC API, with metrics at {server.address.http}/metrics"
    first, *others = [*lines, api] if from_flags else [api, *lines]
    say("\ncrucible: also on ".join([f"listening on {first}", *others]))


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


async def serve(
    storage: Storage, api: ApiSettings, declaration: Declaration, from_flags: bool, duration_s: float | None
) -> None:
    """Active runs stay active, and go on at the next start."""
    with as_a_server() as signals:
        async with open_server(storage, api, declaration, from_flags=from_flags) as server:
            announce(server, from_flags=from_flags)
            await wait_for_stop(signals, duration_s)
            await drain(signals, server.drain)
