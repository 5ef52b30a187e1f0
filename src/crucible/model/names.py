"""The names of operations and paths, which are stored only as fingerprints until an operator gives them."""

from crucible._native.wire.fields.rules import canonical_path
from crucible.model.errors import as_invalid_argument, require


def spelled_as_reported(name: str) -> str:
    """A fingerprint is of exact text, and a path can be spelled in several ways."""
    require(name.strip() and name.isprintable(), f"{name!r} is not the name of an operation or a path")
    with as_invalid_argument():
        return canonical_path(name) if name.lstrip().startswith("$") else " ".join(name.split())
