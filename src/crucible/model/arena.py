"""The plan for a comparison: the contenders, the rules and the limits."""

import re
from collections import Counter
from dataclasses import dataclass, field
from uuid import UUID, uuid4

from crucible._native.core.vocabulary import MAX_CONTENDERS
from crucible.model.endpoint import Endpoint
from crucible.model.errors import require
from crucible.model.interlay import MAX_DURATION_S, require_timeouts
from crucible.model.run import Semantics

MIB = 1 << 20
MAX_CAPTURE_BYTES = 256 * MIB
MAX_CONCURRENCY = 4096
MAX_QUEUE = 1_000_000
SERVING_NAME = "serving"


@dataclass(frozen=True)
class Contender:
    endpoint: Endpoint
    mirror_writes: bool = False
    forward_credentials: bool = False

    def __post_init__(self) -> None:
        name = self.endpoint.name
        require(
            re.fullmatch(r"\w[\w.-]{0,62}", name),
            f"a contender's name has 1 to 63 letters, digits, dots, dashes or underscores, unlike {name!r}",
        )
        require(name != SERVING_NAME, f"a contender cannot be named {SERVING_NAME!r}, which is production's name")


@dataclass(frozen=True)
class Tolerance:
    """Two numbers at `path` match if they differ by at most absolute + relative * |served|. Amounts are decimals."""

    path: str
    absolute: str = "0"
    relative: str = "0"


@dataclass(frozen=True)
class NoiseRules:
    ignore: tuple[str, ...] = ()
    unordered: tuple[str, ...] = ()
    tolerances: tuple[Tolerance, ...] = ()

    @property
    def paths(self) -> tuple[str, ...]:
        return (*self.ignore, *self.unordered, *(tolerance.path for tolerance in self.tolerances))


@dataclass(frozen=True)
class Limits:
    capture_bytes: int = 8 * MIB
    """Of a request, of a reply, and of a reply once decompressed."""
    concurrency: int = 64
    """Connections to each contender."""
    queue_requests: int = 10_000
    """In each contender's lane."""
    queue_age_s: float = 30
    timeout_s: float = 5
    """How much longer than production a contender may take."""
    reread_after_s: float = 1
    """0 counts a mismatch without reading it again."""

    def __post_init__(self) -> None:
        require(
            0 < self.capture_bytes <= MAX_CAPTURE_BYTES, f"the capture limit is 1 B to {MAX_CAPTURE_BYTES // MIB} MiB"
        )
        require(
            0 < self.concurrency <= MAX_CONCURRENCY, f"concurrency is 1 to {MAX_CONCURRENCY}, not {self.concurrency}"
        )
        require(0 < self.queue_requests <= MAX_QUEUE, f"a queue holds 1 to {MAX_QUEUE:,} requests")
        require_timeouts(self.timeout_s, self.queue_age_s)
        require(0 <= self.reread_after_s <= MAX_DURATION_S, "the wait before a second read is 0 to ten years")


@dataclass(frozen=True, kw_only=True)
class Arena:
    contenders: tuple[Contender, ...]
    sample_ratio: float = 1.0
    semantics: Semantics = Semantics.CANONICAL
    rules: NoiseRules = NoiseRules()
    compared_headers: tuple[str, ...] = ()
    credential_names: tuple[str, ...] = ()
    """Beside those that the adapter knows."""
    harmless_names: tuple[str, ...] = ()
    """Names that look like a credential's, and are not."""
    pinned_names: tuple[str, ...] = ()
    pin_learned_names: bool = False
    limits: Limits = Limits()
    retention_days: int = 30
    uuid: UUID = field(default_factory=uuid4)

    def __post_init__(self) -> None:
        count = len(self.contenders)
        require(1 <= count <= MAX_CONTENDERS, f"a run has 1 to {MAX_CONTENDERS} contenders, not {count}")
        name, uses = Counter(contender.endpoint.name for contender in self.contenders).most_common(1)[0]
        require(uses == 1, f"two contenders are named {name!r}")
        require(0 < self.sample_ratio <= 1, f"the sample ratio is above 0 and at most 1, not {self.sample_ratio:g}")
        require(1 <= self.retention_days <= 365, f"retention is 1 to 365 days, not {self.retention_days}")
        require(
            self.semantics is Semantics.CANONICAL or not (self.rules.paths or self.compared_headers),
            "an outcome-only run compares no content, so rules and headers would have no effect",
        )
