"""The commands that change which endpoint serves."""

from collections.abc import Iterator
from typing import Annotated

import typer
from rich.console import RenderableType

from crucible.cli.control.interlays import ExpectRevision
from crucible.cli.control.session import Limit, OfInterlay, PageToken, RunId, Server, command
from crucible.cli.control.tables import checklist, listing, moment, more, word
from crucible.cli.options import duration, option
from crucible.cli.report_words import latency, plural
from crucible.model.errors import CrucibleError, UnavailableError
from crucible.v1 import completion_pb2 as pb
from crucible.v1.check_pb2 import SEVERITY_BLOCKER, SEVERITY_PASSED

app = typer.Typer()

Select = Annotated[
    str, option("--select", "NAME", None, "The contender to serve from, or 'serving' to keep production.")
]
HoldTimeout = Annotated[
    float | None, duration("--hold-timeout", None, "Give up if clients are held this long. 5s by default.")
]


def stranded_in_words(writes: pb.StrandedWrites, verb: str) -> str:
    at_least = "at least " * writes.at_least
    mirrored = f", {writes.writes_mirrored_back:,} mirrored back" * bool(writes.writes_mirrored_back)
    disorder = f" {writes.writes_in_unknown_order:,} may have been mirrored in another order."
    return (
        f"This {verb} {at_least}{plural(writes.stranded, 'write')} on {writes.endpoint_name} "
        f"({writes.writes_taken:,} taken since {moment(writes.since)}{mirrored})."
        f"{disorder * bool(writes.writes_in_unknown_order)}"
    )


def outcome(session: Server, completion: pb.Completion) -> Iterator[str]:
    interlay, selected = session.name_of(completion.interlay_uuid), session.name_of(completion.selected_endpoint_uuid)
    if completion.selected_endpoint_uuid == completion.previous_endpoint_uuid:
        yield f"Run {completion.run_uuid[:8]} is completed, and {interlay} still serves from {selected}."
    else:
        yield (
            f"{interlay} switched to {selected} ({completion.selected_url}) at {moment(completion.switched_at)}, "
            f"as revision {completion.interlay_revision}."
        )
        yield (
            f"Clients were held for at most {latency(completion.held_us)}; "
            f"{plural(completion.sessions_moved, 'session')} moved and {completion.sessions_closed:,} closed."
        )
    if completion.HasField("stranded_writes"):
        yield stranded_in_words(completion.stranded_writes, "strands")
    if completion.reverse_run_uuid:
        yield f"Run {completion.reverse_run_uuid[:8]} now compares it with {completion.previous_url}."
    if completion.problem:
        yield f"Warning: {completion.problem}"


def conclude(session: Server, completion: pb.Completion) -> None:
    has_switched = completion.state in (pb.COMPLETION_STATE_SWITCHED, pb.COMPLETION_STATE_COMPLETED)
    session.answer(completion, lambda: outcome(session, completion) if has_switched else [])
    if not has_switched:
        raise CrucibleError(f"the switch did not complete ({word(completion, 'state')}): {completion.problem}")


def current_revision(session: Server, run: str) -> int:
    """With no run named and none active, a completion is of the latest."""
    active = [] if run else session.client.list_runs(active_only=True, page_size=1).runs
    return (active[0] if active else session.client.get_run(run_uuid=run or "latest")).interlay_revision


@command(app, "preflight")
def preflight(run: RunId = "", *, select: Select, expect_revision: ExpectRevision = None, session: Server) -> None:
    """Check what `crucible complete` would, and change nothing. Exits 1 if it is not ready."""
    found = session.client.preflight_run(
        run_uuid=run, selected_endpoint_uuid=select, expected_interlay_revision=expect_revision
    )
    needs = " --evidence-ref TEXT" * found.needs_evidence_ref
    advice = (
        f"Ready: crucible complete {found.run_uuid[:8]} --select {select} "
        f"--expect-revision {found.interlay_revision} --acknowledge-warnings{needs}"
    )
    session.answer(found, lambda: [checklist(found.checks), *["", advice] * found.ready])
    if not found.ready:
        blockers = ", ".join(check.name for check in found.checks if check.severity == SEVERITY_BLOCKER)
        raise CrucibleError(f"{found.selected_name or select} is not ready, because of: {blockers}")


@command(app, "complete")
def complete(
    run: RunId = "",
    *,
    select: Select,
    acknowledge: Annotated[
        bool, option("--acknowledge-warnings", None, None, "You have read the preflight's warnings.")
    ] = False,
    evidence_ref: Annotated[
        str | None, option("--evidence-ref", "TEXT", None, "Where its data was shown to be ready, such as a ticket.")
    ] = None,
    override_verdict: Annotated[
        str | None, option("--override-verdict", "REASON", None, "Why to select one that is not ready. Audited.")
    ] = None,
    reverse: Annotated[bool, option("--reverse", None, None, "Then copy reads to the earlier endpoint.")] = False,
    reverse_writes: Annotated[
        bool, option("--reverse-writes", None, None, "And every write, so that a rollback strands none.")
    ] = False,
    expect_revision: ExpectRevision = None,
    hold_timeout: HoldTimeout = None,
    session: Server,
) -> None:
    """End a run by selecting the endpoint that serves from now on. Repeating it changes nothing."""
    client = session.client
    try:
        checked = client.preflight_run(
            run_uuid=run, selected_endpoint_uuid=select, expected_interlay_revision=expect_revision
        )
    except UnavailableError:
        raise
    except CrucibleError:
        # The server decides: the run may have been completed already, or the key may only be able to switch.
        checked = pb.Preflight(interlay_revision=expect_revision or current_revision(session, run))
    if checked.checks and not session.as_json:
        session.show([checklist(checked.checks), ""])
    try:
        completion = client.complete_run(
            run_uuid=run,
            selected_endpoint_uuid=select,
            expected_interlay_revision=checked.interlay_revision if expect_revision is None else expect_revision,
            acknowledge_warnings=acknowledge,
            data_readiness_evidence_ref=evidence_ref,
            override_verdict_reason=override_verdict,
            reverse=pb.REVERSE_READS_AND_WRITES if reverse_writes else pb.REVERSE_READS if reverse else None,
            hold_timeout_s=hold_timeout,
        )
    except CrucibleError as error:
        if error.reason == "WARNINGS_NOT_ACKNOWLEDGED" and checked.needs_evidence_ref and not evidence_ref:
            raise type(error)(f"{error}; add --acknowledge-warnings and --evidence-ref TEXT") from None
        raise
    conclude(session, completion)


@command(app, "rollback")
def rollback(
    run: Annotated[
        str,
        typer.Argument(metavar="RUN", help="The completed run. Not needed when only one fits.", show_default=False),
    ] = "",
    *,
    acknowledge: Annotated[
        bool, option("--strand-writes", None, None, "Go back even if writes are left behind.")
    ] = False,
    dry_run: Annotated[bool, option("--dry-run", None, None, "Check and count, and change nothing.")] = False,
    expect_revision: ExpectRevision = None,
    hold_timeout: HoldTimeout = None,
    session: Server,
) -> None:
    """Return to the endpoint that served before a run's completion."""
    completion = session.client.roll_back_run(
        run_uuid=run,
        expected_interlay_revision=expect_revision,
        acknowledge_stranded_writes=acknowledge,
        validate_only=dry_run,
        hold_timeout_s=hold_timeout,
    )
    if not dry_run or completion.state == pb.COMPLETION_STATE_COMPLETED:
        conclude(session, completion)
        return

    def forecast() -> Iterator[RenderableType]:
        yield checklist(completion.checks)
        yield f"{session.name_of(completion.interlay_uuid)} would return to {completion.selected_url}."
        yield stranded_in_words(completion.stranded_writes, "would strand")

    session.answer(completion, forecast)
    if blockers := [check.name for check in completion.checks if check.severity == SEVERITY_BLOCKER]:
        raise CrucibleError(f"a rollback would be refused, because of: {', '.join(blockers)}")


@command(app, "failover")
def failover(
    interlay: Annotated[str, typer.Argument(metavar="INTERLAY", help="Its name or its id.")],
    *,
    select: Annotated[str, option("--select", "ENDPOINT", None, "The endpoint to serve from.")],
    reason: Annotated[str, option("--reason", "TEXT", None, "Why. Audited.")],
    expect_revision: ExpectRevision = None,
    session: Server,
) -> None:
    """In an emergency, switch without waiting for the old endpoint. Ends any active run."""
    completion = session.client.force_failover(
        interlay_uuid=interlay, selected_endpoint_uuid=select, reason=reason, expected_interlay_revision=expect_revision
    )
    if not session.as_json:
        session.show(checklist([check for check in completion.checks if check.severity != SEVERITY_PASSED]))
    conclude(session, completion)


@command(app, "completions")
def completions(
    *, interlay: OfInterlay = None, limit: Limit = 50, page_token: PageToken = None, session: Server
) -> None:
    """List the attempts to switch, the newest first."""
    page = session.client.list_completions(interlay_uuid=interlay, page_size=limit, page_token=page_token)
    rows = (
        {
            "time": each.created_at,
            "interlay": session.name_of(each.interlay_uuid),
            "kind": word(each, "kind"),
            "state": word(each, "state"),
            "from": session.name_of(each.previous_endpoint_uuid),
            "to": session.name_of(each.selected_endpoint_uuid),
            "run": each.run_uuid[:8],
            "by": each.actor,
            "note": each.problem or each.reason or each.data_readiness_evidence_ref,
        }
        for each in page.completions
    )
    session.answer(
        page, lambda: [listing(rows, "There has been no switch."), *more("--page-token", page.next_page_token)]
    )
