"""Calls over gRPC to one server."""

import re
from collections.abc import Generator, Iterable
from dataclasses import dataclass
from ipaddress import ip_address
from pathlib import Path
from typing import cast

import grpc
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from google.rpc import error_details_pb2, status_pb2

from crucible.model import errors
from crucible.model.errors import CrucibleError, InvalidArgumentError, require

DEFAULT_PORT = 7420
MAX_RESPONSE_BYTES = 64 << 20
TLS_HINTS = {
    "Socket closed": "if it uses TLS, put https:// before its address",
    "CERTIFICATE_VERIFY_FAILED": "give the authority that signed its certificate as the CA file",
}
ERRORS = {
    kind.status: kind for kind in vars(errors).values() if isinstance(kind, type) and issubclass(kind, CrucibleError)
}


@dataclass(frozen=True)
class Target:
    address: str
    """As gRPC spells it."""
    is_local: bool
    uses_tls: bool


def parse_target(text: str) -> Target:
    """HOST:PORT, a host or a port alone, or unix:PATH; perhaps after http:// or https://."""
    if text.startswith("unix:"):
        return Target(text, is_local=True, uses_tls=False)
    spelled = f"127.0.0.1:{text}" if text.isdigit() else text.strip()
    found = re.fullmatch(r"(?:(https?)://)?(\[[\w:.%]+\]|[\w.-]+)(?::(\d{1,5}))?/?", spelled, re.ASCII | re.IGNORECASE)
    if not found or not 0 < int(found[3] or DEFAULT_PORT) < 65536:
        raise InvalidArgumentError("the server's address is HOST:PORT or https://HOST:PORT, such as 127.0.0.1:7420")
    host = found[2].lower()
    try:
        # A connection to the wildcard address stays on this machine.
        is_local = (address := ip_address(host.strip("[]"))).is_loopback or address.is_unspecified
    except ValueError:
        is_local = host == "localhost"
    return Target(f"{host}:{found[3] or DEFAULT_PORT}", is_local, (found[1] or "").lower() == "https")


class GrpcTransport:
    def __init__(
        self, server: str, key: str | None, ca_file: Path | None, insecure: bool, tls_name: str | None = None
    ) -> None:
        target = parse_target(server)
        uses_tls = target.uses_tls or ca_file is not None
        if key and not (uses_tls or target.is_local or insecure):
            raise InvalidArgumentError(
                f"the key would reach {target.address} in plain text; use https://{target.address}", "PLAIN_TEXT_KEY"
            )
        require(not key or re.fullmatch(r"[!-~]+", key.strip()), "a key is one word of printable ASCII")
        self._address = target.address
        self._metadata = (("authorization", f"Bearer {key.strip()}"),) if key else ()
        options: list[tuple[str, object]] = [("grpc.max_receive_message_length", MAX_RESPONSE_BYTES)]
        if target.is_local:
            options.append(("grpc.enable_http_proxy", 0))
        if tls_name:
            options.append(("grpc.ssl_target_name_override", tls_name))
        if uses_tls:
            credentials = grpc.ssl_channel_credentials(_authorities(ca_file) if ca_file else None)
            self._channel = grpc.secure_channel(target.address, credentials, options)
        else:
            self._channel = grpc.insecure_channel(target.address, options)

    def unary(self, method: MethodDescriptor, request: Message, timeout_s: float) -> Message:
        send = self._channel.unary_unary(
            _path(method), type(request).SerializeToString, GetMessageClass(method.output_type).FromString
        )
        try:
            return send(request, timeout_s, self._metadata)
        except grpc.RpcError as failure:
            raise self._translated(failure, method) from None

    def stream(
        self, method: MethodDescriptor, request: Message, timeout_s: float | None
    ) -> Generator[Message, None, None]:
        send = self._channel.unary_stream(
            _path(method), type(request).SerializeToString, GetMessageClass(method.output_type).FromString
        )
        call = send(request, timeout_s, self._metadata)
        try:
            yield from call
        except grpc.RpcError as failure:
            raise self._translated(failure, method) from None
        finally:
            call.cancel()

    def upload(self, method: MethodDescriptor, requests: Iterable[Message], timeout_s: float | None) -> Message:
        kinds = GetMessageClass(method.input_type), GetMessageClass(method.output_type)
        send = self._channel.stream_unary(_path(method), kinds[0].SerializeToString, kinds[1].FromString)
        try:
            return send(iter(requests), timeout_s, self._metadata)
        except grpc.RpcError as failure:
            raise self._translated(failure, method) from None

    def close(self) -> None:
        self._channel.close()

    def _translated(self, failure: grpc.RpcError, method: MethodDescriptor) -> CrucibleError:
        status, message, info = failure.code().name, failure.details() or "", _error_info(failure)
        # Without a reason, the words are gRPC's own, which name neither the server nor the call.
        if not info.reason and status == "UNAVAILABLE":
            message = f"the server at {self._address} is out of reach: {message.rpartition('last error: ')[2]}"
            message += next((f"; {hint}" for sign, hint in TLS_HINTS.items() if sign in message), "")
        elif not info.reason:
            message = f"{method.name} at {self._address} failed: {message or status}"
        error = ERRORS.get(status, CrucibleError)(message, info.reason or status)
        error.status, error.metadata = status, dict(info.metadata)
        return error


def _path(method: MethodDescriptor) -> str:
    return f"/{method.containing_service.full_name}/{method.name}"


def _authorities(ca_file: Path) -> bytes:
    try:
        pem = ca_file.read_bytes()
    except OSError as error:
        raise InvalidArgumentError(f"{ca_file} cannot be read: {error.strerror}") from None
    require(b"-----BEGIN CERTIFICATE-----" in pem, f"{ca_file} holds no PEM certificate")
    return pem


def _error_info(failure: grpc.RpcError) -> error_details_pb2.ErrorInfo:
    info = error_details_pb2.ErrorInfo()
    for name, value in cast(Iterable[tuple[str, bytes]], failure.trailing_metadata() or ()):
        if name == "grpc-status-details-bin":
            for detail in status_pb2.Status.FromString(value).details:
                detail.Unpack(info)
    return info
