from crucible._native.core.vocabulary cimport Reason
from crucible._native.engine.relay cimport Relay, Session
from crucible._native.wire.protocol cimport Refusal


cdef void session_refuse(Session* session, Refusal refusal, Reason reason) noexcept nogil
cdef void session_close(Session* session, Reason reason) noexcept nogil
cdef void session_finish(Session* session, Reason reason, bint abort) noexcept nogil
cdef void upstream_ended(Relay relay, Session* session) noexcept nogil
cdef void act_on_endings(Relay relay, Session* session) noexcept nogil
cdef void linger(Relay relay, Session* session) noexcept nogil
