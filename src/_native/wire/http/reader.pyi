from collections.abc import Sequence
from typing import final

from crucible._native.wire.http.routes import Routes
from crucible._native.wire.protocol import Plan, Reader

@final
class HttpReader(Reader):
    def __new__(cls, routes: Routes, plans: Sequence[Plan], headers: Sequence[str] = ()) -> HttpReader: ...
    @property
    def labels(self) -> tuple[str, ...]: ...
