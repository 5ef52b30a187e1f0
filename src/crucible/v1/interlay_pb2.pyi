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

class Interlay(_message.Message):
    __slots__ = ("uuid", "name", "created_at", "listen", "serving_endpoint_uuid", "revision", "tls", "allowed_networks", "max_connections", "threads", "timeouts", "routes", "status", "embedded")
    UUID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    CREATED_AT_FIELD_NUMBER: _ClassVar[int]
    LISTEN_FIELD_NUMBER: _ClassVar[int]
    SERVING_ENDPOINT_UUID_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    TLS_FIELD_NUMBER: _ClassVar[int]
    ALLOWED_NETWORKS_FIELD_NUMBER: _ClassVar[int]
    MAX_CONNECTIONS_FIELD_NUMBER: _ClassVar[int]
    THREADS_FIELD_NUMBER: _ClassVar[int]
    TIMEOUTS_FIELD_NUMBER: _ClassVar[int]
    ROUTES_FIELD_NUMBER: _ClassVar[int]
    STATUS_FIELD_NUMBER: _ClassVar[int]
    EMBEDDED_FIELD_NUMBER: _ClassVar[int]
    uuid: str
    name: str
    created_at: _timestamp_pb2.Timestamp
    listen: str
    serving_endpoint_uuid: str
    revision: int
    tls: ClientTls
    allowed_networks: _containers.RepeatedScalarFieldContainer[str]
    max_connections: int
    threads: int
    timeouts: Timeouts
    routes: Routes
    status: InterlayStatus
    embedded: bool
    def __init__(self, uuid: _Optional[str] = ..., name: _Optional[str] = ..., created_at: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., listen: _Optional[str] = ..., serving_endpoint_uuid: _Optional[str] = ..., revision: _Optional[int] = ..., tls: _Optional[_Union[ClientTls, _Mapping]] = ..., allowed_networks: _Optional[_Iterable[str]] = ..., max_connections: _Optional[int] = ..., threads: _Optional[int] = ..., timeouts: _Optional[_Union[Timeouts, _Mapping]] = ..., routes: _Optional[_Union[Routes, _Mapping]] = ..., status: _Optional[_Union[InterlayStatus, _Mapping]] = ..., embedded: _Optional[bool] = ...) -> None: ...

class ClientTls(_message.Message):
    __slots__ = ("certificate_pem", "key_pem", "certificate_file", "key_file")
    CERTIFICATE_PEM_FIELD_NUMBER: _ClassVar[int]
    KEY_PEM_FIELD_NUMBER: _ClassVar[int]
    CERTIFICATE_FILE_FIELD_NUMBER: _ClassVar[int]
    KEY_FILE_FIELD_NUMBER: _ClassVar[int]
    certificate_pem: str
    key_pem: str
    certificate_file: str
    key_file: str
    def __init__(self, certificate_pem: _Optional[str] = ..., key_pem: _Optional[str] = ..., certificate_file: _Optional[str] = ..., key_file: _Optional[str] = ...) -> None: ...

class Timeouts(_message.Message):
    __slots__ = ("connect_s", "client_s", "reply_s", "idle_s")
    CONNECT_S_FIELD_NUMBER: _ClassVar[int]
    CLIENT_S_FIELD_NUMBER: _ClassVar[int]
    REPLY_S_FIELD_NUMBER: _ClassVar[int]
    IDLE_S_FIELD_NUMBER: _ClassVar[int]
    connect_s: float
    client_s: float
    reply_s: float
    idle_s: float
    def __init__(self, connect_s: _Optional[float] = ..., client_s: _Optional[float] = ..., reply_s: _Optional[float] = ..., idle_s: _Optional[float] = ...) -> None: ...

class Routes(_message.Message):
    __slots__ = ("name", "read", "write", "exclude")
    NAME_FIELD_NUMBER: _ClassVar[int]
    READ_FIELD_NUMBER: _ClassVar[int]
    WRITE_FIELD_NUMBER: _ClassVar[int]
    EXCLUDE_FIELD_NUMBER: _ClassVar[int]
    name: _containers.RepeatedScalarFieldContainer[str]
    read: _containers.RepeatedScalarFieldContainer[str]
    write: _containers.RepeatedScalarFieldContainer[str]
    exclude: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[_Iterable[str]] = ..., read: _Optional[_Iterable[str]] = ..., write: _Optional[_Iterable[str]] = ..., exclude: _Optional[_Iterable[str]] = ...) -> None: ...

class InterlayStatus(_message.Message):
    __slots__ = ("listening", "problem", "warnings", "clients", "serving_endpoint_name", "serving_url", "active_run_uuid", "switching", "has_hook")
    LISTENING_FIELD_NUMBER: _ClassVar[int]
    PROBLEM_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    CLIENTS_FIELD_NUMBER: _ClassVar[int]
    SERVING_ENDPOINT_NAME_FIELD_NUMBER: _ClassVar[int]
    SERVING_URL_FIELD_NUMBER: _ClassVar[int]
    ACTIVE_RUN_UUID_FIELD_NUMBER: _ClassVar[int]
    SWITCHING_FIELD_NUMBER: _ClassVar[int]
    HAS_HOOK_FIELD_NUMBER: _ClassVar[int]
    listening: bool
    problem: str
    warnings: _containers.RepeatedScalarFieldContainer[str]
    clients: int
    serving_endpoint_name: str
    serving_url: str
    active_run_uuid: str
    switching: bool
    has_hook: bool
    def __init__(self, listening: _Optional[bool] = ..., problem: _Optional[str] = ..., warnings: _Optional[_Iterable[str]] = ..., clients: _Optional[int] = ..., serving_endpoint_name: _Optional[str] = ..., serving_url: _Optional[str] = ..., active_run_uuid: _Optional[str] = ..., switching: _Optional[bool] = ..., has_hook: _Optional[bool] = ...) -> None: ...

class CreateInterlayRequest(_message.Message):
    __slots__ = ("interlay",)
    INTERLAY_FIELD_NUMBER: _ClassVar[int]
    interlay: Interlay
    def __init__(self, interlay: _Optional[_Union[Interlay, _Mapping]] = ...) -> None: ...

class GetInterlayRequest(_message.Message):
    __slots__ = ("interlay_uuid",)
    INTERLAY_UUID_FIELD_NUMBER: _ClassVar[int]
    interlay_uuid: str
    def __init__(self, interlay_uuid: _Optional[str] = ...) -> None: ...

class ListInterlaysRequest(_message.Message):
    __slots__ = ("page_size", "page_token")
    PAGE_SIZE_FIELD_NUMBER: _ClassVar[int]
    PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    page_size: int
    page_token: str
    def __init__(self, page_size: _Optional[int] = ..., page_token: _Optional[str] = ...) -> None: ...

class ListInterlaysResponse(_message.Message):
    __slots__ = ("interlays", "next_page_token")
    INTERLAYS_FIELD_NUMBER: _ClassVar[int]
    NEXT_PAGE_TOKEN_FIELD_NUMBER: _ClassVar[int]
    interlays: _containers.RepeatedCompositeFieldContainer[Interlay]
    next_page_token: str
    def __init__(self, interlays: _Optional[_Iterable[_Union[Interlay, _Mapping]]] = ..., next_page_token: _Optional[str] = ...) -> None: ...

class UpdateInterlayRequest(_message.Message):
    __slots__ = ("interlay", "update_mask")
    INTERLAY_FIELD_NUMBER: _ClassVar[int]
    UPDATE_MASK_FIELD_NUMBER: _ClassVar[int]
    interlay: Interlay
    update_mask: _field_mask_pb2.FieldMask
    def __init__(self, interlay: _Optional[_Union[Interlay, _Mapping]] = ..., update_mask: _Optional[_Union[_field_mask_pb2.FieldMask, _Mapping]] = ...) -> None: ...

class DeleteInterlayRequest(_message.Message):
    __slots__ = ("interlay_uuid",)
    INTERLAY_UUID_FIELD_NUMBER: _ClassVar[int]
    interlay_uuid: str
    def __init__(self, interlay_uuid: _Optional[str] = ...) -> None: ...
