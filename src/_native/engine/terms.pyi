from collections.abc import Sequence
from ipaddress import IPv4Network, IPv6Network
from typing import final

from crucible._native.net.tls import Tls

@final
class Terms:
    def __new__(
        cls,
        *,
        tls: Tls | None,
        allowed_networks: Sequence[IPv4Network | IPv6Network],
        connect_timeout_s: float,
        client_timeout_s: float,
        reply_timeout_s: float,
        idle_timeout_s: float,
    ) -> Terms: ...
