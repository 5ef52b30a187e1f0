"""The commands that are clients of a server. docs/cli.md describes them."""

import typer

from crucible.cli.control import (
    access,
    arenas,
    doctor,
    endpoints,
    evidence,
    export,
    interlays,
    runs,
    switching,
    webhooks,
)

PANELS = {
    "Set up": (endpoints.app, interlays.app, arenas.app, runs.app, webhooks.app, doctor.app),
    "Read the evidence": (evidence.app, export.app),
    "Switch": (switching.app,),
    "Access": (access.members, access.grants, access.keys, access.organizations, access.app),
}


def register(root: typer.Typer) -> None:
    for panel, apps in PANELS.items():
        for app in apps:
            if isinstance(app.info.name, str):
                root.add_typer(app, rich_help_panel=panel)
                continue
            for command in app.registered_commands:
                command.rich_help_panel = panel
                root.registered_commands.append(command)
