"""Tests wait on conditions. The deadline is only there to turn a hang into a failure."""

import time
from collections.abc import Callable
from typing import TypeVar

DEADLINE_S = 30
POLL_S = 0.01

Found = TypeVar("Found")


def wait_until(condition: Callable[[], Found], what: str) -> Found:
    give_up_at = time.monotonic() + DEADLINE_S
    while not (found := condition()):
        assert time.monotonic() < give_up_at, f"gave up waiting until {what}"
        time.sleep(POLL_S)
    return found


def wait_until_steady(measure: Callable[[], int], for_s: float = 0.3) -> int:
    """Returns a count once it is above zero and has stopped changing."""

    def steady() -> int:
        before = measure()
        time.sleep(for_s)
        return before if measure() == before else 0

    return wait_until(steady, "the count stops changing")
