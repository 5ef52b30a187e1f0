"""Webhook deliveries. Each is added in the transaction of its event, so that neither exists without the other."""

import time
from typing import NamedTuple

import sqlalchemy as sa

from crucible.store.control.records import Transaction
from crucible.store.control.schema import DELIVERIES


class Delivery(NamedTuple):
    position: int
    webhook_uuid: str
    event_uuid: str
    body: str
    attempts: int
    created_at_s: float
    due_at_s: float


def add(transaction: Transaction, webhook_uuid: str, event_uuid: str, body: str) -> None:
    now_s = time.time()
    row = {"webhook_uuid": webhook_uuid, "event_uuid": event_uuid, "body": body}
    transaction.connection.execute(DELIVERIES.insert(), row | {"attempts": 0, "created_at_s": now_s, "due_at_s": now_s})


def pending(transaction: Transaction, webhook_uuid: str) -> int:
    query = sa.select(sa.func.count()).where(DELIVERIES.c.webhook_uuid == webhook_uuid)
    return transaction.connection.execute(query).scalar_one()


def due(transaction: Transaction) -> list[Delivery]:
    """Only each webhook's oldest can be due, which keeps its events in order."""
    oldest = sa.select(sa.func.min(DELIVERIES.c.position)).group_by(DELIVERIES.c.webhook_uuid)
    query = DELIVERIES.select().where(DELIVERIES.c.position.in_(oldest), DELIVERIES.c.due_at_s <= time.time())
    return [Delivery(**row) for row in transaction.connection.execute(query).mappings()]


def postpone(transaction: Transaction, delivery: Delivery, delay_s: float, attempts: int) -> None:
    change = DELIVERIES.update().where(DELIVERIES.c.position == delivery.position)
    transaction.connection.execute(change, {"due_at_s": time.time() + delay_s, "attempts": attempts})


def remove(transaction: Transaction, delivery: Delivery) -> None:
    transaction.connection.execute(DELIVERIES.delete().where(DELIVERIES.c.position == delivery.position))


def clear(transaction: Transaction, webhook_uuid: str) -> None:
    transaction.connection.execute(DELIVERIES.delete().where(DELIVERIES.c.webhook_uuid == webhook_uuid))
