from collections.abc import Sequence
from typing import NamedTuple, final

from crucible._native.engine.evidence import Batch
from crucible._native.engine.inlet import Inlet
from crucible._native.engine.lane import Lane
from crucible._native.engine.mailbox import Mailbox
from crucible._native.net.reactor import Reactor
from crucible._native.wire.fields.rules import Rules
from crucible._native.wire.protocol import Reader, Wire

class LaneProgress(NamedTuple):
    has_marked_work: bool
    has_writes: bool
    is_answering: bool
    is_failing: bool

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
    def attach_mailbox(
        self,
        mailbox: Mailbox,
        run_token: bytes,
        names: tuple[str, ...],
        openings: tuple[tuple[bytes, ...], tuple[bytes, ...]],
    ) -> None: ...
    def detach_mailbox(self, mailbox: Mailbox, *, producer_is_gone: bool = False, suspend: bool = False) -> None: ...
    def note_unclean_shutdown(self) -> None: ...
    def set_paused(self, paused: bool) -> None: ...
    def mark(self) -> None: ...
    def progress(self) -> list[LaneProgress]: ...
    def close_lane(self, index: int) -> None: ...
    def is_busy(self) -> bool: ...
    def take_batch(self) -> Batch: ...
