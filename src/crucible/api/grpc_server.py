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
from crucible.api.pools import SPARE_THREADS, DaemonThreads, Pool
from crucible.model.endpoint import Address
from crucible.model.errors import CrucibleError, DeadlineExceededError, InvalidArgumentError
from crucible.model.interlay import Certificate
from crucible.service.catalog import METHODS, SERVICES, Method
from crucible.service.plane import Call, Plane
from crucible.v1.scope_pb2 import SCOPE_CAPTURE, SCOPE_SWITCH

ERROR_DOMAIN = "endpoint_comparison.crucible"
MAX_REQUEST_BYTES = 4 << 20
MAX_ERROR_BYTES = 1500
"""Clients refuse trailers of more than a few KiB, and would show that in place of the error."""

REQUEST_TIMEOUT_S = 5
MAX_CALLS = 64
MAX_SWITCHES = 32
MAX_STREAMS = 32
MAX_CAPTURES = 128

Context = grpc.ServicerContext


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
        self._threads = [DaemonThreads(SPARE_THREADS, "health")]
        self._server = grpc.server(self._threads[0], options=list(options.items()))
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
        for threads in self._threads:
            threads.shutdown()

    def _add_services(self) -> None:
        calls, switches, streams = (
            Pool("calls", MAX_CALLS),
            Pool("switches", MAX_SWITCHES),
            Pool("streams", MAX_STREAMS),
        )
        captures = Pool("captures", MAX_CAPTURES)
        own_pools: dict[int, Pool] = {SCOPE_SWITCH: switches, SCOPE_CAPTURE: captures}
        for service in SERVICES:
            handlers: dict[str, grpc.RpcMethodHandler[Any, Any]] = {}
            for name in service.methods_by_name:
                method = METHODS[name]
                # Taking the request as a stream lets the key be checked before a thread waits for any message.
                if method.descriptor.server_streaming:
                    behaviour = _on(streams.threads, self._stream, streams, method)
                    handlers[name] = grpc.stream_stream_rpc_method_handler(behaviour, None, _serialized)
                else:
                    pool = own_pools.get(method.scope, calls)
                    behaviour = _on(pool.threads, self._unary, pool, method)
                    handlers[name] = grpc.stream_unary_rpc_method_handler(behaviour, None, _serialized)
            self._server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service.full_name, handlers)])
            self._health.set(service.full_name, health_pb2.HealthCheckResponse.SERVING)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, self._server)
        names = [*(service.full_name for service in SERVICES), health.SERVICE_NAME, reflection.SERVICE_NAME]
        mirror = reflection.ReflectionServicer(names)
        threads = DaemonThreads(SPARE_THREADS, "reflection")
        self._threads += [threads, *(pool.threads for pool in (calls, switches, streams, captures))]
        mirror.ServerReflectionInfo = _on(threads, mirror.ServerReflectionInfo)  # type: ignore[method-assign]
        reflection_pb2_grpc.add_ServerReflectionServicer_to_server(mirror, self._server)  # type: ignore[no-untyped-call]

    def _unary(self, pool: Pool, method: Method, requests: Iterator[bytes], context: Context) -> Any:
        try:
            with self._admitted(pool, method, context) as call:
                if method.descriptor.client_streaming:
                    return method.invoke(call, _requests(method, requests))
                return method.invoke(call, _request(method, requests, context))
        except Exception as error:
            _abort(context, error)

    def _stream(self, pool: Pool, method: Method, requests: Iterator[bytes], context: Context) -> Iterator[Message]:
        try:
            with self._admitted(pool, method, context) as call:
                if context.add_callback(call.gone.set):
                    yield from method.stream(call, _request(method, requests, context))
        except Exception as error:
            _abort(context, error)

    @contextmanager
    def _admitted(self, pool: Pool, method: Method, context: Context) -> Iterator[Call]:
        key = bearer(str(dict(context.invocation_metadata()).get("authorization", "")))
        caller = self._plane.caller_of(key)
        caller.require_scope(method.scope)
        with pool.place(caller.organization_uuid):
            yield Call(self._plane, caller, key=key)


def _on(pool: ThreadPoolExecutor, function: Callable[..., Any], *leading: object) -> Any:
    def behaviour(requests: Any, context: Context) -> Any:
        return function(*leading, requests, context)

    behaviour.experimental_thread_pool = pool  # type: ignore[attr-defined]
    return behaviour


def _serialized(message: Message) -> bytes:
    return message.SerializeToString()


def _requests(method: Method, requests: Iterator[bytes]) -> Iterator[Message]:
    try:
        yield from map(method.request_type.FromString, requests)
    except (DecodeError, grpc.RpcError):
        raise InvalidArgumentError(f"the request is not a {method.request_type.__name__}", "BAD_REQUEST") from None


def _request(method: Method, requests: Iterator[bytes], context: Context) -> Message:
    patience = threading.Timer(REQUEST_TIMEOUT_S, context.cancel)
    patience.daemon = True
    patience.start()
    try:
        request = next(_requests(method, requests), None)
    finally:
        patience.cancel()
    if request is None:
        raise InvalidArgumentError("the call has no request", "BAD_REQUEST")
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
