"""The snapshot of a run that its evidence is read against. It holds no credential and nothing from traffic."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from uuid import UUID


class Semantics(StrEnum):
    CANONICAL = "canonical"
    OUTCOME_ONLY = "outcome_only"


@dataclass(frozen=True)
class TargetRecord:
    name: str
    endpoint_uuid: UUID
    address: str
    """The endpoint's URL, without credentials."""
    dispatch_plan: str
    """`identity`, or the name of the rewrite that its requests get."""
    dispatch_plan_version: int
    mirror_writes: bool = False
    forward_credentials: bool = False


@dataclass(frozen=True)
class RunRecord:
    run_uuid: UUID
    arena_uuid: UUID
    interlay_uuid: UUID
    organization_uuid: UUID
    started_at: datetime
    node: str
    listener: str
    connection_mode: str
    endpoint_kind: str
    protocol_family: str
    adapter_id: str
    adapter_version: int
    semantics: Semantics
    sample_ratio: float
    retention_days: int
    targets: tuple[TargetRecord, ...]
    """The serving endpoint, then the contenders. Evidence refers to a target by its position here."""
    declared_names: tuple[str, ...]
    """Operations and paths that may be stored: the protocol's vocabulary, and what the operator declared or pinned."""
    pin_learned_names: bool
    """The operator has said that every name learned from this traffic may be stored."""
    fingerprint_key: bytes = field(repr=False)
    earlier_starts: int = 0
    """How often the run was started before. Any of those that the evidence store never heard of is a gap."""

    @property
    def retention_us(self) -> int:
        return self.retention_days * 86_400_000_000
