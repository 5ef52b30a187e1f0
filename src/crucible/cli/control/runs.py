"""crucible runs"""

import sys
from contextlib import closing
from typing import Annotated

import typer
from rich.console import Group, RenderableType

from crucible.cli import report
from crucible.cli.control.arenas import plan
from crucible.cli.control.session import OfInterlay, RunId, Server, command, group
from crucible.cli.control.tables import console, listing, text, word
from crucible.cli.options import duration, option
from crucible.model.errors import require
from crucible.v1.run_pb2 import ListRunsResponse, Run, WatchRunResponse

app = group("runs", "Start, steer and follow comparisons.")


def fields(session: Server, run: Run) -> dict[str, object]:
    return {
        "run": run.uuid[:8],
        "arena": run.arena.name,
        "interlay": session.name_of(run.interlay_uuid),
        "state": word(run, "state"),
        "started": run.created_at,
        "ended": run.ended_at,
        "reason": run.state_reason,
    }


def state_of(run: Run) -> str:
    reason = f": {run.state_reason}" if run.state_reason else "."
    return f"Run {run.uuid[:8]} of {run.arena.name} is {word(run, 'state')}{reason}"


@command(app, "start")
def start(arena: Annotated[str, typer.Argument(metavar="ARENA", help="Its name or its id.")], session: Server) -> None:
    """Start copying an interlay's traffic, as an arena plans."""
    run = session.client.start_run(arena_uuid=arena)
    session.answer(run, lambda: [state_of(run), *(f"Warning: {warning}" for warning in run.warnings)])


@command(app, "pause")
def pause(run: RunId = "", *, session: Server) -> None:
    """Copy nothing for now. A contender that mirrors writes misses those made meanwhile."""
    paused = session.client.pause_run(run_uuid=run)
    session.answer(paused, state_of(paused))


@command(app, "resume")
def resume(run: RunId = "", *, session: Server) -> None:
    """Go on with a paused run."""
    resumed = session.client.resume_run(run_uuid=run)
    session.answer(resumed, state_of(resumed))


@command(app, "stop")
def stop(run: RunId = "", *, session: Server) -> None:
    """End a run, and leave production as it is."""
    stopped = session.client.stop_run(run_uuid=run)
    session.answer(stopped, state_of(stopped))


@command(app, "show")
def show(run: RunId = "", *, session: Server) -> None:
    """Show a run's state and plan. `crucible summary` shows what it found."""
    found = session.client.get_run(run_uuid=run)

    def heading() -> dict[str, object]:
        serving = session.name_of(found.serving_endpoint_uuid)
        further = {"run": found.uuid, "serving": serving, "revision": found.interlay_revision}
        return fields(session, found) | further | {"warnings": found.warnings}

    session.answer(found, lambda: plan(found.arena, heading()))


@command(app, "list")
def list_all(
    *,
    interlay: OfInterlay = None,
    active: Annotated[bool, option("--active", None, None, "Only those that have not ended.")] = False,
    session: Server,
) -> None:
    """List the runs, the newest first."""
    found = ListRunsResponse(runs=session.client.iter_runs(interlay_uuid=interlay, active_only=active))
    session.answer(found, lambda: listing((fields(session, run) for run in found.runs), "There are no runs."))


@command(app, "watch")
def watch(
    run: RunId = "",
    *,
    interval: Annotated[float, duration("--interval", None, "The time between updates.")] = 1,
    session: Server,
) -> None:
    """Follow a run until it ends. With --json, each update is one line."""

    def view(update: WatchRunResponse) -> RenderableType:
        return Group(text(state_of(update.run)), report.live_view(update.summary))

    with closing(session.client.watch_run(run_uuid=run, interval_s=interval)) as updates:
        if session.as_json:
            for update in updates:
                print(report.as_json(update, indent=None), flush=True)
        elif sys.stdout.isatty():
            from rich.live import Live

            with Live(console=console(), auto_refresh=False) as live:
                for update in updates:
                    live.update(view(update), refresh=True)
        else:
            for update in updates:
                session.show([view(update), ""])


@command(app, "delete")
def delete(
    run: Annotated[str, typer.Argument(metavar="RUN", help="Its id, or the start of that.")], session: Server
) -> None:
    """Delete a run that has ended, with all its evidence."""
    require(run, "name the run to delete")
    uuid = session.client.get_run(run_uuid=run).uuid
    session.answer(session.client.delete_run(run_uuid=uuid), f"Deleted run {uuid[:8]} and its evidence.")
