"""Keeps a native thread's idea of where an endpoint is in step with DNS."""

from collections.abc import Callable, Sequence
from typing import NoReturn

import trio

from crucible._native.core.vocabulary import Outcome
from crucible._native.net.remote import Remote
from crucible._native.net.tls import Tls
from crucible.model.endpoint import Endpoint
from crucible.model.errors import InvalidArgumentError, as_invalid_argument
from crucible.runtime.addresses import SocketAddress, resolve

REFRESH_INTERVAL_S = 2

Objection = Callable[[Sequence[SocketAddress]], str | None]
"""Why an endpoint must not be dialled at these addresses, if there is a reason."""


class Locator:
    def __init__(self, endpoint: Endpoint, objection: Objection) -> None:
        self.endpoint = endpoint
        self.addresses: list[SocketAddress] = []
        self.rivals: list[Locator] = []
        """Those that must not be where this one is. They give way before it moves."""
        self._objection = objection
        trust = endpoint.tls
        with as_invalid_argument():
            self.remote = Remote(Tls.connecting(trust.name, trust.ca_file, trust.verify) if trust else None)

    async def look_up(self) -> None:
        # A failed look-up keeps the last answer: an outage of DNS should not become one of the service.
        self.addresses = await resolve(self.endpoint.address) or self.addresses

    def approve(self) -> None:
        """Lets the first answer be dialled, or refuses the endpoint."""
        if reason := self._publish():
            raise InvalidArgumentError(reason)

    async def follow(self) -> NoReturn:
        while True:
            await trio.sleep(REFRESH_INTERVAL_S)
            await self.look_up()
            self._publish()

    def _publish(self) -> str | None:
        for rival in self.rivals:
            rival._publish()
        reason = self._objection(self.addresses)
        if reason:
            self.remote.set_addresses([], Outcome.OUTCOME_ADDRESS_REFUSED)
        else:
            self.remote.set_addresses(self.addresses)
        return reason
