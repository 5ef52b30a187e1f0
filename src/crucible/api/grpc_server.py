"""The gRPC transport: grpcio's synchronous server, on bounded pools so that a switch always gets through."""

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
from crucible.service.access import Caller
from crucible.service.catalog import METHODS, SERVICES, Method, caller_of
from crucible.service.plane import Call, Plane
from crucible.v1.scope_pb2 import SCOPE_SWITCH

ERROR_DOMAIN = "endpoint_comparison.crucible"
MAX_REQUEST_BYTES = 1 << 20
MAX_ERROR_BYTES = 1500
"""Clients refuse trailers of more than a few KiB, and would show that in place of the error."""

REQUEST_TIMEOUT_S = 5
MAX_CALLS = 64
MAX_SWITCHES = 32
MAX_STREAMS = 32
ORGANIZATIONS_SHARE = 0.75
SPARE_THREADS = 4
"""In each pool, to refuse a call too many."""

Context = grpc.ServicerContext


class Pool:
    """Threads of which no organization can take all."""

    def __init__(self, name: str, size: int) -> None:
        self.threads = ThreadPoolExecutor(size + SPARE_THREADS, name)
        self._name, self._size = name, size
        self._holders: list[str] = []
        self._lock = threading.Lock()

    @contextmanager
    def place(self, organization_uuid: str) -> Iterator[None]:
        with self._lock:
            own = self._holders.count(organization_uuid)
            if len(self._holders) >= self._size or own >= self._size * ORGANIZATIONS_SHARE:
                raise ResourceExhaustedError(f"too many {self._name} are open", f"TOO_MANY_{self._name.upper()}")
            self._holders.append(organization_uuid)
        try:
            yield
        finally:
            self._holders.remove(organization_uuid)


class GrpcServer:
    def __init__(self, plane: Plane, address: Address, certificate: Certificate | None) -> None:
        """Binds at once, and takes calls after `start`."""
        self._plane = plane
        self._health = health.HealthServicer()
        options = {
            "grpc.so_reuseport": 0,
            "grpc.max_receive_message_length": MAX_REQUEST_BYTES,
            "grpc.keepalive_time_ms": 60_000,
        }
        self._server = grpc.server(ThreadPoolExecutor(SPARE_THREADS, "health"), options=list(options.items()))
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
        calls, switches, streams = (
            Pool("calls", MAX_CALLS),
            Pool("switches", MAX_SWITCHES),
            Pool("streams", MAX_STREAMS),
        )
        for service in SERVICES:
            handlers: dict[str, grpc.RpcMethodHandler[Any, Any]] = {}
            for name in service.methods_by_name:
                method = METHODS[name]
                # Taking the request as a stream lets the key be checked before a thread waits for any message.
                if method.descriptor.server_streaming:
                    behaviour = _on(streams.threads, self._stream, streams, method)
                    handlers[name] = grpc.stream_stream_rpc_method_handler(behaviour, None, _serialized)
                else:
                    pool = switches if method.scope == SCOPE_SWITCH else calls
                    behaviour = _on(pool.threads, self._unary, pool, method)
                    handlers[name] = grpc.stream_unary_rpc_method_handler(behaviour, None, _serialized)
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.full_name, handlers)])
            self._health.set(service.full_name, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [*(service.full_name for service in SERVICES), health.SERVICE_NAME, reflection.SERVICE_NAME]
        mirror = reflection.ReflectionServicer(names)
        threads = ThreadPoolExecutor(SPARE_THREADS, "reflection")
        mirror.ServerReflectionInfo = _on(threads, mirror.ServerReflectionInfo)  # type: ignore[method-assign]
        reflection_pb2_grpc.add_ServerReflectionServicer_to_server(mirror, self._server)  # type: ignore[no-untyped-call]

    def _unary(self, pool: Pool, method: Method, requests: Iterator[bytes], context: Context) -> Any:
        try:
            with self._admitted(pool, method, context) as caller:
                return method.invoke(Call(self._plane, caller), _request(method, requests, context))
        except Exception as error:
            _abort(context, error)

    def _stream(self, pool: Pool, method: Method, requests: Iterator[bytes], context: Context) -> Iterator[Message]:
        gone = threading.Event()
        try:
            with self._admitted(pool, method, context):
                if context.add_callback(gone.set):
                    yield from method.stream(self._plane, _key(context), _request(method, requests, context), gone)
        except Exception as error:
            _abort(context, error)

    @contextmanager
    def _admitted(self, pool: Pool, method: Method, context: Context) -> Iterator[Caller]:
        caller = caller_of(self._plane, _key(context))
        caller.require_scope(method.scope)
        with pool.place(caller.organization_uuid):
            yield caller


def _on(pool: ThreadPoolExecutor, function: Callable[..., Any], *leading: object) -> Any:
    def behaviour(requests: Any, context: Context) -> Any:
        return function(*leading, requests, context)

    behaviour.experimental_thread_pool = pool  # type: ignore[attr-defined]
    return behaviour


def _serialized(message: Message) -> bytes:
    return message.SerializeToString()


def _key(context: Context) -> str:
    return bearer(str(dict(context.invocation_metadata()).get("authorization", "")))


def _request(method: Method, requests: Iterator[bytes], context: Context) -> Message:
    patience = threading.Timer(REQUEST_TIMEOUT_S, context.cancel)
    patience.start()
    try:
        request = method.request_type.FromString(next(requests))
    except (DecodeError, StopIteration, grpc.RpcError):
        raise InvalidArgumentError(f"the request is not a {method.request_type.__name__}", "BAD_REQUEST") from None
    finally:
        patience.cancel()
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
