"""The gRPC transport: grpcio's synchronous server, on three bounded pools so that a switch always gets through."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, NoReturn

import grpc
from google.protobuf.message import DecodeError, Message
from google.rpc import error_details_pb2, status_pb2
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection, reflection_pb2_grpc
from grpc_status import rpc_status

from crucible.api.errors import as_shown, bearer
from crucible.model.endpoint import Address
from crucible.model.errors import CrucibleError, DeadlineExceededError, InvalidArgumentError, ResourceExhaustedError
from crucible.model.interlay import Certificate
from crucible.service.catalog import METHODS, SERVICES, Method, caller_of
from crucible.service.plane import Call, Plane
from crucible.v1.scope_pb2 import SCOPE_SWITCH

ERROR_DOMAIN = "endpoint_comparison.crucible"
MAX_REQUEST_BYTES = 1 << 20
MAX_ERROR_BYTES = 1500
"""Clients refuse trailers of more than a few KiB, and would show that in place of the error."""

CALL_THREADS = 16
SWITCH_THREADS = 16
MAX_STREAMS = 32
MAX_STREAMS_OF_AN_ORGANIZATION = 24
REFLECTION_THREADS = 4

Context = grpc.ServicerContext


class GrpcServer:
    def __init__(self, plane: Plane, address: Address, certificate: Certificate | None) -> None:
        """Binds at once, and takes calls after `start`."""
        self._plane = plane
        self._streams: list[str] = []
        self._streams_lock = threading.Lock()
        self._health = health.HealthServicer()
        options = {
            "grpc.so_reuseport": 0,
            "grpc.max_receive_message_length": MAX_REQUEST_BYTES,
            "grpc.keepalive_time_ms": 60_000,
        }
        self._server = grpc.server(ThreadPoolExecutor(CALL_THREADS, "call"), options=list(options.items()))
        self._add_services()
        try:
            if certificate:
                pair = certificate.key_file.read_bytes(), certificate.chain_file.read_bytes()
                self.port = self._server.add_secure_port(str(address), grpc.ssl_server_credentials([pair]))
            else:
                self.port = self._server.add_insecure_port(str(address))
        except RuntimeError:
            raise CrucibleError(f"cannot listen on {address} for gRPC: the address is in use, or is not ours") from None

    def start(self) -> None:
        self._server.start()

    def stop(self, grace_s: float) -> None:
        self._health.enter_graceful_shutdown()
        self._server.stop(grace_s).wait()

    def _add_services(self) -> None:
        # The spare threads are there to refuse a stream too many.
        streams, switches = ThreadPoolExecutor(MAX_STREAMS + 4, "stream"), ThreadPoolExecutor(SWITCH_THREADS, "switch")
        for service in SERVICES:
            handlers: dict[str, grpc.RpcMethodHandler[Any, Any]] = {}
            for name in service.methods_by_name:
                method = METHODS[name]
                # Taking the request as a stream lets the key be checked before a thread waits for any message.
                if method.descriptor.server_streaming:
                    behaviour = _on(streams, self._stream, method)
                    handlers[name] = grpc.stream_stream_rpc_method_handler(behaviour, None, _serialized)
                else:
                    behaviour = _on(switches if method.scope == SCOPE_SWITCH else None, self._unary, method)
                    handlers[name] = grpc.stream_unary_rpc_method_handler(behaviour, None, _serialized)
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.full_name, handlers)])
            self._health.set(service.full_name, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [*(service.full_name for service in SERVICES), health.SERVICE_NAME, reflection.SERVICE_NAME]
        mirror = reflection.ReflectionServicer(names)
        pool = ThreadPoolExecutor(REFLECTION_THREADS, "reflection")
        mirror.ServerReflectionInfo = _on(pool, mirror.ServerReflectionInfo)  # type: ignore[method-assign]
        reflection_pb2_grpc.add_ServerReflectionServicer_to_server(mirror, self._server)  # type: ignore[no-untyped-call]

    def _unary(self, method: Method, requests: Iterator[bytes], context: Context) -> Any:
        try:
            caller_of(self._plane, _key(context))
            request = _request(method, requests, context)
            # Again, since the request may have been a long time coming.
            return method.invoke(Call(self._plane, caller_of(self._plane, _key(context))), request)
        except Exception as error:
            _abort(context, error)

    def _stream(self, method: Method, requests: Iterator[bytes], context: Context) -> Iterator[Message]:
        gone = threading.Event()
        try:
            with self._stream_place(caller_of(self._plane, _key(context)).organization_uuid):
                if context.add_callback(gone.set):
                    yield from method.stream(self._plane, _key(context), _request(method, requests, context), gone)
        except Exception as error:
            _abort(context, error)

    @contextmanager
    def _stream_place(self, organization_uuid: str) -> Iterator[None]:
        with self._streams_lock:
            own = self._streams.count(organization_uuid)
            if len(self._streams) >= MAX_STREAMS or own >= MAX_STREAMS_OF_AN_ORGANIZATION:
                raise ResourceExhaustedError("too many watches and exports are open", "TOO_MANY_STREAMS")
            self._streams.append(organization_uuid)
        try:
            yield
        finally:
            self._streams.remove(organization_uuid)


def _on(pool: ThreadPoolExecutor | None, function: Callable[..., Any], *leading: object) -> Any:
    def behaviour(requests: Any, context: Context) -> Any:
        return function(*leading, requests, context)

    behaviour.experimental_thread_pool = pool  # type: ignore[attr-defined]
    return behaviour


def _serialized(message: Message) -> bytes:
    return message.SerializeToString()


def _key(context: Context) -> str:
    return bearer(str(dict(context.invocation_metadata()).get("authorization", "")))


def _request(method: Method, requests: Iterator[bytes], context: Context) -> Message:
    try:
        request = method.request_type.FromString(next(requests))
    except (DecodeError, StopIteration, grpc.RpcError):
        raise InvalidArgumentError(f"the request is not a {method.request_type.__name__}", "BAD_REQUEST") from None
    if not context.is_active() or context.time_remaining() == 0:
        raise DeadlineExceededError("the deadline passed before the call began")
    return request


def _abort(context: Context, cause: Exception) -> NoReturn:
    error = as_shown(cause)
    code = grpc.StatusCode[error.status].value[0]
    status = status_pb2.Status(
        code=code, message=str(error).encode(errors="replace")[:MAX_ERROR_BYTES].decode(errors="ignore")
    )
    status.details.add().Pack(
        error_details_pb2.ErrorInfo(reason=error.reason, domain=ERROR_DOMAIN, metadata=error.metadata)
    )
    context.abort_with_status(rpc_status.to_status(status))
