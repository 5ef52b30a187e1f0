"""A real redis-server for one test, and RESP written and read by hand."""

import socket
import subprocess
from contextlib import ExitStack
from pathlib import Path
from typing import Any, Self

import hiredis
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from tests.support.sockets import LOOPBACK, Peer
from tests.support.waiting import DEADLINE_S, wait_until

MIRROR = "--mirror-writes=rewrite"
START_ATTEMPTS = 5


def packed(*commands: str | tuple[object, ...]) -> bytes:
    """A command given as a text is split at its spaces."""
    return b"".join(hiredis.pack_command(tuple(each.split()) if isinstance(each, str) else each) for each in commands)


def library_client(address: str, **options: Any) -> redis.Redis:
    """redis-py, with no retry to hide a lost connection."""
    host, _, port = address.partition(":")
    return redis.Redis(host, int(port), socket_timeout=DEADLINE_S, retry=Retry(NoBackoff(), 0), **options)


class Client(Peer):
    """Sends nothing that the test did not write. An error is returned as its text, after a minus sign."""

    def __init__(self, connection: socket.socket) -> None:
        super().__init__(connection)
        self._replies = hiredis.Reader(notEnoughData=..., replyError=lambda text: f"-{text}")

    def reply(self) -> Any:
        while (value := self._replies.gets()) is ...:
            self._receive()
            self._replies.feed(self.read(len(self._unread)))
        return value

    def pipeline(self, *commands: str | tuple[object, ...]) -> list[Any]:
        self.send(packed(*commands))
        return [self.reply() for _ in commands]

    def ask(self, command: str | tuple[object, ...]) -> Any:
        return self.pipeline(command)[0]


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as held:
        return held.getsockname()[1]


class RedisServer:
    """`ask` goes by a Unix socket, whatever the port requires."""

    program = "redis-server"

    def __init__(self, directory: Path, *options: object, password: str = "", certificate: Path | None = None) -> None:
        self._directory, self._password = directory, password
        self.socket_path = directory / "socket"
        self._options = ["--bind", LOOPBACK, "--unixsocket", self.socket_path, "--save", "", *options]
        self._options += ["--requirepass", password] if password else []
        if certificate:
            self._options += ["--port", 0, "--tls-auth-clients", "no"]
            self._options += ["--tls-cert-file", certificate, "--tls-key-file", certificate]
        self._options.append("--tls-port" if certificate else "--port")
        # Another process may take a free port before the server does.
        for _ in range(START_ATTEMPTS):
            self.port = free_port()
            if self.start():
                break
        else:
            raise AssertionError((directory / "log").read_text())
        self.address = f"{LOOPBACK}:{self.port}"
        self.url = f"{'rediss' if certificate else 'redis'}://{self.address}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> bool:
        log = self._directory / "log"
        with log.open("w") as output, ExitStack() as on_failure:
            command = [self.program, *map(str, self._options), str(self.port)]
            self._process = subprocess.Popen(command, cwd=self._directory, stdout=output, stderr=output)
            on_failure.callback(self.stop)
            wait_until(lambda: self._process.poll() or "to accept conn" in log.read_text(), "the server has started")
            on_failure.pop_all()
        return self._process.poll() is None

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()

    def url_as(self, login: str) -> str:
        return self.url.replace("//", f"//{login}@")

    def pipeline(self, *commands: str | tuple[object, ...]) -> list[Any]:
        with Client.connect(f"unix:{self.socket_path}") as client:
            if self._password:
                client.ask(("AUTH", self._password))
            return client.pipeline(*commands)

    def ask(self, command: str | tuple[object, ...]) -> Any:
        return self.pipeline(command)[0]

    def info(self, section: str) -> dict[str, str]:
        return dict(line.split(":", 1) for line in self.ask(f"INFO {section}").decode().splitlines() if ":" in line)

    def commands_run(self) -> set[str]:
        return {name.removeprefix("cmdstat_").upper() for name in self.info("commandstats")}

    def data(self) -> dict[tuple[int, bytes], object]:
        """Each key's type, its value and whether it expires, by database and name."""
        found = {}
        for database in (int(name.removeprefix("db")) for name in self.info("keyspace")):
            with Client.connect(f"unix:{self.socket_path}") as client:
                client.pipeline(("AUTH", self._password), f"SELECT {database}", "HELLO 3")
                found |= {(database, key): _content(client, key) for key in client.ask("KEYS *")}
        return found


class ValkeyServer(RedisServer):
    program = str(Path(__file__).parents[2] / "build/valkey/bin/valkey-server")


def _content(client: Client, key: bytes) -> object:
    kind, lifetime = client.pipeline(("TYPE", key), ("TTL", key))
    readings = {
        b"string": ("GET", key),
        b"list": ("LRANGE", key, 0, -1),
        b"set": ("SORT", key, "ALPHA"),
        b"hash": ("HGETALL", key),
        b"zset": ("ZRANGE", key, 0, -1, "WITHSCORES"),
        b"stream": ("XRANGE", key, "-", "+"),
    }
    return kind, client.ask(readings[kind]), lifetime >= 0
