"""What the generated methods stand on: a transport, and the deadline of each call."""

from collections.abc import Callable, Generator, Iterable
from typing import Protocol, TypeVar, cast

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from crucible.model.errors import as_invalid_argument

DEFAULT_TIMEOUT_S = 60
DRAINING_TIMEOUT_S = 900
DRAINING_METHODS = frozenset(
    {"CompleteRun", "RollBackRun", "ForceFailover", "StopRun", "UpdateInterlay", "DeleteInterlay"}
)
"""They wait for work in flight, and some for the operator's hook."""

Response = TypeVar("Response", bound=Message)


class Transport(Protocol):
    """Raises the errors of crucible.model.errors."""

    def unary(self, method: MethodDescriptor, request: Message, timeout_s: float) -> Message: ...

    def stream(
        self, method: MethodDescriptor, request: Message, timeout_s: float | None
    ) -> Generator[Message, None, None]:
        """Closing the generator ends the call."""

    def upload(self, method: MethodDescriptor, requests: Iterable[Message], timeout_s: float | None) -> Message: ...

    def close(self) -> None: ...


class Calls:
    def __init__(self, transport: Transport, timeout_s: float | None) -> None:
        self._transport, self._timeout_s = transport, timeout_s

    def _unary(self, name: str, build: Callable[[], Message], _: type[Response], timeout_s: float | None) -> Response:
        default_s = DRAINING_TIMEOUT_S if name in DRAINING_METHODS else DEFAULT_TIMEOUT_S
        chosen_s = next(each for each in (timeout_s, self._timeout_s, default_s) if each is not None)
        return cast(Response, self._transport.unary(*_prepared(name, build), chosen_s))

    def _stream(
        self, name: str, build: Callable[[], Message], _: type[Response], timeout_s: float | None
    ) -> Generator[Response, None, None]:
        return cast(Generator[Response, None, None], self._transport.stream(*_prepared(name, build), timeout_s))

    def _upload(
        self, name: str, kind: type[Message], requests: Iterable[Message], _: type[Response], timeout_s: float | None
    ) -> Response:
        return cast(Response, self._transport.upload(_prepared(name, kind)[0], requests, timeout_s))


def _prepared(name: str, build: Callable[[], Message]) -> tuple[MethodDescriptor, Message]:
    with as_invalid_argument():
        request = build()
    (service,) = request.DESCRIPTOR.file.services_by_name.values()
    return cast(MethodDescriptor, service.methods_by_name[name]), request
