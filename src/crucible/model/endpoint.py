"""A service that can be served from or compared, and the addresses that reach it."""

from dataclasses import dataclass, field
from pathlib import Path
from uuid import UUID, uuid4


@dataclass(frozen=True)
class TcpAddress:
    host: str
    port: int

    def __str__(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"


@dataclass(frozen=True)
class UnixAddress:
    path: str

    def __str__(self) -> str:
        return f"unix:{self.path}"


Address = TcpAddress | UnixAddress


@dataclass(frozen=True)
class TlsTrust:
    """What an endpoint's certificate is checked against."""

    name: str
    ca_file: Path | None = None
    verify: bool = True


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    name: str
    kind: str
    address: Address | None
    """None for one that lives in the gateway's own process, and is never dialled."""
    tls: TlsTrust | None
    url: str
    """Without credentials, and so fit to show and to store."""
    scope: str
    """What tells this endpoint from others at the same address, such as a path prefix."""
    uuid: UUID = field(default_factory=uuid4)
