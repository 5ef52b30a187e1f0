"""What every use case works with. The service is synchronous, so a caller that goes away never splits a change."""

import threading
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from pathlib import Path

from crucible.model.declaration import HookSpec
from crucible.model.errors import UnavailableError
from crucible.model.rates import Rates
from crucible.runtime.node import Node
from crucible.service.access import Caller, authenticate
from crucible.service.stations import Stations
from crucible.store.control.database import ControlStore
from crucible.store.control.records import Transaction
from crucible.store.control.vault import Vault
from crucible.store.protocol import EvidenceStore


@dataclass
class Plane:
    data_dir: Path
    control: ControlStore
    vault: Vault
    evidence: EvidenceStore
    stations: Stations
    live: Node | None = None
    """None where a data directory is opened without serving it."""
    hooks: dict[str, HookSpec] = field(default_factory=dict)
    """By interlay uuid. They come from the config file alone, and are never stored."""
    capture_rates: Rates = field(default_factory=Rates)
    starting: threading.Lock = field(default_factory=threading.Lock)
    """Keeps the supervisor from interlays that are claimed and not yet up."""

    @property
    def node(self) -> Node:
        if self.live is None:
            raise UnavailableError("no server is running on this data directory: start `crucible serve`", "NO_SERVER")
        return self.live

    def caller_of(self, key: str) -> Caller:
        with self.control.reading(None) as transaction:
            return authenticate(transaction, key)


@dataclass(frozen=True)
class Call:
    plane: Plane
    caller: Caller
    gone: threading.Event = field(default_factory=threading.Event)
    """Set when nobody waits for the answer any more."""
    key: str = field(default="", repr=False)

    def again(self) -> "Call":
        """With what its key and its member may do now."""
        return replace(self, caller=self.plane.caller_of(self.key)) if self.key else self

    def reading(self) -> AbstractContextManager[Transaction]:
        return self.plane.control.reading(self.caller.organization_uuid)

    def writing(self) -> AbstractContextManager[Transaction]:
        return self.plane.control.writing(self.caller.organization_uuid)
