# What the engine asks of a protocol. It never learns which one it is running.
from libc.stdint cimport uint8_t, uint16_t, uint32_t

from crucible._native.core.buffer cimport Buffer
from crucible._native.core.span cimport Span
from crucible._native.core.vocabulary cimport Access, Outcome, Reason
from crucible._native.wire.fields.tree cimport FieldTree

cdef enum:
    MAX_RESOURCES = 8


# What one scan found. With no flag and nothing consumed, it needs more bytes.
cdef enum:
    BEGAN = 1  # requests: a unit starts in these bytes, and its description is filled in
    ENDED = 2  # these bytes complete the unit's request, or its reply
    ASIDE = 4  # these bytes are part of no unit. From the server they are forwarded, from the client dropped
    CLOSES = 8  # replies, with ENDED: the connection carries nothing more
    TUNNEL = 16  # from here on neither direction has any framing
    UNPAIRED = 32  # from here on replies cannot be matched with requests, and are only forwarded
    REFUSED = 64  # these bytes must not be forwarded; `unit.refusal` says why


# What a plan says of the copy that it wrote.
cdef enum:
    WITHHELD_CREDENTIALS = 1
    ONLY_PREPARES = 2  # it logs in, or the like, and the copy itself must wait until that has succeeded


# Why the interlay answers a client itself, or gives up a connection.
cdef enum Refusal:
    NOT_REFUSED
    REQUEST_MALFORMED
    REQUEST_TOO_LARGE
    REQUEST_TIMED_OUT
    REQUEST_LOOPED
    TOO_MANY_CLIENTS
    SERVING_UNREACHABLE
    SERVING_UNTRUSTED
    SERVING_CLOSED
    SERVING_MALFORMED
    SERVING_TIMED_OUT
    LOGIN_REFUSED
    SERVING_REPLACED  # by force, before it had answered
    SESSION_REFUSED  # the endpoint that now serves would not restore the session's state


# What a session would lose if its upstream connection were replaced.
cdef enum Footing:
    MOVABLE  # nothing that a replay cannot rebuild
    GUARDED  # a guarantee that it will soon give up by itself; if it does not, it is bound
    IN_TRANSACTION  # work that must end where it began, in however many units
    BOUND  # state that cannot be rebuilt, or is unknown


# What is sampled, queued and dropped as one: a request and its reply, or a whole transaction, whose messages may
# alternate between the two directions before either has ENDED.
cdef struct Unit:
    Access access
    Reason skip  # why it cannot be copied; a scan of either direction may set it
    Refusal refusal
    uint32_t declared_bytes  # that the message now arriving will have at least, if it has said
    uint32_t note  # the wire's own, for framing and reading the reply
    uint32_t counts[2]  # likewise
    uint16_t resources[MAX_RESOURCES]  # hashes of what a write may change
    uint8_t resource_count
    uint8_t dependency_count  # the answer depends on this many of the first
    uint8_t touches_everything  # its resources are too many, or unknown
    uint8_t undecided  # its access and resources are known only once its request has ended; until then it is a write
    uint8_t repeatable  # sending it twice does no harm
    uint8_t exclusive  # nothing else may be in flight on the connection until it is answered
    uint8_t awaits_go_ahead  # the client sends no more of it until the server has spoken
    uint8_t open_ended  # it may wait for any length of time, so its latency means nothing
    uint8_t restartable  # if it is still waiting when its connection closes, it had no effect and may be sent anew


# A unit as production saw it.
cdef struct Captured:
    Unit unit
    Span context  # the session's state that a contender needs in order to answer alike
    Span request


# A reply, reduced to what counts. Two answers with equal spans are equivalent.
cdef struct Answer:
    Span envelope  # in the reader's own format
    Span coding  # what must be undone before the body can be walked
    Span body
    Outcome outcome
    Reason doubt  # why a contender's answer says nothing about it
    uint32_t result_count
    uint16_t status
    uint8_t trivial  # it says nothing: empty, not found, or a failure
    uint8_t rejected  # a write that gets this answer was not applied, or not all of it
    uint8_t looked_up  # it answers a read by key, which missed if the answer is trivial


cdef inline uint32_t resource_hash(uint32_t hashed, Span name) noexcept nogil:
    """FNV-1a, folded so that its low half can stand for it."""
    cdef size_t index
    hashed ^= 2166136261u
    for index in range(name.size):
        hashed = (hashed ^ name.data[index]) * 16777619u
    return hashed ^ hashed >> 16


cdef class Wire:
    cdef readonly size_t state_bytes  # of one connection's state, which starts as zeroes
    cdef readonly bint stateful  # a client's session cannot outlive its upstream connection
    cdef readonly size_t batch_units  # how many copies may be sent to a contender in one write

    cdef int scan_request(self, void* state, Span* input, Unit* unit) noexcept nogil
    cdef int scan_reply(self, void* state, Span* input, Unit* unit) noexcept nogil
    cdef bint reply_ends_at_close(self, void* state) noexcept nogil
    cdef Span context(self, void* state) noexcept nogil
    cdef void write_refusal(self, Refusal refusal, const Unit* unit, Buffer* out) noexcept nogil
    cdef Footing footing(self, void* state) noexcept nogil
    cdef bint begin_replay(self, void* state, Buffer* out) noexcept nogil
    cdef int scan_replay(self, void* state, Span* input, Buffer* out) noexcept nogil
    cdef void free_state(self, void* state) noexcept nogil


cdef class Plan:
    cdef void forward(self, Span opening, Buffer* out) noexcept nogil
    cdef int write_copy(
        self, void* state, const Captured* captured, const Answer* served, Unit* copy, Buffer* out
    ) noexcept nogil


cdef class Reader:
    cdef void name_operation(self, const Captured* captured, const Answer* served, Buffer* out) noexcept nogil
    cdef bint read(self, size_t target, const Captured* captured, Span reply, Answer* answer) noexcept nogil
    cdef Reason decode(self, Answer* answer, Buffer* room, size_t limit) noexcept nogil
    cdef bint walk(self, const Captured* captured, const Answer* answer, FieldTree tree, Reason* doubt) noexcept nogil
