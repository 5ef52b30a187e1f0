"""The Redis wire: one session's commands and replies, in any number at once."""
cimport cython
from libc.stdint cimport UINT32_MAX, uint64_t

from crucible._native.core.buffer cimport Buffer, buffer_append
from crucible._native.core.span cimport Span, literal, span
from crucible._native.wire.protocol cimport (
    SERVING_UNREACHABLE, SERVING_UNTRUSTED, TOO_MANY_CLIENTS, Refusal, Unit, Wire,
)
from crucible._native.wire.redis.commands cimport CommandTable
from crucible._native.wire.redis.replies cimport Replies, follow_replies
from crucible._native.wire.redis.requests cimport follow_requests

cdef enum:
    BATCH_COMMANDS = 128


@cython.final
cdef class RedisWire(Wire):
    cdef CommandTable table

    def __cinit__(self, CommandTable table not None):
        self.state_bytes = sizeof(State)
        self.stateful = True
        self.batch_units = BATCH_COMMANDS
        self.table = table

    cdef int scan_request(self, void* state, Span* input, Unit* unit) noexcept nogil:
        return follow_requests(self.table, &(<State*>state).requests, input, unit)

    cdef int scan_reply(self, void* state, Span* input, Unit* unit) noexcept nogil:
        cdef Replies* replies = &(<State*>state).replies
        cdef int found = follow_replies(self.table, replies, &(<State*>state).requests, input, unit)
        if unit != NULL and not replies.in_push:
            unit.declared_bytes = min(replies.scanner.blob_bytes, <uint64_t>UINT32_MAX)
        return found

    cdef Span context(self, void* state) noexcept nogil:
        return span(&(<State*>state).replies.context, sizeof(Context))

    cdef void write_refusal(self, Refusal refusal, const Unit* unit, Buffer* out) noexcept nogil:
        """An error would say that the command was not carried out. Where that is unknown, there is none."""
        if refusal == TOO_MANY_CLIENTS:
            buffer_append(out, literal("-ERR max number of clients reached\r\n"))
        elif refusal == SERVING_UNREACHABLE:
            buffer_append(out, literal("-ERR crucible: cannot connect to the serving endpoint\r\n"))
        elif refusal == SERVING_UNTRUSTED:
            buffer_append(out, literal("-ERR crucible: the serving endpoint's certificate is not trusted\r\n"))
