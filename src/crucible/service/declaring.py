"""Makes the control store say what the config file or the flags say.

They win over changes made through the API, with two exceptions that keep a restart from undoing a decision: the
serving endpoint is set only when what they name has changed, and so is a run started again after it has ended.
"""

from collections.abc import Callable
from copy import deepcopy
from typing import Any

from crucible.model.declaration import Declaration
from crucible.model.errors import CrucibleError, blaming, require
from crucible.service import arenas, audit, endpoints, hosting, interlays, runs, specs, webhooks
from crucible.service.plane import Call
from crucible.service.requests import changed_fields, only
from crucible.service.settlement import end_run
from crucible.service.write_counts import writes_ever
from crucible.store.control.records import Record, Transaction
from crucible.store.control.schema import KINDS
from crucible.v1.arena_pb2 import Arena
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.run_pb2 import Run
from crucible.v1.summary_pb2 import RUN_STATE_ENDED
from crucible.v1.webhook_pb2 import Webhook

SEALED_NOTES = ("login", "tls_key", "url", "secret")


class Declaring:
    def __init__(self, call: Call, transaction: Transaction, *, from_flags: bool) -> None:
        self.interlay_uuids: list[str] = []
        self.created: list[Record[Any]] = []
        self.warnings: list[str] = []
        self._call, self._transaction, self._from_flags = call, transaction, from_flags
        self._vault = call.plane.vault

    def apply(self, declaration: Declaration) -> None:
        steps: dict[str, tuple[tuple[Any, ...], Callable[[Any], None]]] = {
            "endpoints": (declaration.endpoints, self._endpoint),
            "interlays": (declaration.interlays, self._interlay),
            "webhooks": (declaration.webhooks, self._webhook),
            "arenas": (declaration.arenas, lambda arena: self._arena(arena, arena.name in declaration.running)),
        }
        for section, (messages, declare) in steps.items():
            for message in messages:
                if self._from_flags:
                    declare(deepcopy(message))
                else:
                    with blaming(f"{section}.{message.name}"):
                        declare(deepcopy(message))

    def _draft(self, message: Any) -> tuple[Record[Any], Record[Any] | None]:
        """The record that it would be, and the one that it is."""
        stored = self._transaction.first(type(message), name=message.name)
        notes = {name: note for name, note in (stored.notes if stored else {}).items() if name not in SEALED_NOTES}
        if stored:
            message.uuid = stored.message.uuid
            message.created_at.CopyFrom(stored.message.created_at)
        return Record(message, self._call.caller.organization_uuid, notes | {"from_flags": self._from_flags}), stored

    def _changes(self, draft: Record[Any], stored: Record[Any]) -> list[str]:
        def secrets(record: Record[Any]) -> list[str]:
            return [self._vault.unseal(record.notes[name]) for name in SEALED_NOTES if name in record.notes]

        try:
            same_secrets = secrets(draft) == secrets(stored)
        except CrucibleError:  # The key that sealed them is gone, and declaring them again repairs that.
            same_secrets = False
        return changed_fields(stored.message, draft.message) + ["secrets"] * (not same_secrets)

    def _put(self, draft: Record[Any], stored: Record[Any] | None) -> None:
        noun, caller = KINDS[type(draft.message)].noun, self._call.caller
        if stored is None:
            self.created.append(self._transaction.add(draft.message, **draft.notes))
            audit.record(self._transaction, caller, f"{noun}.created", draft.message)
            return
        self._transaction.save(draft)
        if changes := self._changes(draft, stored):
            audit.record(self._transaction, caller, f"{noun}.updated", draft.message, fields=", ".join(changes))

    def _endpoint(self, endpoint: Endpoint) -> None:
        draft, stored = self._draft(endpoint)
        endpoints.settle(self._vault, draft)
        self._put(draft, stored)
        if stored is None or stored.message.url == endpoint.url:
            return
        require(stored.message.kind == endpoint.kind, f"its kind cannot change from {stored.message.kind}")
        for interlay in self._transaction.all(Interlay):
            active = self._transaction.first(Run, active_on=interlay.message.uuid)
            if interlay.message.serving_endpoint_uuid == endpoint.uuid:
                require(
                    interlay.notes.get("declared_serving", endpoint.uuid) == endpoint.uuid,
                    f"it was switched to, and now serves the interlay {interlay.message.name}, "
                    "so its URL cannot change; declare the other server under a new name",
                )
                interlay.message.revision += 1
                interlay.notes.pop("last_switch", None)
                self._transaction.save(interlay)
            elif not (active and endpoint.uuid in arenas.endpoint_uuids(self._transaction, active.message.arena)):
                continue
            self._call.plane.stations.require_not_elsewhere(interlay.message.uuid)
            self._end(active, f"the address of the endpoint {endpoint.name} was declared anew")

    def _interlay(self, interlay: Interlay) -> None:
        draft, stored = self._draft(interlay)
        declared = self._transaction.get(Endpoint, interlay.serving_endpoint_uuid).message
        interlay.serving_endpoint_uuid = declared.uuid
        if stored and stored.notes.get("declared_serving") == declared.uuid:
            interlay.serving_endpoint_uuid = stored.message.serving_endpoint_uuid
        if not stored or interlay.serving_endpoint_uuid != stored.message.serving_endpoint_uuid:
            specs.note_serving(draft, declared.uuid, as_tested=False)
            draft.notes.pop("last_switch", None)
        draft.notes["declared_serving"] = declared.uuid
        interlays.settle(self._vault, self._transaction, draft)
        self._call.plane.stations.claim(interlay.uuid)
        interlay.revision = stored.message.revision if stored else 1
        if stored:
            if interlay.listen.endswith(":0") and stored.message.listen.startswith(interlay.listen[:-1]):
                interlay.listen = stored.message.listen
            changes = self._changes(draft, stored)
            interlay.revision += bool(changes)
            if {"serving_endpoint_uuid", "routes"} & set(changes):
                active = self._transaction.first(Run, active_on=interlay.uuid)
                self._end(active, "the interlay's endpoint or routes were declared anew")
        self._put(draft, stored)
        self.interlay_uuids.append(interlay.uuid)
        if interlay.serving_endpoint_uuid != declared.uuid:
            serving = self._transaction.get(Endpoint, interlay.serving_endpoint_uuid).message
            self.warnings.append(
                f"{interlay.listen or interlay.name} was switched to {serving.url}, and goes on serving from it, "
                f"not from {declared.url}; `crucible rollback` undoes a promotion"
            )

    def _webhook(self, webhook: Webhook) -> None:
        draft, stored = self._draft(webhook)
        webhooks.settle(self._vault, draft)
        if stored:
            webhook.status.CopyFrom(stored.message.status)
        self._put(draft, stored)

    def _arena(self, arena: Arena, should_run: bool) -> None:
        draft, stored = self._draft(arena)
        try:
            arenas.settle(self._call, self._transaction, arena)
        except CrucibleError as error:
            if error.reason == "NO_CONTENDER" and stored:
                return  # Its contender has been promoted.
            raise
        self._put(draft, stored)
        on_interlay = self._transaction.newest(Run, interlay_uuid=arena.interlay_uuid)
        last = next((run for run in on_interlay if run.notes.get("declared") == arena.uuid), None)
        if last and not (should_run and _settings(last.message.arena) == _settings(arena)):
            self._end(last, "its arena was declared anew")
            last = None
        interlay = self._transaction.get(Interlay, arena.interlay_uuid)
        serving_uuid = interlay.message.serving_endpoint_uuid
        is_a_fresh_wish = self._from_flags and serving_uuid == interlay.notes["declared_serving"]
        if not should_run or (last and not is_a_fresh_wish):
            return
        active = self._transaction.first(Run, active_on=arena.interlay_uuid)
        if active is None:
            self._call.plane.stations.claim(arena.interlay_uuid)
            run = hosting.new_run(self._call.caller.organization_uuid, arena, serving_uuid)
            run.notes |= {"declared": arena.uuid, "earlier_writes": writes_ever(interlay)}
            runs.add_run(self._call, self._transaction, run)
            self.created.append(run)
        elif active.notes.get("declared") != arena.uuid:
            self.warnings.append(f"no run of {arena.name} was started, since the run {active.message.uuid} is active")

    def _end(self, run: Record[Run] | None, reason: str) -> None:
        """A declared run that ends here is started again, if it is still wanted."""
        if run is None:
            return
        run.notes.pop("declared", None)
        self._transaction.save(run)
        if not run.message.HasField("ended_at"):
            end_run(self._transaction, self._call.caller, run, RUN_STATE_ENDED, reason)


def _settings(arena: Arena) -> Arena:
    settings = only(arena, arenas.CHANGEABLE)
    for contender in settings.contenders:
        contender.CopyFrom(only(contender, ["url", *arenas.CONTENDER_SETTINGS]))
    return settings
