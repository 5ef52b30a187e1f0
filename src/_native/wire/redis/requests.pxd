from crucible._native.core.span cimport Span
from crucible._native.core.vocabulary cimport Reason
from crucible._native.wire.protocol cimport Unit
from crucible._native.wire.redis.commands cimport CommandTable
from crucible._native.wire.redis.resp cimport Scanner
from crucible._native.wire.redis.settings cimport Settings


cdef struct Requests:
    Scanner streaming  # through a command too large to wait for
    bint in_transaction
    bint transaction_refused  # set by the reply to MULTI
    bint transaction_writes
    bint transaction_reads
    Reason transaction_skip
    Settings settings


cdef int follow_requests(CommandTable table, Requests* state, Span* input, Unit* unit) noexcept nogil
