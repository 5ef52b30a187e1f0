from libc.stdint cimport uint8_t, uint32_t

from crucible._native.core.buffer cimport Buffer
from crucible._native.core.span cimport Span
from crucible._native.wire.redis.calls cimport Call
from crucible._native.wire.redis.commands cimport Role
from crucible._native.wire.redis.notes cimport Context
from crucible._native.wire.redis.resp cimport Scanner


# A command that gives a new connection one part of a session's state.
cdef struct Setting:
    Setting* next
    size_t size
    uint32_t subject  # a later setting of the same subject replaces it
    uint8_t is_label  # the session is the same without it
    uint8_t is_last  # of those that one command made
    uint8_t text[1]


cdef struct Settings:
    Setting* asked  # oldest first, until the server has answered
    Setting* granted  # the login first
    bint is_lost  # the session has state that these would not rebuild
    bint is_tracking
    bint is_watching
    Scanner replay
    uint32_t replies_owed  # to the replay
    uint32_t labels  # a bit for each of those that may be an error, the next one lowest


cdef bint ask_for(Settings* settings, Role role, const Call* call) noexcept nogil
cdef void settle(Settings* settings, bint is_granted) noexcept nogil
cdef void forget_granted(Settings* settings) noexcept nogil
cdef void free_settings(Settings* settings) noexcept nogil
cdef bint write_replay(Settings* settings, Context context, Buffer* out) noexcept nogil
cdef int follow_replay(Settings* settings, Span* input) noexcept nogil
