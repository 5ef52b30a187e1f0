from typing import final

from crucible._native.wire.fields.rules import Rules

@final
class Comparer:
    def __new__(cls, rules: Rules) -> Comparer: ...
