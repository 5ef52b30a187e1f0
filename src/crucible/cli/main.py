"""The entry point. Whatever an operator can put right ends as one line on stderr, with no traceback."""

import os
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from crucible.cli import control
from crucible.cli.commands import app
from crucible.cli.report_words import escaped
from crucible.cli.values import without_credentials
from crucible.model.errors import CrucibleError, InvalidArgumentError, first_leaf

FAILURE = 1
USAGE = 2
INTERRUPTED = 130
REMEDIES = {
    "WARNINGS_NOT_ACKNOWLEDGED": "add --acknowledge-warnings",
    "EVIDENCE_REF_REQUIRED": "add --evidence-ref TEXT",
    "WRITES_WOULD_BE_STRANDED": "add --acknowledge-stranded-writes",
    "PLAIN_TEXT_KEY": "or add --insecure",
}
"""By an error's reason. The server's own words name fields, not flags."""

control.register(app)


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


def explanation(error: BaseException) -> str:
    if isinstance(error, typer.TyperException):
        return error.format_message()
    if isinstance(error, UnicodeEncodeError):
        return "an argument is not valid text, or the terminal's encoding cannot show the answer"
    remedy = REMEDIES.get(error.reason) if isinstance(error, CrucibleError) else None
    return f"{error}; {remedy}" if remedy else str(error)


def main() -> None:
    # Arrow's own allocator keeps tens of megabytes that it no longer uses. It reads this when it is first imported.
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # gRPC would log what it also raises.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    try:
        status = app(standalone_mode=False)
    except* (CrucibleError, OSError, UnicodeEncodeError, typer.TyperException) as group:
        error = first_leaf(group)
        # A group of commands that is given none has printed its help, and has no message.
        if message := escaped(without_credentials(" ".join(explanation(error).split()))):
            print(f"crucible: error: {message}", file=sys.stderr)
        status = (
            USAGE if isinstance(error, InvalidArgumentError | UnicodeEncodeError | typer.TyperException) else FAILURE
        )
    if status == INTERRUPTED:
        print("crucible: interrupted; a server finishes any change that it has begun", file=sys.stderr)
    sys.exit(status)
