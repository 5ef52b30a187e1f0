"""The tap for other languages."""

import pytest

from crucible.v1.arena_pb2 import Arena, Contender
from crucible.v1.capture_pb2 import CaptureRequest, Exchange
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.key_pb2 import Key
from crucible.v1.organization_pb2 import Quotas
from tests.support.http import reply, request
from tests.support.server import complete, refused, wait_for_results
from tests.support.summaries import results, target

TRACE = "4bf92f3577b34da6a3ce929d0e0e4736"


def batch(count=1, interlay="shop", dropped=0, **fields):
    exchange = Exchange(**{"request": request(), "reply": reply(), "latency_us": 50} | fields)
    return CaptureRequest(interlay_uuid=interlay, exchanges=[exchange] * count, dropped=dropped)


@pytest.fixture(autouse=True)
def embedded(admin, old, new):
    for name, server in (("old", old), ("new", new)):
        admin.create_endpoint(endpoint=Endpoint(name=name, url=server.url))
    admin.create_interlay(interlay=Interlay(name="shop", embedded=True, serving_endpoint_uuid="old"))
    admin.create_arena(arena=Arena(name="trial", interlay_uuid="shop", contenders=[Contender(endpoint_uuid="new")]))
    admin.start_run(arena_uuid="trial")


def test_batches_are_compared_and_the_answer_names_what_serves(plane, admin, old, new):
    gateway = plane.client(admin.create_key(key=Key(scopes=["SCOPE_CAPTURE"])).secret)
    response = gateway.capture(
        [
            batch(5),
            batch(interlay="", trace_id=TRACE),
            batch(answers={"new": {"reply": reply(b"other"), "latency_us": 9}}),
            batch(answers={"new": {"failure": "timeout"}}),
            batch(answers={"new": {"failure": "no such outcome"}}),
            batch(request=b"GET nonsense"),
        ]
    )
    assert (response.received, response.serving_url) == (10, old.url)
    wait_for_results(admin, 10)
    assert results(target(admin.get_summary(), "new")) == {"matched": 6, "mismatched": 1, "failed": 1}
    assert (len(new.requests), len(admin.list_comparisons(trace_id=TRACE).comparisons)) == (6, 1)
    complete(admin, data_readiness_evidence_ref="CHG-1")
    response = gateway.capture([batch()])
    assert (response.queued, response.serving_name) == (0, "new")


def test_a_batch_past_the_quota_ends_the_call_and_is_counted_with_the_gateways_own_losses(admin):
    admin.set_quotas(organization_uuid="default", quotas=Quotas(captures_per_s=1))
    with refused("RESOURCE_EXHAUSTED", "CAPTURE_RATE_QUOTA") as caught:
        admin.capture([batch(100, dropped=2), batch(7)])
    assert caught.value.metadata["received"] == "100"
    wait_for_results(admin, 109)
    traffic = admin.get_summary().traffic
    assert (traffic.accepted, traffic.dropped) == (100, 9)


def test_capture_is_refused_to_those_without_the_right_and_for_a_proxy(plane, admin):
    admin.create_interlay(interlay=Interlay(name="proxy", listen="0", serving_endpoint_uuid="old"))
    for client, batches, status, reason in [
        (plane.member("vi", "viewer"), [batch()], "PERMISSION_DENIED", "ROLE_TOO_LOW"),
        (plane.member("mo", grants=("old",)), [batch()], "PERMISSION_DENIED", "GRANT_MISSING"),
        (plane.organization("other"), [batch()], "NOT_FOUND", "INTERLAY_NOT_FOUND"),
        (admin, [batch(interlay="proxy")], "FAILED_PRECONDITION", "NOT_EMBEDDED"),
        (admin, [batch(0), batch(interlay="proxy")], "INVALID_ARGUMENT", ""),
        (admin, [batch(10_001)], "INVALID_ARGUMENT", ""),
        (admin, [], "INVALID_ARGUMENT", "INTERLAY_REQUIRED"),
    ]:
        with refused(status, reason):
            client.capture(batches)
    assert admin.get_summary().traffic.seen == 0
