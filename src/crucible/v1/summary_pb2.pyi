import datetime

from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class RunState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    RUN_STATE_UNSPECIFIED: _ClassVar[RunState]
    RUN_STATE_RUNNING: _ClassVar[RunState]
    RUN_STATE_ENDED: _ClassVar[RunState]
    RUN_STATE_INTERRUPTED: _ClassVar[RunState]
    RUN_STATE_PAUSED: _ClassVar[RunState]
    RUN_STATE_COMPLETING: _ClassVar[RunState]
    RUN_STATE_COMPLETED: _ClassVar[RunState]
    RUN_STATE_FAILED: _ClassVar[RunState]

class Role(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ROLE_UNSPECIFIED: _ClassVar[Role]
    ROLE_SERVING: _ClassVar[Role]
    ROLE_CONTENDER: _ClassVar[Role]

class Kind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    KIND_UNSPECIFIED: _ClassVar[Kind]
    KIND_VALUE: _ClassVar[Kind]
    KIND_TYPE: _ClassVar[Kind]
    KIND_MISSING: _ClassVar[Kind]
    KIND_EXTRA: _ClassVar[Kind]
    KIND_LENGTH: _ClassVar[Kind]
    KIND_ORDER: _ClassVar[Kind]
    KIND_STATUS: _ClassVar[Kind]
    KIND_HEADER: _ClassVar[Kind]
    KIND_BODY: _ClassVar[Kind]
RUN_STATE_UNSPECIFIED: RunState
RUN_STATE_RUNNING: RunState
RUN_STATE_ENDED: RunState
RUN_STATE_INTERRUPTED: RunState
RUN_STATE_PAUSED: RunState
RUN_STATE_COMPLETING: RunState
RUN_STATE_COMPLETED: RunState
RUN_STATE_FAILED: RunState
ROLE_UNSPECIFIED: Role
ROLE_SERVING: Role
ROLE_CONTENDER: Role
KIND_UNSPECIFIED: Kind
KIND_VALUE: Kind
KIND_TYPE: Kind
KIND_MISSING: Kind
KIND_EXTRA: Kind
KIND_LENGTH: Kind
KIND_ORDER: Kind
KIND_STATUS: Kind
KIND_HEADER: Kind
KIND_BODY: Kind

class Summary(_message.Message):
    __slots__ = ("run", "traffic", "targets", "consensus", "operations", "operations_omitted", "gaps", "telemetry", "removed")
    class ConsensusEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    RUN_FIELD_NUMBER: _ClassVar[int]
    TRAFFIC_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    CONSENSUS_FIELD_NUMBER: _ClassVar[int]
    OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    OPERATIONS_OMITTED_FIELD_NUMBER: _ClassVar[int]
    GAPS_FIELD_NUMBER: _ClassVar[int]
    TELEMETRY_FIELD_NUMBER: _ClassVar[int]
    REMOVED_FIELD_NUMBER: _ClassVar[int]
    run: RunDetails
    traffic: Traffic
    targets: _containers.RepeatedCompositeFieldContainer[TargetSummary]
    consensus: _containers.ScalarMap[str, int]
    operations: _containers.RepeatedCompositeFieldContainer[OperationSummary]
    operations_omitted: int
    gaps: _containers.RepeatedCompositeFieldContainer[Gap]
    telemetry: Telemetry
    removed: Removed
    def __init__(self, run: _Optional[_Union[RunDetails, _Mapping]] = ..., traffic: _Optional[_Union[Traffic, _Mapping]] = ..., targets: _Optional[_Iterable[_Union[TargetSummary, _Mapping]]] = ..., consensus: _Optional[_Mapping[str, int]] = ..., operations: _Optional[_Iterable[_Union[OperationSummary, _Mapping]]] = ..., operations_omitted: _Optional[int] = ..., gaps: _Optional[_Iterable[_Union[Gap, _Mapping]]] = ..., telemetry: _Optional[_Union[Telemetry, _Mapping]] = ..., removed: _Optional[_Union[Removed, _Mapping]] = ...) -> None: ...

class RunDetails(_message.Message):
    __slots__ = ("run_uuid", "arena_uuid", "interlay_uuid", "organization_uuid", "state", "started_at", "ended_at", "duration_s", "node", "listener", "connection_mode", "source_endpoint_kind", "protocol_family", "adapter_id", "adapter_version", "comparison_semantics", "sample_ratio", "retention_days")
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    ARENA_UUID_FIELD_NUMBER: _ClassVar[int]
    INTERLAY_UUID_FIELD_NUMBER: _ClassVar[int]
    ORGANIZATION_UUID_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    STARTED_AT_FIELD_NUMBER: _ClassVar[int]
    ENDED_AT_FIELD_NUMBER: _ClassVar[int]
    DURATION_S_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    LISTENER_FIELD_NUMBER: _ClassVar[int]
    CONNECTION_MODE_FIELD_NUMBER: _ClassVar[int]
    SOURCE_ENDPOINT_KIND_FIELD_NUMBER: _ClassVar[int]
    PROTOCOL_FAMILY_FIELD_NUMBER: _ClassVar[int]
    ADAPTER_ID_FIELD_NUMBER: _ClassVar[int]
    ADAPTER_VERSION_FIELD_NUMBER: _ClassVar[int]
    COMPARISON_SEMANTICS_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_RATIO_FIELD_NUMBER: _ClassVar[int]
    RETENTION_DAYS_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    arena_uuid: str
    interlay_uuid: str
    organization_uuid: str
    state: RunState
    started_at: _timestamp_pb2.Timestamp
    ended_at: _timestamp_pb2.Timestamp
    duration_s: float
    node: str
    listener: str
    connection_mode: str
    source_endpoint_kind: str
    protocol_family: str
    adapter_id: str
    adapter_version: int
    comparison_semantics: str
    sample_ratio: float
    retention_days: int
    def __init__(self, run_uuid: _Optional[str] = ..., arena_uuid: _Optional[str] = ..., interlay_uuid: _Optional[str] = ..., organization_uuid: _Optional[str] = ..., state: _Optional[_Union[RunState, str]] = ..., started_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., ended_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., duration_s: _Optional[float] = ..., node: _Optional[str] = ..., listener: _Optional[str] = ..., connection_mode: _Optional[str] = ..., source_endpoint_kind: _Optional[str] = ..., protocol_family: _Optional[str] = ..., adapter_id: _Optional[str] = ..., adapter_version: _Optional[int] = ..., comparison_semantics: _Optional[str] = ..., sample_ratio: _Optional[float] = ..., retention_days: _Optional[int] = ...) -> None: ...

class Traffic(_message.Message):
    __slots__ = ("seen", "accepted", "dropped", "skipped", "skipped_reads", "skipped_writes", "accepted_writes", "dropped_writes", "incomplete_comparisons")
    class SkippedEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    SEEN_FIELD_NUMBER: _ClassVar[int]
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_READS_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_WRITES_FIELD_NUMBER: _ClassVar[int]
    ACCEPTED_WRITES_FIELD_NUMBER: _ClassVar[int]
    DROPPED_WRITES_FIELD_NUMBER: _ClassVar[int]
    INCOMPLETE_COMPARISONS_FIELD_NUMBER: _ClassVar[int]
    seen: int
    accepted: int
    dropped: int
    skipped: _containers.ScalarMap[str, int]
    skipped_reads: int
    skipped_writes: int
    accepted_writes: int
    dropped_writes: int
    incomplete_comparisons: int
    def __init__(self, seen: _Optional[int] = ..., accepted: _Optional[int] = ..., dropped: _Optional[int] = ..., skipped: _Optional[_Mapping[str, int]] = ..., skipped_reads: _Optional[int] = ..., skipped_writes: _Optional[int] = ..., accepted_writes: _Optional[int] = ..., dropped_writes: _Optional[int] = ..., incomplete_comparisons: _Optional[int] = ...) -> None: ...

class TargetSummary(_message.Message):
    __slots__ = ("name", "role", "endpoint_uuid", "address", "dispatch_plan", "dispatch_plan_version", "mirror_writes", "forward_credentials", "matched", "trivial", "hidden_by_rules", "mismatched", "unstable", "not_compared", "failed", "pending", "unstable_reasons", "not_compared_reasons", "failed_reasons", "sent_without_credentials", "read_attempts", "read_successes", "write_attempts", "write_successes", "timeouts", "errors", "availability", "throughput_per_s", "read_gaps", "write_gaps", "dispatch_latency_us", "total_latency_us", "latency_ratio", "latency_wins", "differences", "differences_omitted", "llm", "writes_in_unknown_order", "lookups", "hit_rate", "uncrowded_latency_ratio", "unstable_differences")
    class UnstableReasonsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class NotComparedReasonsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    class FailedReasonsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: int
        def __init__(self, key: _Optional[str] = ..., value: _Optional[int] = ...) -> None: ...
    NAME_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    ENDPOINT_UUID_FIELD_NUMBER: _ClassVar[int]
    ADDRESS_FIELD_NUMBER: _ClassVar[int]
    DISPATCH_PLAN_FIELD_NUMBER: _ClassVar[int]
    DISPATCH_PLAN_VERSION_FIELD_NUMBER: _ClassVar[int]
    MIRROR_WRITES_FIELD_NUMBER: _ClassVar[int]
    FORWARD_CREDENTIALS_FIELD_NUMBER: _ClassVar[int]
    MATCHED_FIELD_NUMBER: _ClassVar[int]
    TRIVIAL_FIELD_NUMBER: _ClassVar[int]
    HIDDEN_BY_RULES_FIELD_NUMBER: _ClassVar[int]
    MISMATCHED_FIELD_NUMBER: _ClassVar[int]
    UNSTABLE_FIELD_NUMBER: _ClassVar[int]
    NOT_COMPARED_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    PENDING_FIELD_NUMBER: _ClassVar[int]
    UNSTABLE_REASONS_FIELD_NUMBER: _ClassVar[int]
    NOT_COMPARED_REASONS_FIELD_NUMBER: _ClassVar[int]
    FAILED_REASONS_FIELD_NUMBER: _ClassVar[int]
    SENT_WITHOUT_CREDENTIALS_FIELD_NUMBER: _ClassVar[int]
    READ_ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    READ_SUCCESSES_FIELD_NUMBER: _ClassVar[int]
    WRITE_ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    WRITE_SUCCESSES_FIELD_NUMBER: _ClassVar[int]
    TIMEOUTS_FIELD_NUMBER: _ClassVar[int]
    ERRORS_FIELD_NUMBER: _ClassVar[int]
    AVAILABILITY_FIELD_NUMBER: _ClassVar[int]
    THROUGHPUT_PER_S_FIELD_NUMBER: _ClassVar[int]
    READ_GAPS_FIELD_NUMBER: _ClassVar[int]
    WRITE_GAPS_FIELD_NUMBER: _ClassVar[int]
    DISPATCH_LATENCY_US_FIELD_NUMBER: _ClassVar[int]
    TOTAL_LATENCY_US_FIELD_NUMBER: _ClassVar[int]
    LATENCY_RATIO_FIELD_NUMBER: _ClassVar[int]
    LATENCY_WINS_FIELD_NUMBER: _ClassVar[int]
    DIFFERENCES_FIELD_NUMBER: _ClassVar[int]
    DIFFERENCES_OMITTED_FIELD_NUMBER: _ClassVar[int]
    LLM_FIELD_NUMBER: _ClassVar[int]
    WRITES_IN_UNKNOWN_ORDER_FIELD_NUMBER: _ClassVar[int]
    LOOKUPS_FIELD_NUMBER: _ClassVar[int]
    HIT_RATE_FIELD_NUMBER: _ClassVar[int]
    UNCROWDED_LATENCY_RATIO_FIELD_NUMBER: _ClassVar[int]
    UNSTABLE_DIFFERENCES_FIELD_NUMBER: _ClassVar[int]
    name: str
    role: Role
    endpoint_uuid: str
    address: str
    dispatch_plan: str
    dispatch_plan_version: int
    mirror_writes: bool
    forward_credentials: bool
    matched: int
    trivial: int
    hidden_by_rules: int
    mismatched: int
    unstable: int
    not_compared: int
    failed: int
    pending: int
    unstable_reasons: _containers.ScalarMap[str, int]
    not_compared_reasons: _containers.ScalarMap[str, int]
    failed_reasons: _containers.ScalarMap[str, int]
    sent_without_credentials: int
    read_attempts: int
    read_successes: int
    write_attempts: int
    write_successes: int
    timeouts: int
    errors: int
    availability: float
    throughput_per_s: float
    read_gaps: int
    write_gaps: int
    dispatch_latency_us: Latency
    total_latency_us: Latency
    latency_ratio: LatencyRatio
    latency_wins: int
    differences: _containers.RepeatedCompositeFieldContainer[Difference]
    differences_omitted: int
    llm: LlmUsage
    writes_in_unknown_order: int
    lookups: int
    hit_rate: float
    uncrowded_latency_ratio: LatencyRatio
    unstable_differences: _containers.RepeatedCompositeFieldContainer[Difference]
    def __init__(self, name: _Optional[str] = ..., role: _Optional[_Union[Role, str]] = ..., endpoint_uuid: _Optional[str] = ..., address: _Optional[str] = ..., dispatch_plan: _Optional[str] = ..., dispatch_plan_version: _Optional[int] = ..., mirror_writes: _Optional[bool] = ..., forward_credentials: _Optional[bool] = ..., matched: _Optional[int] = ..., trivial: _Optional[int] = ..., hidden_by_rules: _Optional[int] = ..., mismatched: _Optional[int] = ..., unstable: _Optional[int] = ..., not_compared: _Optional[int] = ..., failed: _Optional[int] = ..., pending: _Optional[int] = ..., unstable_reasons: _Optional[_Mapping[str, int]] = ..., not_compared_reasons: _Optional[_Mapping[str, int]] = ..., failed_reasons: _Optional[_Mapping[str, int]] = ..., sent_without_credentials: _Optional[int] = ..., read_attempts: _Optional[int] = ..., read_successes: _Optional[int] = ..., write_attempts: _Optional[int] = ..., write_successes: _Optional[int] = ..., timeouts: _Optional[int] = ..., errors: _Optional[int] = ..., availability: _Optional[float] = ..., throughput_per_s: _Optional[float] = ..., read_gaps: _Optional[int] = ..., write_gaps: _Optional[int] = ..., dispatch_latency_us: _Optional[_Union[Latency, _Mapping]] = ..., total_latency_us: _Optional[_Union[Latency, _Mapping]] = ..., latency_ratio: _Optional[_Union[LatencyRatio, _Mapping]] = ..., latency_wins: _Optional[int] = ..., differences: _Optional[_Iterable[_Union[Difference, _Mapping]]] = ..., differences_omitted: _Optional[int] = ..., llm: _Optional[_Union[LlmUsage, _Mapping]] = ..., writes_in_unknown_order: _Optional[int] = ..., lookups: _Optional[int] = ..., hit_rate: _Optional[float] = ..., uncrowded_latency_ratio: _Optional[_Union[LatencyRatio, _Mapping]] = ..., unstable_differences: _Optional[_Iterable[_Union[Difference, _Mapping]]] = ...) -> None: ...

class Latency(_message.Message):
    __slots__ = ("p50", "p95", "p99", "count")
    P50_FIELD_NUMBER: _ClassVar[int]
    P95_FIELD_NUMBER: _ClassVar[int]
    P99_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    p50: int
    p95: int
    p99: int
    count: int
    def __init__(self, p50: _Optional[int] = ..., p95: _Optional[int] = ..., p99: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class LatencyRatio(_message.Message):
    __slots__ = ("p50", "p95", "p99", "count")
    P50_FIELD_NUMBER: _ClassVar[int]
    P95_FIELD_NUMBER: _ClassVar[int]
    P99_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    p50: float
    p95: float
    p99: float
    count: int
    def __init__(self, p50: _Optional[float] = ..., p95: _Optional[float] = ..., p99: _Optional[float] = ..., count: _Optional[int] = ...) -> None: ...

class Difference(_message.Message):
    __slots__ = ("operation", "kind", "path", "count", "status_change")
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    PATH_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    STATUS_CHANGE_FIELD_NUMBER: _ClassVar[int]
    operation: str
    kind: Kind
    path: str
    count: int
    status_change: StatusChange
    def __init__(self, operation: _Optional[str] = ..., kind: _Optional[_Union[Kind, str]] = ..., path: _Optional[str] = ..., count: _Optional[int] = ..., status_change: _Optional[_Union[StatusChange, _Mapping]] = ...) -> None: ...

class StatusChange(_message.Message):
    __slots__ = ("serving", "contender", "count")
    SERVING_FIELD_NUMBER: _ClassVar[int]
    CONTENDER_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    serving: int
    contender: int
    count: int
    def __init__(self, serving: _Optional[int] = ..., contender: _Optional[int] = ..., count: _Optional[int] = ...) -> None: ...

class LlmUsage(_message.Message):
    __slots__ = ("input_units", "output_units")
    INPUT_UNITS_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_UNITS_FIELD_NUMBER: _ClassVar[int]
    input_units: int
    output_units: int
    def __init__(self, input_units: _Optional[int] = ..., output_units: _Optional[int] = ...) -> None: ...

class OperationSummary(_message.Message):
    __slots__ = ("name", "accepted", "targets")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    name: str
    accepted: int
    targets: _containers.RepeatedCompositeFieldContainer[OperationTarget]
    def __init__(self, name: _Optional[str] = ..., accepted: _Optional[int] = ..., targets: _Optional[_Iterable[_Union[OperationTarget, _Mapping]]] = ...) -> None: ...

class OperationTarget(_message.Message):
    __slots__ = ("name", "matched", "mismatched", "unstable", "not_compared", "failed", "dispatch_latency_us")
    NAME_FIELD_NUMBER: _ClassVar[int]
    MATCHED_FIELD_NUMBER: _ClassVar[int]
    MISMATCHED_FIELD_NUMBER: _ClassVar[int]
    UNSTABLE_FIELD_NUMBER: _ClassVar[int]
    NOT_COMPARED_FIELD_NUMBER: _ClassVar[int]
    FAILED_FIELD_NUMBER: _ClassVar[int]
    DISPATCH_LATENCY_US_FIELD_NUMBER: _ClassVar[int]
    name: str
    matched: int
    mismatched: int
    unstable: int
    not_compared: int
    failed: int
    dispatch_latency_us: Latency
    def __init__(self, name: _Optional[str] = ..., matched: _Optional[int] = ..., mismatched: _Optional[int] = ..., unstable: _Optional[int] = ..., not_compared: _Optional[int] = ..., failed: _Optional[int] = ..., dispatch_latency_us: _Optional[_Union[Latency, _Mapping]] = ...) -> None: ...

class Gap(_message.Message):
    __slots__ = ("kind", "target", "reason", "count")
    KIND_FIELD_NUMBER: _ClassVar[int]
    TARGET_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    COUNT_FIELD_NUMBER: _ClassVar[int]
    kind: str
    target: str
    reason: str
    count: int
    def __init__(self, kind: _Optional[str] = ..., target: _Optional[str] = ..., reason: _Optional[str] = ..., count: _Optional[int] = ...) -> None: ...

class Telemetry(_message.Message):
    __slots__ = ("queue_pressure", "peak_queue_pressure", "lag_s", "unstored_comparisons", "lost_comparisons", "store_error", "stored_part_unread")
    QUEUE_PRESSURE_FIELD_NUMBER: _ClassVar[int]
    PEAK_QUEUE_PRESSURE_FIELD_NUMBER: _ClassVar[int]
    LAG_S_FIELD_NUMBER: _ClassVar[int]
    UNSTORED_COMPARISONS_FIELD_NUMBER: _ClassVar[int]
    LOST_COMPARISONS_FIELD_NUMBER: _ClassVar[int]
    STORE_ERROR_FIELD_NUMBER: _ClassVar[int]
    STORED_PART_UNREAD_FIELD_NUMBER: _ClassVar[int]
    queue_pressure: float
    peak_queue_pressure: float
    lag_s: float
    unstored_comparisons: int
    lost_comparisons: int
    store_error: str
    stored_part_unread: bool
    def __init__(self, queue_pressure: _Optional[float] = ..., peak_queue_pressure: _Optional[float] = ..., lag_s: _Optional[float] = ..., unstored_comparisons: _Optional[int] = ..., lost_comparisons: _Optional[int] = ..., store_error: _Optional[str] = ..., stored_part_unread: _Optional[bool] = ...) -> None: ...

class Removed(_message.Message):
    __slots__ = ("expired_requests", "evicted_matches", "evicted_mismatches")
    EXPIRED_REQUESTS_FIELD_NUMBER: _ClassVar[int]
    EVICTED_MATCHES_FIELD_NUMBER: _ClassVar[int]
    EVICTED_MISMATCHES_FIELD_NUMBER: _ClassVar[int]
    expired_requests: int
    evicted_matches: int
    evicted_mismatches: int
    def __init__(self, expired_requests: _Optional[int] = ..., evicted_matches: _Optional[int] = ..., evicted_mismatches: _Optional[int] = ...) -> None: ...
