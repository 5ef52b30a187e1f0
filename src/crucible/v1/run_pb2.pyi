import datetime

from crucible.v1 import arena_pb2 as _arena_pb2
from crucible.v1 import scope_pb2 as _scope_pb2
from crucible.v1 import summary_pb2 as _summary_pb2
from google.api import annotations_pb2 as _annotations_pb2
from google.protobuf import empty_pb2 as _empty_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Run(_message.Message):
    __slots__ = ("uuid", "created_at", "state", "state_reason", "ended_at", "interlay_uuid", "interlay_revision", "serving_endpoint_uuid", "source_endpoint_kind", "arena", "warnings", "completion_uuid")
    UUID_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    STATE_REASON_FIELD_NUMBER: _ClassVar[int]
    ENDED_AT_FIELD_NUMBER: _ClassVar[int]
    INTERLAY_UUID_FIELD_NUMBER: _ClassVar[int]
    INTERLAY_REVISION_FIELD_NUMBER: _ClassVar[int]
    SERVING_ENDPOINT_UUID_FIELD_NUMBER: _ClassVar[int]
    SOURCE_ENDPOINT_KIND_FIELD_NUMBER: _ClassVar[int]
    ARENA_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    COMPLETION_UUID_FIELD_NUMBER: _ClassVar[int]
    uuid: str
    created_at: _timestamp_pb2.Timestamp
    state: _summary_pb2.RunState
    state_reason: str
    ended_at: _timestamp_pb2.Timestamp
    interlay_uuid: str
    interlay_revision: int
    serving_endpoint_uuid: str
    source_endpoint_kind: str
    arena: _arena_pb2.Arena
    warnings: _containers.RepeatedScalarFieldContainer[str]
    completion_uuid: str
    def __init__(self, uuid: _Optional[str] = ..., created_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., state: _Optional[_Union[_summary_pb2.RunState, str]] = ..., state_reason: _Optional[str] = ..., ended_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., interlay_uuid: _Optional[str] = ..., interlay_revision: _Optional[int] = ..., serving_endpoint_uuid: _Optional[str] = ..., source_endpoint_kind: _Optional[str] = ..., arena: _Optional[_Union[_arena_pb2.Arena, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ..., completion_uuid: _Optional[str] = ...) -> None: ...

class StartRunRequest(_message.Message):
    __slots__ = ("arena_uuid",)
    ARENA_UUID_FIELD_NUMBER: _ClassVar[int]
    arena_uuid: str
    def __init__(self, arena_uuid: _Optional[str] = ...) -> None: ...

class GetRunRequest(_message.Message):
    __slots__ = ("run_uuid",)
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    def __init__(self, run_uuid: _Optional[str] = ...) -> None: ...

class ListRunsRequest(_message.Message):
    __slots__ = ("page_size", "page_token", "interlay_uuid", "active_only")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    INTERLAY_UUID_FIELD_NUMBER: _ClassVar[int]
    ACTIVE_ONLY_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    interlay_uuid: str
    active_only: bool
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., interlay_uuid: _Optional[str] = ..., active_only: _Optional[bool] = ...) -> None: ...

class ListRunsResponse(_message.Message):
    __slots__ = ("runs", "next_page_token")
    RUNS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    runs: _containers.RepeatedCompositeFieldContainer[Run]
    next_page_token: str
    def __init__(self, runs: _Optional[_Iterable[_Union[Run, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class PauseRunRequest(_message.Message):
    __slots__ = ("run_uuid",)
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    def __init__(self, run_uuid: _Optional[str] = ...) -> None: ...

class ResumeRunRequest(_message.Message):
    __slots__ = ("run_uuid",)
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    def __init__(self, run_uuid: _Optional[str] = ...) -> None: ...

class StopRunRequest(_message.Message):
    __slots__ = ("run_uuid",)
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    def __init__(self, run_uuid: _Optional[str] = ...) -> None: ...

class DeleteRunRequest(_message.Message):
    __slots__ = ("run_uuid",)
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    def __init__(self, run_uuid: _Optional[str] = ...) -> None: ...

class WatchRunRequest(_message.Message):
    __slots__ = ("run_uuid", "interval_s")
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    INTERVAL_S_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    interval_s: float
    def __init__(self, run_uuid: _Optional[str] = ..., interval_s: _Optional[float] = ...) -> None: ...

class WatchRunResponse(_message.Message):
    __slots__ = ("run", "summary")
    RUN_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    run: Run
    summary: _summary_pb2.Summary
    def __init__(self, run: _Optional[_Union[Run, _Mapping]] = ..., summary: _Optional[_Union[_summary_pb2.Summary, _Mapping]] = ...) -> None: ...
