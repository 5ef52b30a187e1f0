# An accepted request on its way to the contenders. It is one block of memory, which the shadow thread owns and frees
# when the last contender's attempt has ended.
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from crucible._native.core.digest cimport Digest, Key
from crucible._native.core.vocabulary cimport OUTCOME_SUCCESS, Outcome, Reason, Result
from crucible._native.wire.fields.compare cimport MAX_DIFFERENCES
from crucible._native.wire.protocol cimport Answer, Captured, Unit


# One target's part in a job.
cdef struct Attempt:
    Job* job
    Attempt* next  # in whichever of its lane's queues holds it
    Unit copy
    uint64_t sent_at_ns
    uint64_t due_at_ns  # in flight: when it times out; waiting for a re-read: when that starts
    Digest digest  # zero when it has none
    Outcome outcome
    Result result
    Reason reason
    uint32_t queue_delay_us
    uint32_t dispatch_latency_us
    uint32_t total_latency_us
    uint32_t reply_bytes
    uint32_t result_count
    uint16_t status
    uint8_t target
    uint8_t mirrored  # its contender is sent every write, in order
    uint8_t replied
    uint8_t rejected
    uint8_t crowded  # its contender met another load than production did
    uint8_t trivial
    uint8_t looked_up
    uint8_t prepares  # what is in flight for it only readies the connection
    uint8_t repeated
    uint8_t rereading
    uint8_t withheld_credentials
    uint8_t hidden_by_rules
    uint8_t difference_count
    uint8_t difference_kinds[MAX_DIFFERENCES]
    uint64_t difference_paths[MAX_DIFFERENCES]


cdef struct Job:
    size_t size
    uint64_t number  # in the order of acceptance, from 1
    Captured captured
    Answer served
    Key key  # this comparison's own, so that its digests say nothing about another's
    uint64_t operation
    uint64_t began_at_ns
    uint64_t captured_at_ns
    uint64_t occurred_at_us  # wall clock
    uint8_t trace_id[16]
    bint overlapped_a_write
    bint follows_a_write
    uint32_t session
    uint32_t company  # other units that production had in flight
    size_t target_count
    size_t unfinished
    Attempt attempts[1]  # one for each target, the serving endpoint first; the payload follows


cdef struct Attempts:
    Attempt* first
    Attempt* last


cdef inline bint is_timed(const Attempt* attempt) noexcept nogil:
    """Neither failing fast nor waiting for data says how fast a target is."""
    return attempt.outcome == OUTCOME_SUCCESS and not attempt.job.captured.unit.open_ended


cdef inline void push_back(Attempts* queue, Attempt* attempt) noexcept nogil:
    attempt.next = NULL
    if queue.first == NULL:
        queue.first = attempt
    else:
        queue.last.next = attempt
    queue.last = attempt


cdef inline void push_front(Attempts* queue, Attempt* attempt) noexcept nogil:
    attempt.next = queue.first
    if queue.first == NULL:
        queue.last = attempt
    queue.first = attempt


cdef inline Attempt* pop_front(Attempts* queue) noexcept nogil:
    cdef Attempt* attempt = queue.first
    queue.first = attempt.next
    return attempt
