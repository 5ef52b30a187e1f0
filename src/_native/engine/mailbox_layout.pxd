# What a mailbox's two ends share: a board, and behind it a ring of letters. Each field has one writer.
# The two ends may run different releases, so any change here needs a new LAYOUT_VERSION.
from libc.stdint cimport uint8_t, uint32_t, uint64_t

from crucible._native.core.vocabulary cimport MAX_CONTENDERS

cdef enum:
    LAYOUT_VERSION = 1
    BOARD_BYTES = 65536  # whole pages on any machine
    TOKEN_BYTES = 16
    TRACE_ID_BYTES = 16
    MAX_OPENINGS = 16
    MAX_NAMES_BYTES = MAX_CONTENDERS * 256
    ALIGNMENT = 8  # of letters


cdef enum State:
    UNCONNECTED, IDLE, RUNNING, PAUSED


# What a request's first bytes say about it.
cdef enum Guess:
    SURE_READ, SURE_WRITE, UNSURE, GUESSES


# The fate of a request that is not queued is a Reason, or one of these.
cdef enum:
    DROPPED = 62
    OUTSIDE_ANY_RUN = 63
    FATES = 64


cdef struct Opening:
    uint64_t mask
    uint64_t prefix
    uint32_t size
    uint32_t guess


# What the engine asks of the producer.
cdef struct Orders:
    uint32_t state
    uint32_t run_number  # goes up with each new token; 0 before the first
    uint32_t has_mirror
    uint32_t opening_count
    uint64_t sample_threshold
    uint64_t capture_limit_bytes
    uint8_t run_token[TOKEN_BYTES]
    Opening openings[MAX_OPENINGS]  # the first that matches decides
    char names[MAX_NAMES_BYTES]  # the contenders', each ended by a newline, then a NUL


# The producer's. Positions count bytes for ever, and are reduced to offsets on use.
cdef struct Sent:
    uint64_t written  # the end of the last whole letter
    uint64_t claimed  # the end of the last letter begun, plus its Guess
    uint64_t rewound_to  # where letters went on when the ring was last found empty
    uint64_t queued_writes  # sure ones
    uint8_t apart[96]
    uint64_t left_out[<int>GUESSES][FATES]


# The engine's. It lives here so that another engine can carry on from it.
cdef struct Received:
    uint64_t consumed
    uint8_t apart[120]
    uint64_t discarded[<int>GUESSES]  # letters that were never read
    uint64_t found_writes  # in letters that were not sure to hold one
    uint64_t reported_writes
    uint64_t reported[<int>GUESSES][FATES]


cdef struct Board:
    uint64_t layout_version
    uint64_t edition  # of the orders; odd while they change
    uint8_t apart[112]
    Sent sent
    Received received
    Orders orders


# The front of a letter. Its enclosures follow, then the request, the reply, and the enclosures' replies in order.
cdef struct Letter:
    uint64_t size  # of all that, rounded up to ALIGNMENT
    uint64_t offered_at_ns
    uint8_t trace_id[TRACE_ID_BYTES]
    uint32_t run_number
    uint32_t latency_us
    uint32_t request_bytes
    uint32_t reply_bytes
    uint8_t guess
    uint8_t excuse  # a Reason to skip it, if it was queued only to see whether it is a write
    uint8_t is_observed  # the gateway called the contenders itself
    uint8_t enclosure_count


# One contender's part in what a gateway observed.
cdef struct Enclosure:
    uint32_t latency_us
    uint32_t reply_bytes
    uint8_t lane
    uint8_t outcome  # SUCCESS: it replied. SKIP: its reply was too large
    uint8_t repeats_served  # its reply is the served one byte for byte, and is left out
