"""Delivers webhooks at least once and in order, signed as the Standard Webhooks specification says."""

import base64
import hmac
import importlib
import logging
import ssl
import time
from functools import cache, partial
from typing import NoReturn

import trio

from crucible.model.endpoint import TcpAddress
from crucible.model.errors import CrucibleError
from crucible.runtime.addresses import is_metadata_address, resolve
from crucible.service.plane import Plane
from crucible.service.webhooks import PORTS, signing_key
from crucible.store.control import outbox
from crucible.store.control.outbox import Delivery
from crucible.store.control.records import Record
from crucible.v1.webhook_pb2 import Webhook

POLL_INTERVAL_S = 0.5
TIMEOUT_S = 10
LEASE_S = 2 * TIMEOUT_S
"""Keeps other processes from sending a delivery meanwhile. After a crash it is sent again."""
MAX_RETRY_DELAY_S = 600
GIVE_UP_AFTER_S = 24 * 3600

in_thread = partial(trio.to_thread.run_sync, abandon_on_cancel=True)
log = logging.getLogger(__name__)


async def deliver_forever(plane: Plane) -> NoReturn:
    async with trio.open_nursery() as nursery:
        while True:
            await trio.sleep(POLL_INTERVAL_S)
            try:
                for delivery, webhook in await in_thread(_claim, plane):
                    nursery.start_soon(_deliver, plane, delivery, webhook)
            except CrucibleError:
                pass  # The supervisor reports a store that fails.


def _claim(plane: Plane) -> list[tuple[Delivery, Record[Webhook]]]:
    with plane.control.reading(None) as transaction:
        if not outbox.due(transaction):
            return []
    with plane.control.writing(None) as transaction:
        due = outbox.due(transaction)
        for delivery in due:
            outbox.postpone(transaction, delivery, LEASE_S, delivery.attempts)
        return [(delivery, transaction.get(Webhook, delivery.webhook_uuid)) for delivery in due]


async def _deliver(plane: Plane, delivery: Delivery, webhook: Record[Webhook]) -> None:
    problem = f"no answer within {TIMEOUT_S} s"
    try:
        with trio.move_on_after(TIMEOUT_S):
            problem = await _post(delivery, *(plane.vault.unseal(webhook.notes[name]) for name in ("url", "secret")))
    except Exception as error:  # Its text may quote the URL.
        problem = str(error) if isinstance(error, CrucibleError) else f"it could not be sent ({type(error).__name__})"
    try:
        await in_thread(_conclude, plane, delivery, problem)
    except CrucibleError as error:
        log.warning("%s", error)


async def _post(delivery: Delivery, url_text: str, secret: str) -> str:
    """Returns what went wrong, if anything. The address that was checked is the one that is dialled."""
    httpx = await in_thread(importlib.import_module, "httpx")
    url = httpx.URL(url_text)
    host = url.raw_host.decode()
    addresses = [address[0] for address in await resolve(TcpAddress(host, url.port or PORTS[url.scheme]))]
    if any(map(is_metadata_address, addresses)):
        return "its host is a link-local or cloud metadata address"
    timestamp = str(int(time.time()))
    signed = f"{delivery.event_uuid}.{timestamp}.{delivery.body}".encode()
    headers = {
        "Host": url.netloc.decode(),
        "Content-Type": "application/json",
        "webhook-id": delivery.event_uuid,
        "webhook-timestamp": timestamp,
        "webhook-signature": "v1," + base64.b64encode(hmac.digest(signing_key(secret), signed, "sha256")).decode(),
    }
    problem = "its host does not resolve"
    async with httpx.AsyncClient(verify=await in_thread(_trust), trust_env=False, timeout=None) as client:
        for address in addresses:
            sending = client.stream(
                "POST",
                url.copy_with(host=address),
                content=delivery.body,
                headers=headers,
                extensions={"sni_hostname": host},
            )
            try:
                async with sending as response:
                    return "" if response.is_success else f"it answered {response.status_code}"
            except httpx.ConnectError as error:
                problem = f"cannot connect to it: {error}"
    return problem


@cache
def _trust() -> ssl.SSLContext:
    return ssl.create_default_context()


def _conclude(plane: Plane, delivery: Delivery, problem: str) -> None:
    with plane.control.writing(None) as transaction:
        record = transaction.first(Webhook, uuid=delivery.webhook_uuid)
        if record is None:
            return
        status = record.message.status
        status.last_error = problem
        if problem and time.time() < delivery.created_at_s + GIVE_UP_AFTER_S:
            outbox.postpone(transaction, delivery, min(2**delivery.attempts, MAX_RETRY_DELAY_S), delivery.attempts + 1)
        else:
            outbox.remove(transaction, delivery)
            status.given_up += bool(problem)
            status.delivered += not problem
        transaction.save(record)
