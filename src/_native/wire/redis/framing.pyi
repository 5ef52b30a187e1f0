from typing import final

from crucible._native.wire.protocol import Wire
from crucible._native.wire.redis.commands import CommandTable

@final
class RedisWire(Wire):
    def __new__(cls, table: CommandTable) -> RedisWire: ...
