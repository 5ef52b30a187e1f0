from typing import final

from crucible._native.engine.inlet import Inlet
from crucible._native.engine.seats import Seats
from crucible._native.net.reactor import Reactor
from crucible._native.net.remote import Remote
from crucible._native.net.tls import Tls
from crucible._native.wire.protocol import Plan, Wire

@final
class ServeLoop(Reactor):
    def __init__(
        self,
        *,
        listener: int,
        tls: Tls | None,
        wire: Wire,
        plan: Plan,
        remote: Remote,
        seats: Seats,
        connect_timeout_s: float,
        client_timeout_s: float,
        reply_timeout_s: float,
        idle_timeout_s: float,
    ) -> None: ...
    def attach(self, inlet: Inlet | None) -> None: ...
    def drain(self) -> None: ...
    def busy_sessions(self) -> int: ...
