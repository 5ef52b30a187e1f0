"""The log of changes, and the webhook deliveries that some of them cause."""

import json
from typing import Any

from google.protobuf import json_format

from crucible.service.access import Caller
from crucible.service.plane import Call
from crucible.store.control import outbox
from crucible.store.control.records import Transaction
from crucible.v1 import audit_pb2 as pb
from crucible.v1.webhook_pb2 import Webhook

EVENTS = (
    *("run.started", "run.paused", "run.resumed", "run.stopped", "run.completed", "run.failed", "run.rolled_back"),
    *("run.recovered", "interlay.switch_aborted", "interlay.switched", "interlay.failed_over"),
)
"""The actions that webhooks are told of."""

MAX_PENDING_DELIVERIES = 1000


def record(transaction: Transaction, caller: Caller, action: str, resource: Any, **details: object) -> None:
    event = pb.AuditEvent(
        actor=caller.member.name,
        key_uuid=caller.key.uuid,
        action=action,
        resource_uuid=resource.uuid,
        resource_name=resource.name if hasattr(resource, "name") else resource.arena.name,
        details={name: str(value) for name, value in details.items() if value != ""},
    )
    transaction.add(event)
    if action in EVENTS:
        _notify(transaction, event)


def _notify(transaction: Transaction, event: pb.AuditEvent) -> None:
    data = json_format.MessageToDict(event, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)
    body = json.dumps({"type": event.action, "timestamp": data["created_at"], "data": data})
    for webhook in transaction.all(Webhook):
        if webhook.message.events and event.action not in webhook.message.events:
            continue
        if outbox.pending(transaction, webhook.message.uuid) < MAX_PENDING_DELIVERIES:
            outbox.add(transaction, webhook.message.uuid, event.uuid, body)
        else:
            webhook.message.status.given_up += 1
            transaction.save(webhook)


def list_audit_events(call: Call, request: pb.ListAuditEventsRequest) -> pb.ListAuditEventsResponse:
    about = {"resource_uuid": request.resource_uuid} if request.resource_uuid else {}
    with call.reading() as transaction:
        records, token = transaction.page(pb.AuditEvent, request, newest_first=True, **about)
    return pb.ListAuditEventsResponse(audit_events=[each.message for each in records], next_page_token=token)
