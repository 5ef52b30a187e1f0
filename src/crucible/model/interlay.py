"""A stable address in front of one serving endpoint."""

from dataclasses import dataclass, field
from enum import Enum, auto
from ipaddress import IPv4Network, IPv6Network
from pathlib import Path
from uuid import UUID, uuid4

from crucible.model.endpoint import Address, Endpoint
from crucible.model.errors import require

MAX_DURATION_S = 3650 * 86400
MAX_THREADS = 64
MAX_ROUTES = 1000
MAX_NETWORKS = 256


def require_timeouts(*timeouts_s: float) -> None:
    require(all(0 < each <= MAX_DURATION_S for each in timeouts_s), "a timeout must be above 0, and at most ten years")


class Handling(Enum):
    NAME_ONLY = auto()
    READ = auto()
    WRITE = auto()
    EXCLUDE = auto()


@dataclass(frozen=True)
class Route:
    pattern: str
    """In the protocol's own terms, which its adapter reads."""
    handling: Handling = Handling.NAME_ONLY


@dataclass(frozen=True)
class Certificate:
    chain_file: Path
    key_file: Path


@dataclass(frozen=True)
class Timeouts:
    connect_s: float = 5
    client_s: float = 60
    """For a request's head to arrive, and for any stall in sending a body or reading a reply."""
    reply_s: float = 300
    """For any silence of the serving endpoint while it owes a reply."""
    idle_s: float = 900
    """Longer than load balancers keep their own idle connections, so that they close first."""

    def __post_init__(self) -> None:
        require_timeouts(self.connect_s, self.client_s, self.reply_s, self.idle_s)


@dataclass(frozen=True, kw_only=True)
class InterlaySpec:
    listen: Address | None
    """None for one that is embedded in gateways."""
    serving: Endpoint
    certificate: Certificate | None = None
    routes: tuple[Route, ...] = ()
    allowed_networks: tuple[IPv4Network | IPv6Network, ...] = ()
    """Empty admits anyone. A Unix socket is guarded by its file's permissions instead."""
    threads: int = 1
    max_connections: int = 20_000
    timeouts: Timeouts = Timeouts()
    uuid: UUID = field(default_factory=uuid4)

    def __post_init__(self) -> None:
        require(1 <= self.threads <= MAX_THREADS, f"an interlay has 1 to {MAX_THREADS} threads, not {self.threads}")
        require(self.max_connections > 0, "the limit on connections must be above 0")
        require(len(self.routes) <= MAX_ROUTES, f"at most {MAX_ROUTES} routes can be declared")
        require(len(self.allowed_networks) <= MAX_NETWORKS, f"at most {MAX_NETWORKS} networks can be allowed")
