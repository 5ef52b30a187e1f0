"""Webhooks. Their URLs and secrets are stored encrypted, since either is enough to act as the sender."""

import base64
import secrets

from google.protobuf.empty_pb2 import Empty

from crucible.adapters.urls import split_url
from crucible.model.endpoint import TcpAddress
from crucible.model.errors import InvalidArgumentError, blaming, require
from crucible.runtime.addresses import is_metadata_address
from crucible.service import audit
from crucible.service.plane import Call
from crucible.service.requests import only, valid_name
from crucible.store.control import outbox
from crucible.store.control.records import Record
from crucible.store.control.vault import Vault
from crucible.v1 import webhook_pb2 as pb

MAX_WEBHOOKS = 20
MAX_URL_CHARACTERS = 4096
SECRET_PREFIX = "whsec_"
SECRET_BYTES = range(24, 65)
PORTS = {"http": 80, "https": 443}


def create_webhook(call: Call, request: pb.CreateWebhookRequest) -> pb.Webhook:
    webhook = only(request.webhook, ["name", "url", "events", "secret"])
    secret = webhook.secret = webhook.secret or SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()
    record = Record(webhook, call.caller.organization_uuid)
    settle(call.plane.vault, record)
    with call.writing() as transaction:
        require(transaction.count(pb.Webhook) < MAX_WEBHOOKS, f"there can be at most {MAX_WEBHOOKS} webhooks")
        transaction.add(webhook, **record.notes)
        audit.record(transaction, call.caller, "webhook.created", webhook, url=webhook.url)
    webhook.secret = secret
    return webhook


def list_webhooks(call: Call, request: pb.ListWebhooksRequest) -> pb.ListWebhooksResponse:
    with call.reading() as transaction:
        records, token = transaction.page(pb.Webhook, request)
        for record in records:
            record.message.status.pending = outbox.pending(transaction, record.message.uuid)
    return pb.ListWebhooksResponse(webhooks=[record.message for record in records], next_page_token=token)


def delete_webhook(call: Call, request: pb.DeleteWebhookRequest) -> Empty:
    with call.writing() as transaction:
        record = transaction.get(pb.Webhook, request.webhook_uuid)
        transaction.delete(record)
        outbox.clear(transaction, record.message.uuid)
        audit.record(transaction, call.caller, "webhook.deleted", record.message)
    return Empty()


def settle(vault: Vault, record: Record[pb.Webhook]) -> None:
    """Validates a webhook as given, and moves its URL and its secret to the notes."""
    webhook = record.message
    valid_name(webhook.name, "a webhook")
    for event in webhook.events:
        require(event in audit.EVENTS, f"events: {event[:80]!r} is not one of {', '.join(audit.EVENTS)}")
    with blaming("url"):
        require(len(webhook.url) <= MAX_URL_CHARACTERS, "it is too long")
        url = split_url(webhook.url, PORTS, None)
        if is_metadata_address(url.host):
            raise InvalidArgumentError("link-local and cloud metadata addresses are refused", "ADDRESS_REFUSED")
        require(isinstance(url.address, TcpAddress), "a webhook cannot be sent to a Unix socket")
    signing_key(webhook.secret)
    record.notes |= {"url": vault.seal(webhook.url.strip()), "secret": vault.seal(webhook.secret)}
    webhook.url, webhook.secret = f"{url.scheme}://{url.authority}", ""


def signing_key(secret: str) -> bytes:
    try:
        key = base64.b64decode(secret.removeprefix(SECRET_PREFIX), validate=True)
    except ValueError:
        key = b""
    require(len(key) in SECRET_BYTES, "the secret is 24 to 64 bytes in base64, as from `openssl rand -base64 32`")
    return key
