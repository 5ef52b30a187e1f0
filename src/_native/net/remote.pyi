from collections.abc import Sequence
from typing import final

from crucible._native.core.vocabulary import Outcome
from crucible._native.net.tls import Tls

MAX_UNIX_PATH_BYTES: int

@final
class Remote:
    def __new__(cls, tls: Tls | None = None) -> Remote: ...
    def set_addresses(
        self, addresses: Sequence[str | tuple[str, int] | tuple[str, int, int, int]], why_none: Outcome = ...
    ) -> None: ...
