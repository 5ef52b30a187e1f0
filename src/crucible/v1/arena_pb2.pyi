import datetime

from crucible.v1 import scope_pb2 as _scope_pb2
from google.api import annotations_pb2 as _annotations_pb2
from google.protobuf import empty_pb2 as _empty_pb2
from google.protobuf import field_mask_pb2 as _field_mask_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Arena(_message.Message):
    __slots__ = ("uuid", "name", "created_at", "interlay_uuid", "contenders", "sample_ratio", "outcome_only", "rules", "compare_headers", "credentials", "not_credentials", "pins", "pin_names", "limits", "retention_days", "source_endpoint_kind")
    UUID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    INTERLAY_UUID_FIELD_NUMBER: _ClassVar[int]
    CONTENDERS_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_RATIO_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_ONLY_FIELD_NUMBER: _ClassVar[int]
    RULES_FIELD_NUMBER: _ClassVar[int]
    COMPARE_HEADERS_FIELD_NUMBER: _ClassVar[int]
    CREDENTIALS_FIELD_NUMBER: _ClassVar[int]
    NOT_CREDENTIALS_FIELD_NUMBER: _ClassVar[int]
    PINS_FIELD_NUMBER: _ClassVar[int]
    PIN_NAMES_FIELD_NUMBER: _ClassVar[int]
    LIMITS_FIELD_NUMBER: _ClassVar[int]
    RETENTION_DAYS_FIELD_NUMBER: _ClassVar[int]
    SOURCE_ENDPOINT_KIND_FIELD_NUMBER: _ClassVar[int]
    uuid: str
    name: str
    created_at: _timestamp_pb2.Timestamp
    interlay_uuid: str
    contenders: _containers.RepeatedCompositeFieldContainer[Contender]
    sample_ratio: float
    outcome_only: bool
    rules: Rules
    compare_headers: _containers.RepeatedScalarFieldContainer[str]
    credentials: _containers.RepeatedScalarFieldContainer[str]
    not_credentials: _containers.RepeatedScalarFieldContainer[str]
    pins: _containers.RepeatedScalarFieldContainer[str]
    pin_names: bool
    limits: Limits
    retention_days: int
    source_endpoint_kind: str
    def __init__(self, uuid: _Optional[str] = ..., name: _Optional[str] = ..., created_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., interlay_uuid: _Optional[str] = ..., contenders: _Optional[_Iterable[_Union[Contender, _Mapping]]] = ..., sample_ratio: _Optional[float] = ..., outcome_only: _Optional[bool] = ..., rules: _Optional[_Union[Rules, _Mapping]] = ..., compare_headers: _Optional[_Iterable[str]] = ..., credentials: _Optional[_Iterable[str]] = ..., not_credentials: _Optional[_Iterable[str]] = ..., pins: _Optional[_Iterable[str]] = ..., pin_names: _Optional[bool] = ..., limits: _Optional[_Union[Limits, _Mapping]] = ..., retention_days: _Optional[int] = ..., source_endpoint_kind: _Optional[str] = ...) -> None: ...

class Contender(_message.Message):
    __slots__ = ("endpoint_uuid", "name", "mirror_writes", "forward_credentials", "url", "serving", "endpoint_kind", "protocol_family", "comparison_scope", "comparison_semantics", "adapter_id", "adapter_version", "probe_capabilities", "dispatch_plan_kind", "dispatch_plan_version")
    ENDPOINT_UUID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    MIRROR_WRITES_FIELD_NUMBER: _ClassVar[int]
    FORWARD_CREDENTIALS_FIELD_NUMBER: _ClassVar[int]
    URL_FIELD_NUMBER: _ClassVar[int]
    SERVING_FIELD_NUMBER: _ClassVar[int]
    ENDPOINT_KIND_FIELD_NUMBER: _ClassVar[int]
    PROTOCOL_FAMILY_FIELD_NUMBER: _ClassVar[int]
    COMPARISON_SCOPE_FIELD_NUMBER: _ClassVar[int]
    COMPARISON_SEMANTICS_FIELD_NUMBER: _ClassVar[int]
    ADAPTER_ID_FIELD_NUMBER: _ClassVar[int]
    ADAPTER_VERSION_FIELD_NUMBER: _ClassVar[int]
    PROBE_CAPABILITIES_FIELD_NUMBER: _ClassVar[int]
    DISPATCH_PLAN_KIND_FIELD_NUMBER: _ClassVar[int]
    DISPATCH_PLAN_VERSION_FIELD_NUMBER: _ClassVar[int]
    endpoint_uuid: str
    name: str
    mirror_writes: bool
    forward_credentials: bool
    url: str
    serving: bool
    endpoint_kind: str
    protocol_family: str
    comparison_scope: str
    comparison_semantics: str
    adapter_id: str
    adapter_version: int
    probe_capabilities: ProbeCapabilities
    dispatch_plan_kind: str
    dispatch_plan_version: int
    def __init__(self, endpoint_uuid: _Optional[str] = ..., name: _Optional[str] = ..., mirror_writes: _Optional[bool] = ..., forward_credentials: _Optional[bool] = ..., url: _Optional[str] = ..., serving: _Optional[bool] = ..., endpoint_kind: _Optional[str] = ..., protocol_family: _Optional[str] = ..., comparison_scope: _Optional[str] = ..., comparison_semantics: _Optional[str] = ..., adapter_id: _Optional[str] = ..., adapter_version: _Optional[int] = ..., probe_capabilities: _Optional[_Union[ProbeCapabilities, _Mapping]] = ..., dispatch_plan_kind: _Optional[str] = ..., dispatch_plan_version: _Optional[int] = ...) -> None: ...

class ProbeCapabilities(_message.Message):
    __slots__ = ("warm_protocol_health", "fresh_connection")
    WARM_PROTOCOL_HEALTH_FIELD_NUMBER: _ClassVar[int]
    FRESH_CONNECTION_FIELD_NUMBER: _ClassVar[int]
    warm_protocol_health: bool
    fresh_connection: bool
    def __init__(self, warm_protocol_health: _Optional[bool] = ..., fresh_connection: _Optional[bool] = ...) -> None: ...

class Rules(_message.Message):
    __slots__ = ("ignore", "unordered", "tolerances")
    IGNORE_FIELD_NUMBER: _ClassVar[int]
    UNORDERED_FIELD_NUMBER: _ClassVar[int]
    TOLERANCES_FIELD_NUMBER: _ClassVar[int]
    ignore: _containers.RepeatedScalarFieldContainer[str]
    unordered: _containers.RepeatedScalarFieldContainer[str]
    tolerances: _containers.RepeatedCompositeFieldContainer[Tolerance]
    def __init__(self, ignore: _Optional[_Iterable[str]] = ..., unordered: _Optional[_Iterable[str]] = ..., tolerances: _Optional[_Iterable[_Union[Tolerance, _Mapping]]] = ...) -> None: ...

class Tolerance(_message.Message):
    __slots__ = ("path", "absolute", "relative")
    PATH_FIELD_NUMBER: _ClassVar[int]
    ABSOLUTE_FIELD_NUMBER: _ClassVar[int]
    RELATIVE_FIELD_NUMBER: _ClassVar[int]
    path: str
    absolute: str
    relative: str
    def __init__(self, path: _Optional[str] = ..., absolute: _Optional[str] = ..., relative: _Optional[str] = ...) -> None: ...

class Limits(_message.Message):
    __slots__ = ("capture_bytes", "concurrency", "queue_requests", "queue_age_s", "timeout_s", "reread_after_s")
    CAPTURE_BYTES_FIELD_NUMBER: _ClassVar[int]
    CONCURRENCY_FIELD_NUMBER: _ClassVar[int]
    QUEUE_REQUESTS_FIELD_NUMBER: _ClassVar[int]
    QUEUE_AGE_S_FIELD_NUMBER: _ClassVar[int]
    TIMEOUT_S_FIELD_NUMBER: _ClassVar[int]
    REREAD_AFTER_S_FIELD_NUMBER: _ClassVar[int]
    capture_bytes: int
    concurrency: int
    queue_requests: int
    queue_age_s: float
    timeout_s: float
    reread_after_s: float
    def __init__(self, capture_bytes: _Optional[int] = ..., concurrency: _Optional[int] = ..., queue_requests: _Optional[int] = ..., queue_age_s: _Optional[float] = ..., timeout_s: _Optional[float] = ..., reread_after_s: _Optional[float] = ...) -> None: ...

class CreateArenaRequest(_message.Message):
    __slots__ = ("arena",)
    ARENA_FIELD_NUMBER: _ClassVar[int]
    arena: Arena
    def __init__(self, arena: _Optional[_Union[Arena, _Mapping]] = ...) -> None: ...

class GetArenaRequest(_message.Message):
    __slots__ = ("arena_uuid",)
    ARENA_UUID_FIELD_NUMBER: _ClassVar[int]
    arena_uuid: str
    def __init__(self, arena_uuid: _Optional[str] = ...) -> None: ...

class ListArenasRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListArenasResponse(_message.Message):
    __slots__ = ("arenas", "next_page_token")
    ARENAS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    arenas: _containers.RepeatedCompositeFieldContainer[Arena]
    next_page_token: str
    def __init__(self, arenas: _Optional[_Iterable[_Union[Arena, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class UpdateArenaRequest(_message.Message):
    __slots__ = ("arena", "update_mask")
    ARENA_FIELD_NUMBER: _ClassVar[int]
    UPDATE_MASK_FIELD_NUMBER: _ClassVar[int]
    arena: Arena
    update_mask: _field_mask_pb2.FieldMask
    def __init__(self, arena: _Optional[_Union[Arena, _Mapping]] = ..., update_mask: _Optional[_Union[_field_mask_pb2.FieldMask, _Mapping]] = ...) -> None: ...

class DeleteArenaRequest(_message.Message):
    __slots__ = ("arena_uuid",)
    ARENA_UUID_FIELD_NUMBER: _ClassVar[int]
    arena_uuid: str
    def __init__(self, arena_uuid: _Optional[str] = ...) -> None: ...
