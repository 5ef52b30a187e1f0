"""Listening sockets, one for each serve thread."""

import os
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

from crucible.model.endpoint import Address, TcpAddress, UnixAddress
from crucible.model.errors import CrucibleError

BACKLOG = 4096


def open_listeners(address: Address, count: int) -> list[socket.socket]:
    try:
        listeners = (
            _unix_listeners(address, count) if isinstance(address, UnixAddress) else _tcp_listeners(address, count)
        )
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror or str(error)
        raise CrucibleError(f"cannot listen on {address}: {cause.lower()}") from None
    for listener in listeners:
        listener.setblocking(False)
    return listeners


def _tcp_listeners(address: TcpAddress, count: int) -> list[socket.socket]:
    # `localhost` is both 127.0.0.1 and ::1, and clients of the first are the more common.
    family, *_, where = min(socket.getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM))
    both_families = address.host == "::"
    first = socket.create_server(where, family=family, backlog=BACKLOG, dualstack_ipv6=both_families)
    if count == 1:
        return [first]
    # With SO_REUSEPORT the kernel spreads clients evenly over the threads. It would also let two processes share a
    # port by mistake, which the plain bind above has ruled out.
    with first:
        where = first.getsockname()
    with ExitStack() as on_failure:
        listeners = [
            on_failure.enter_context(
                socket.create_server(
                    where, family=family, backlog=BACKLOG, reuse_port=True, dualstack_ipv6=both_families
                )
            )
            for _ in range(count)
        ]
        on_failure.pop_all()
    return listeners


def _unix_listeners(address: UnixAddress, count: int) -> list[socket.socket]:
    if Path(address.path).is_socket():
        with socket.socket(socket.AF_UNIX) as probe, suppress(BlockingIOError):
            probe.setblocking(False)
            try:
                probe.connect(address.path)
            except ConnectionRefusedError:
                Path(address.path).unlink()  # Left by a process that is gone.
    first = socket.create_server(address.path, family=socket.AF_UNIX, backlog=BACKLOG)
    return [first, *(first.dup() for _ in range(count - 1))]
