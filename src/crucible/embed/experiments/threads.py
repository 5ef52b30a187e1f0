"""Where plain contenders run: on daemon threads of their own, so that a stuck one never keeps the process alive."""

import threading
from contextlib import suppress
from queue import Empty, SimpleQueue

from crucible._native.experiments.lanes import Lane

DOZE_S = 0.01
DOZES_BEFORE_RETIRING = 100


class Threads:
    """The workers of one lane. Waking one would cost a caller more than all the rest, so while calls keep coming they
    look for work by themselves."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._nudges: SimpleQueue[None] = SimpleQueue()
        self._summons: SimpleQueue[Lane | None] = SimpleQueue()
        self._retired: list[None] = []
        self._is_dismissed = False

    def summon(self, lane: Lane) -> None:
        try:
            self._retired.pop()
        except IndexError:
            threading.Thread(target=self._work, args=(lane,), name=self._name, daemon=True).start()
        else:
            self._summons.put(lane)

    def nudge(self) -> None:
        if self._nudges.empty():
            self._nudges.put(None)

    def dismiss(self) -> None:
        self._is_dismissed = True
        self._summons.put(None)

    def _work(self, lane: Lane | None) -> None:
        while lane is not None:
            self._work_until_idle(lane)
            self._retired.append(None)
            lane = self._summons.get()
        self._summons.put(None)

    def _work_until_idle(self, lane: Lane) -> None:
        dozes = 0
        while not ((dozes >= DOZES_BEFORE_RETIRING or self._is_dismissed) and lane.retire()):
            dozes = 0 if lane.run_waiting() else dozes + 1
            with suppress(Empty):
                self._nudges.get(timeout=DOZE_S)
