import datetime

from crucible.v1 import check_pb2 as _check_pb2
from crucible.v1 import scope_pb2 as _scope_pb2
from google.api import annotations_pb2 as _annotations_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CompletionKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    COMPLETION_KIND_UNSPECIFIED: _ClassVar[CompletionKind]
    COMPLETION_KIND_PROMOTION: _ClassVar[CompletionKind]
    COMPLETION_KIND_ROLLBACK: _ClassVar[CompletionKind]
    COMPLETION_KIND_FAILOVER: _ClassVar[CompletionKind]
    COMPLETION_KIND_UPDATE: _ClassVar[CompletionKind]

class CompletionState(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    COMPLETION_STATE_UNSPECIFIED: _ClassVar[CompletionState]
    COMPLETION_STATE_STARTED: _ClassVar[CompletionState]
    COMPLETION_STATE_HOOK_STARTED: _ClassVar[CompletionState]
    COMPLETION_STATE_SWITCHED: _ClassVar[CompletionState]
    COMPLETION_STATE_COMPLETED: _ClassVar[CompletionState]
    COMPLETION_STATE_ABORTED: _ClassVar[CompletionState]
    COMPLETION_STATE_NEEDS_REVIEW: _ClassVar[CompletionState]

class Reverse(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    REVERSE_UNSPECIFIED: _ClassVar[Reverse]
    REVERSE_READS: _ClassVar[Reverse]
    REVERSE_READS_AND_WRITES: _ClassVar[Reverse]
COMPLETION_KIND_UNSPECIFIED: CompletionKind
COMPLETION_KIND_PROMOTION: CompletionKind
COMPLETION_KIND_ROLLBACK: CompletionKind
COMPLETION_KIND_FAILOVER: CompletionKind
COMPLETION_KIND_UPDATE: CompletionKind
COMPLETION_STATE_UNSPECIFIED: CompletionState
COMPLETION_STATE_STARTED: CompletionState
COMPLETION_STATE_HOOK_STARTED: CompletionState
COMPLETION_STATE_SWITCHED: CompletionState
COMPLETION_STATE_COMPLETED: CompletionState
COMPLETION_STATE_ABORTED: CompletionState
COMPLETION_STATE_NEEDS_REVIEW: CompletionState
REVERSE_UNSPECIFIED: Reverse
REVERSE_READS: Reverse
REVERSE_READS_AND_WRITES: Reverse

class Preflight(_message.Message):
    __slots__ = ("run_uuid", "selected_endpoint_uuid", "selected_name", "interlay_revision", "checks", "ready", "needs_evidence_ref", "write_coverage")
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    SELECTED_ENDPOINT_UUID_FIELD_NUMBER: _ClassVar[int]
    SELECTED_NAME_FIELD_NUMBER: _ClassVar[int]
    INTERLAY_REVISION_FIELD_NUMBER: _ClassVar[int]
    CHECKS_FIELD_NUMBER: _ClassVar[int]
    READY_FIELD_NUMBER: _ClassVar[int]
    NEEDS_EVIDENCE_REF_FIELD_NUMBER: _ClassVar[int]
    WRITE_COVERAGE_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    selected_endpoint_uuid: str
    selected_name: str
    interlay_revision: int
    checks: _containers.RepeatedCompositeFieldContainer[_check_pb2.Check]
    ready: bool
    needs_evidence_ref: bool
    write_coverage: WriteCoverage
    def __init__(self, run_uuid: _Optional[str] = ..., selected_endpoint_uuid: _Optional[str] = ..., selected_name: _Optional[str] = ..., interlay_revision: _Optional[int] = ..., checks: _Optional[_Iterable[_Union[_check_pb2.Check, _Mapping]]] = ..., ready: _Optional[bool] = ..., needs_evidence_ref: _Optional[bool] = ..., write_coverage: _Optional[_Union[WriteCoverage, _Mapping]] = ...) -> None: ...

class WriteCoverage(_message.Message):
    __slots__ = ("production_writes", "accepted_writes", "queue_dropped_writes", "write_attempts", "write_successes", "write_gaps", "unsent_writes", "other_write_gaps", "writes_in_unknown_order", "lost_evidence", "unclean_shutdowns", "replicated", "writes_before_run", "unexamined_requests", "pending_writes")
    PRODUCTION_WRITES_FIELD_NUMBER: _ClassVar[int]
    ACCEPTED_WRITES_FIELD_NUMBER: _ClassVar[int]
    QUEUE_DROPPED_WRITES_FIELD_NUMBER: _ClassVar[int]
    WRITE_ATTEMPTS_FIELD_NUMBER: _ClassVar[int]
    WRITE_SUCCESSES_FIELD_NUMBER: _ClassVar[int]
    WRITE_GAPS_FIELD_NUMBER: _ClassVar[int]
    UNSENT_WRITES_FIELD_NUMBER: _ClassVar[int]
    OTHER_WRITE_GAPS_FIELD_NUMBER: _ClassVar[int]
    WRITES_IN_UNKNOWN_ORDER_FIELD_NUMBER: _ClassVar[int]
    LOST_EVIDENCE_FIELD_NUMBER: _ClassVar[int]
    UNCLEAN_SHUTDOWNS_FIELD_NUMBER: _ClassVar[int]
    REPLICATED_FIELD_NUMBER: _ClassVar[int]
    WRITES_BEFORE_RUN_FIELD_NUMBER: _ClassVar[int]
    UNEXAMINED_REQUESTS_FIELD_NUMBER: _ClassVar[int]
    PENDING_WRITES_FIELD_NUMBER: _ClassVar[int]
    production_writes: int
    accepted_writes: int
    queue_dropped_writes: int
    write_attempts: int
    write_successes: int
    write_gaps: int
    unsent_writes: int
    other_write_gaps: int
    writes_in_unknown_order: int
    lost_evidence: int
    unclean_shutdowns: int
    replicated: bool
    writes_before_run: int
    unexamined_requests: int
    pending_writes: int
    def __init__(self, production_writes: _Optional[int] = ..., accepted_writes: _Optional[int] = ..., queue_dropped_writes: _Optional[int] = ..., write_attempts: _Optional[int] = ..., write_successes: _Optional[int] = ..., write_gaps: _Optional[int] = ..., unsent_writes: _Optional[int] = ..., other_write_gaps: _Optional[int] = ..., writes_in_unknown_order: _Optional[int] = ..., lost_evidence: _Optional[int] = ..., unclean_shutdowns: _Optional[int] = ..., replicated: _Optional[bool] = ..., writes_before_run: _Optional[int] = ..., unexamined_requests: _Optional[int] = ..., pending_writes: _Optional[int] = ...) -> None: ...

class StrandedWrites(_message.Message):
    __slots__ = ("endpoint_uuid", "endpoint_name", "since", "writes_taken", "writes_mirrored_back", "stranded", "at_least", "writes_in_unknown_order")
    ENDPOINT_UUID_FIELD_NUMBER: _ClassVar[int]
    ENDPOINT_NAME_FIELD_NUMBER: _ClassVar[int]
    SINCE_FIELD_NUMBER: _ClassVar[int]
    WRITES_TAKEN_FIELD_NUMBER: _ClassVar[int]
    WRITES_MIRRORED_BACK_FIELD_NUMBER: _ClassVar[int]
    STRANDED_FIELD_NUMBER: _ClassVar[int]
    AT_LEAST_FIELD_NUMBER: _ClassVar[int]
    WRITES_IN_UNKNOWN_ORDER_FIELD_NUMBER: _ClassVar[int]
    endpoint_uuid: str
    endpoint_name: str
    since: _timestamp_pb2.Timestamp
    writes_taken: int
    writes_mirrored_back: int
    stranded: int
    at_least: bool
    writes_in_unknown_order: int
    def __init__(self, endpoint_uuid: _Optional[str] = ..., endpoint_name: _Optional[str] = ..., since: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., writes_taken: _Optional[int] = ..., writes_mirrored_back: _Optional[int] = ..., stranded: _Optional[int] = ..., at_least: _Optional[bool] = ..., writes_in_unknown_order: _Optional[int] = ...) -> None: ...

class Completion(_message.Message):
    __slots__ = ("uuid", "created_at", "kind", "state", "problem", "interlay_uuid", "run_uuid", "previous_endpoint_uuid", "previous_url", "selected_endpoint_uuid", "selected_url", "interlay_revision", "switched_at", "actor", "data_readiness_evidence_ref", "override_verdict_reason", "reason", "checks", "write_coverage", "stranded_writes", "held_us", "sessions_moved", "sessions_closed", "reverse_run_uuid")
    UUID_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    STATE_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    INTERLAY_UUID_FIELD_NUMBER: _ClassVar[int]
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_ENDPOINT_UUID_FIELD_NUMBER: _ClassVar[int]
    PREVIOUS_URL_FIELD_NUMBER: _ClassVar[int]
    SELECTED_ENDPOINT_UUID_FIELD_NUMBER: _ClassVar[int]
    SELECTED_URL_FIELD_NUMBER: _ClassVar[int]
    INTERLAY_REVISION_FIELD_NUMBER: _ClassVar[int]
    SWITCHED_AT_FIELD_NUMBER: _ClassVar[int]
    ACTOR_FIELD_NUMBER: _ClassVar[int]
    DATA_READINESS_EVIDENCE_REF_FIELD_NUMBER: _ClassVar[int]
    OVERRIDE_VERDICT_REASON_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    CHECKS_FIELD_NUMBER: _ClassVar[int]
    WRITE_COVERAGE_FIELD_NUMBER: _ClassVar[int]
    STRANDED_WRITES_FIELD_NUMBER: _ClassVar[int]
    HELD_US_FIELD_NUMBER: _ClassVar[int]
    SESSIONS_MOVED_FIELD_NUMBER: _ClassVar[int]
    SESSIONS_CLOSED_FIELD_NUMBER: _ClassVar[int]
    REVERSE_RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    uuid: str
    created_at: _timestamp_pb2.Timestamp
    kind: CompletionKind
    state: CompletionState
    problem: str
    interlay_uuid: str
    run_uuid: str
    previous_endpoint_uuid: str
    previous_url: str
    selected_endpoint_uuid: str
    selected_url: str
    interlay_revision: int
    switched_at: _timestamp_pb2.Timestamp
    actor: str
    data_readiness_evidence_ref: str
    override_verdict_reason: str
    reason: str
    checks: _containers.RepeatedCompositeFieldContainer[_check_pb2.Check]
    write_coverage: WriteCoverage
    stranded_writes: StrandedWrites
    held_us: int
    sessions_moved: int
    sessions_closed: int
    reverse_run_uuid: str
    def __init__(self, uuid: _Optional[str] = ..., created_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., kind: _Optional[_Union[CompletionKind, str]] = ..., state: _Optional[_Union[CompletionState, str]] = ..., problem: _Optional[str] = ..., interlay_uuid: _Optional[str] = ..., run_uuid: _Optional[str] = ..., previous_endpoint_uuid: _Optional[str] = ..., previous_url: _Optional[str] = ..., selected_endpoint_uuid: _Optional[str] = ..., selected_url: _Optional[str] = ..., interlay_revision: _Optional[int] = ..., switched_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., actor: _Optional[str] = ..., data_readiness_evidence_ref: _Optional[str] = ..., override_verdict_reason: _Optional[str] = ..., reason: _Optional[str] = ..., checks: _Optional[_Iterable[_Union[_check_pb2.Check, _Mapping]]] = ..., write_coverage: _Optional[_Union[WriteCoverage, _Mapping]] = ..., stranded_writes: _Optional[_Union[StrandedWrites, _Mapping]] = ..., held_us: _Optional[int] = ..., sessions_moved: _Optional[int] = ..., sessions_closed: _Optional[int] = ..., reverse_run_uuid: _Optional[str] = ...) -> None: ...

class PreflightRunRequest(_message.Message):
    __slots__ = ("run_uuid", "selected_endpoint_uuid", "expected_interlay_revision")
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    SELECTED_ENDPOINT_UUID_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_INTERLAY_REVISION_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    selected_endpoint_uuid: str
    expected_interlay_revision: int
    def __init__(self, run_uuid: _Optional[str] = ..., selected_endpoint_uuid: _Optional[str] = ..., expected_interlay_revision: _Optional[int] = ...) -> None: ...

class CompleteRunRequest(_message.Message):
    __slots__ = ("run_uuid", "selected_endpoint_uuid", "expected_interlay_revision", "acknowledge_warnings", "data_readiness_evidence_ref", "override_verdict_reason", "reverse", "hold_timeout_s")
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    SELECTED_ENDPOINT_UUID_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_INTERLAY_REVISION_FIELD_NUMBER: _ClassVar[int]
    ACKNOWLEDGE_WARNINGS_FIELD_NUMBER: _ClassVar[int]
    DATA_READINESS_EVIDENCE_REF_FIELD_NUMBER: _ClassVar[int]
    OVERRIDE_VERDICT_REASON_FIELD_NUMBER: _ClassVar[int]
    REVERSE_FIELD_NUMBER: _ClassVar[int]
    HOLD_TIMEOUT_S_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    selected_endpoint_uuid: str
    expected_interlay_revision: int
    acknowledge_warnings: bool
    data_readiness_evidence_ref: str
    override_verdict_reason: str
    reverse: Reverse
    hold_timeout_s: float
    def __init__(self, run_uuid: _Optional[str] = ..., selected_endpoint_uuid: _Optional[str] = ..., expected_interlay_revision: _Optional[int] = ..., acknowledge_warnings: _Optional[bool] = ..., data_readiness_evidence_ref: _Optional[str] = ..., override_verdict_reason: _Optional[str] = ..., reverse: _Optional[_Union[Reverse, str]] = ..., hold_timeout_s: _Optional[float] = ...) -> None: ...

class RollBackRunRequest(_message.Message):
    __slots__ = ("run_uuid", "expected_interlay_revision", "acknowledge_stranded_writes", "validate_only", "hold_timeout_s")
    RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_INTERLAY_REVISION_FIELD_NUMBER: _ClassVar[int]
    ACKNOWLEDGE_STRANDED_WRITES_FIELD_NUMBER: _ClassVar[int]
    VALIDATE_ONLY_FIELD_NUMBER: _ClassVar[int]
    HOLD_TIMEOUT_S_FIELD_NUMBER: _ClassVar[int]
    run_uuid: str
    expected_interlay_revision: int
    acknowledge_stranded_writes: bool
    validate_only: bool
    hold_timeout_s: float
    def __init__(self, run_uuid: _Optional[str] = ..., expected_interlay_revision: _Optional[int] = ..., acknowledge_stranded_writes: _Optional[bool] = ..., validate_only: _Optional[bool] = ..., hold_timeout_s: _Optional[float] = ...) -> None: ...

class ForceFailoverRequest(_message.Message):
    __slots__ = ("interlay_uuid", "selected_endpoint_uuid", "expected_interlay_revision", "reason")
    INTERLAY_UUID_FIELD_NUMBER: _ClassVar[int]
    SELECTED_ENDPOINT_UUID_FIELD_NUMBER: _ClassVar[int]
    EXPECTED_INTERLAY_REVISION_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    interlay_uuid: str
    selected_endpoint_uuid: str
    expected_interlay_revision: int
    reason: str
    def __init__(self, interlay_uuid: _Optional[str] = ..., selected_endpoint_uuid: _Optional[str] = ..., expected_interlay_revision: _Optional[int] = ..., reason: _Optional[str] = ...) -> None: ...

class ListCompletionsRequest(_message.Message):
    __slots__ = ("page_size", "page_token", "interlay_uuid")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    INTERLAY_UUID_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    interlay_uuid: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ..., interlay_uuid: _Optional[str] = ...) -> None: ...

class ListCompletionsResponse(_message.Message):
    __slots__ = ("completions", "next_page_token")
    COMPLETIONS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    completions: _containers.RepeatedCompositeFieldContainer[Completion]
    next_page_token: str
    def __init__(self, completions: _Optional[_Iterable[_Union[Completion, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...
