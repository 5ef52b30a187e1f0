"""Deliveries, checked with the specification's own library."""

import standardwebhooks

from crucible.service import courier
from crucible.store.control.outbox import Delivery
from crucible.v1.webhook_pb2 import Webhook
from tests.support.http import in_turn, reply
from tests.support.server import complete, refused
from tests.support.waiting import wait_until


def status(admin):
    return admin.list_webhooks().webhooks[0].status


def test_events_arrive_signed_and_in_order_although_the_receiver_fails_at_first(admin, run, serve):
    receiver = serve(in_turn(reply(b"", "Location: /elsewhere", status=307), None, reply()))
    wanted = ["run.paused", "run.completed"]
    secret = admin.create_webhook(webhook=Webhook(name="ci", url=f"{receiver.url}/hook?t=1", events=wanted)).secret
    admin.pause_run()
    admin.resume_run()
    completion = complete(admin)
    wait_until(lambda: status(admin).delivered == 2, "both are delivered")
    events = [standardwebhooks.Webhook(secret).verify(got.body, got.fields) for got in receiver.requests]
    assert [event["type"] for event in events] == ["run.paused"] * 3 + ["run.completed"]
    assert len({got.fields["webhook-id"] for got in receiver.requests}) == 2
    assert set(receiver.lines) == {"POST /hook?t=1"}
    assert events[-1]["data"]["resource_uuid"] == run.uuid
    assert events[-1]["data"]["details"]["completion_uuid"] == completion.uuid


def test_an_undelivered_event_outlives_a_restart(start, plane, run, serve):
    receiver = serve(reply(status=503))
    plane.admin.create_webhook(webhook=Webhook(name="ci", url=receiver.url, events=["run.stopped"]))
    plane.admin.stop_run()
    wait_until(lambda: status(plane.admin).last_error == "it answered 503", "it has failed once")
    plane.stop()
    receiver.answer = reply()
    admin = start().admin
    wait_until(lambda: status(admin).delivered == 1, "it is delivered")
    assert (status(admin).pending, status(admin).last_error) == (0, "")


def test_an_old_event_is_given_up(admin, run, serve, monkeypatch):
    monkeypatch.setattr(courier, "GIVE_UP_AFTER_S", 0)
    admin.create_webhook(webhook=Webhook(name="ci", url=serve(reply(status=500)).url))
    admin.stop_run()
    wait_until(lambda: status(admin).given_up == 1, "it is given up")
    assert status(admin).pending == 0


def test_unsound_webhooks_are_refused(admin):
    for fields in ({"url": "redis://a"}, {"url": "http://a", "events": ["run.x"]}, {"url": "http://a", "secret": "s"}):
        with refused("INVALID_ARGUMENT"):
            admin.create_webhook(webhook=Webhook(name="ci", **fields))
    with refused("INVALID_ARGUMENT", "ADDRESS_REFUSED"):
        admin.create_webhook(webhook=Webhook(name="ci", url="http://169.254.169.254/"))


async def test_a_name_that_leads_to_a_metadata_address_is_not_dialled(monkeypatch):
    async def resolve(address):
        return [("169.254.169.254", address.port)]

    monkeypatch.setattr(courier, "resolve", resolve)
    monkeypatch.setattr("httpx.AsyncClient", None)
    problem = await courier._post(Delivery(1, "", "", "", 0, 0, 0), "http://hooks.test/", "")
    assert "metadata address" in problem
