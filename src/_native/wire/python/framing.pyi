from typing import final

from crucible._native.wire.protocol import Wire

@final
class PythonWire(Wire): ...
