from typing import final

from crucible._native.wire.protocol import Plan
from crucible._native.wire.redis.commands import CommandTable

@final
class RedisPlan(Plan):
    def __new__(cls, table: CommandTable, authentication: bytes = b"") -> RedisPlan: ...
