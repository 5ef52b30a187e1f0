from typing import final

from crucible._native.net.remote import Remote
from crucible._native.wire.protocol import Plan

@final
class Lane:
    def __init__(
        self,
        *,
        remote: Remote,
        plan: Plan,
        mirrors_writes: bool,
        max_connections: int,
        max_attempts: int,
        max_bytes: int,
        max_age_s: float,
        timeout_s: float,
        reread_after_s: float,
    ) -> None: ...
