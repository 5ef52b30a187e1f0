"""What a generic gRPC or HTTP client meets."""

import threading
from contextlib import suppress

import grpc
import httpx
import pytest
from google.protobuf.descriptor_pool import DescriptorPool
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase
from prometheus_client.parser import text_string_to_metric_families

from crucible import Client
from crucible.api import grpc_server, pools
from crucible.model.errors import ResourceExhaustedError, UnavailableError
from crucible.model.interlay import Certificate
from crucible.v1.completion_pb2 import COMPLETION_STATE_COMPLETED
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.organization_pb2 import Organization
from tests.support.http import ask_all, reply
from tests.support.server import actions, complete, refused, stage, wait_for_results
from tests.support.waiting import DEADLINE_S, wait_until

CREATE = "/endpoint_comparison.v1.EndpointService/CreateEndpoint"


@pytest.fixture
def channel(plane, keep):
    return keep(grpc.insecure_channel(plane.address.grpc, [("grpc.enable_http_proxy", 0)]))


def test_health_and_reflection_need_no_key(plane, channel):
    for service in ("", "endpoint_comparison.v1.RunService"):
        answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service))
        assert answer.status == answer.SERVING
    reflected = ProtoReflectionDescriptorDatabase(channel)
    assert "endpoint_comparison.v1.CompletionService" in reflected.get_services()
    service = DescriptorPool(reflected).FindServiceByName("endpoint_comparison.v1.CompletionService")
    assert "data_readiness_evidence_ref" in service.methods_by_name["CompleteRun"].input_type.fields_by_name
    assert httpx.get(f"http://{plane.address.http}/api/health", trust_env=False).status_code == 200


def test_oversized_and_malformed_requests_change_nothing(plane, admin, channel):
    log = actions(admin)
    with refused("RESOURCE_EXHAUSTED"):
        admin.create_endpoint(endpoint=Endpoint(name="a", url="https://a", ca_pem="x" * grpc_server.MAX_REQUEST_BYTES))
    with pytest.raises(grpc.RpcError) as caught:
        channel.unary_unary(CREATE)(b"\xff\xff", metadata=[("authorization", f"bearer {plane.key}")])
    assert caught.value.code() == grpc.StatusCode.INVALID_ARGUMENT
    with refused("INVALID_ARGUMENT", match="url"):
        admin.create_endpoint(endpoint=Endpoint(name="a", url=f"http://a?{'é' * 3000}=1"))
    assert actions(admin) == log


def test_streams_are_capped_and_never_keep_a_completion_out(admin, run):
    streams = [
        admin.watch_run(interval_s=3600) for _ in range(int(grpc_server.MAX_STREAMS * pools.ORGANIZATIONS_SHARE))
    ]
    for stream in streams:
        next(stream)
    with refused("RESOURCE_EXHAUSTED", "TOO_MANY_STREAMS"):
        next(admin.watch_run())

    def has_room():
        with suppress(ResourceExhaustedError):
            streams.append(admin.watch_run(interval_s=3600))
            return next(streams[-1])

    streams.pop().close()
    wait_until(has_room, "a cancelled stream has given up its place")
    assert complete(admin).state == COMPLETION_STATE_COMPLETED


def test_calls_without_a_key_hold_no_thread(admin, channel):
    silence = threading.Event()
    calls = [channel.stream_unary(CREATE).future(iter(silence.wait, True)) for _ in range(2 * grpc_server.MAX_CALLS)]
    assert {call.exception(DEADLINE_S).code() for call in calls} == {grpc.StatusCode.UNAUTHENTICATED}
    silence.set()


def test_both_transports_speak_tls(start, authority):
    pem = authority.certificate_file("127.0.0.1")
    plane = start(certificate=Certificate(pem, pem))
    with Client(plane.address.grpc, key=plane.key, ca_file=authority.file) as client:
        assert client.who_am_i().member.name == "admin"
    with Client(plane.address.grpc, key=plane.key) as plain, pytest.raises(UnavailableError):
        plain.who_am_i()
    with Client.for_data_dir(plane.data_dir) as found:
        assert found.who_am_i().member.name == "admin"
    health = httpx.get(f"https://{plane.address.http}/api/health", verify=authority.client_context(), trust_env=False)
    assert health.status_code == 200


def scrape(plane, key):
    answer = httpx.get(
        f"http://{plane.address.http}/metrics", headers={"Authorization": f"Bearer {key}"}, trust_env=False
    )
    return {
        (sample.name.removeprefix("gateway_endpoint_comparison_"), *sample.labels.values()): sample.value
        for family in text_string_to_metric_families(answer.raise_for_status().text)
        for sample in family.samples
    }


def test_all_eight_metrics_count_across_runs_and_only_for_the_keys_organization(plane, admin, old, serve):
    shop = stage(admin, old.url, serve({"/": reply(), "/other": reply(b"other"), "/lost": None}).url)
    for _ in range(2):
        admin.start_run(arena_uuid="trial")
        ask_all(shop, ["GET /lost", "GET /", "GET /other", "POST /"])
        wait_for_results(admin, 4)
        admin.stop_run()
    admin.delete_run(run_uuid="latest")
    samples = scrape(plane, plane.key)
    place, contender = ("shop", "default"), ("contender", "new")
    expected = {
        ("requests_total", "read", *place): 6,
        ("skipped_total", *place, "write"): 2,
        ("consistency_total", *place, "agreed"): 2,
        ("consistency_total", *place, "no_consensus"): 2,
        ("target_outcomes_total", *place, "success", *contender): 4,
        ("target_outcomes_total", *place, "connection_lost", *contender): 2,
        ("target_latency_microseconds_count", *place, *contender): 4,
        ("target_latency_microseconds_bucket", "shop", "50000000.0", "default", *contender): 4,
        ("accepted_total",): 6,
        ("queue_dropped_total",): 0,
        ("dispatch_errors_total",): 2,
    }
    assert {name: samples.get(name) for name in expected} == expected
    admin.start_run(arena_uuid="trial")
    assert ("evidence_lag_seconds", *place) in scrape(plane, plane.key)
    assert scrape(plane, admin.create_organization(organization=Organization(name="other")).admin_key) == {}
    assert httpx.get(f"http://{plane.address.http}/metrics", trust_env=False).status_code == 401
