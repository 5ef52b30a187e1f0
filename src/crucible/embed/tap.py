"""The tap that a gateway offers its traffic to. It loads neither pyarrow nor gRPC, so any worker can afford one."""

import atexit
import base64
import json
import logging
import os
import time
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeVar

from crucible._native.engine.mailbox import Mailbox
from crucible._native.engine.tap import TapCore
from crucible.embed.link import Link
from crucible.model.errors import CrucibleError
from crucible.model.notices import Notice, Serving, notice_file, unseen_traffic_file

if TYPE_CHECKING:
    from crucible.v1.summary_pb2 import Summary

FLUSH_TIMEOUT_S = 30
MAX_FLUSH_TIMEOUT_S = 86_400
CLOSING_WAIT_S = 2
ANSWER_TIMEOUT_S = 10
FIRST_CONTACT_TIMEOUT_S = 1
FORK_TIMEOUT_S = 0.25

OnSwitch = TypeVar("OnSwitch", bound=Callable[[Serving], object])
log = logging.getLogger(__name__)
_open_taps: list["Tap"] = []


class Tap(TapCore):
    """From `Engine.compare` or `crucible.attach`. Threads may share one, and a forked child may go on using it."""

    serving: Serving | None
    """Where production's traffic should go. None until an engine on this directory has ever held the interlay."""
    contender_urls: Mapping[str, str]
    """Of the active run, by name."""

    def __init__(self, data_dir: Path, name: str) -> None:
        self.name, self._data_dir = name, data_dir.absolute()
        self.serving, self.contender_urls = None, {}
        with suppress(OSError, ValueError, TypeError):
            self.serving = Serving(*json.loads(notice_file(self._data_dir, name).read_bytes()))
        self._switch_callbacks: list[Callable[[Serving], object]] = []
        self._flush_callbacks: list[Callable[[float, bool], bool]] = []
        self._open(FIRST_CONTACT_TIMEOUT_S)
        _open_taps.append(self)

    @property
    def is_connected(self) -> bool:
        return self._link.is_up.is_set()

    def wait_until_connected(self, timeout_s: float | None = None) -> bool:
        return self._link.is_up.wait(timeout_s)

    def on_switch(self, callback: OnSwitch) -> OnSwitch:
        """Calls it, on the tap's own thread, with each new `serving`. It can be used as a decorator."""
        self._switch_callbacks.append(callback)
        return callback

    def before_flush(self, callback: Callable[[float, bool], bool]) -> None:
        """For what feeds the tap from a queue of its own, to empty that first. It is told how many seconds it has and
        whether the tap is closing, and says whether it finished."""
        self._flush_callbacks.append(callback)

    def flush(self, timeout_s: float = FLUSH_TIMEOUT_S) -> bool:
        """Waits until all that has been offered is compared and stored. False if it is not, as with no engine."""
        if not isinstance(timeout_s, int | float):
            raise TypeError(f"timeout_s must be a number, not {type(timeout_s).__name__}")
        timeout_s = min(timeout_s, MAX_FLUSH_TIMEOUT_S) if timeout_s > 0 else 0
        deadline = time.monotonic() + timeout_s
        is_fed = self._empty_feeders(deadline, closing=False)
        left_s = _seconds_until(deadline)
        try:
            return bool(self._link.ask("flush", left_s, left_s + FIRST_CONTACT_TIMEOUT_S)) and is_fed
        except CrucibleError:
            return False

    def summary(self) -> "Summary":
        """Of the interlay's latest run, over every process that feeds it."""
        from crucible.v1.summary_pb2 import Summary

        return Summary.FromString(base64.b64decode(self._link.ask("summary", ANSWER_TIMEOUT_S, ANSWER_TIMEOUT_S)))

    def close(self) -> None:
        """The engine still takes what is queued. A request that is offered later is a gap in the run."""
        with suppress(ValueError):
            _open_taps.remove(self)
            self._empty_feeders(time.monotonic() + CLOSING_WAIT_S, closing=True)
            witness = Mailbox(1)
            self.connect(witness)
            unseen = unseen_traffic_file(self._data_dir, self.name, self._link.identity)
            weakref.finalize(self, _report_if_used, witness, unseen, os.getpid())
            if not self._link.close():
                _report_if_used(self._mailbox, unseen, os.getpid())
            del self._mailbox

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<crucible.Tap {self.name!r} on {self._data_dir}>"

    def _open(self, patience_s: float) -> None:
        """Waits briefly for an engine that is there, or the first requests would be counted as dropped."""
        self._mailbox = Mailbox()
        self.connect(self._mailbox)
        self._link = Link(self._data_dir, self.name, self._mailbox, self._heed)
        self._link.has_tried.wait(patience_s)

    def _heed(self, notice: Notice) -> None:
        earlier = self.serving
        self.serving, self.contender_urls = notice
        if earlier is None or earlier.url != notice.serving.url:
            for callback in list(self._switch_callbacks):
                self._call_back(callback, notice.serving)

    def _empty_feeders(self, deadline: float, *, closing: bool) -> bool:
        finished = [self._call_back(each, _seconds_until(deadline), closing) for each in list(self._flush_callbacks)]
        return all(finished)

    def _call_back(self, callback: Callable[..., object], *arguments: object) -> object:
        try:
            return callback(*arguments)
        except (Exception, SystemExit):  # The others must still be called, and the link's thread must live.
            log.exception("a callback of the tap %s failed", self.name)
            return None


def _seconds_until(deadline: float) -> float:
    return max(deadline - time.monotonic(), 0)


def _report_if_used(mailbox: Mailbox, file: Path, pid: int) -> None:
    with suppress(OSError):
        if pid == os.getpid() and mailbox.has_been_used():
            file.touch()


def attach(data_dir: str | os.PathLike[str], name: str) -> Tap:
    """A tap of the embedded interlay `name`, whose engine is another process on this host, running or not."""
    if not isinstance(name, str):
        raise TypeError(f"name must be a str, not {type(name).__name__}")
    return Tap(Path(data_dir), name)


def _reopen_in_child() -> None:
    for tap in _open_taps:
        with suppress(OSError, RuntimeError):  # With no descriptor or thread to spare, it takes nothing.
            tap._open(FORK_TIMEOUT_S)


@atexit.register
def _close_all() -> None:
    for tap in list(_open_taps):
        tap.close()


os.register_at_fork(after_in_child=_reopen_in_child)
