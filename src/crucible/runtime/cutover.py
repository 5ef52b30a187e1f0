"""Changes an interlay's serving endpoint so that there are never two writers.

Until the commit, any failure or cancellation leaves production as it was. Once the commit has returned, the switch is
made whatever else happens.
"""

import logging
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import AsyncExitStack, contextmanager
from dataclasses import dataclass
from typing import Protocol

import trio

from crucible._native.engine.holds import Census
from crucible.adapters.adapter import Handover
from crucible.adapters.dialling import ProbeError
from crucible.model.checks import Check, Readiness, blockers, warning
from crucible.model.endpoint import Endpoint
from crucible.model.errors import CrucibleError
from crucible.runtime.hold import Hold, holding
from crucible.runtime.hook import Hook, HookError, prepare_hook
from crucible.runtime.interlay import Interlay, Successor
from crucible.runtime.preflight import check_endpoint, emergency_checks, preflight
from crucible.runtime.run import Run

__all__ = [
    "CutoverAborted",
    "Deadlines",
    "Hook",
    "Journal",
    "Readiness",
    "Report",
    "check_endpoint",
    "cut_over",
    "fail_over",
    "preflight",
]

LAPSE_MARGIN_S = 1
"""How long after Python's own deadline the serve threads end a hold by themselves."""
FAILOVER_GRACE_S = 0.25
CLOSE_ENOUGH_S = 0.005
MAX_APPROACHES = 20

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Deadlines:
    drain_s: float = 30
    hold_s: float = 5
    """For open work, the catch-up and the readiness checks. The hook has its own timeout, and so has the commit."""


class Journal(Protocol):
    """The record of a cutover. Its methods are called in this order, while clients are held."""

    async def confirm(self, replicated: bool) -> None:
        """The selected endpoint has caught up, and the run's evidence is counted. Raises to abort."""

    async def before_hook(self) -> None:
        """From now on the hook may have run. Not called if there is none."""

    async def commit(self) -> None:
        """Raises to abort. It is never cancelled, so it must enforce a deadline of its own."""

    async def after_switch(self) -> None:
        """The old run is detached. If this fails, or takes longer than `hold_s`, clients are released all the same."""


@dataclass(frozen=True)
class Report:
    held_s: float
    sessions_moved: int
    sessions_closed: int
    replicated: bool
    writes_to_previous: int
    checks: tuple[Check, ...]


class CutoverAborted(CrucibleError):
    def __init__(self, blocker: str, message: str) -> None:
        super().__init__(message, "CUTOVER_ABORTED", blocker=blocker)
        self.blocker = blocker


async def cut_over(
    interlay: Interlay,
    endpoint: Endpoint,
    journal: Journal,
    *,
    run: Run | None,
    hook: Hook | None,
    deadlines: Deadlines = Deadlines(),  # It is frozen.
) -> Report:
    async with interlay.switching, AsyncExitStack() as prepared:
        with _as_aborted(endpoint):
            readiness = await preflight(interlay, endpoint, has_hook=hook is not None)
            _require_passed(readiness.checks)
            successor = await interlay.prepare_successor(endpoint)
            lane = run.lane_of(successor.locator) if run else None
            drained_by = trio.current_time() + deadlines.drain_s
            if run:
                with trio.move_on_at(drained_by):
                    await run.finish_accepted(lane)
            run_hook = await prepared.enter_async_context(prepare_hook(hook)) if hook else None
            handover = await prepared.enter_async_context(
                interlay.adapter.open_handover(interlay.spec, endpoint, replicates=readiness.replicates)
            )
            with trio.move_on_at(drained_by):
                await _approach(handover, run, lane)

        lapse_after_s = deadlines.hold_s + (hook.timeout_s if hook else 0) + LAPSE_MARGIN_S
        with holding(interlay.loops, lapse_after_s) as hold, _as_aborted(endpoint):
            deadline = hold.began_at + deadlines.hold_s
            await _settle(hold, handover, run, lane, deadline)
            writes = interlay.statistics().writes_forwarded
            with _by(deadline, "journal", "the control store did not answer in time"):
                await journal.confirm(readiness.replicates)
                if run_hook:
                    await journal.before_hook()
            if hook and run_hook:
                _require_held(hold, hook.timeout_s + deadlines.hold_s + LAPSE_MARGIN_S)
                await run_hook()
                deadline = trio.current_time() + deadlines.hold_s  # Giving up now would be worse than holding on.
            with _by(deadline, "readiness", f"{endpoint.url} did not answer its readiness checks in time"):
                final = await handover.readiness(after_hook=hook is not None)
            _require_passed(final)
            moved, closed = await _commit(interlay, hold, successor, journal.commit, run, by_force=False)
            final += await _after_switch(hold, journal, deadlines.hold_s)
        held_s = hold.held_s()
        checks = {check.name: check for check in (*readiness.checks, *final)}
        unheard = await interlay.publish_switch()
        return Report(held_s, moved, closed, readiness.replicates, writes, (*checks.values(), *unheard))


async def fail_over(
    interlay: Interlay, endpoint: Endpoint, commit: Callable[[], Awaitable[None]], *, run: Run | None
) -> Report:
    """For when the serving endpoint may be dead or hung. Whatever it has not answered after a short grace fails."""
    async with interlay.switching:
        checks = await emergency_checks(interlay, endpoint)
        _require_passed(checks)
        successor = await interlay.prepare_successor(endpoint)
        with holding(interlay.loops, FAILOVER_GRACE_S + LAPSE_MARGIN_S) as hold:
            with trio.move_on_after(FAILOVER_GRACE_S):
                await hold.come_to_rest()
                if run and (lane := run.lane_of(successor.locator)) is not None:
                    await run.finish_writes(lane)
            writes = interlay.statistics().writes_forwarded
            moved, closed = await _commit(interlay, hold, successor, commit, run, by_force=True)
        held_s = hold.held_s()
        unheard = await interlay.publish_switch()
        return Report(held_s, moved, closed, False, writes, (*checks, *unheard))


async def _approach(handover: Handover, run: Run | None, lane: int | None) -> None:
    """Catches up while clients still flow, until that is quick, so that little is left to do under the hold."""
    if run:
        run.pump.poll()
    for _ in range(MAX_APPROACHES):
        started_at = trio.current_time()
        if run and lane is not None:
            await run.finish_accepted_writes(lane)
        await handover.catch_up()
        if trio.current_time() - started_at < CLOSE_ENOUGH_S:
            return


async def _settle(hold: Hold, handover: Handover, run: Run | None, lane: int | None, deadline: float) -> None:
    with trio.move_on_at(deadline) as waiting:
        await hold.come_to_rest()
    if waiting.cancelled_caught:
        raise _blocked_by(hold.census())
    if run and lane is not None:
        with _by(deadline, "catch_up", "the selected endpoint did not apply its mirrored writes in time"):
            # A tap's traffic goes on, so what it is still owed after this is left for the journal to count.
            if not await (run.finish_writes(lane) if hold.has_clients else run.finish_accepted_writes(lane)):
                raise CutoverAborted("catch_up", "the selected endpoint is failing, and still lacks mirrored writes")
    with _by(deadline, "replication", "the selected endpoint did not catch up with the serving one's offset in time"):
        await handover.catch_up()
    if run:
        run.pump.poll()


async def _commit(
    interlay: Interlay,
    hold: Hold,
    successor: Successor,
    commit: Callable[[], Awaitable[None]],
    run: Run | None,
    *,
    by_force: bool,
) -> tuple[int, int]:
    lane = run.lane_of(successor.locator) if run else None
    await trio.lowlevel.checkpoint_if_cancelled()
    if not hold.extend(None):
        if not by_force:
            raise _lapsed()
        hold.begin(None)
    with trio.CancelScope(shield=True):
        await commit()
    if run and lane is not None:
        run.close_lane(lane)
    return interlay.switch(successor, by_force=by_force)


async def _after_switch(hold: Hold, journal: Journal, within_s: float) -> list[Check]:
    hold.extend(within_s + LAPSE_MARGIN_S)
    problem = "did not finish in time"
    with trio.move_on_after(within_s, shield=True):
        try:
            await journal.after_switch()
            return []
        except CrucibleError as error:
            problem = f"failed: {error}"
        except Exception:  # whatever went wrong, the switch stands
            log.exception("the step after a switch failed")
            problem = "failed; see the log"
    return [warning("after_switch", f"the switch was made, but what was to follow it {problem}")]


def _blocked_by(census: Census) -> CutoverAborted:
    if census.transacting:
        count, blocker, what = census.transacting, "open_transaction", "a transaction open"
    elif census.requesting or not (census.unsettled or census.returning):
        count, blocker, what = max(census.requesting, 1), "open_requests", "a request unfinished"
    else:
        count, blocker = census.unsettled + census.returning, "blocked_sessions"
        what = "a blocked or unfollowed command that the serving endpoint did not give up"
    clients = "1 client" if count == 1 else f"{count} clients"
    return CutoverAborted(blocker, f"{clients} still had {what} at the hold's deadline")


def _lapsed() -> CutoverAborted:
    return CutoverAborted("hold_lapsed", "this process stalled for longer than clients may be held, so they went on")


def _require_held(hold: Hold, for_s: float) -> None:
    if not hold.extend(for_s):
        raise _lapsed()


def _require_passed(checks: Sequence[Check]) -> None:
    if failed := blockers(checks):
        raise CutoverAborted("readiness", "; ".join(check.message for check in failed))


@contextmanager
def _by(deadline: float, blocker: str, message: str) -> Iterator[None]:
    with trio.move_on_at(deadline) as scope:
        yield
    if scope.cancelled_caught:
        raise CutoverAborted(blocker, message)


@contextmanager
def _as_aborted(endpoint: Endpoint) -> Iterator[None]:
    try:
        yield
    except HookError as error:
        raise CutoverAborted("hook", str(error)) from None
    except ProbeError as error:
        blocker = "replication" if error.step == "replication" else "readiness"
        raise CutoverAborted(blocker, error.as_check(endpoint).message) from None
