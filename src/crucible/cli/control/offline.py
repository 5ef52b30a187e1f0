"""Answers calls in this process, from a data directory that no server is using."""

from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import cast

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message

from crucible.service.offline import open_offline


class OfflineTransport:
    def __init__(self, data_dir: Path) -> None:
        self._resources = ExitStack()
        self._invoke = self._resources.enter_context(open_offline(data_dir))

    def unary(self, method: MethodDescriptor, request: Message, timeout_s: float) -> Message:
        return cast(Message, self._invoke(method.name, request))

    def stream(
        self, method: MethodDescriptor, request: Message, timeout_s: float | None
    ) -> Generator[Message, None, None]:
        yield from cast(Iterator[Message], self._invoke(method.name, request))

    def upload(self, method: MethodDescriptor, requests: Iterable[Message], timeout_s: float | None) -> Message:
        return cast(Message, self._invoke(method.name, iter(requests)))

    def close(self) -> None:
        self._resources.close()
