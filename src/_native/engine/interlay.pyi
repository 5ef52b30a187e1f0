from typing import final

from crucible._native.engine.holds import Holder
from crucible._native.engine.inlet import Inlet
from crucible._native.engine.seats import Seats
from crucible._native.engine.terms import Terms
from crucible._native.net.remote import Remote
from crucible._native.wire.protocol import Plan, Wire

@final
class ServeLoop(Holder):
    def __init__(
        self, *, listener: int, terms: Terms, wire: Wire, plan: Plan, remote: Remote, seats: Seats
    ) -> None: ...
    def set_terms(self, terms: Terms) -> None: ...
    def attach(self, inlet: Inlet | None) -> None: ...
    def drain(self) -> None: ...
    def busy_sessions(self) -> int: ...
