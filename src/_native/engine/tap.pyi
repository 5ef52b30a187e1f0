from collections.abc import Mapping
from typing import TypeAlias

from typing_extensions import Buffer

from crucible._native.engine.mailbox import Mailbox

_Identifier: TypeAlias = str | bytes | int | None

class TapCore:
    def connect(self, mailbox: Mailbox | None) -> None: ...
    def offer(
        self,
        request: Buffer,
        reply: Buffer,
        latency_us: float,
        *,
        key: _Identifier = None,
        trace_id: _Identifier = None,
    ) -> bool: ...
    def wants(self, key: _Identifier = None, opening: Buffer | None = None) -> bool: ...
    def skip(self, reason: str, opening: Buffer | None = None) -> None: ...
    def drop(self, count: int) -> None: ...
    def observe(
        self,
        request: Buffer,
        reply: Buffer,
        latency_us: float,
        answers: Mapping[str, tuple[Buffer | str, float]],
        *,
        key: _Identifier = None,
        trace_id: _Identifier = None,
    ) -> bool: ...
    @property
    def contenders(self) -> tuple[str, ...]: ...
    @property
    def capture_limit_bytes(self) -> int: ...
