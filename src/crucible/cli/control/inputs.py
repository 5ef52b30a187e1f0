"""What the commands read on this machine to send on, since a server opens no file for a caller."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer
from google.protobuf.field_mask_pb2 import FieldMask

from crucible.cli.flag_groups import Flag, Given
from crucible.cli.messages import as_flag
from crucible.cli.options import Texts, option
from crucible.model import values
from crucible.model.errors import InvalidArgumentError, blaming, require

MAX_PEM_BYTES = 1 << 20
PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY-----.*?-----END [A-Z ]*PRIVATE KEY-----\s*", re.DOTALL)

Clear = Annotated[Texts, option("--clear", "FLAG", None, "Return a setting to its default, such as --clear ignore.")]


def count(flag: str, about: str) -> Any:
    """Bounded, since a message refuses a number that overflows its field."""
    return typer.Option(flag, metavar="N", min=0, max=2**31 - 1, help=about)


def pem(flag: str, path: Path | None) -> str | None:
    if path is None:
        return None
    try:
        with path.open("rb") as file:
            content = file.read(MAX_PEM_BYTES + 1)
    except OSError as error:
        raise InvalidArgumentError(f"{flag}: {path} cannot be read: {error.strerror}") from None
    require(len(content) <= MAX_PEM_BYTES and b"-----BEGIN " in content, f"{flag}: {path} is not a PEM file")
    return content.decode("utf-8-sig", "replace")


def secret(stem: str, variable: str | None, file: Path | None) -> str | None:
    """From --STEM-env or --STEM-file."""
    if variable is None and file is None:
        return None
    require(variable is None or file is None, f"give --{stem}-env or --{stem}-file, not both")
    with blaming(f"--{stem}-file" if file else f"--{stem}-env"):
        return values.secret_from(variable, file)


def cleared(words: Texts, known: Mapping[str, Flag], settings: Given) -> list[str]:
    keys = [word.lstrip("-").replace("-", "_") for word in words or ()]
    for key in keys:
        require(key in known, f"--clear takes one of {', '.join(as_flag(each)[2:] for each in known)}")
        require(key not in settings, f"{as_flag(key)} is both given and cleared")
    return keys


def update_mask(*paths: str, **given: object) -> FieldMask:
    """Of `paths`, and of the fields that have a value. An empty mask would tell the server to guess."""
    changed = {*paths, *(field for field, value in given.items() if value is not None)}
    require(changed, "nothing to change: see --help for the flags")
    return FieldMask(paths=sorted(changed))
