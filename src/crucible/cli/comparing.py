"""A run from the command line: the interlay, the run on it, and the live table."""

import io
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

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
ERASE_TIMEOUT_S = 2


async def draw(run: Run, stop: trio.Event) -> None:
    """A terminal can stall or vanish, so it is written on another thread, through a file that nothing else flushes."""
    in_thread = partial(trio.to_thread.run_sync, abandon_on_cancel=True)
    with suppress(Exception):
        terminal = io.TextIOWrapper(io.FileIO(sys.stderr.fileno(), "w", closefd=False), sys.stderr.encoding, "replace")
        live = Live(
            console=Console(file=terminal),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        await in_thread(live.start)
        while not stop.is_set():
            await in_thread(partial(live.update, live_view(run.summary()), refresh=True))
            with trio.move_on_after(REFRESH_INTERVAL_S):
                await stop.wait()
        await in_thread(live.stop)


@asynccontextmanager
async def live_table(run: Run) -> AsyncIterator[None]:
    """Shown on stderr if that is a terminal, and erased at the end."""
    stop = trio.Event()
    async with trio.open_nursery() as nursery:
        if sys.stderr and sys.stderr.isatty():
            nursery.start_soon(draw, run, stop)
        yield
        stop.set()
        nursery.cancel_scope.deadline = trio.current_time() + ERASE_TIMEOUT_S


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
