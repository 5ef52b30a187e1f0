from typing import final

from crucible._native.wire.http.routes import Routes
from crucible._native.wire.protocol import Wire

@final
class HttpWire(Wire):
    def __new__(cls, routes: Routes, own_mark: str) -> HttpWire: ...
