from collections.abc import Sequence
from typing import final

@final
class CredentialNames:
    def __new__(cls, patterns: Sequence[tuple[str, bool]]) -> CredentialNames: ...
    def __contains__(self, name: str, /) -> bool: ...
