from typing import NamedTuple, final

from crucible._native.core.vocabulary import Access, Reason
from crucible._native.wire.protocol import Plan, Reader, Wire

class Reading(NamedTuple):
    operation: str
    status: int
    body: bytes
    trivial: bool

@final
class Entry:
    context: bytes
    request: bytes
    reply: bytes
    requested: bool
    answered: bool
    closes: bool
    access: Access
    skip: Reason

@final
class Transcript:
    entries: list[Entry]
    stopped: str | None
    reply_ends_at_close: bool
    def __new__(cls, wire: Wire) -> Transcript: ...
    def client_sends(self, data: bytes) -> None: ...
    def server_sends(self, data: bytes) -> None: ...
    @property
    def footing(self) -> str: ...
    def replay(self) -> bytes: ...
    def server_answers_replay(self, data: bytes) -> str | None: ...
    def copy(self, entry: Entry, plan: Plan, reader: Reader) -> bytes: ...
    def read(self, entry: Entry, reader: Reader) -> Reading: ...
