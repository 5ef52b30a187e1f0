"""What the runtime asks of each kind of endpoint."""

from dataclasses import dataclass
from typing import Protocol

from crucible._native.wire.protocol import Plan, Reader, Wire
from crucible.adapters.urls import EndpointUrl
from crucible.model.arena import Arena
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


class Adapter(Protocol):
    kind: str
    protocol_family: str
    version: int
    default_ports: dict[str, int]
    """By URL scheme."""
    how_to_tell_apart: str
    """Ends the message that refuses two endpoints at one address."""

    def endpoint(self, name: str, url: EndpointUrl, *, serves: bool) -> Endpoint: ...

    def check_arena(self, arena: Arena) -> None:
        """Refuses settings that make no sense for this kind."""

    def copy_plan(self, endpoint: Endpoint) -> tuple[str, int]:
        """The kind and version of the dispatch plan that it would have as a contender."""

    async def serving(self, interlay: InterlaySpec) -> Serving:
        """This and `comparing` may ask the endpoints about themselves. Their addresses have been approved."""

    async def comparing(self, interlay: InterlaySpec, serving: Serving, arena: Arena) -> Comparing: ...
