"""Where a server keeps things, and where its API listens."""

from dataclasses import dataclass, field
from pathlib import Path

from crucible.model.endpoint import Address, TcpAddress
from crucible.model.interlay import Certificate

ANY_PORT = TcpAddress("127.0.0.1", 0)


@dataclass(frozen=True)
class Storage:
    data_dir: Path
    control_url: str | None = field(default=None, repr=False)
    evidence_url: str | None = field(default=None, repr=False)
    disk_budget_bytes: int | None = None


@dataclass(frozen=True)
class ApiSettings:
    grpc: Address = ANY_PORT
    http: Address = ANY_PORT
    certificate: Certificate | None = None
