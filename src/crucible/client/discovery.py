"""Calls to whichever servers use a data directory."""

from collections.abc import Generator, Iterable
from contextlib import closing
from pathlib import Path
from threading import Lock

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from crucible.client.channel import GrpcTransport
from crucible.model.errors import CrucibleError, UnauthenticatedError, UnavailableError
from crucible.store.servers import ADMIN_KEY_FILE, ServerAddress, live_servers


class DataDirTransport:
    """It looks for servers at each call, and so follows one that restarts on another port."""

    def __init__(self, data_dir: Path, key: str | None, insecure: bool) -> None:
        self._data_dir, self._insecure = data_dir, insecure
        self._servers()
        self._key = key or _admin_key(data_dir)
        self._transports: dict[ServerAddress, GrpcTransport] = {}
        self._lock = Lock()

    def unary(self, method: MethodDescriptor, request: Message, timeout_s: float) -> Message:
        try:
            return self._to(self._servers()[0]).unary(method, request, timeout_s)
        except CrucibleError as error:
            if not (holder := self._holder(error)):
                raise
        return self._to(holder).unary(method, request, timeout_s)

    def stream(
        self, method: MethodDescriptor, request: Message, timeout_s: float | None
    ) -> Generator[Message, None, None]:
        has_begun = False
        try:
            with closing(self._to(self._servers()[0]).stream(method, request, timeout_s)) as responses:
                for response in responses:
                    has_begun = True
                    yield response
            return
        except CrucibleError as error:
            if has_begun or not (holder := self._holder(error)):
                raise
        yield from self._to(holder).stream(method, request, timeout_s)

    def upload(self, method: MethodDescriptor, requests: Iterable[Message], timeout_s: float | None) -> Message:
        """What has been sent cannot be sent again, so it is not referred to another server."""
        return self._to(self._servers()[0]).upload(method, requests, timeout_s)

    def close(self) -> None:
        with self._lock:
            for transport in self._transports.values():
                transport.close()

    def _servers(self) -> list[ServerAddress]:
        if servers := live_servers(self._data_dir):
            return servers
        raise UnavailableError(f"no server is running on {self._data_dir}", "NO_SERVER")

    def _holder(self, error: CrucibleError) -> ServerAddress | None:
        """The key goes only to a server that the directory itself vouches for."""
        if error.reason != "SERVED_ELSEWHERE":
            return None
        return next((each for each in self._servers() if each.grpc == error.metadata.get("server")), None)

    def _to(self, server: ServerAddress) -> GrpcTransport:
        with self._lock:
            if server not in self._transports:
                chain = server.certificate_file
                name = _certified_name(chain) if chain else None
                self._transports[server] = GrpcTransport(server.grpc, self._key, chain, self._insecure, name)
            return self._transports[server]


def _admin_key(data_dir: Path) -> str:
    path = data_dir / ADMIN_KEY_FILE
    try:
        return path.read_text(errors="replace").strip()
    except OSError as error:
        raise UnauthenticatedError(f"{path} cannot be read: {error.strerror}", "KEY_REQUIRED") from None


def _certified_name(chain_file: Path) -> str | None:
    """A server announces the address that it bound, which its certificate seldom names."""
    from cryptography import x509

    try:
        certificate = x509.load_pem_x509_certificate(chain_file.read_bytes())
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (OSError, ValueError, x509.ExtensionNotFound):
        return None
    usable = [*names.get_values_for_type(x509.DNSName), *map(str, names.get_values_for_type(x509.IPAddress))]
    return usable[0].replace("*", "any") if usable else None
