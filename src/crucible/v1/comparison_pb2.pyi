import datetime

from crucible.v1 import summary_pb2 as _summary_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Comparison(_message.Message):
    __slots__ = ("comparison_id", "run_uuid", "arena_uuid", "organization_uuid", "interlay_uuid", "occurred_at", "expires_at", "source_endpoint_uuid", "source_endpoint_kind", "protocol_family", "adapter_version", "dispatch_plan_version", "operation", "operation_class", "operation_fingerprint", "node", "listener", "route", "connection_mode", "expected_targets", "observed_targets", "consensus", "latency_winner", "observations", "trace_id")
    COMPARISON_ID_FIELD_NUMBER: _ClassVar[int]
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    ARENA_UUID_FIELD_NUMBER: _ClassVar[int]
    ORGANIZATION_UUID_FIELD_NUMBER: _ClassVar[int]
    INTERLAY_UUID_FIELD_NUMBER: _ClassVar[int]
    OCCURRED_AT_FIELD_NUMBER: _ClassVar[int]
    EXPIRES_AT_FIELD_NUMBER: _ClassVar[int]
    SOURCE_ENDPOINT_UUID_FIELD_NUMBER: _ClassVar[int]
    SOURCE_ENDPOINT_KIND_FIELD_NUMBER: _ClassVar[int]
    PROTOCOL_FAMILY_FIELD_NUMBER: _ClassVar[int]
    ADAPTER_VERSION_FIELD_NUMBER: _ClassVar[int]
    DISPATCH_PLAN_VERSION_FIELD_NUMBER: _ClassVar[int]
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    OPERATION_CLASS_FIELD_NUMBER: _ClassVar[int]
    OPERATION_FINGERPRINT_FIELD_NUMBER: _ClassVar[int]
    NODE_FIELD_NUMBER: _ClassVar[int]
    LISTENER_FIELD_NUMBER: _ClassVar[int]
    ROUTE_FIELD_NUMBER: _ClassVar[int]
    CONNECTION_MODE_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_TARGETS_FIELD_NUMBER: _ClassVar[int]
    OBSERVED_TARGETS_FIELD_NUMBER: _ClassVar[int]
    CONSENSUS_FIELD_NUMBER: _ClassVar[int]
    LATENCY_WINNER_FIELD_NUMBER: _ClassVar[int]
    OBSERVATIONS_FIELD_NUMBER: _ClassVar[int]
    TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    comparison_id: str
    run_uuid: str
    arena_uuid: str
    organization_uuid: str
    interlay_uuid: str
    occurred_at: _timestamp_pb2.Timestamp
    expires_at: _timestamp_pb2.Timestamp
    source_endpoint_uuid: str
    source_endpoint_kind: str
    protocol_family: str
    adapter_version: int
    dispatch_plan_version: int
    operation: str
    operation_class: str
    operation_fingerprint: str
    node: str
    listener: str
    route: str
    connection_mode: str
    expected_targets: int
    observed_targets: int
    consensus: str
    latency_winner: str
    observations: _containers.RepeatedCompositeFieldContainer[Observation]
    trace_id: str
    def __init__(self, comparison_id: _Optional[str] = ..., run_uuid: _Optional[str] = ..., arena_uuid: _Optional[str] = ..., organization_uuid: _Optional[str] = ..., interlay_uuid: _Optional[str] = ..., occurred_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., expires_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., source_endpoint_uuid: _Optional[str] = ..., source_endpoint_kind: _Optional[str] = ..., protocol_family: _Optional[str] = ..., adapter_version: _Optional[int] = ..., dispatch_plan_version: _Optional[int] = ..., operation: _Optional[str] = ..., operation_class: _Optional[str] = ..., operation_fingerprint: _Optional[str] = ..., node: _Optional[str] = ..., listener: _Optional[str] = ..., route: _Optional[str] = ..., connection_mode: _Optional[str] = ..., expected_targets: _Optional[int] = ..., observed_targets: _Optional[int] = ..., consensus: _Optional[str] = ..., latency_winner: _Optional[str] = ..., observations: _Optional[_Iterable[_Union[Observation, _Mapping]]] = ..., trace_id: _Optional[str] = ...) -> None: ...

class Observation(_message.Message):
    __slots__ = ("target", "role", "endpoint_uuid", "endpoint_kind", "comparison_semantics", "outcome", "result", "reason", "status", "reply_bytes", "result_count", "digest", "queue_delay_us", "dispatch_latency_us", "total_latency_us", "latency_us", "difference_kind", "difference_path")
    TARGET_FIELD_NUMBER: _ClassVar[int]
    ROLE_FIELD_NUMBER: _ClassVar[int]
    ENDPOINT_UUID_FIELD_NUMBER: _ClassVar[int]
    ENDPOINT_KIND_FIELD_NUMBER: _ClassVar[int]
    COMPARISON_SEMANTICS_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    REPLY_BYTES_FIELD_NUMBER: _ClassVar[int]
    RESULT_COUNT_FIELD_NUMBER: _ClassVar[int]
    DIGEST_FIELD_NUMBER: _ClassVar[int]
    QUEUE_DELAY_US_FIELD_NUMBER: _ClassVar[int]
    DISPATCH_LATENCY_US_FIELD_NUMBER: _ClassVar[int]
    TOTAL_LATENCY_US_FIELD_NUMBER: _ClassVar[int]
    LATENCY_US_FIELD_NUMBER: _ClassVar[int]
    DIFFERENCE_KIND_FIELD_NUMBER: _ClassVar[int]
    DIFFERENCE_PATH_FIELD_NUMBER: _ClassVar[int]
    target: str
    role: _summary_pb2.Role
    endpoint_uuid: str
    endpoint_kind: str
    comparison_semantics: str
    outcome: str
    result: str
    reason: str
    status: int
    reply_bytes: int
    result_count: int
    digest: str
    queue_delay_us: int
    dispatch_latency_us: int
    total_latency_us: int
    latency_us: int
    difference_kind: _summary_pb2.Kind
    difference_path: str
    def __init__(self, target: _Optional[str] = ..., role: _Optional[_Union[_summary_pb2.Role, str]] = ..., endpoint_uuid: _Optional[str] = ..., endpoint_kind: _Optional[str] = ..., comparison_semantics: _Optional[str] = ..., outcome: _Optional[str] = ..., result: _Optional[str] = ..., reason: _Optional[str] = ..., status: _Optional[int] = ..., reply_bytes: _Optional[int] = ..., result_count: _Optional[int] = ..., digest: _Optional[str] = ..., queue_delay_us: _Optional[int] = ..., dispatch_latency_us: _Optional[int] = ..., total_latency_us: _Optional[int] = ..., latency_us: _Optional[int] = ..., difference_kind: _Optional[_Union[_summary_pb2.Kind, str]] = ..., difference_path: _Optional[str] = ...) -> None: ...
