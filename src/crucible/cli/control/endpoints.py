"""crucible endpoints"""

from pathlib import Path
from typing import Annotated

import typer

from crucible.cli.control import inputs
from crucible.cli.control.session import Name, NewName, Rename, Server, command, group
from crucible.cli.control.tables import checklist, details, has_blocker, listing
from crucible.cli.options import option
from crucible.model.errors import CrucibleError
from crucible.v1.endpoint_pb2 import Endpoint, ListEndpointsResponse

app = group("endpoints", "The services and databases that can serve or be compared.")

PasswordEnv = Annotated[str | None, option("--password-env", "VARIABLE", None, "Take its password from here.")]
PasswordFile = Annotated[Path | None, option("--password-file", "FILE", None, "Or from this file.")]
Trust = Annotated[Path | None, option("--trust", "FILE", None, "Authorities for its certificate, as PEM.")]


def fields(endpoint: Endpoint) -> dict[str, object]:
    return {
        "name": endpoint.name,
        "kind": endpoint.kind,
        "url": endpoint.url,
        "credentials": endpoint.has_credentials,
        "own authorities": endpoint.ca_file or bool(endpoint.ca_pem),
    }


def describe(session: Server, endpoint: Endpoint) -> None:
    session.answer(endpoint, lambda: details({**fields(endpoint), "id": endpoint.uuid, "created": endpoint.created_at}))


@command(app, "create")
def create(
    name: NewName,
    url: Annotated[str, typer.Argument(metavar="URL", help="Such as http://10.0.0.5:8080 or redis://cache:6379.")],
    *,
    password_env: PasswordEnv = None,
    password_file: PasswordFile = None,
    trust: Trust = None,
    session: Server,
) -> None:
    """Register an address."""
    password = inputs.secret("password", password_env, password_file)
    endpoint = Endpoint(name=name, url=url, password=password, ca_pem=inputs.pem("--trust", trust))
    describe(session, session.client.create_endpoint(endpoint=endpoint))


@command(app, "list")
def list_all(session: Server) -> None:
    """List the endpoints."""
    found = ListEndpointsResponse(endpoints=session.client.iter_endpoints())
    session.answer(found, lambda: listing(map(fields, found.endpoints), "There are no endpoints."))


@command(app, "show")
def show(name: Name, session: Server) -> None:
    """Show one endpoint."""
    describe(session, session.client.get_endpoint(endpoint_uuid=name))


@command(app, "update")
def update(
    name: Name,
    *,
    rename: Rename = None,
    url: Annotated[str | None, option("--url", "URL", None, "Its new address.")] = None,
    password_env: PasswordEnv = None,
    password_file: PasswordFile = None,
    trust: Trust = None,
    session: Server,
) -> None:
    """Change an endpoint. While it is in use, only its name and password can change."""
    password, ca_pem = inputs.secret("password", password_env, password_file), inputs.pem("--trust", trust)
    mask = inputs.update_mask(name=rename, url=url, password=password, ca_pem=ca_pem)
    endpoint = Endpoint(uuid=name, name=rename, url=url, password=password, ca_pem=ca_pem)
    describe(session, session.client.update_endpoint(endpoint=endpoint, update_mask=mask))


@command(app, "delete")
def delete(name: Name, session: Server) -> None:
    """Delete an endpoint that nothing refers to."""
    session.answer(session.client.delete_endpoint(endpoint_uuid=name), f"Deleted the endpoint {name}.")


@command(app, "check")
def check(name: Name, session: Server) -> None:
    """Have the server connect to an endpoint. Exits 1 if it cannot be used."""
    found = session.client.check_endpoint(endpoint_uuid=name)
    session.answer(found, lambda: checklist(found.checks))
    if has_blocker(found.checks):
        raise CrucibleError(f"the endpoint {name} cannot be used")
