"""Flags' values as people write them. Each parser raises InvalidArgumentError with what it expected."""

import os
import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from decimal import Decimal, InvalidOperation
from pathlib import Path

from crucible.model.arena import Tolerance
from crucible.model.errors import InvalidArgumentError, require
from crucible.model.interlay import MAX_DURATION_S

NUMBER = r"(\d{1,15}(?:\.\d*)?|\.\d+)"
SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "d": 86400}
MAX_SECRET_CHARACTERS = 4096
BYTES = {"": 1} | {
    f"{prefix}{infix}": base ** (power + 1)
    for power, prefix in enumerate("kmgt")
    for infix, base in (("", 1000), ("i", 1024))
}


def duration_s(text: str) -> float:
    spelled = text.lower().replace(" ", "")
    spelled += "s" if re.fullmatch(NUMBER, spelled) else ""
    part = f"{NUMBER}({'|'.join(SECONDS)})"
    require(re.fullmatch(f"({part})+", spelled), f"{text!r} is not a duration such as 500ms, 90s, 10m or 1h30m")
    seconds = sum(float(amount) * SECONDS[unit] for amount, unit in re.findall(part, spelled))
    require(seconds <= MAX_DURATION_S, f"{text!r} is over ten years")
    return seconds


def whole_seconds(text: str) -> int:
    seconds = duration_s(text)
    require(seconds >= 1 and seconds.is_integer(), f"{text!r} is not a whole number of seconds")
    return int(seconds)


def moment(text: str) -> datetime:
    """A time without a zone is local, as tables show it. A duration means that long ago."""
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text.strip()).astimezone(UTC)
    with suppress(InvalidArgumentError):
        return datetime.now(UTC) - timedelta(seconds=duration_s(text))
    raise InvalidArgumentError(f"{text!r} is neither a time such as 2026-03-01T14:30 nor a duration such as 10m")


def size_bytes(text: str) -> int:
    found = re.fullmatch(f"{NUMBER}({'|'.join(BYTES)})b?", text.lower().replace(" ", ""))
    if not found:
        raise InvalidArgumentError(f"{text!r} is not a size such as 512KiB, 8MiB or 10GB")
    size = int(float(found[1]) * BYTES[found[2]])
    require(size < 1 << 63, f"{text!r} is too large")
    return size


def fraction(text: str) -> Decimal:
    spelled = text.strip()
    try:
        number = Decimal(spelled.removesuffix("%"))
    except InvalidOperation:
        number = Decimal("NaN")
    require(number.is_finite() and abs(number.adjusted()) < 1000, f"{text!r} is not a number such as 0.01 or 1%")
    return number.scaleb(-2) if spelled.endswith("%") else number


def tolerance(text: str) -> Tolerance:
    path, equals, amount = text.rpartition("=")
    require(equals and path, f"{text!r} is not PATH=AMOUNT, such as '$.total=0.01' or '$.score=0.5%'")
    if amount.strip().endswith("%"):
        return Tolerance(path.strip(), relative=str(fraction(amount)))
    return Tolerance(path.strip(), absolute=str(fraction(amount)))


def secret_from(variable: str | None, file: Path | None) -> str:
    """No message repeats either name, since people put the secret itself there by mistake."""
    try:
        if file is not None:
            with file.open(encoding="utf-8-sig") as lines:
                secret = lines.read(MAX_SECRET_CHARACTERS + 1).rstrip("\n")
        else:
            secret = os.environ[variable or ""].encode().decode()
    except KeyError:
        raise InvalidArgumentError("the environment variable that it names is not set") from None
    except OSError as error:
        raise InvalidArgumentError(f"the file that it names cannot be read: {error.strerror}") from None
    except ValueError:
        raise InvalidArgumentError("what it names does not hold UTF-8 text") from None
    require(secret, "what it names is empty")
    require(len(secret) <= MAX_SECRET_CHARACTERS, f"what it names holds over {MAX_SECRET_CHARACTERS:,} characters")
    return secret


def without_credentials(message: str) -> str:
    """A message may quote any value, and a value may be a URL with a password."""
    return re.sub(r"://\S*@", "://", message)
