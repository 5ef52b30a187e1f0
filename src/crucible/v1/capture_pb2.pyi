from crucible.v1 import scope_pb2 as _scope_pb2
from google.api import annotations_pb2 as _annotations_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class CaptureRequest(_message.Message):
    __slots__ = ("interlay_uuid", "exchanges", "dropped")
    INTERLAY_UUID_FIELD_NUMBER: _ClassVar[int]
    EXCHANGES_FIELD_NUMBER: _ClassVar[int]
    DROPPED_FIELD_NUMBER: _ClassVar[int]
    interlay_uuid: str
    exchanges: _containers.RepeatedCompositeFieldContainer[Exchange]
    dropped: int
    def __init__(self, interlay_uuid: _Optional[str] = ..., exchanges: _Optional[_Iterable[_Union[Exchange, _Mapping]]] = ..., dropped: _Optional[int] = ...) -> None: ...

class Exchange(_message.Message):
    __slots__ = ("request", "reply", "latency_us", "key", "trace_id", "answers")
    class AnswersEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: Answer
        def __init__(self, key: _Optional[str] = ..., value: _Optional[_Union[Answer, _Mapping]] = ...) -> None: ...
    REQUEST_FIELD_NUMBER: _ClassVar[int]
    REPLY_FIELD_NUMBER: _ClassVar[int]
    LATENCY_US_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    TRACE_ID_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    request: bytes
    reply: bytes
    latency_us: int
    key: str
    trace_id: str
    answers: _containers.MessageMap[str, Answer]
    def __init__(self, request: _Optional[bytes] = ..., reply: _Optional[bytes] = ..., latency_us: _Optional[int] = ..., key: _Optional[str] = ..., trace_id: _Optional[str] = ..., answers: _Optional[_Mapping[str, Answer]] = ...) -> None: ...

class Answer(_message.Message):
    __slots__ = ("reply", "failure", "latency_us")
    REPLY_FIELD_NUMBER: _ClassVar[int]
    FAILURE_FIELD_NUMBER: _ClassVar[int]
    LATENCY_US_FIELD_NUMBER: _ClassVar[int]
    reply: bytes
    failure: str
    latency_us: int
    def __init__(self, reply: _Optional[bytes] = ..., failure: _Optional[str] = ..., latency_us: _Optional[int] = ...) -> None: ...

class CaptureResponse(_message.Message):
    __slots__ = ("received", "queued", "serving_name", "serving_url")
    RECEIVED_FIELD_NUMBER: _ClassVar[int]
    QUEUED_FIELD_NUMBER: _ClassVar[int]
    SERVING_NAME_FIELD_NUMBER: _ClassVar[int]
    SERVING_URL_FIELD_NUMBER: _ClassVar[int]
    received: int
    queued: int
    serving_name: str
    serving_url: str
    def __init__(self, received: _Optional[int] = ..., queued: _Optional[int] = ..., serving_name: _Optional[str] = ..., serving_url: _Optional[str] = ...) -> None: ...
