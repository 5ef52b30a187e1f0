"""crucible interlays"""

from typing import Annotated

from crucible.cli.control import inputs
from crucible.cli.control.session import Name, NewName, Rename, Server, command, group
from crucible.cli.control.tables import details, listing
from crucible.cli.flag_groups import Given
from crucible.cli.messages import INTERLAY_SETTINGS, InterlaySettings, changed_fields, interlay_message, settings_of
from crucible.cli.options import option
from crucible.model.errors import require
from crucible.v1.interlay_pb2 import ClientTls, Interlay, ListInterlaysResponse

app = group("interlays", "The stable addresses that clients connect to.")

ExpectRevision = Annotated[
    int | None, inputs.count("--expect-revision", "Refuse unless this is the interlay's revision.")
]


def fields(interlay: Interlay) -> dict[str, object]:
    status = interlay.status
    return {
        "name": interlay.name,
        "listen": interlay.listen or "embedded",
        "serving": status.serving_endpoint_name,
        "state": "switching" if status.switching else "listening" if status.listening else "not listening",
        "clients": status.clients,
        "run": status.active_run_uuid[:8],
        "revision": interlay.revision,
        "problem": status.problem,
    }


def describe(session: Server, interlay: Interlay) -> None:
    further = {
        "serving url": interlay.status.serving_url,
        "warnings": interlay.status.warnings,
        "tls": interlay.tls.certificate_file or bool(interlay.tls.certificate_pem),
        "hook": interlay.status.has_hook,
        **settings_of(interlay, INTERLAY_SETTINGS),
        "id": interlay.uuid,
        "created": interlay.created_at,
    }
    session.answer(interlay, lambda: details(fields(interlay) | further))


def message(settings: Given, own: Interlay) -> Interlay:
    interlay = interlay_message(settings)
    if "tls_cert" in settings:
        chain = inputs.pem("--tls-cert", settings["tls_cert"]) or ""
        key = inputs.pem("--tls-key", settings.get("tls_key")) or "".join(inputs.PRIVATE_KEY.findall(chain))
        # The certificate is shown to whoever may read the interlay, so a key in the same file is taken out of it.
        interlay.tls.CopyFrom(ClientTls(certificate_pem=inputs.PRIVATE_KEY.sub("", chain), key_pem=key))
    interlay.MergeFrom(own)
    return interlay


@command(app, "create")
def create(
    name: NewName,
    *,
    listen: Annotated[str | None, option("--listen", "ADDR", None, "Where clients connect: HOST:PORT or PORT.")] = None,
    embedded: Annotated[bool, option("--embedded", None, None, "Take traffic from gateways' taps instead.")] = False,
    serving: Annotated[str, option("--serving", "ENDPOINT", None, "The name of the endpoint that answers clients.")],
    settings: InterlaySettings,
    session: Server,
) -> None:
    """Start listening, in front of an endpoint."""
    require(bool(listen) != embedded, "give either --listen or --embedded")
    interlay = message(settings, Interlay(name=name, listen=listen, embedded=embedded, serving_endpoint_uuid=serving))
    describe(session, session.client.create_interlay(interlay=interlay))


@command(app, "list")
def list_all(session: Server) -> None:
    """List the interlays."""
    found = ListInterlaysResponse(interlays=session.client.iter_interlays())
    session.answer(found, lambda: listing(map(fields, found.interlays), "There are no interlays."))


@command(app, "show")
def show(name: Name, session: Server) -> None:
    """Show one interlay."""
    describe(session, session.client.get_interlay(interlay_uuid=name))


@command(app, "update")
def update(
    name: Name,
    *,
    rename: Rename = None,
    serving: Annotated[str | None, option("--serving", "ENDPOINT", None, "Switch to it, if no run is active.")] = None,
    clear: inputs.Clear = None,
    expect_revision: ExpectRevision = None,
    settings: InterlaySettings,
    session: Server,
) -> None:
    """Change an interlay, dropping no client. A flag that can be repeated replaces its whole list."""
    paths = changed_fields([*settings, *inputs.cleared(clear, INTERLAY_SETTINGS, settings)], INTERLAY_SETTINGS)
    mask = inputs.update_mask(*paths, name=rename, serving_endpoint_uuid=serving)
    interlay = message(
        settings, Interlay(uuid=name, name=rename, serving_endpoint_uuid=serving, revision=expect_revision)
    )
    describe(session, session.client.update_interlay(interlay=interlay, update_mask=mask))


@command(app, "delete")
def delete(name: Name, session: Server) -> None:
    """Drain an interlay's clients, stop listening, and delete its arenas."""
    session.answer(session.client.delete_interlay(interlay_uuid=name), f"Deleted the interlay {name}.")
