from typing import final

from crucible._native.wire.protocol import Reader
from crucible._native.wire.redis.commands import CommandTable

@final
class RedisReader(Reader):
    def __new__(cls, table: CommandTable) -> RedisReader: ...
    @property
    def labels(self) -> tuple[str, ...]: ...
