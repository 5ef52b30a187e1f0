"""A run from the command line: a server with one interlay, the run on it, and the live table."""

import io
import sys
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

import trio
from rich.console import Console
from rich.live import Live

from crucible.api.server import Server, open_server
from crucible.cli.report import live_view
from crucible.cli.serving import Signals, announce, as_a_server, drain
from crucible.model.declaration import Declaration
from crucible.model.errors import CrucibleError
from crucible.model.settings import ApiSettings, Storage
from crucible.service.access import keyless
from crucible.service.evidence import get_summary, summary_of
from crucible.service.plane import Call
from crucible.service.runs import get_run, list_runs, stop_run
from crucible.v1.evidence_pb2 import GetSummaryRequest
from crucible.v1.run_pb2 import GetRunRequest, ListRunsRequest, Run, StopRunRequest
from crucible.v1.summary_pb2 import RUN_STATE_ENDED, Summary

REFRESH_INTERVAL_S = 0.5
ERASE_TIMEOUT_S = 2
STOP_TIMEOUT_S = 15

in_thread = partial(trio.to_thread.run_sync, abandon_on_cancel=True)


async def draw(summary: Callable[[], Summary], stop: trio.Event) -> None:
    """A terminal can stall or vanish, so it is written on another thread, through a file that nothing else flushes."""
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
            await in_thread(lambda: live.update(live_view(summary()), refresh=True))
            with trio.move_on_after(REFRESH_INTERVAL_S):
                await stop.wait()
        await in_thread(live.stop)


@asynccontextmanager
async def live_table(summary: Callable[[], Summary]) -> AsyncIterator[None]:
    """Shown on stderr if that is a terminal, and erased at the end."""
    stop = trio.Event()
    async with trio.open_nursery() as nursery:
        if sys.stderr and sys.stderr.isatty():
            nursery.start_soon(draw, summary, stop)
        yield
        stop.set()
        nursery.cancel_scope.deadline = trio.current_time() + ERASE_TIMEOUT_S


async def compare(
    storage: Storage,
    api: ApiSettings,
    declaration: Declaration,
    until: Callable[[Server, Signals], Awaitable[None]],
) -> Summary | None:
    """Reports on the interlay's run as of the start, which only a promoted interlay can be without."""
    with as_a_server() as signals:
        async with open_server(storage, api, declaration, from_flags=True) as server:
            call, node = Call(server.plane, keyless("command line")), server.plane.node
            latest = ListRunsRequest(interlay_uuid=server.interlay_uuids[0], page_size=1)
            run = next(iter((await in_thread(list_runs, call, latest)).runs), None)
            announce(server, from_flags=True)
            async with live_table(partial(get_summary, call, GetSummaryRequest(run_uuid=run.uuid if run else ""))):
                await until(server, signals)
                await drain(signals, server.drain)
            if run is None:
                return None
            await node.close_run(run.uuid, drain_s=0)
            await node.flush()
            run.state = RUN_STATE_ENDED
            with trio.move_on_after(STOP_TIMEOUT_S):
                run = await in_thread(_stopped, call, run)
            return await in_thread(summary_of, server.plane, run)


def _stopped(call: Call, run: Run) -> Run:
    """The summary is due even if the run has been completed, or the control store is out of reach."""
    with suppress(CrucibleError):
        return stop_run(call, StopRunRequest(run_uuid=run.uuid))
    with suppress(CrucibleError):
        return get_run(call, GetRunRequest(run_uuid=run.uuid))
    return run
