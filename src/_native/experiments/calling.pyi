from collections.abc import Callable, Iterable
from typing import Any, final

from crucible._native.experiments.lanes import Call, Lineup

@final
class Gate:
    serving: Callable[..., Any]
    lineup: Lineup | None
    def __new__(
        cls,
        *,
        tap: object,
        serving: Callable[..., Any],
        key_of: Callable[..., object] | None,
        shared: Iterable[tuple[int, str]],
        line_up: Callable[[], Lineup],
        complain: Callable[[str, BaseException], None],
    ) -> Gate: ...
    def begin(self, positional: tuple[object, ...], named: dict[str, Any]) -> Call | None: ...
    def returned(self, call: Call, value: object) -> None: ...
    def raised(self, call: Call, served_error: BaseException) -> None: ...
    def serve(self, positional: tuple[object, ...], named: dict[str, Any]) -> Any: ...
