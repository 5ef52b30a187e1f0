"""A server for any protocol that accepts connections and never answers."""

import selectors
import socket
import sys
from contextlib import suppress

from bench.processes import LOOPBACK


def serve(port: int) -> None:
    listener = socket.create_server((LOOPBACK, port), backlog=4096)
    selector = selectors.DefaultSelector()
    selector.register(listener, selectors.EVENT_READ)
    while True:
        for key, _ in selector.select():
            if key.fileobj is listener:
                selector.register(listener.accept()[0], selectors.EVENT_READ)
            elif not _discard_input(key.fileobj):
                selector.unregister(key.fileobj)
                key.fileobj.close()


def _discard_input(connection: socket.socket) -> bool:
    """False once the client has given up."""
    with suppress(ConnectionError):
        return bool(connection.recv(65536))
    return False


if __name__ == "__main__":
    serve(int(sys.argv[1]))
