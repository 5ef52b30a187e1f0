from collections.abc import Sequence
from typing import final

MAX_TOLERANCE_EXPONENT: int

@final
class Rules:
    def __new__(
        cls,
        ignore: Sequence[str] = (),
        unordered: Sequence[str] = (),
        tolerances: Sequence[tuple[str, str, str]] = (),
    ) -> Rules: ...

def canonical_path(text: str) -> str: ...
