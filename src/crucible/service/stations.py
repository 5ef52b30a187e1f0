"""Which process serves each interlay of a data directory, and whose turn it is to change one."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import BinaryIO

from crucible.model.errors import AbortedError, CrucibleError
from crucible.store import files

TURN_TIMEOUT_S = 10


@dataclass
class Station:
    claim: BinaryIO
    lock: threading.Lock = field(default_factory=threading.Lock)
    switching: bool = False
    problem: str = ""
    """Why it is not listening."""
    earlier_writes: int = 0
    """That the serving endpoint took before this process began counting."""
    is_undercounted: bool = False


class Stations:
    def __init__(self, data_dir: Path) -> None:
        self.server = ""
        """This process's API address, for others to refer callers to."""
        self.held: dict[str, Station] = {}
        self._directory = data_dir / "interlays"

    def claim(self, uuid: str) -> Station:
        self.held[uuid] = self.held.get(uuid) or Station(self._take(uuid))
        return self.held[uuid]

    def release(self, uuid: str, *, for_good: bool = False) -> None:
        if for_good:
            (self._directory / uuid).unlink(missing_ok=True)
        if station := self.held.pop(uuid, None):
            station.claim.close()

    def release_all(self) -> None:
        for uuid in list(self.held):
            self.release(uuid)

    def is_elsewhere(self, uuid: str) -> bool:
        return uuid not in self.held and files.is_locked(self._directory / uuid)

    def require_not_elsewhere(self, uuid: str) -> None:
        if self.is_elsewhere(uuid):
            raise self._elsewhere(uuid)

    @contextmanager
    def turn(self, uuid: str, *, switching: bool = False, timeout_s: float = TURN_TIMEOUT_S) -> Iterator[Station]:
        """The sole right to change an interlay or its runs."""
        station = self.held.get(uuid)
        if station is None:
            with self._take(uuid) as claim:
                yield Station(claim)
            return
        if station.switching:
            raise AbortedError("a switch is under way on this interlay", "SWITCH_IN_PROGRESS")
        if not station.lock.acquire(timeout=timeout_s):
            raise AbortedError("another change to this interlay is under way", "CHANGE_IN_PROGRESS")
        try:
            station.switching = switching
            yield station
        finally:
            station.switching = False
            station.lock.release()

    def disown(self, completion_uuid: str) -> None:
        """Says, outside the control store, that clients went on without a commit which may yet land there."""
        with suppress(OSError):
            (self._directory / f"{completion_uuid}.disowned").touch(files.FILE_MODE)

    def is_disowned(self, completion_uuid: str) -> bool:
        return (self._directory / f"{completion_uuid}.disowned").exists()

    def _take(self, uuid: str) -> BinaryIO:
        files.make_directory(self._directory)
        claim = os.fdopen(os.open(self._directory / uuid, os.O_RDWR | os.O_CREAT, files.FILE_MODE), "r+b", buffering=0)
        files.not_inherited(claim)
        try:
            fcntl.flock(claim, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            claim.close()
            raise self._elsewhere(uuid) from None
        with suppress(OSError):  # On a full disk, others only lose the hint.
            claim.truncate(claim.write(self.server.encode()))
        return claim

    def _elsewhere(self, uuid: str) -> CrucibleError:
        server = (self._directory / uuid).read_text()
        message = f"another process serves this interlay{server and f', with its API on {server}'}"
        return CrucibleError(message, "SERVED_ELSEWHERE", server=server)
