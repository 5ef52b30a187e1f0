"""The threads that calls run on."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from queue import SimpleQueue
from typing import Any, TypeVar

from crucible.model.errors import ResourceExhaustedError

ORGANIZATIONS_SHARE = 0.75
SPARE_THREADS = 4
"""In each pool, to refuse a call too many."""

T = TypeVar("T")


class DaemonThreads(ThreadPoolExecutor):
    """The standard pool joins its threads when the interpreter exits, which an open stream would hang for ever."""

    def __init__(self, size: int, name: str) -> None:
        super().__init__(size)
        self._name = name
        self._work: SimpleQueue[tuple[Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._unstarted = threading.Semaphore(size)
        self._size = size

    def submit(self, function: Callable[..., T], /, *args: Any, **kwargs: Any) -> Future[T]:
        future: Future[T] = Future()
        self._work.put((future, partial(function, *args, **kwargs)))
        if not self._idle.acquire(blocking=False) and self._unstarted.acquire(blocking=False):
            threading.Thread(target=self._run, name=self._name, daemon=True).start()
        return future

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        for _ in range(self._size):
            self._work.put(None)

    def _run(self) -> None:
        for future, work in iter(self._work.get, None):
            try:
                future.set_result(work())
            except Exception as error:
                future.set_exception(error)
            del future, work
            self._idle.release()


class Pool:
    """Threads of which no organization can take all."""

    def __init__(self, name: str, size: int) -> None:
        self.threads = DaemonThreads(size + SPARE_THREADS, name)
        self._name, self._size = name, size
        self._holders: list[str] = []
        self._lock = threading.Lock()

    @contextmanager
    def place(self, organization_uuid: str) -> Iterator[None]:
        with self._lock:
            own = self._holders.count(organization_uuid)
            if len(self._holders) >= self._size or own >= self._size * ORGANIZATIONS_SHARE:
                raise ResourceExhaustedError(f"too many {self._name} are open", f"TOO_MANY_{self._name.upper()}")
            self._holders.append(organization_uuid)
        try:
            yield
        finally:
            self._holders.remove(organization_uuid)
