"""The whole command. Whatever an operator can put right ends as one line on stderr, with no traceback."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from crucible.cli import control
from crucible.cli.commands import app
from crucible.cli.report_words import escaped
from crucible.model.errors import CrucibleError, InvalidArgumentError, first_leaf
from crucible.model.values import without_credentials

FAILURE = 1
USAGE = 2
USAGE_ERRORS = (InvalidArgumentError, UnicodeEncodeError, typer.TyperException)
REMEDIES = {
    "WARNINGS_NOT_ACKNOWLEDGED": "add --acknowledge-warnings",
    "EVIDENCE_REF_REQUIRED": "add --evidence-ref TEXT",
    "WRITES_WOULD_BE_STRANDED": "add --strand-writes to go back all the same",
    "NO_DATA": "give --data-dir or --server",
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


def run() -> int:
    """Returns the exit status."""
    try:
        status = app(standalone_mode=False) or 0
    except* (CrucibleError, OSError, *USAGE_ERRORS) as group:
        error = first_leaf(group)
        # A group of commands that is given none has printed its help, and has no message.
        if message := escaped(without_credentials(" ".join(explanation(error).split()))):
            print(f"crucible: error: {message}", file=sys.stderr)
        status = USAGE if isinstance(error, USAGE_ERRORS) else FAILURE
    return status
