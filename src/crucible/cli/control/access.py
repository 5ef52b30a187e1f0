"""crucible members, grants, keys, organizations, whoami and audit"""

from datetime import UTC, datetime, timedelta
from enum import StrEnum
from typing import Annotated

import typer

from crucible.cli.control import inputs
from crucible.cli.control.session import Limit, Name, NewName, PageToken, Rename, Server, command, group
from crucible.cli.control.tables import details, listing, more, word
from crucible.cli.options import duration, option
from crucible.cli.report_words import size
from crucible.model import values
from crucible.model.errors import NotFoundError, require
from crucible.v1 import organization_pb2 as pb
from crucible.v1.key_pb2 import Key, ListKeysResponse

app = typer.Typer()
members = group("members", "The people and programs of the organization.")
grants = group("grants", "What each member may do with each endpoint.")
keys = group("keys", "API keys.")
organizations = group("organizations", "The server's organizations and their quotas.")


class Role(StrEnum):
    VIEWER = "viewer"
    MEMBER = "member"
    ADMIN = "admin"


class Scope(StrEnum):
    READ = "read"
    RUN = "run"
    SWITCH = "switch"
    ADMIN = "admin"
    OPERATE = "operate"
    CAPTURE = "capture"


ROLE = typer.Option("--role", case_sensitive=False, help="A viewer reads, a member also runs, an admin does all.")
MemberName = Annotated[str, typer.Argument(metavar="MEMBER")]
EndpointName = Annotated[str, typer.Argument(metavar="ENDPOINT")]
ActiveRuns = Annotated[int | None, inputs.count("--active-runs", "How many runs may be active. 0 for no limit.")]
CaptureRate = Annotated[int | None, inputs.count("--capture-rate", "Exchanges a second that Capture takes.")]
StoredBytes = Annotated[
    int | None, option("--stored-bytes", "SIZE", None, "How much evidence it may keep. 0 for any.", values.size_bytes)
]


def member_fields(session: Server, member: pb.Member) -> dict[str, object]:
    granted = [f"{session.name_of(each.endpoint_uuid)} ({word(each, 'permissions')})" for each in member.grants]
    return {"member": member.name, "role": word(member, "role"), "grants": granted}


def organization_fields(organization: pb.Organization) -> dict[str, object]:
    used, most = organization.usage, organization.quotas
    return {
        "organization": organization.name,
        "active runs": f"{used.active_runs}" + f" of {most.active_runs}" * bool(most.active_runs),
        "stored": size(used.stored_bytes) + f" of {size(most.stored_bytes)}" * bool(most.stored_bytes),
    }


def describe_member(session: Server, member: pb.Member) -> None:
    session.answer(member, lambda: details(member_fields(session, member)))


@command(app, "whoami")
def whoami(session: Server) -> None:
    """Show whose key this is, and what it may do."""
    me = session.client.who_am_i()
    key = {"scopes": word(me, "scopes"), "key": me.key_uuid, "server version": me.server_version}
    session.answer(me, lambda: details(member_fields(session, me.member) | organization_fields(me.organization) | key))


@command(app, "audit")
def audit(
    *,
    resource: Annotated[str | None, option("--resource", "ID", None, "Only changes to this resource.")] = None,
    limit: Limit = 50,
    page_token: PageToken = None,
    session: Server,
) -> None:
    """List who changed what, the newest first. --json adds the ids."""
    page = session.client.list_audit_events(resource_uuid=resource, page_size=limit, page_token=page_token)
    rows = (
        {
            "time": event.created_at,
            "actor": event.actor,
            "action": event.action,
            "resource": event.resource_name or event.resource_uuid[:8],
            "details": [
                f"{name}={value}"
                for name, value in sorted(event.details.items())
                if value and not name.endswith("_uuid")
            ],
        }
        for event in page.audit_events
    )
    session.answer(page, lambda: [listing(rows, "There are no changes."), *more("--page-token", page.next_page_token)])


@command(members, "create")
def create_member(name: NewName, role: Annotated[Role, ROLE], session: Server) -> None:
    """Add a member. `crucible keys create --member NAME` gives them a key."""
    describe_member(session, session.client.create_member(member=pb.Member(name=name, role=f"MEMBER_ROLE_{role.name}")))


@command(members, "list")
def list_members(session: Server) -> None:
    """List the members."""
    found = pb.ListMembersResponse(members=session.client.iter_members())
    session.answer(found, lambda: listing((member_fields(session, each) for each in found.members), "There are none."))


@command(members, "update")
def update_member(
    name: Name, *, rename: Rename = None, role: Annotated[Role | None, ROLE] = None, session: Server
) -> None:
    """Change a member's role or name."""
    mask = inputs.update_mask(name=rename, role=role)
    member = pb.Member(uuid=name, name=rename, role=role and f"MEMBER_ROLE_{role.name}")
    describe_member(session, session.client.update_member(member=member, update_mask=mask))


@command(members, "delete")
def delete_member(name: Name, session: Server) -> None:
    """Remove a member, and revoke their keys."""
    session.answer(session.client.delete_member(member_uuid=name), f"Removed {name}, and revoked their keys.")


@command(grants, "set")
def set_grant(
    member: MemberName,
    endpoint: EndpointName,
    *,
    read: Annotated[bool, option("--read", None, None, "They may read it.")] = False,
    write: Annotated[bool, option("--write", None, None, "They may write to it. A comparison needs both.")] = False,
    session: Server,
) -> None:
    """Replace what a member may do with an endpoint."""
    require(read or write, "give --read, --write or both; `crucible grants revoke` takes both away")
    permissions = [pb.PERMISSION_READ] * read + [pb.PERMISSION_WRITE] * write
    granted = session.client.set_grant(member_uuid=member, endpoint_uuid=endpoint, permissions=permissions)
    describe_member(session, granted)


@command(grants, "revoke")
def revoke_grant(member: MemberName, endpoint: EndpointName, session: Server) -> None:
    """Take away a member's permissions on an endpoint."""
    describe_member(session, session.client.set_grant(member_uuid=member, endpoint_uuid=endpoint))


@command(grants, "list")
def list_grants(session: Server) -> None:
    """List the grants. An admin needs none."""
    found = pb.ListMembersResponse(members=(member for member in session.client.iter_members() if member.grants))
    rows = (
        {"member": member.name, "endpoint": session.name_of(grant.endpoint_uuid), "may": word(grant, "permissions")}
        for member in found.members
        for grant in member.grants
    )
    session.answer(found, lambda: listing(rows, "There are no grants."))


@command(keys, "create")
def create_key(
    name: NewName,
    *,
    member: Annotated[str | None, option("--member", "NAME", None, "Whose it is. Yours by default.")] = None,
    scopes: Annotated[
        list[Scope] | None,
        typer.Option("--scope", case_sensitive=False, help="By default, all that their role allows."),
    ] = None,
    expires_in: Annotated[float | None, duration("--expires-in", None, "Such as 90d. By default it lasts.")] = None,
    session: Server,
) -> None:
    """Make a key, and show it this once."""
    expiry = None if expires_in is None else datetime.now(UTC) + timedelta(seconds=expires_in)
    key = Key(name=name, member_uuid=member, scopes=[f"SCOPE_{each.name}" for each in scopes or ()], expires_at=expiry)
    made = session.client.create_key(key=key)
    notice = f"Created the key {made.name} ({word(made, 'scopes')}). It is shown only this once:"
    session.answer(made, lambda: [notice, made.secret])


@command(keys, "list")
def list_keys(session: Server) -> None:
    """List the keys, without their secrets."""
    found = ListKeysResponse(keys=session.client.iter_keys())
    rows = (
        {
            "name": key.name,
            "member": session.name_of(key.member_uuid),
            "scopes": word(key, "scopes"),
            "created": key.created_at,
            "expires": key.expires_at,
            "revoked": key.revoked_at,
        }
        for key in found.keys
    )
    session.answer(found, lambda: listing(rows, "There are no keys."))


@command(keys, "revoke")
def revoke_key(name: Name, session: Server) -> None:
    """Stop a key from working, at once."""
    key = session.client.revoke_key(key_uuid=name)
    session.answer(key, f"Revoked the key {key.name}.")


@command(organizations, "create")
def create_organization(
    name: NewName,
    *,
    admin: Annotated[str, option("--admin", "NAME", None, "What to call its first admin.")] = "admin",
    active_runs: ActiveRuns = None,
    stored_bytes: StoredBytes = None,
    session: Server,
) -> None:
    """Make an organization, with an admin and their key."""
    organization = pb.Organization(name=name, quotas=pb.Quotas(active_runs=active_runs, stored_bytes=stored_bytes))
    made = session.client.create_organization(organization=organization, admin_name=admin)
    notice = f"Created the organization {made.organization.name}. The key of {made.admin.name} is shown only this once:"
    session.answer(made, lambda: [notice, made.admin_key])


@command(organizations, "list")
def list_organizations(session: Server) -> None:
    """List the organizations, and how much of their quotas they use."""
    found = pb.ListOrganizationsResponse(organizations=session.client.iter_organizations())
    session.answer(found, lambda: listing(map(organization_fields, found.organizations), "There are none."))


@command(organizations, "quotas")
def set_quotas(
    name: Name,
    *,
    active_runs: ActiveRuns = None,
    stored_bytes: StoredBytes = None,
    capture_rate: CaptureRate = None,
    session: Server,
) -> None:
    """Change an organization's quotas. One that is not given stays as it is."""
    require({active_runs, stored_bytes, capture_rate} != {None}, "give --active-runs, --stored-bytes or --capture-rate")
    current = next((each for each in session.client.iter_organizations() if name in (each.name, each.uuid)), None)
    if current is None:
        raise NotFoundError(f"there is no organization {name!r}")
    quotas = pb.Quotas(
        active_runs=current.quotas.active_runs if active_runs is None else active_runs,
        stored_bytes=current.quotas.stored_bytes if stored_bytes is None else stored_bytes,
        captures_per_s=current.quotas.captures_per_s if capture_rate is None else capture_rate,
    )
    changed = session.client.set_quotas(organization_uuid=current.uuid, quotas=quotas)
    session.answer(changed, lambda: details(organization_fields(changed)))
