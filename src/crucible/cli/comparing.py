"""A run from the command line: the interlay, the run on it, and the live table."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

import trio
from rich.console import Console
from rich.live import Live

from crucible.cli.report import live_view
from crucible.cli.serving import Signals, announce, as_a_server, drain
from crucible.model.arena import Arena
from crucible.model.interlay import InterlaySpec
from crucible.runtime.interlay import Interlay, open_interlay
from crucible.runtime.run import Run, open_run
from crucible.store.protocol import EvidenceStore
from crucible.v1.summary_pb2 import Summary

REFRESH_INTERVAL_S = 0.5


@asynccontextmanager
async def live_table(run: Run) -> AsyncIterator[None]:
    """Shown on stderr if that is a terminal, and erased at the end."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield
        return

    async def refresh(live: Live) -> None:
        while True:
            live.update(live_view(run.summary()), refresh=True)
            await trio.sleep(REFRESH_INTERVAL_S)

    with Live(console=console, auto_refresh=False, transient=True, redirect_stdout=False) as live:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(refresh, live)
            yield
            nursery.cancel_scope.cancel()


async def compare(
    spec: InterlaySpec, arena: Arena, store: EvidenceStore, until: Callable[[Interlay, Signals], Awaitable[None]]
) -> Summary:
    with as_a_server() as signals:
        async with open_interlay(spec) as interlay, open_run(interlay, arena, store) as run:
            interlay.start()
            announce(interlay, run.locators, run.warnings)
            async with live_table(run):
                await until(interlay, signals)
                await drain(signals, interlay.drain, run.drain)
    return run.summary()
