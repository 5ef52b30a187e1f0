"""Keys, roles, grants, organizations and quotas."""

import time
from datetime import UTC, datetime, timedelta

import pytest

from crucible.service.catalog import METHODS
from crucible.v1 import scope_pb2
from crucible.v1.arena_pb2 import Arena, Contender
from crucible.v1.endpoint_pb2 import Endpoint
from crucible.v1.interlay_pb2 import Interlay
from crucible.v1.key_pb2 import Key
from crucible.v1.organization_pb2 import Member, Organization, Quotas
from crucible.v1.summary_pb2 import RUN_STATE_PAUSED
from crucible.v1.webhook_pb2 import Webhook
from tests.support.http import ask_all
from tests.support.server import actions, complete, refused, stage
from tests.support.waiting import wait_until


def call(client, method, **fields):
    answer = getattr(client, method.use_case.__name__)(*[[]] * method.descriptor.client_streaming, **fields)
    return list(answer) if method.descriptor.server_streaming else answer


@pytest.mark.parametrize(("key", "reason"), [(None, "KEY_MISSING"), ("crucible_00_00", "KEY_INVALID")])
def test_every_method_needs_a_key(plane, key, reason):
    stranger = plane.client(key)
    for method in METHODS.values():
        with refused("UNAUTHENTICATED", reason):
            call(stranger, method)


def test_a_key_with_the_right_id_and_the_wrong_secret_is_refused(plane):
    with refused("UNAUTHENTICATED", "KEY_INVALID"):
        plane.client(plane.key[:-1] + ("1" if plane.key.endswith("0") else "0")).who_am_i()


def test_each_role_is_refused_the_methods_above_it(plane):
    changes = ("Create", "Update", "Delete", "Set", "Revoke", "Start", "Pause", "Resume", "Stop", "Complete", "Roll")
    viewer, member = plane.member("vi", "viewer"), plane.member("mo")
    for name, method in METHODS.items():
        if name.startswith((*changes, "Force", "Pin")):
            with refused("PERMISSION_DENIED", "ROLE_TOO_LOW"):
                call(viewer, method)
    addresses = ("CreateEndpoint", "UpdateEndpoint", "CreateInterlay", "UpdateInterlay", "CreateWebhook")
    for name in (*addresses, "CreateKey", "CreateMember", "UpdateMember", "SetGrant", "ListAuditEvents", "SetQuotas"):
        with refused("PERMISSION_DENIED", "ROLE_TOO_LOW"):
            call(member, METHODS[name])
    assert viewer.who_am_i().scopes == [scope_pb2.SCOPE_READ]


def test_a_key_is_shown_once_and_no_secret_is_stored_in_the_clear(plane, admin):
    key = admin.create_key(key=Key(name="ci")).secret
    admin.create_endpoint(endpoint=Endpoint(name="a", url="redis://user:in-the-url@127.0.0.1:1"))
    admin.create_endpoint(endpoint=Endpoint(name="b", url="redis://127.0.0.1:2", password="in-a-field"))
    signing = admin.create_webhook(webhook=Webhook(name="w", url="http://127.0.0.1:1/in-the-path")).secret
    lists = (admin.list_keys, admin.list_endpoints, admin.list_webhooks, admin.list_audit_events)
    shown = "".join(str(each()) for each in lists).encode()
    stored = b"".join(path.read_bytes() for path in plane.data_dir.glob("control.sqlite*"))
    assert b"redis://127.0.0.1:1" in shown
    assert b"redis://127.0.0.1:1" in stored
    for secret in (key[-64:], plane.key[-64:], signing[6:], "in-the-url", "in-a-field", "in-the-path"):
        assert secret.encode() not in shown + stored
    assert {path.stat().st_mode & 0o777 for path in plane.data_dir.iterdir() if path.is_file()} == {0o600}


def test_a_scoped_key_can_do_and_give_no_more_than_its_scopes(plane, admin, run):
    steering = plane.client(admin.create_key(key=Key(scopes=["SCOPE_READ", "SCOPE_RUN"])).secret)
    assert steering.pause_run().state == RUN_STATE_PAUSED
    with refused("PERMISSION_DENIED", "SCOPE_MISSING"):
        complete(steering)
    soon = datetime.now(UTC) + timedelta(hours=1)
    limited = plane.client(admin.create_key(key=Key(scopes=["SCOPE_ADMIN"], expires_at=soon)).secret)
    with refused("PERMISSION_DENIED", "SCOPE_MISSING"):
        limited.create_key(key=Key(scopes=["SCOPE_OPERATE"]))
    child = limited.create_key(key=Key())
    assert (child.scopes, child.expires_at.seconds) == ([scope_pb2.SCOPE_ADMIN], int(soon.timestamp()))


def test_revoking_a_key_ends_its_calls_and_its_streams(plane, admin, run):
    key = admin.create_key(key=Key(name="ci"))
    client = plane.client(key.secret)
    updates = client.watch_run(interval_s=0.1)
    next(updates)
    admin.revoke_key(key_uuid="ci")
    with refused("UNAUTHENTICATED", "KEY_REVOKED"):
        client.who_am_i()
    with refused("UNAUTHENTICATED", "KEY_REVOKED"):
        list(updates)


def test_a_key_expires(plane, admin, monkeypatch):
    client = plane.client(admin.create_key(key=Key(expires_at=datetime.now(UTC) + timedelta(hours=1))).secret)
    client.who_am_i()
    later_ns = time.time_ns() + 3601 * 10**9
    monkeypatch.setattr(time, "time_ns", lambda: later_ns)
    with refused("UNAUTHENTICATED", "KEY_EXPIRED"):
        client.who_am_i()


def test_a_members_keys_follow_their_role_and_go_with_them(plane, admin):
    second = plane.member("second", "admin")
    admin.update_member(member=Member(uuid="second", role="MEMBER_ROLE_VIEWER"))
    with refused("PERMISSION_DENIED", "ROLE_TOO_LOW"):
        second.list_keys()
    admin.delete_member(member_uuid="second")
    with refused("UNAUTHENTICATED", "KEY_REVOKED"):
        second.who_am_i()


def test_the_last_admin_can_be_neither_removed_nor_demoted(plane, admin):
    plane.member("mo")
    with refused("FAILED_PRECONDITION", "LAST_ADMIN"):
        admin.delete_member(member_uuid="admin")
    with refused("FAILED_PRECONDITION", "LAST_ADMIN"):
        admin.update_member(member=Member(uuid="admin", role="MEMBER_ROLE_MEMBER"))
    plane.member("second", "admin").delete_member(member_uuid="admin")


def test_deleting_the_admin_key_file_replaces_the_key(start):
    first = start()
    first.stop()
    unchanged = start()
    assert unchanged.key == first.key
    unchanged.stop()
    (first.data_dir / "admin.key").unlink()
    second = start()
    assert second.admin.who_am_i().member.name == "admin"
    with refused("UNAUTHENTICATED", "KEY_REVOKED"):
        second.client(first.key).who_am_i()


@pytest.mark.parametrize("endpoint", ["old", "new"])
@pytest.mark.parametrize("kept", ["PERMISSION_READ", "PERMISSION_WRITE"])
def test_a_member_needs_read_and_write_on_every_endpoint_at_every_step(plane, admin, run, endpoint, kept):
    member = plane.member("mo", grants=("old", "new"))
    arena = Arena(name="own", interlay_uuid="shop", contenders=[Contender(endpoint_uuid="new")])
    member.create_arena(arena=arena)
    assert member.preflight_run(selected_endpoint_uuid="new").ready
    admin.set_grant(member_uuid="mo", endpoint_uuid=endpoint, permissions=[kept])
    for attempt in (
        lambda: member.create_arena(arena=arena),
        lambda: member.update_arena(arena=Arena(uuid="own", sample_ratio=0.5)),
        lambda: member.delete_arena(arena_uuid="own"),
        lambda: member.start_run(arena_uuid="own"),
        member.pause_run,
        member.stop_run,
        lambda: complete(member),
        lambda: member.force_failover(interlay_uuid="shop", selected_endpoint_uuid="new", reason="drill"),
    ):
        with refused("PERMISSION_DENIED", "GRANT_MISSING", match=f"on the endpoint {endpoint}"):
            attempt()
    assert member.get_summary().traffic.seen == 3


def test_another_organizations_resources_are_not_found(plane, admin, run):
    other = plane.organization("other")
    endpoint, interlay, arena = run.serving_endpoint_uuid, run.interlay_uuid, run.arena.uuid
    me = admin.who_am_i()
    webhook = admin.create_webhook(webhook=Webhook(name="w", url="http://127.0.0.1:1", events=["run.failed"])).uuid
    before = actions(admin)
    attempts = {
        "ENDPOINT": [
            lambda: other.get_endpoint(endpoint_uuid=endpoint),
            lambda: other.check_endpoint(endpoint_uuid=endpoint),
            lambda: other.delete_endpoint(endpoint_uuid="new"),
            lambda: other.update_endpoint(endpoint=Endpoint(uuid=endpoint, password="x")),
            lambda: other.create_interlay(interlay=Interlay(name="x", listen="0", serving_endpoint_uuid=endpoint)),
            lambda: other.set_grant(member_uuid="admin", endpoint_uuid=endpoint),
        ],
        "INTERLAY": [
            lambda: other.get_interlay(interlay_uuid=interlay),
            lambda: other.update_interlay(interlay=Interlay(uuid=interlay, name="x")),
            lambda: other.delete_interlay(interlay_uuid=interlay),
            lambda: other.list_completions(interlay_uuid=interlay),
            lambda: other.force_failover(interlay_uuid=interlay, selected_endpoint_uuid="new", reason="x"),
            lambda: other.create_arena(arena=Arena(name="x", interlay_uuid=interlay, contenders=[Contender()])),
        ],
        "ARENA": [lambda: other.get_arena(arena_uuid=arena), lambda: other.start_run(arena_uuid=arena)],
        "MEMBER": [
            lambda: other.delete_member(member_uuid=me.member.uuid),
            lambda: other.create_key(key=Key(member_uuid=me.member.uuid)),
        ],
        "KEY": [lambda: other.revoke_key(key_uuid=me.key_uuid)],
        "WEBHOOK": [lambda: other.delete_webhook(webhook_uuid=webhook)],
        "RUN": [lambda: other.complete_run(run_uuid=run.uuid, expected_interlay_revision=1)],
    }
    for name, method in METHODS.items():
        if "run_uuid" in method.request_type.DESCRIPTOR.fields_by_name and name != "CompleteRun":
            with refused("NOT_FOUND", "RUN_NOT_FOUND"):
                call(other, method, run_uuid=run.uuid)
    for noun, group in attempts.items():
        for attempt in group:
            with refused("NOT_FOUND", f"{noun}_NOT_FOUND"):
                attempt()
    assert not [*other.iter_endpoints(), *other.iter_interlays(), *other.iter_arenas(), *other.iter_runs()]
    assert actions(other) == ["organization.created"]
    assert actions(admin) == before


def test_only_the_operator_manages_organizations(plane, admin):
    other = plane.organization("other")
    with refused("PERMISSION_DENIED", "SCOPE_MISSING"):
        other.set_quotas(organization_uuid="other", quotas=Quotas())
    with refused("PERMISSION_DENIED", "SCOPE_MISSING"):
        other.create_key(key=Key(scopes=["SCOPE_OPERATE"]))
    with refused("ALREADY_EXISTS", "NAME_TAKEN"):
        admin.create_organization(organization=Organization(name="other"))
    assert [each.name for each in admin.iter_organizations()] == ["default", "other"]


def test_the_quota_of_active_runs(plane, old, new):
    tenant = plane.organization("tenant", active_runs=1)
    stage(tenant, old.url, new.url)
    tenant.create_interlay(interlay=Interlay(name="second", listen="0", serving_endpoint_uuid="old"))
    tenant.create_arena(arena=Arena(name="more", interlay_uuid="second", contenders=[Contender(endpoint_uuid="new")]))
    tenant.start_run(arena_uuid="trial")
    with refused("RESOURCE_EXHAUSTED", "ACTIVE_RUNS_QUOTA"):
        tenant.start_run(arena_uuid="more")
    tenant.stop_run()
    tenant.start_run(arena_uuid="more")
    assert tenant.who_am_i().organization.usage.active_runs == 1


def test_the_quota_of_stored_bytes_pauses_a_run_until_room_is_made(plane, old, new):
    tenant = plane.organization("tenant", stored_bytes=1)
    address = stage(tenant, old.url, new.url)
    tenant.start_run(arena_uuid="trial")
    ask_all(address, ["GET /"] * 3)
    wait_until(lambda: tenant.get_run().state == RUN_STATE_PAUSED, "the run is paused")
    assert "quota" in tenant.get_run().state_reason
    with refused("RESOURCE_EXHAUSTED", "STORED_BYTES_QUOTA"):
        tenant.resume_run()
    tenant.stop_run()
    with refused("RESOURCE_EXHAUSTED", "STORED_BYTES_QUOTA"):
        tenant.start_run(arena_uuid="trial")
    tenant.delete_run(run_uuid="latest")
    assert tenant.who_am_i().organization.usage.stored_bytes == 0
    tenant.start_run(arena_uuid="trial")


def test_every_change_is_audited_with_who_made_it(plane, admin, run):
    member = plane.member("mo", grants=("old", "new"))
    member.pause_run()
    member.resume_run()
    member.pin_names(names=["GET /"])
    member.update_arena(arena=Arena(uuid="trial", sample_ratio=0.5))
    complete(member, data_readiness_evidence_ref="CHG-1", override_verdict_reason="accepted risk")
    member.roll_back_run()
    admin.update_interlay(interlay=Interlay(uuid="shop", max_connections=5))
    admin.update_endpoint(endpoint=Endpoint(uuid="new", name="newer"))
    admin.delete_interlay(interlay_uuid="shop")
    admin.delete_endpoint(endpoint_uuid="old")
    admin.delete_run(run_uuid=run.uuid)
    admin.delete_member(member_uuid="mo")
    assert actions(admin) == [
        *("key.created", "endpoint.created", "endpoint.created", "interlay.created", "arena.created", "run.started"),
        *("member.created", "grant.set", "grant.set", "key.created", "run.paused", "run.resumed", "run.names_pinned"),
        *("arena.updated", "run.completed", "interlay.switched", "run.rolled_back", "interlay.switched"),
        *("interlay.updated", "endpoint.updated", "arena.deleted", "interlay.deleted", "endpoint.deleted"),
        *("run.deleted", "key.revoked", "member.deleted"),
    ]
    (completed,) = (each for each in admin.iter_audit_events(resource_uuid=run.uuid) if each.action == "run.completed")
    assert completed.actor == "mo"
    assert completed.details["data_readiness_evidence_ref"] == "CHG-1"
    assert completed.details["override_verdict_reason"] == "accepted risk"
