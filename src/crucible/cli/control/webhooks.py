"""crucible webhooks"""

from pathlib import Path
from typing import Annotated

import typer

from crucible.cli.control import inputs
from crucible.cli.control.session import Name, NewName, Server, command, group
from crucible.cli.control.tables import listing
from crucible.cli.options import Texts, option
from crucible.v1.webhook_pb2 import ListWebhooksResponse, Webhook

app = group("webhooks", "Signed notices of what happens to runs.")


@command(app, "create")
def create(
    name: NewName,
    url: Annotated[str, typer.Argument(metavar="URL", help="Where to POST.")],
    *,
    events: Annotated[Texts, option("--event", "EVENT", None, "Such as run.completed. All by default.")] = None,
    secret_env: Annotated[str | None, option("--secret-env", "VARIABLE", None, "Sign with the secret here.")] = None,
    secret_file: Annotated[Path | None, option("--secret-file", "FILE", None, "Or with the one in this file.")] = None,
    session: Server,
) -> None:
    """Add a webhook. Unless it is given a secret, the server makes one."""
    secret = inputs.secret("secret", secret_env, secret_file)
    made = session.client.create_webhook(webhook=Webhook(name=name, url=url, events=events, secret=secret))
    shown = [] if secret else ["Its secret is shown only this once:", made.secret]
    session.answer(made, lambda: [f"Created the webhook {made.name}.", *shown])


@command(app, "list")
def list_all(session: Server) -> None:
    """List the webhooks, and how their deliveries fare."""
    found = ListWebhooksResponse(webhooks=session.client.iter_webhooks())
    rows = (
        {
            "name": each.name,
            "url": each.url,
            "events": each.events or "all",
            "delivered": each.status.delivered,
            "pending": each.status.pending,
            "given up": each.status.given_up,
            "last error": each.status.last_error,
        }
        for each in found.webhooks
    )
    session.answer(found, lambda: listing(rows, "There are no webhooks."))


@command(app, "delete")
def delete(name: Name, session: Server) -> None:
    """Delete a webhook."""
    session.answer(session.client.delete_webhook(webhook_uuid=name), f"Deleted the webhook {name}.")
