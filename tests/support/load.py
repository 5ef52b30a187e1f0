"""Clients that write without pause until told to stop, and remember what was acknowledged."""

import threading
from collections.abc import Callable
from itertools import count
from typing import Any, Self

from tests.support.waiting import wait_until


class Load:
    def __init__(self, connect: Callable[[], Any], write: Callable[[Any, str], object], clients: int = 4) -> None:
        self.acknowledged: list[str] = []
        self.failures: list[Exception] = []
        self._done = threading.Event()
        self._threads = [threading.Thread(target=self._run, args=(connect, write, each)) for each in range(clients)]

    def __enter__(self) -> Self:
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        for thread in self._threads:
            thread.join()

    def wait_for_more(self, writes: int = 100) -> None:
        enough = len(self.acknowledged) + writes
        wait_until(lambda: len(self.acknowledged) >= enough or self.failures, f"{writes} more writes are acknowledged")

    def _run(self, connect: Callable[[], Any], write: Callable[[Any, str], object], client: int) -> None:
        try:
            with connect() as connection:
                for number in count():
                    if self._done.wait(0.001):
                        return
                    write(connection, f"{client}-{number}")
                    self.acknowledged.append(f"{client}-{number}")
        except Exception as error:
            self.failures.append(error)
