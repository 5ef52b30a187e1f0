from crucible._native.engine.relay cimport Relay, Session
from crucible._native.engine.terms cimport Terms


cdef void check_timeouts(Relay relay, Terms terms, Session* session) noexcept nogil
