"""Keeps an interlay's clients from starting anything new, and waits until nothing of theirs can still take effect."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import trio

from crucible._native.engine.holds import Census, Holder

POLL_S = 0.001
GRACE_S = 0.02
"""For sessions that would rather finish where they are, such as one that is watching a key."""


class Hold:
    def __init__(self, loops: Sequence[Holder]) -> None:
        self._loops = loops
        self.has_clients = bool(loops)
        self.began_at = trio.current_time()

    def begin(self, lapse_after_s: float | None) -> None:
        for loop in self._loops:
            loop.begin_hold(lapse_after_s)

    def held_s(self) -> float:
        return trio.current_time() - self.began_at if self.has_clients else 0

    def census(self) -> Census:
        return Census(*map(sum, zip([0] * len(Census._fields), *(loop.census() for loop in self._loops), strict=True)))

    async def finish_open_work(self) -> None:
        """Returns when only sessions that have to be recalled are left."""
        while (found := self.census()).requesting or found.transacting or found.finishing:
            if trio.current_time() - self.began_at > GRACE_S:
                break
            await trio.sleep(POLL_S)
        for loop in self._loops:
            loop.tighten_hold()
        while (found := self.census()).requesting or found.transacting:
            await trio.sleep(POLL_S)

    async def come_to_rest(self) -> None:
        """Nobody is recalled while others still write, since a server may drop a reply that it has yet to send."""
        await self.finish_open_work()
        while (found := self.census()).requesting or found.transacting or found.unsettled or found.returning:
            if found.unsettled and not (found.requesting or found.transacting):
                for loop in self._loops:
                    loop.recall_unsettled()
            await trio.sleep(POLL_S)

    def extend(self, lapse_after_s: float | None) -> bool:
        """With None it lasts until it is released. False if it has already lapsed on any thread."""
        granted = [loop.extend_hold(lapse_after_s) for loop in self._loops]
        return all(granted)


@contextmanager
def holding(loops: Sequence[Holder], lapse_after_s: float) -> Iterator[Hold]:
    hold = Hold(loops)
    try:
        hold.begin(lapse_after_s)
        yield hold
    finally:
        for loop in loops:
            loop.release()
