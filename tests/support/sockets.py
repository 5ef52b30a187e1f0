"""Raw connections and a scriptable server, for any protocol. Everything stays on loopback."""

import socket
import ssl
import struct
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Self

from tests.support.waiting import DEADLINE_S

LOOPBACK = "127.0.0.1"
READ_BYTES = 1 << 18


class Peer:
    """One end of a connection. A read that the other end cuts short raises EOFError."""

    def __init__(self, connection: socket.socket) -> None:
        self.socket = connection
        self._unread = bytearray()
        if connection.family != socket.AF_UNIX:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)

    @classmethod
    def connect(cls, address: str, tls: ssl.SSLContext | None = None) -> Self:
        """`address` is HOST:PORT or unix:PATH."""
        host, _, place = address.partition(":")
        with ExitStack() as on_failure:
            connection = on_failure.enter_context(socket.socket(socket.AF_UNIX if host == "unix" else socket.AF_INET))
            connection.settimeout(DEADLINE_S)
            connection.connect(place if host == "unix" else (host, int(place)))
            on_failure.pop_all()
        return cls(tls.wrap_socket(connection, server_hostname=host) if tls else connection)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def send(self, data: bytes) -> None:
        self.socket.sendall(data)

    def trickle(self, data: bytes, piece_bytes: int = 1, pause_s: float = 0.0005) -> None:
        for start in range(0, len(data), piece_bytes):
            self.send(data[start : start + piece_bytes])
            time.sleep(pause_s)

    def read(self, size: int) -> bytes:
        while len(self._unread) < size:
            self._receive()
        taken = bytes(self._unread[:size])
        del self._unread[:size]
        return taken

    def read_through(self, end: bytes) -> bytes:
        while (at := self._unread.find(end)) < 0:
            self._receive()
        return self.read(at + len(end))

    def read_to_end(self) -> bytes:
        """A reset raises ConnectionResetError."""
        with suppress(EOFError):
            while True:
                self._receive()
        return self.read(len(self._unread))

    def wait_for_close(self) -> bytes:
        """What came before the connection ended, by a close or by a reset."""
        with suppress(ConnectionResetError):
            return self.read_to_end()
        return self.read(len(self._unread))

    def half_close(self) -> None:
        self.socket.shutdown(socket.SHUT_WR)

    def reset(self) -> None:
        self.socket.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", True, 0))
        self.close()

    def close(self) -> None:
        self.socket.close()

    def _receive(self) -> None:
        if not (data := self.socket.recv(READ_BYTES)):
            raise EOFError(f"closed after {bytes(self._unread[:200])!r}")
        self._unread += data


class Server:
    """Runs `script` on a thread for each connection, and closes the connection when it returns."""

    def __init__(
        self,
        script: Callable[[Peer], object],
        *,
        host: str = LOOPBACK,
        port: int = 0,
        path: Path | None = None,
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self._script = script
        self._tls = tls
        self._faults: list[Exception] = []
        self._stopped = threading.Event()
        self.connections: list[socket.socket] = []
        self.threads: list[threading.Thread] = []
        family, where = (socket.AF_UNIX, str(path)) if path else (socket.AF_INET, (host, port))
        self._listener = socket.create_server(where, family=family, backlog=1024)
        self.port = 0 if path else self._listener.getsockname()[1]
        self.address = f"unix:{path}" if path else f"{host}:{self.port}"
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    @property
    def open_connections(self) -> int:
        return sum(thread.is_alive() for thread in self.threads)

    def hang(self, *_: object) -> None:
        """For a script: does nothing until the server stops."""
        self._stopped.wait()

    def stop(self) -> None:
        """Raises what a script raised, unless that was only its connection ending."""
        self._stopped.set()
        with suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._acceptor.join()
        self._listener.close()
        for connection in self.connections:
            with suppress(OSError):
                socket.socket.shutdown(connection, socket.SHUT_RDWR)
        for thread in self.threads:
            thread.join(DEADLINE_S)
        if self._faults:
            raise self._faults.pop()

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                connection, _ = self._listener.accept()
                if self._tls:
                    connection = self._tls.wrap_socket(connection, server_side=True, do_handshake_on_connect=False)
                self.connections.append(connection)
                self.threads.append(threading.Thread(target=self._serve, args=(connection,), daemon=True))
                self.threads[-1].start()

    def _serve(self, connection: socket.socket) -> None:
        try:
            with connection, suppress(OSError, EOFError):
                self._script(Peer(connection))
        except Exception as fault:
            self._faults.append(fault)


@contextmanager
def refusing_address() -> Iterator[str]:
    """Held, so that nothing else can come to listen there."""
    with socket.socket() as held:
        held.bind((LOOPBACK, 0))
        yield f"{LOOPBACK}:{held.getsockname()[1]}"


@contextmanager
def unanswering_address() -> Iterator[str]:
    """Its backlog is full, so the kernel ignores attempts to connect."""
    with socket.create_server((LOOPBACK, 0), backlog=0) as listener:
        address = listener.getsockname()
        with socket.create_connection(address):
            yield f"{LOOPBACK}:{address[1]}"


def is_listening(address: str) -> bool:
    with suppress(ConnectionError, FileNotFoundError), Peer.connect(address):
        return True
    return False
