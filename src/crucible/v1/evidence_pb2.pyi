import datetime

from crucible.v1 import comparison_pb2 as _comparison_pb2
from crucible.v1 import scope_pb2 as _scope_pb2
from crucible.v1 import summary_pb2 as _summary_pb2
from google.api import annotations_pb2 as _annotations_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class EvidenceTable(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    EVIDENCE_TABLE_UNSPECIFIED: _ClassVar[EvidenceTable]
    EVIDENCE_TABLE_OBSERVATIONS: _ClassVar[EvidenceTable]
    EVIDENCE_TABLE_COMPARISONS: _ClassVar[EvidenceTable]
    EVIDENCE_TABLE_GAPS: _ClassVar[EvidenceTable]
EVIDENCE_TABLE_UNSPECIFIED: EvidenceTable
EVIDENCE_TABLE_OBSERVATIONS: EvidenceTable
EVIDENCE_TABLE_COMPARISONS: EvidenceTable
EVIDENCE_TABLE_GAPS: EvidenceTable

class GetSummaryRequest(_message.Message):
    __slots__ = ("run_uuid",)
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    def __init__(self, run_uuid: _Optional[str] = ...) -> None: ...

class GetTimeseriesRequest(_message.Message):
    __slots__ = ("run_uuid", "step_s", "start", "end", "operation")
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    STEP_S_FIELD_NUMBER: _ClassVar[int]
    START_FIELD_NUMBER: _ClassVar[int]
    END_FIELD_NUMBER: _ClassVar[int]
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    step_s: int
    start: _timestamp_pb2.Timestamp
    end: _timestamp_pb2.Timestamp
    operation: str
    def __init__(self, run_uuid: _Optional[str] = ..., step_s: _Optional[int] = ..., start: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., end: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., operation: _Optional[str] = ...) -> None: ...

class Timeseries(_message.Message):
    __slots__ = ("step_s", "points", "telemetry")
    STEP_S_FIELD_NUMBER: _ClassVar[int]
    POINTS_FIELD_NUMBER: _ClassVar[int]
    TELEMETRY_FIELD_NUMBER: _ClassVar[int]
    step_s: int
    points: _containers.RepeatedCompositeFieldContainer[Point]
    telemetry: _summary_pb2.Telemetry
    def __init__(self, step_s: _Optional[int] = ..., points: _Optional[_Iterable[_Union[Point, _Mapping]]] = ..., telemetry: _Optional[_Union[_summary_pb2.Telemetry, _Mapping]] = ...) -> None: ...

class Point(_message.Message):
    __slots__ = ("start", "duration_s", "seen", "accepted", "skipped", "dropped", "targets")
    START_FIELD_NUMBER: _ClassVar[int]
    DURATION_S_FIELD_NUMBER: _ClassVar[int]
    SEEN_FIELD_NUMBER: _ClassVar[int]
    ACCEPTED_FIELD_NUMBER: _ClassVar[int]
    SKIPPED_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    TARGETS_FIELD_NUMBER: _ClassVar[int]
    start: _timestamp_pb2.Timestamp
    duration_s: int
    seen: int
    accepted: int
    skipped: int
    dropped: int
    targets: _containers.RepeatedCompositeFieldContainer[_summary_pb2.OperationTarget]
    def __init__(self, start: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., duration_s: _Optional[int] = ..., seen: _Optional[int] = ..., accepted: _Optional[int] = ..., skipped: _Optional[int] = ..., dropped: _Optional[int] = ..., targets: _Optional[_Iterable[_Union[_summary_pb2.OperationTarget, _Mapping]]] = ...) -> None: ...

class ListComparisonsRequest(_message.Message):
    __slots__ = ("run_uuid", "limit", "before", "outcome", "contender", "operation", "trace_id")
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    CONTENDER_FIELD_NUMBER: _ClassVar[int]
    OPERATION_FIELD_NUMBER: _ClassVar[int]
    TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    limit: int
    before: str
    outcome: str
    contender: str
    operation: str
    trace_id: str
    def __init__(self, run_uuid: _Optional[str] = ..., limit: _Optional[int] = ..., before: _Optional[str] = ..., outcome: _Optional[str] = ..., contender: _Optional[str] = ..., operation: _Optional[str] = ..., trace_id: _Optional[str] = ...) -> None: ...

class ListComparisonsResponse(_message.Message):
    __slots__ = ("comparisons", "next_before", "telemetry")
    COMPARISONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_BEFORE_FIELD_NUMBER: _ClassVar[int]
    TELEMETRY_FIELD_NUMBER: _ClassVar[int]
    comparisons: _containers.RepeatedCompositeFieldContainer[_comparison_pb2.Comparison]
    next_before: str
    telemetry: _summary_pb2.Telemetry
    def __init__(self, comparisons: _Optional[_Iterable[_Union[_comparison_pb2.Comparison, _Mapping]]] = ..., next_before: _Optional[str] = ..., telemetry: _Optional[_Union[_summary_pb2.Telemetry, _Mapping]] = ...) -> None: ...

class GetComparisonRequest(_message.Message):
    __slots__ = ("run_uuid", "comparison_id")
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    COMPARISON_ID_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    comparison_id: str
    def __init__(self, run_uuid: _Optional[str] = ..., comparison_id: _Optional[str] = ...) -> None: ...

class ListGapsRequest(_message.Message):
    __slots__ = ("run_uuid", "page_size", "page_token")
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    page_size: int
    page_token: str
    def __init__(self, run_uuid: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListGapsResponse(_message.Message):
    __slots__ = ("gaps", "next_page_token")
    GAPS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    gaps: _containers.RepeatedCompositeFieldContainer[GapWindow]
    next_page_token: str
    def __init__(self, gaps: _Optional[_Iterable[_Union[GapWindow, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class GapWindow(_message.Message):
    __slots__ = ("start", "duration_s", "gap")
    START_FIELD_NUMBER: _ClassVar[int]
    DURATION_S_FIELD_NUMBER: _ClassVar[int]
    GAP_FIELD_NUMBER: _ClassVar[int]
    start: _timestamp_pb2.Timestamp
    duration_s: int
    gap: _summary_pb2.Gap
    def __init__(self, start: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., duration_s: _Optional[int] = ..., gap: _Optional[_Union[_summary_pb2.Gap, _Mapping]] = ...) -> None: ...

class ListOperationsRequest(_message.Message):
    __slots__ = ("run_uuid", "page_size", "page_token")
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    page_size: int
    page_token: str
    def __init__(self, run_uuid: _Optional[str] = ..., page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListOperationsResponse(_message.Message):
    __slots__ = ("operations", "next_page_token")
    OPERATIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    operations: _containers.RepeatedCompositeFieldContainer[_summary_pb2.OperationSummary]
    next_page_token: str
    def __init__(self, operations: _Optional[_Iterable[_Union[_summary_pb2.OperationSummary, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class ExportEvidenceRequest(_message.Message):
    __slots__ = ("run_uuid", "table")
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    table: EvidenceTable
    def __init__(self, run_uuid: _Optional[str] = ..., table: _Optional[_Union[EvidenceTable, str]] = ...) -> None: ...

class ExportEvidenceResponse(_message.Message):
    __slots__ = ("arrow_ipc", "rows", "total_rows")
    ARROW_IPC_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    TOTAL_ROWS_FIELD_NUMBER: _ClassVar[int]
    arrow_ipc: bytes
    rows: int
    total_rows: int
    def __init__(self, arrow_ipc: _Optional[bytes] = ..., rows: _Optional[int] = ..., total_rows: _Optional[int] = ...) -> None: ...

class ExportHistogramsRequest(_message.Message):
    __slots__ = ("run_uuid", "step_s")
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    STEP_S_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    step_s: int
    def __init__(self, run_uuid: _Optional[str] = ..., step_s: _Optional[int] = ...) -> None: ...

class ExportHistogramsResponse(_message.Message):
    __slots__ = ("log",)
    LOG_FIELD_NUMBER: _ClassVar[int]
    log: str
    def __init__(self, log: _Optional[str] = ...) -> None: ...

class PinNamesRequest(_message.Message):
    __slots__ = ("run_uuid", "names")
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    NAMES_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    names: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, run_uuid: _Optional[str] = ..., names: _Optional[_Iterable[str]] = ...) -> None: ...

class PinNamesResponse(_message.Message):
    __slots__ = ("unseen",)
    UNSEEN_FIELD_NUMBER: _ClassVar[int]
    unseen: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, unseen: _Optional[_Iterable[str]] = ...) -> None: ...
