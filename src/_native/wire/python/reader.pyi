from typing import final

from crucible._native.wire.protocol import Reader

@final
class PythonReader(Reader):
    def __new__(cls, compares_content: bool) -> PythonReader: ...
    @property
    def labels(self) -> tuple[str, ...]: ...
