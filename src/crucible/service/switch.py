"""One attempt to change an interlay's endpoint, with each step recorded before the next. Callers hold its turn."""

import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

import trio
from google.protobuf import json_format

from crucible.model.arena import Arena
from crucible.model.endpoint import Endpoint
from crucible.model.errors import AbortedError, CrucibleError, UnavailableError, require
from crucible.runtime import cutover
from crucible.service import hosting, specs
from crucible.service.endpoints import check_message
from crucible.service.gateways import leave_notice
from crucible.service.plane import Call
from crucible.service.settlement import end_run, settle
from crucible.service.stations import Station
from crucible.service.write_counts import after_a_switch, writes_taken
from crucible.store.control.records import Record, Transaction
from crucible.v1 import completion_pb2 as pb
from crucible.v1 import endpoint_pb2
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.run_pb2 import Run
from crucible.v1.summary_pb2 import RUN_STATE_COMPLETING, RUN_STATE_FAILED

MAX_HOLD_S = 60
LAST_COPIES_S = 1
"""For the other contenders to answer what they were sent just before the switch."""

log = logging.getLogger(__name__)


def require_revision(interlay: Interlay, expected: int) -> None:
    if expected and expected != interlay.revision:
        message = f"the interlay is at revision {interlay.revision}, not {expected}: look at what changed, and retry"
        raise AbortedError(message, "STALE_REVISION", revision=str(interlay.revision))


def deadlines(hold_timeout_s: float) -> cutover.Deadlines:
    require(0 <= hold_timeout_s <= MAX_HOLD_S, f"hold_timeout_s is at most {MAX_HOLD_S}")
    return cutover.Deadlines(hold_s=hold_timeout_s or cutover.Deadlines.hold_s)


async def _unconditionally(replicated: bool) -> None:
    pass


@dataclass
class Switch:
    call: Call
    station: Station
    completion: pb.Completion
    """With its kind, its interlay and the selected endpoint."""
    endpoint: Endpoint
    as_tested: bool
    last_word: Callable[[bool], Awaitable[None]] = _unconditionally
    """Given while clients are held. It may add to `completion`."""
    reverse: Record[Run] | None = None
    deadlines: cutover.Deadlines = field(default_factory=cutover.Deadlines)

    _has_begun_commit: bool = False
    _is_given_up: bool = False
    _reverse_arena: Arena | None = None
    _reverse_problem: str = ""

    def perform(self) -> pb.Completion:
        node, interlay_uuid = self.call.plane.node, self.completion.interlay_uuid
        interlay = hosting.listening(self.call.plane, interlay_uuid)
        with self.call.writing() as transaction:
            active_uuid = self._record_intent(transaction)
        run = node.runs.get(active_uuid)
        gently = partial(
            cutover.cut_over, interlay, self.endpoint, self, run=run, hook=self._hook(), deadlines=self.deadlines
        )
        try:
            if self.completion.kind == pb.COMPLETION_KIND_FAILOVER:
                report = node.call(cutover.fail_over, interlay, self.endpoint, self.commit, run=run)
            else:
                report = node.call(node.interruptibly, interlay_uuid, gently)
        except CrucibleError as error:
            if interlay.spec.serving.uuid != self.endpoint.uuid:
                raise self._give_up(error, active_uuid) from None
            report = None
        self.station.earlier_writes, self.station.is_undercounted = 0, False
        self._finish(report)
        leave_notice(self.call.plane, interlay_uuid)
        node.call(node.close_run, active_uuid, LAST_COPIES_S)
        return self.completion

    def perform_nothing(self) -> pb.Completion:
        """Where the selected endpoint is the one that serves."""
        with self.call.writing() as transaction:
            active_uuid = self._record_intent(transaction)
            interlay = transaction.get(Interlay, self.completion.interlay_uuid).message
            self.completion.interlay_revision = interlay.revision
            settle(self.call.plane, transaction, self._advance(transaction, pb.COMPLETION_STATE_SWITCHED))
            self.completion.CopyFrom(transaction.get(pb.Completion, self.completion.uuid).message)
        self.call.plane.node.call(self.call.plane.node.close_run, active_uuid)
        return self.completion

    async def confirm(self, replicated: bool) -> None:
        await self.last_word(replicated)

    async def before_hook(self) -> None:
        await self._write(partial(self._advance, state=pb.COMPLETION_STATE_HOOK_STARTED, hook_started=True))

    async def commit(self) -> None:
        def switch(transaction: Transaction) -> None:
            interlay = transaction.get(Interlay, self.completion.interlay_uuid)
            specs.note_serving(interlay, self.completion.selected_endpoint_uuid, as_tested=self.as_tested)
            interlay.message.revision += 1
            interlay.notes |= after_a_switch(interlay, taken)
            transaction.save(interlay)
            self.completion.interlay_revision = interlay.message.revision
            self.completion.switched_at = datetime.now(UTC)  # type: ignore[assignment]
            self._advance(transaction, pb.COMPLETION_STATE_SWITCHED)

        taken = writes_taken(self.call.plane, self.station, self.completion.interlay_uuid)
        self._has_begun_commit = True
        await self._write(switch)

    async def after_switch(self) -> None:
        if self.reverse and self._reverse_arena:
            self._reverse_problem = "it did not start in time"
            try:
                with trio.move_on_after(self.deadlines.hold_s):
                    identity = hosting.identity(self.reverse)
                    await self.call.plane.node.open_run(self.completion.interlay_uuid, self._reverse_arena, identity)
                    self._reverse_problem = ""
            except* CrucibleError as errors:
                self._reverse_problem = str(errors.exceptions[0])

    def _record_intent(self, transaction: Transaction) -> str:
        """Returns the active run's uuid, if there is one."""
        completion = self.completion
        if transaction.first(pb.Completion, pending_on=completion.interlay_uuid):
            raise AbortedError("an earlier switch of this interlay has yet to be settled", "SWITCH_IN_PROGRESS")
        specs.require_unmoved(transaction, self.endpoint)
        interlay = transaction.get(Interlay, completion.interlay_uuid)
        previous = transaction.get(endpoint_pb2.Endpoint, interlay.message.serving_endpoint_uuid).message
        completion.previous_endpoint_uuid, completion.previous_url = previous.uuid, previous.url
        completion.selected_url = transaction.get(endpoint_pb2.Endpoint, completion.selected_endpoint_uuid).message.url
        completion.state, completion.actor = pb.COMPLETION_STATE_STARTED, self.call.caller.member.name
        active = transaction.first(Run, active_on=completion.interlay_uuid)
        notes = {
            "key_uuid": self.call.caller.key.uuid,
            "run_state": active and active.message.state,
            "reverse": self.reverse
            and {"run": json_format.MessageToDict(self.reverse.message), "notes": self.reverse.notes},
        }
        transaction.add(completion, **notes)
        if self.reverse:
            self._reverse_arena = specs.run_arena(self.call.plane.vault, transaction, self.reverse)
        if active and completion.kind == pb.COMPLETION_KIND_PROMOTION:
            active.message.state, active.message.completion_uuid = RUN_STATE_COMPLETING, completion.uuid
            transaction.save(active)
        return active.message.uuid if active else ""

    def _hook(self) -> cutover.Hook | None:
        spec = self.call.plane.hooks.get(self.completion.interlay_uuid)
        environment = {
            "CRUCIBLE_SWITCH": pb.CompletionKind.Name(self.completion.kind).removeprefix("COMPLETION_KIND_").lower(),
            "CRUCIBLE_FROM_URL": self.completion.previous_url,
            "CRUCIBLE_TO_URL": self.completion.selected_url,
            "CRUCIBLE_COMPLETION": self.completion.uuid,
        }
        return cutover.Hook(spec.command, spec.timeout_s, environment) if spec else None

    def _advance(self, transaction: Transaction, state: pb.CompletionState, **notes: object) -> Record[pb.Completion]:
        record = transaction.get(pb.Completion, self.completion.uuid)
        record.message.CopyFrom(self.completion)
        record.message.state = state
        record.notes |= notes
        transaction.save(record)
        return record

    async def _write(self, change: Callable[[Transaction], object]) -> None:
        """Clients are held meanwhile, so a store that stalls is given up on."""

        def write() -> None:
            with self.call.writing() as transaction:
                change(transaction)
                if self._is_given_up:
                    raise stalled

        stalled = UnavailableError("the control store did not answer in time", "CONTROL_STORE_UNAVAILABLE")
        with trio.move_on_after(self.deadlines.hold_s, shield=True):
            return await trio.to_thread.run_sync(write, abandon_on_cancel=True, limiter=trio.CapacityLimiter(1))
        self._is_given_up = True
        raise stalled

    def _give_up(self, error: CrucibleError, active_uuid: str) -> CrucibleError:
        plane = self.call.plane
        if self._has_begun_commit:
            plane.stations.disown(self.completion.uuid)
        with self.call.writing() as transaction:
            record = transaction.get(pb.Completion, self.completion.uuid)
            settle(plane, transaction, record, str(error))
        metadata = error.metadata | {"completion_uuid": self.completion.uuid}
        if record.message.state == pb.COMPLETION_STATE_NEEDS_REVIEW:
            plane.node.call(plane.node.close_run, active_uuid, LAST_COPIES_S)
            message = f"the earlier endpoint still serves, but the hook had begun, so review both: {error}"
            return CrucibleError(message, "SWITCH_NEEDS_REVIEW", **metadata)
        if isinstance(error, cutover.CutoverAborted):
            return AbortedError(f"nothing was switched: {error}", "SWITCH_ABORTED", **metadata)
        return error

    def _finish(self, report: cutover.Report | None) -> None:
        """The switch is made and recorded. If the rest cannot be stored now, it will be once the store is back."""
        completion = self.completion
        if report:
            completion.held_us = round(report.held_s * 1e6)
            completion.sessions_moved, completion.sessions_closed = report.sessions_moved, report.sessions_closed
            checks = {check.name: check for check in (*completion.checks, *map(check_message, report.checks))}
            final = pb.Completion(checks=checks.values())
            completion.ClearField("checks")
            completion.MergeFrom(final)
        if self._reverse_problem:
            completion.problem = f"the reverse comparison could not start: {self._reverse_problem}"
        try:
            with self.call.writing() as transaction:
                record = self._advance(transaction, pb.COMPLETION_STATE_SWITCHED)
                settle(self.call.plane, transaction, record)
                if self._reverse_problem:
                    reverse = transaction.get(Run, record.message.reverse_run_uuid)
                    end_run(transaction, self.call.caller, reverse, RUN_STATE_FAILED, self._reverse_problem)
            completion.CopyFrom(record.message)
        except UnavailableError as error:
            log.warning("%s", error)
            completion.state, completion.problem = pb.COMPLETION_STATE_SWITCHED, str(error)
