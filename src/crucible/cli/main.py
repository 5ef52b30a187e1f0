"""The entry point. Whatever an operator can put right ends as one line on stderr, with no traceback."""

import os
import re
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from crucible.cli.commands import app
from crucible.model.errors import CrucibleError, InvalidArgumentError, first_leaf

FAILURE = 1
USAGE = 2


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context, show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    if show_version:
        print(f"crucible {version('crucible-engine')}")
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())
        raise typer.Exit(USAGE)


def main() -> None:
    # Arrow's own allocator keeps tens of megabytes that it no longer uses. It reads this when it is first imported.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    try:
        status = app(standalone_mode=False)
    except* (CrucibleError, OSError, typer.TyperException) as group:
        error = first_leaf(group)
        message = error.format_message() if isinstance(error, typer.TyperException) else str(error)
        # A message may quote any argument, and an argument may be a URL with a password.
        message = re.sub(r"://\S*@", "://", " ".join(message.split()))
        print(f"crucible: error: {message}", file=sys.stderr)
        status = USAGE if isinstance(error, InvalidArgumentError | typer.TyperException) else FAILURE
    sys.exit(status)
