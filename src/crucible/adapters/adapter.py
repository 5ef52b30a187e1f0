"""What the runtime asks of each kind of endpoint."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from typing import Protocol

from crucible._native.wire.protocol import Plan, Reader, Wire
from crucible.adapters.urls import EndpointUrl
from crucible.model.arena import Arena
from crucible.model.checks import Check, Readiness
from crucible.model.endpoint import Endpoint
from crucible.model.interlay import InterlaySpec


@dataclass(frozen=True)
class DispatchPlan:
    native: Plan
    kind: str
    """`identity`, or the name of the rewrite."""
    version: int


@dataclass(frozen=True, kw_only=True)
class Serving:
    wire: Wire
    plan: DispatchPlan
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True)
class Comparing:
    plans: tuple[DispatchPlan, ...]
    """One for each contender."""
    reader: Reader
    declared_names: tuple[str, ...]
    warnings: tuple[str, ...] = ()
    objections: Mapping[str, str] = field(default_factory=dict)
    """Why a contender must be sent nothing, by its name."""


class Handover(Protocol):
    """What is asked while clients are held, on connections that were prepared before."""

    async def catch_up(self) -> None:
        """Waits until a replica has all that the serving endpoint has now. Raises ProbeError if it never will."""

    async def readiness(self, after_hook: bool) -> list[Check]:
        """The last word on whether the selected endpoint can serve."""


class Adapter(Protocol):
    kind: str
    protocol_family: str
    version: int
    default_ports: dict[str, int]
    """By URL scheme."""
    forwards_credentials: bool
    """Whether a contender can opt in to the clients' credentials."""
    how_to_tell_apart: str
    """Ends the message that refuses two endpoints at one address."""

    def endpoint(self, name: str, url: EndpointUrl, *, serves: bool) -> Endpoint: ...

    def check_arena(self, arena: Arena) -> None:
        """Refuses settings that make no sense for this kind."""

    def openings(self, interlay: InterlaySpec) -> tuple[tuple[bytes, ...], tuple[bytes, ...]]:
        """How requests begin that are surely reads, and surely writes, so that a tap can tell without parsing."""

    def copy_plan(self, endpoint: Endpoint) -> tuple[str, int]:
        """The kind and version of the dispatch plan that it would have as a contender."""

    async def serving(self, interlay: InterlaySpec) -> Serving:
        """This and `comparing` may ask the endpoints about themselves. Their addresses have been approved."""

    async def comparing(self, interlay: InterlaySpec, serving: Serving, arena: Arena) -> Comparing: ...

    def rerouted(self, interlay: InterlaySpec, serving: Serving) -> Serving:
        """Under the interlay's new routes, without asking the endpoint again."""

    async def health(self, endpoint: Endpoint) -> list[Check]:
        """Of an endpoint on its own. Nothing that is sent has an effect."""

    async def readiness(
        self, interlay: InterlaySpec, serving: Serving, endpoint: Endpoint, *, has_hook: bool
    ) -> Readiness:
        """Its health, and whether it could take over."""

    async def open_relay(self, interlay: InterlaySpec, serving: Serving, endpoint: Endpoint) -> Check:
        """Whether clients would keep exactly their rights. The serving endpoint may be dead."""

    def open_handover(
        self, interlay: InterlaySpec, endpoint: Endpoint, *, replicates: bool
    ) -> AbstractAsyncContextManager[Handover]:
        """Raises ProbeError if the endpoint cannot be reached."""
