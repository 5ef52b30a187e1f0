from collections.abc import Sequence
from typing import final

from crucible._native.engine.evidence import Batch
from crucible._native.engine.inlet import Inlet
from crucible._native.engine.lane import Lane
from crucible._native.net.reactor import Reactor
from crucible._native.wire.fields.rules import Rules
from crucible._native.wire.protocol import Reader, Wire

@final
class Shadow(Reactor):
    def __init__(
        self,
        *,
        wire: Wire,
        reader: Reader,
        rules: Rules | None,
        lanes: Sequence[Lane],
        fingerprint_key: bytes,
        sample_ratio: float,
        capture_limit_bytes: int,
    ) -> None: ...
    def open_inlet(self, budget_bytes: int, peer_count: int) -> Inlet: ...
    def is_busy(self) -> bool: ...
    def take_batch(self) -> Batch: ...
