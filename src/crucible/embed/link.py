"""A tap's connection to whichever engine on this host holds its interlay. It has a thread, and reconnects for ever."""

import json
import logging
import secrets
import socket
import threading
from collections.abc import Callable
from contextlib import suppress
from itertools import count
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from crucible._native.engine.mailbox import Mailbox
from crucible.model.errors import CrucibleError, UnavailableError
from crucible.model.notices import PROTOCOL_VERSION, TAPS_FOLDER, Notice, Serving, socket_address
from crucible.store import files

RETRY_INTERVAL_S = 0.2
GOODBYE_TIMEOUT_S = 1

log = logging.getLogger(__name__)


class Link:
    def __init__(self, data_dir: Path, name: str, mailbox: Mailbox, on_notice: Callable[[Notice], None]) -> None:
        self.is_up = threading.Event()
        self.has_tried = threading.Event()
        self._data_dir, self._name, self._mailbox, self._on_notice = data_dir, name, mailbox, on_notice
        self._identity = secrets.token_hex(8)
        self._socket: socket.socket | None = None
        self._sending = threading.Lock()
        self._numbers = count()
        self._answers: dict[int, SimpleQueue[dict[str, Any]]] = {}
        self._closing = threading.Event()
        self._refusal = ""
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

    def close(self) -> None:
        """Returns once the engine has taken note, so that it does not mistake this for a crash."""
        self._closing.set()
        with suppress(OSError):
            self._send(goodbye=True)
        if threading.current_thread() is not self._thread:
            self._thread.join(GOODBYE_TIMEOUT_S)

    def _send(self, **message: object) -> None:
        with self._sending:
            if self._socket is None:
                raise ConnectionError
            # Not waiting, since only an engine that is frozen lets the buffer fill.
            self._socket.send(json.dumps(message).encode() + b"\n", socket.MSG_NOSIGNAL | socket.MSG_DONTWAIT)

    def _keep_connected(self) -> None:
        while not self._closing.is_set():
            with suppress(OSError):
                for path in list((self._data_dir / TAPS_FOLDER).glob("*.sock")):
                    with suppress(OSError, ValueError):
                        self._converse(path)
            self.has_tried.set()
            self._closing.wait(RETRY_INTERVAL_S)

    def _converse(self, path: Path) -> None:
        hello = {"version": PROTOCOL_VERSION, "name": self._name, "identity": self._identity}
        with files.not_inherited(socket.socket(socket.AF_UNIX)) as connection, connection.makefile("rb") as lines:
            with socket_address(path) as address:
                connection.connect(address)
            socket.send_fds(connection, [json.dumps(hello).encode()], [self._mailbox.fileno()], socket.MSG_NOSIGNAL)
            try:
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
            self.is_up.set()
            self.has_tried.set()
        elif "refusal" in message:
            if message["refusal"] != self._refusal:
                self._refusal = message["refusal"]
                log.warning("the tap %s was refused: %s", self._name, self._refusal)
        elif answers := self._answers.get(message["number"]):
            answers.put(message)
