"""What requests of every kind have in common: names, free text and field masks."""

import re
from collections.abc import Collection
from typing import TypeVar

from google.protobuf.field_mask_pb2 import FieldMask
from google.protobuf.message import Message

from crucible.model.errors import InvalidArgumentError, require

MAX_TEXT_CHARACTERS = 512

M = TypeVar("M", bound=Message)


def valid_name(name: str, noun: str, also: str = "") -> str:
    require(
        re.fullmatch(rf"\w[\w.{also}-]{{0,62}}", name),
        f"{noun}'s name has 1 to 63 letters, digits, dots, dashes or underscores, unlike {name[:80]!r}",
    )
    require(not re.fullmatch(r"(?i)[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", name), f"{noun}'s name cannot be a uuid")
    return name


def require_text(text: str, field: str, *, optional: bool = False) -> None:
    if not (optional and not text) and not (text.strip() and text.isprintable() and len(text) <= MAX_TEXT_CHARACTERS):
        raise InvalidArgumentError(f"{field} is printable text of 1 to {MAX_TEXT_CHARACTERS} characters", "BAD_TEXT")


def only(message: M, fields: Collection[str]) -> M:
    """A copy without what a caller cannot set."""
    return updated(type(message)(), message, FieldMask(), fields)


def updated(current: M, change: M, mask: FieldMask, fields: Collection[str]) -> M:
    """`current`, with what `mask` names taken from `change`. With no mask, with whichever `fields` it sets."""
    result = type(current)()
    result.CopyFrom(current)
    for path in mask.paths or [field.name for field, _ in change.ListFields() if field.name in fields]:
        single = FieldMask(paths=[path])
        exists = single.IsValidForDescriptor(current.DESCRIPTOR)  # type: ignore[arg-type]
        require(exists and path.partition(".")[0] in fields, f"update_mask: {path[:80]!r} cannot be changed")
        *parents, leaf = path.split(".")
        source, target = change, result
        for parent in parents:
            source, target = getattr(source, parent), getattr(target, parent)
        target.ClearField(leaf)
        if any(field.name == leaf for field, _ in source.ListFields()):
            single.MergeMessage(change, result)
    result.DiscardUnknownFields()
    return result


def changed_fields(before: Message, after: Message) -> list[str]:
    return [
        field.name for field in before.DESCRIPTOR.fields if getattr(before, field.name) != getattr(after, field.name)
    ]
