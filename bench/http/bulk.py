"""Both ends of a very large body. Each receiver pauses first, so a proxy without backpressure would swell."""

import sys
import time
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BufferedIOBase

from bench.processes import LOOPBACK, BenchError

CHUNK = bytes(1_000_000)
PAUSE_S = 0.5
TIMEOUT_S = 60


class Handler(BaseHTTPRequestHandler):
    """GET /N answers with N bytes. PUT answers with the number of bytes that it got."""

    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        size_bytes = int(self.path[1:])
        self._send_head(size_bytes)
        self.wfile.writelines(_chunks(size_bytes))

    def do_PUT(self) -> None:
        count = str(sum(_receive(self.rfile, int(self.headers["Content-Length"])))).encode()
        self._send_head(len(count))
        self.wfile.write(count)

    def _send_head(self, size_bytes: int) -> None:
        self.send_response(200)
        self.send_header("Content-Length", str(size_bytes))
        self.end_headers()


def download(port: int, size_bytes: int) -> Iterator[None]:
    """Yields after each chunk, as `upload` does."""
    with closing(HTTPConnection(LOOPBACK, port, timeout=TIMEOUT_S)) as connection:
        connection.request("GET", f"/{size_bytes}")
        arrived = 0
        for count in _receive(connection.getresponse(), size_bytes):
            arrived += count
            yield
        _require_whole(str(arrived), size_bytes)


def upload(port: int, size_bytes: int) -> Iterator[None]:
    with closing(HTTPConnection(LOOPBACK, port, timeout=TIMEOUT_S)) as connection:
        connection.request("PUT", "/", headers={"Content-Length": str(size_bytes)})
        for chunk in _chunks(size_bytes):
            connection.send(chunk)
            yield
        _require_whole(connection.getresponse().read(100).decode(errors="replace"), size_bytes)


def _chunks(size_bytes: int) -> Iterator[bytes]:
    return (CHUNK[: size_bytes - sent] for sent in range(0, size_bytes, len(CHUNK)))


def _receive(stream: BufferedIOBase, size_bytes: int) -> Iterator[int]:
    time.sleep(PAUSE_S)
    while size_bytes and (count := len(stream.read(min(size_bytes, len(CHUNK))))):
        size_bytes -= count
        yield count


def _require_whole(arrived: str, size_bytes: int) -> None:
    if arrived != str(size_bytes):
        raise BenchError(f"a body of {size_bytes} bytes did not pass whole: the receiver says {arrived!r}")


if __name__ == "__main__":
    ThreadingHTTPServer((LOOPBACK, int(sys.argv[1])), Handler).serve_forever()
