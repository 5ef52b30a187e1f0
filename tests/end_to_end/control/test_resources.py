"""Endpoints, interlays and arenas."""

import math

import pytest
from google.protobuf.field_mask_pb2 import FieldMask

from crucible.v1.arena_pb2 import Arena, Contender
from crucible.v1.check_pb2 import SEVERITY_BLOCKER
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.interlay_pb2 import Interlay
from tests.support.http import Client, ask
from tests.support.server import actions, refused, wait_for_results
from tests.support.waiting import wait_until


def blockers(admin, name):
    return [check for check in admin.check_endpoint(endpoint_uuid=name).checks if check.severity == SEVERITY_BLOCKER]


def test_a_password_is_used_and_replaced_but_never_follows_a_new_address(admin, redis):
    first, second = redis(password="p@ss/1"), redis(password="p@ss/1")
    endpoint = admin.create_endpoint(endpoint=Endpoint(name="db", url=first.url_as("wrong")))
    assert (endpoint.url, endpoint.kind, endpoint.has_credentials) == (first.url, "redis", True)
    assert blockers(admin, "db")
    endpoint = admin.update_endpoint(endpoint=Endpoint(uuid="db", password="p@ss/1"))
    assert not blockers(admin, "db")
    endpoint.name = "renamed"
    assert admin.update_endpoint(endpoint=endpoint).has_credentials
    assert not admin.update_endpoint(endpoint=Endpoint(uuid="renamed", url=second.url)).has_credentials


def test_api_callers_name_no_file_and_no_metadata_address(admin, old):
    admin.create_endpoint(endpoint=Endpoint(name="old", url=old.url))
    for fields in ({"url": "http://a?socket=/run/a.sock"}, {"url": "https://a", "ca_file": "/etc/hostname"}):
        with refused("INVALID_ARGUMENT", match="only the config file and flags"):
            admin.create_endpoint(endpoint=Endpoint(name="a", **fields))
    for fields in ({"listen": "unix:/tmp/a.sock"}, {"listen": "0", "tls": {"certificate_file": "/etc/hostname"}}):
        with refused("INVALID_ARGUMENT", match="only the config file and flags"):
            admin.create_interlay(interlay=Interlay(name="a", serving_endpoint_uuid="old", **fields))
    with refused("INVALID_ARGUMENT", "ADDRESS_REFUSED"):
        admin.create_endpoint(endpoint=Endpoint(name="a", url="http://169.254.169.254"))


def test_an_endpoint_in_use_keeps_its_address(admin, run):
    for name in ("old", "new"):
        with refused("FAILED_PRECONDITION", "ENDPOINT_IN_USE"):
            admin.update_endpoint(endpoint=Endpoint(uuid=name, url="http://127.0.0.1:1"))
    admin.stop_run()
    admin.update_endpoint(endpoint=Endpoint(uuid="new", url="http://127.0.0.1:1"))
    with refused("FAILED_PRECONDITION", "ENDPOINT_IN_USE", match="the arena trial"):
        admin.delete_endpoint(endpoint_uuid="new")


def test_tls_on_both_legs_from_pem_text_also_after_a_restart(start, serve, authority):
    backend, pem = serve(tls=authority.server_context("127.0.0.1")), authority.certificate_file("127.0.0.1").read_text()
    key, begin, chain = pem.partition("-----BEGIN CERTIFICATE")
    server = start()
    server.admin.create_endpoint(endpoint=Endpoint(name="old", url=backend.url, ca_pem=authority.file.read_text()))
    tls = {"certificate_pem": begin + chain, "key_pem": key}
    made = server.admin.create_interlay(interlay=Interlay(name="a", listen="0", serving_endpoint_uuid="old", tls=tls))
    assert not made.tls.key_pem
    server.stop()
    assert key.split("\n")[1].encode() not in (server.data_dir / "control.sqlite").read_bytes()
    start()
    with Client.connect(made.listen, authority.client_context()) as client:
        assert client.ask().body == b"hello"


def test_an_interlay_that_cannot_listen_is_not_created(admin, shop):
    before = actions(admin)
    with refused("FAILED_PRECONDITION", match="address already in use"):
        admin.create_interlay(interlay=Interlay(name="second", listen=shop, serving_endpoint_uuid="old"))
    with refused("ALREADY_EXISTS", "NAME_TAKEN"):
        admin.create_interlay(interlay=Interlay(name="shop", listen="0", serving_endpoint_uuid="old"))
    assert actions(admin) == before


def test_an_update_applies_under_an_open_connection_and_needs_the_current_revision(admin, shop):
    with Client.connect(shop) as client:
        client.ask()
        changed = admin.update_interlay(interlay=Interlay(uuid="shop", allowed_networks=["10.0.0.0/8"], revision=1))
        assert changed.revision == 2
        with pytest.raises((EOFError, ConnectionError)):
            ask(shop)
        with refused("ABORTED", "STALE_REVISION"):
            admin.update_interlay(interlay=Interlay(uuid="shop", max_connections=1, revision=1))
        admin.update_interlay(interlay=Interlay(uuid="shop"), update_mask=FieldMask(paths=["allowed_networks"]))
        assert client.ask().status == ask(shop).status == 200
    assert admin.update_interlay(interlay=admin.get_interlay(interlay_uuid="shop")).revision == 3


def test_an_ordinary_update_changes_the_endpoint_only_when_no_run_is_active(admin, run, shop, new):
    change = Interlay(uuid="shop", serving_endpoint_uuid="new")
    admin.pause_run()
    with refused("FAILED_PRECONDITION", "RUN_ACTIVE"):
        admin.update_interlay(interlay=change)
    with refused("FAILED_PRECONDITION", "RUN_ACTIVE"):
        admin.delete_interlay(interlay_uuid="shop")
    admin.stop_run()
    assert admin.update_interlay(interlay=change).status.serving_url == new.url
    ask(shop, "POST /after")
    assert "POST /after" in new.lines


def test_a_deleted_interlay_stops_listening(admin, shop):
    admin.delete_interlay(interlay_uuid="shop")
    with pytest.raises(ConnectionRefusedError):
        ask(shop)


def test_an_interlay_whose_port_is_taken_at_a_restart_comes_up_when_it_is_free(start, plane, shop, serve):
    plane.stop()
    squatter = serve(port=int(shop.rpartition(":")[2]))
    admin = start().admin
    assert "address already in use" in admin.get_interlay(interlay_uuid="shop").status.problem
    with refused("FAILED_PRECONDITION", "INTERLAY_NOT_LISTENING"):
        admin.start_run(arena_uuid="trial")
    squatter.stop()
    wait_until(lambda: admin.get_interlay(interlay_uuid="shop").status.listening, "it is listening")
    assert ask(shop).body == b"hello"


def test_an_arena_and_its_run_say_how_they_compare(admin, run):
    for arena in (admin.get_arena(arena_uuid="trial"), run.arena):
        (contender,) = arena.contenders
        assert (arena.source_endpoint_kind, arena.sample_ratio, arena.retention_days) == ("http", 1, 30)
        assert (contender.endpoint_kind, contender.protocol_family, contender.adapter_id) == ("http", "http", "http")
        assert (contender.comparison_scope, contender.comparison_semantics) == ("reply", "canonical")
        assert (contender.dispatch_plan_kind, contender.dispatch_plan_version) == ("host", 1)
        assert (contender.adapter_version, contender.HasField("probe_capabilities")) == (1, True)


def test_arenas_that_break_a_rule_are_refused(admin, shop):
    admin.create_endpoint(endpoint=Endpoint(name="db", url="redis://127.0.0.1:1"))
    admin.create_endpoint(endpoint=Endpoint(name="loop", url=f"http://{shop}"))
    for number in range(16):
        admin.create_endpoint(endpoint=Endpoint(name=f"e{number}", url=f"http://127.0.0.1:{number + 1}"))
    many = [f"e{number}" for number in range(16)]

    def create(names=("new",), **fields):
        contenders = [Contender(endpoint_uuid=name) for name in names]
        return admin.create_arena(arena=Arena(name="a", interlay_uuid="shop", contenders=contenders, **fields))

    for names, reason in [
        *(([], ""), ([*many, "new"], ""), (["new", "new"], "")),
        *((["db"], "KIND_MISMATCH"), (["loop"], "ENDPOINT_NOT_DIRECT")),
    ]:
        with refused("INVALID_ARGUMENT", reason):
            create(names)
    with refused("FAILED_PRECONDITION", "NO_CONTENDER"):
        create(["old"])
    for fields in [
        *({"sample_ratio": ratio} for ratio in (0, -1, 1.01, math.nan)),
        *({"retention_days": days} for days in (0, 366)),
        *({"limits": {name: 0}} for name in ("concurrency", "queue_requests", "capture_bytes", "timeout_s")),
        *({"limits": {name: value}} for name in ("timeout_s", "reread_after_s") for value in (math.inf, math.nan, -1)),
        *({"rules": {"ignore": ["$["]}}, {"rules": {"tolerances": [{"path": "$.a", "absolute": "x"}]}}),
        {"compare_headers": ["a b"]},
    ]:
        with refused("INVALID_ARGUMENT"):
            create(**fields)
    assert len(create(many).contenders) == 16


def test_the_serving_endpoint_may_be_listed_and_gets_no_copy_under_any_name(admin, shop, old):
    admin.create_endpoint(endpoint=Endpoint(name="alias", url=old.url.replace("127.0.0.1", "localhost")))
    listed = [Contender(endpoint_uuid=name, mirror_writes=True) for name in ("alias", "new")]
    admin.update_arena(arena=Arena(uuid="trial", contenders=listed))
    with refused("INVALID_ARGUMENT", match="same server as the serving endpoint"):
        admin.start_run(arena_uuid="trial")
    listed[0].endpoint_uuid = "old"
    admin.update_arena(arena=Arena(uuid="trial", contenders=listed))
    assert [each.serving for each in admin.start_run(arena_uuid="trial").arena.contenders] == [True, False]
    ask(shop, "POST /once")
    wait_for_results(admin, 1)
    assert old.lines == ["POST /once"]
    assert [target.name for target in admin.get_summary().targets] == ["serving", "new"]


def test_lists_page_and_refuse_a_token_from_anywhere_else(admin):
    for number in range(5):
        admin.create_endpoint(endpoint=Endpoint(name=f"e{number}", url="http://127.0.0.1:1"))
    first = admin.list_endpoints(page_size=2)
    admin.delete_endpoint(endpoint_uuid="e1")
    rest = admin.list_endpoints(page_size=3, page_token=first.next_page_token)
    assert [each.name for each in (*first.endpoints, *rest.endpoints)] == [f"e{number}" for number in range(5)]
    assert not rest.next_page_token
    for token in ("garbage", "é", admin.list_audit_events(page_size=1).next_page_token):
        with refused("INVALID_ARGUMENT", "BAD_PAGE_TOKEN"):
            admin.list_endpoints(page_token=token)
    with refused("INVALID_ARGUMENT", "BAD_PAGE_SIZE"):
        admin.list_endpoints(page_size=501)
