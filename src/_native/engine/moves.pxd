from crucible._native.core.span cimport Span
from crucible._native.engine.relay cimport Relay, Session


# What a hold must do about a session before the serving endpoint can change.
cdef enum Standing:
    AT_REST
    FINISHING  # worth a moment's wait, but no more
    REQUESTING
    TRANSACTING
    UNSETTLED  # something that it sent may yet take effect at any time, so it must be recalled
    RETURNING  # it has been
    STANDINGS


cdef enum Fate:
    LEFT_ALONE
    MOVED
    DROPPED
    FATES


cdef bint must_wait(Relay relay, Session* session) noexcept nogil
cdef Standing standing_of(Relay relay, Session* session) noexcept nogil
cdef void recall(Relay relay, Session* session) noexcept nogil
cdef Fate leave_endpoint(Relay relay, Session* session, bint by_force) noexcept nogil
cdef void tend_tie(Relay relay, Session* session) noexcept nogil
cdef void begin_replay(Relay relay, Session* session) noexcept nogil
cdef void follow_replay(Relay relay, Session* session, Span* input) noexcept nogil
