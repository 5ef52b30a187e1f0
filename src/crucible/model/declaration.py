"""What a config file says should exist. A field that refers to another resource holds its name."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from crucible.v1 import arena_pb2, endpoint_pb2, interlay_pb2, webhook_pb2


@dataclass(frozen=True)
class HookSpec:
    command: tuple[str, ...]
    timeout_s: float = 30


@dataclass(frozen=True, kw_only=True)
class Declaration:
    endpoints: tuple[endpoint_pb2.Endpoint, ...] = ()
    interlays: tuple[interlay_pb2.Interlay, ...] = ()
    arenas: tuple[arena_pb2.Arena, ...] = ()
    running: tuple[str, ...] = ()
    """The names of the arenas that should have a run."""
    webhooks: tuple[webhook_pb2.Webhook, ...] = ()
    hooks: Mapping[str, HookSpec] = field(default_factory=dict)
    """By the interlay's name."""
