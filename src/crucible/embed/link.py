"""A tap's connection to whichever engine on this host holds its interlay. It has a thread, and reconnects for ever."""

import json
import logging
import math
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any

from crucible._native.engine.mailbox import Mailbox
from crucible.model.errors import CrucibleError, UnavailableError
from crucible.model.notices import PROTOCOL_VERSION, TAPS_FOLDER, Notice, Serving, socket_address
from crucible.store import files

RETRY_INTERVAL_S = 0.2
HELLO_TIMEOUT_S = 2
GOODBYE_TIMEOUT_S = 1
WARN_AFTER_S = 5

log = logging.getLogger(__name__)


class Link:
    def __init__(self, data_dir: Path, name: str, mailbox: Mailbox, on_notice: Callable[[Notice], None]) -> None:
        self.is_up = threading.Event()
        self.has_tried = threading.Event()
        self._data_dir, self._name, self._mailbox, self._on_notice = data_dir, name, mailbox, on_notice
        self.identity = secrets.token_hex(8)
        self._socket: socket.socket | None = None
        self._sending = threading.RLock()  # A signal handler may close the tap in mid-send.
        self._numbers = count()
        self._answers: dict[int, SimpleQueue[dict[str, Any]]] = {}
        self._closing = threading.Event()
        self._refusal = ""
        self._has_been_up = False
        self._thread = threading.Thread(target=self._keep_connected, name=f"crucible-tap-{name}", daemon=True)
        self._thread.start()

    def ask(self, question: str, timeout_s: float, patience_s: float) -> Any:
        if threading.current_thread() is self._thread:
            raise CrucibleError(
                "a callback of on_switch cannot wait for the engine, whose answer it would have to read"
            )
        number, answers = next(self._numbers), SimpleQueue[dict[str, Any]]()
        self._answers[number] = answers
        try:
            self._send(ask=question, number=number, timeout_s=timeout_s)
            answer = answers.get(timeout=patience_s)
        except (OSError, Empty):
            answer = {}
        finally:
            del self._answers[number]
        if "error" in answer:
            raise CrucibleError(answer["error"], answer["reason"])
        if "answer" not in answer:
            raise UnavailableError(f"no engine on {self._data_dir} answers for the tap {self._name!r}", "NO_ENGINE")
        return answer["answer"]

    def close(self) -> bool:
        """Waits for the engine to take note, so that it does not mistake this for a crash. False if there is none."""
        was_up = self.is_up.is_set()
        self._closing.set()
        with suppress(OSError):
            self._send(goodbye=True)
        if threading.current_thread() is not self._thread:
            self._thread.join(GOODBYE_TIMEOUT_S)
        return was_up

    def _send(self, **message: object) -> None:
        with self._sending:
            if self._socket is None:
                raise ConnectionError
            # Not waiting, since only an engine that is frozen lets the buffer fill.
            self._socket.send(json.dumps(message).encode() + b"\n", socket.MSG_NOSIGNAL | socket.MSG_DONTWAIT)

    def _keep_connected(self) -> None:
        warn_at = monotonic() + WARN_AFTER_S
        while not self._closing.is_set():
            if monotonic() > warn_at and not self._has_been_up:
                warn_at = math.inf
                log.warning("no engine on %s has the embedded interlay %r yet", self._data_dir, self._name)
            with suppress(OSError):
                for path in list((self._data_dir / TAPS_FOLDER).glob("*.sock")):
                    with suppress(OSError, ValueError):
                        self._converse(path)
            self.has_tried.set()
            self._closing.wait(RETRY_INTERVAL_S)

    def _converse(self, path: Path) -> None:
        hello = {"version": PROTOCOL_VERSION, "name": self._name, "identity": self.identity}
        with files.not_inherited(socket.socket(socket.AF_UNIX)) as connection, connection.makefile("rb") as lines:
            connection.settimeout(HELLO_TIMEOUT_S)  # A frozen engine must not hide the others.
            with socket_address(path) as address:
                connection.connect(address)
            socket.send_fds(connection, [json.dumps(hello).encode()], [self._mailbox.fileno()], socket.MSG_NOSIGNAL)
            try:
                connection.recv(1, socket.MSG_PEEK)
                connection.settimeout(None)
                self._socket = connection
                if self._closing.is_set():
                    self._send(goodbye=True)
                for line in lines:
                    self._take(json.loads(line))
            finally:
                self.is_up.clear()
                with self._sending:
                    self._socket = None
                for answers in list(self._answers.values()):
                    answers.put({})

    def _take(self, message: dict[str, Any]) -> None:
        if "generation" in message:
            self._on_notice(Notice(Serving(*message["serving"]), message["contender_urls"]))
            self._send(heard=message["generation"])
            self._has_been_up = True
            self.is_up.set()
            self.has_tried.set()
        elif "refusal" in message:
            if message["refusal"] != self._refusal:
                self._refusal = message["refusal"]
                log.warning("the tap %s was refused: %s", self._name, self._refusal)
        elif answers := self._answers.get(message["number"]):
            answers.put(message)
