cimport cython
from libc.stdint cimport uint16_t

from crucible._native.core.span cimport Span
from crucible._native.core.vocabulary cimport Access, Reason
from crucible._native.wire.protocol cimport Unit
from crucible._native.wire.redis.calls cimport Call


# What the wire must do about a command beyond passing it on. From WATCHES on, it changes the session.
cpdef enum Role:
    PLAIN
    RUNS_SCRIPT  # may have written before it failed
    POPS_AT_RANDOM
    ADDS_TO_STREAM
    READS_STREAM  # blocks if asked to
    BLOCKS
    WATCHES
    UNWATCHES
    TRACKS_KEYS
    LOGS_IN
    SETS_OPTION  # of the connection, which the same command sets again elsewhere
    OPENS_TRANSACTION
    COMMITS
    DISCARDS
    RESETS
    SELECTS_DATABASE
    SETS_PROTOCOL
    SUBSCRIBES  # or unsubscribes
    SETS_REPLY_MODE
    STREAMS_FOR_EVER


# What RESP2 leaves unsaid about a reply. Scores are doubles that are sent as text.
cpdef enum Shape:
    AS_SENT
    UNORDERED
    PAIRS  # a map, sent as a flat array
    BY_KEY  # in RESP3 a map from keys, which must not become the names in a path
    ALL_SCORES
    EVERY_SECOND_A_SCORE
    SCORED_IF_ASKED  # the same, given WITHSCORES
    THIRD_A_SCORE
    NESTED_SCORES  # [key, [[member, score], ...]]
    PLACES  # [[name, distance, [longitude, latitude]], ...]


cdef struct Command:
    Span name
    Access access
    Reason skip
    Role role
    Shape shape
    int first_key  # 0 for none
    int last_key  # counted from the end when negative
    int key_step
    int key_count_at  # the word that says how many keys follow it, or 0
    bint has_subcommands


@cython.final
cdef class CommandTable:
    cdef list owners
    cdef Command* commands  # the first stands for any that is unknown
    cdef uint16_t* slots
    cdef size_t slot_mask

    cdef uint16_t* slot_of(self, Span name, Span subcommand) noexcept nogil
    cdef size_t index_of(self, const Call* call) noexcept nogil
    cdef const Command* next_queued(self, Span* transaction, Call* call) noexcept nogil


cdef void add_keys(const Command* command, const Call* call, Unit* unit) noexcept nogil
