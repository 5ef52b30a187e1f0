"""Keeps a native thread's idea of where an endpoint is in step with DNS."""

from collections.abc import Callable, Sequence
from typing import NoReturn

import trio

from crucible._native.core.vocabulary import Outcome
from crucible._native.net.remote import Remote
from crucible._native.net.tls import Tls
from crucible.adapters.dialling import METADATA_REFUSAL
from crucible.model.endpoint import Endpoint
from crucible.model.errors import InvalidArgumentError, as_invalid_argument
from crucible.runtime.addresses import SocketAddress, include_metadata_address, lead_to_one_server, resolve

REFRESH_INTERVAL_S = 2

Objection = Callable[[Sequence[SocketAddress]], str | None]
"""Why an endpoint must not be dialled at these addresses, if there is a reason."""


class Locator:
    def __init__(self, endpoint: Endpoint, objection: Objection) -> None:
        self.endpoint = endpoint
        self.addresses: list[SocketAddress] = []
        self.rivals: list[Locator] = []
        """Those that must not be where this one is. They give way before it moves."""
        self.ban: str | None = None
        """Why it must not be dialled at any address."""
        self._objection = objection
        trust = endpoint.tls
        with as_invalid_argument():
            self.remote = Remote(Tls.connecting(trust.name, trust.ca_file, trust.verify) if trust else None)

    async def look_up(self) -> None:
        # A failed look-up keeps the last answer: an outage of DNS should not become one of the service.
        self.addresses = await resolve(self.endpoint.address) or self.addresses

    def is_at(self, endpoint: Endpoint, addresses: Sequence[SocketAddress]) -> bool:
        """Whether that endpoint, at those addresses, is this one under another name."""
        return self.endpoint.scope == endpoint.scope and lead_to_one_server(self.addresses, addresses)

    def approve(self) -> None:
        """Lets the first answer be dialled, or refuses the endpoint."""
        if reason := self.publish():
            raise InvalidArgumentError(reason)

    async def refresh(self) -> None:
        await trio.sleep(REFRESH_INTERVAL_S)
        await self.look_up()
        self.publish()

    async def follow(self) -> NoReturn:
        while True:
            await self.refresh()

    def publish(self) -> str | None:
        """Lets the latest answer be dialled, or nothing at all, in which case it returns why."""
        for rival in self.rivals:
            rival.publish()
        reason = self._objection(self.addresses) or self.ban
        if include_metadata_address(self.addresses):
            reason = f"{self.endpoint.url} {METADATA_REFUSAL}"
        if reason:
            self.remote.set_addresses([], Outcome.OUTCOME_ADDRESS_REFUSED)
        else:
            self.remote.set_addresses(self.addresses)
        return reason
