"""Keeps one experiment in step with its tap: which function serves, which lanes there are, and their deadlines."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from importlib import import_module
from weakref import WeakSet

from crucible._native.experiments.calling import Gate
from crucible._native.experiments.lanes import Lane, Lineup, running_loop
from crucible.embed.experiments.functions import Function
from crucible.embed.experiments.threads import Threads
from crucible.embed.tap import Tap
from crucible.model.errors import CrucibleError

LANE_BYTES = 32 << 20
WATCH_INTERVAL_S = 0.1
FLUSH_POLL_S = 0.002

Lanes = dict[tuple[str, str], Lane]
"""By the contender's name and URL. A lane outlives its run, so a stuck contender is not called again by the next."""

log = logging.getLogger(__name__)
_stewards: WeakSet["Steward"] = WeakSet()


@dataclass(frozen=True)
class Bounds:
    concurrency: int
    queue_requests: int
    queue_age_s: float
    timeout_s: float


class Home(threading.local):
    """The lanes of the event loop that a thread is running."""

    def __init__(self) -> None:
        self.loop: object = None
        self.lanes: Lanes = {}
        self.lineup: Lineup | None = None


class Steward:
    def __init__(
        self,
        tap: Tap,
        functions: Mapping[str, Function],
        bounds: Bounds,
        *,
        is_async: bool,
        key_of: Function | None,
        shared: Iterable[tuple[int, str]],
    ) -> None:
        """`functions` is by URL, and begins with the decorated one."""
        self._tap, self._functions, self._bounds = tap, functions, bounds
        self._complaints: set[str] = set()
        self._start_afresh()
        self.gate = Gate(
            tap=tap,
            serving=next(iter(functions.values())),
            key_of=key_of,
            shared=shared,
            line_up=self._line_up_tasks if is_async else self._line_up_threads,
            complain=self._complain,
        )
        tap.on_switch(lambda _: self._follow_switch())
        self._follow_switch()
        tap.before_flush(self._finish)
        _stewards.add(self)

    def _start_afresh(self) -> None:
        self._watched: set[Lane] = set()
        self._lanes: Lanes = {}
        self._threads: list[Threads] = []
        self._home = Home()
        self._watching = threading.Lock()
        self._closed = threading.Event()

    def after_fork(self) -> None:
        """The calls under way are the parent's to finish, and its threads are gone."""
        self._start_afresh()
        self.gate.lineup = None

    def _follow_switch(self) -> None:
        if (serving := self._tap.serving) is None:
            return
        if serving.url not in self._functions:
            raise CrucibleError(
                f"the experiment {self._tap.name} was switched to {serving.url}, which is none of its functions "
                f"({', '.join(self._functions)}); list that function again, roll the switch back, or rename the "
                "experiment",
                "UNKNOWN_FUNCTION",
            )
        self.gate.serving = self._functions[serving.url]

    def _line_up_threads(self) -> Lineup:
        def crew(name: str) -> Callable[[Lane], None]:
            threads = Threads(f"crucible-{self._tap.name}-{name}")
            self._threads.append(threads)
            return threads.summon

        return self._line_up(self._lanes, crew, None)

    def _line_up_tasks(self) -> Lineup:
        home, (library, loop) = self._home, running_loop()
        if home.loop is not loop:
            home.loop, home.lanes, home.lineup = loop, {}, None
        lineup = home.lineup
        if lineup is None or lineup.urls is not self._tap.contender_urls:
            summon = import_module(f"{__package__}.{library}_tasks").summoner()
            lineup = home.lineup = self._line_up(home.lanes, lambda _: summon, loop)
        return lineup

    def _line_up(self, lanes: Lanes, crew: Callable[[str], Callable[[Lane], object]], loop: object) -> Lineup:
        if self._watching.acquire(blocking=False):
            try:
                threading.Thread(target=self._watch, name=f"crucible-{self._tap.name}", daemon=True).start()
            except RuntimeError:
                self._watching.release()
                raise
        urls = self._tap.contender_urls
        self._follow_switch()  # The tap tells of a switch only after it has named the next run's contenders.
        for name, url in urls.items() - lanes.keys():
            lane = Lane(
                name=name,
                function=self._functions.get(url),
                summon=crew(name),
                watched=self._watched,
                max_workers=self._bounds.concurrency,
                max_calls=self._bounds.queue_requests,
                max_bytes=LANE_BYTES,
                max_age_s=self._bounds.queue_age_s,
                timeout_s=self._bounds.timeout_s,
            )
            lanes.setdefault((name, url), lane)
        return Lineup(self._tap, urls, [lanes[contender] for contender in urls.items()], loop)

    def _watch(self) -> None:
        while not self._closed.wait(WATCH_INTERVAL_S):
            for lane in self._watched.copy():
                lane.expire()

    def _finish(self, timeout_s: float, closing: bool) -> bool:
        """A loop's own thread cannot wait for that loop's tasks."""
        began_at_ns = time.monotonic_ns()
        deadline = time.monotonic() + timeout_s
        awaited = self._watched - set(self._home.lanes.values())
        while (owes := any(lane.owes_since(began_at_ns) for lane in awaited)) and time.monotonic() < deadline:
            for threads in self._threads:
                threads.nudge()
            time.sleep(FLUSH_POLL_S)
        if closing:
            self._closed.set()
            for lane in self._watched.copy():
                lane.abandon()
            for threads in self._threads:
                threads.dismiss()
        return not owes

    def _complain(self, what: str, error: BaseException) -> None:
        """Once, and without the exception's message, which may quote an argument."""
        if what not in self._complaints:
            self._complaints.add(what)
            log.warning(
                "experiment %s: %s raised %s; such calls are skipped", self._tap.name, what, type(error).__name__
            )


def _after_fork() -> None:
    for steward in _stewards:
        steward.after_fork()


os.register_at_fork(after_in_child=_after_fork)
