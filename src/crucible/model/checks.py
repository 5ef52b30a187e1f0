"""What was found out about an endpoint before relying on it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple


class Severity(IntEnum):
    PASSED = 1
    WARNING = 2
    BLOCKER = 3


class Check(NamedTuple):
    name: str
    """Stable, in snake_case."""
    severity: Severity
    message: str
    """One line that names the cause and the remedy. It holds no payload and no secret."""


@dataclass(frozen=True)
class Readiness:
    checks: tuple[Check, ...]
    replicates: bool
    """The adapter has proved that the endpoint follows the serving one by replication."""


def passed(name: str, message: str) -> Check:
    return Check(name, Severity.PASSED, message)


def warning(name: str, message: str) -> Check:
    return Check(name, Severity.WARNING, message)


def blocker(name: str, message: str) -> Check:
    return Check(name, Severity.BLOCKER, message)


def blockers(checks: Iterable[Check]) -> list[Check]:
    return [check for check in checks if check.severity is Severity.BLOCKER]
