"""The Redis wire: one session's commands and replies, in any number at once."""
cimport cython
from libc.stdint cimport UINT32_MAX, uint64_t

from crucible._native.core.buffer cimport Buffer, buffer_append
from crucible._native.core.span cimport Span, literal, span
from crucible._native.wire.protocol cimport (
    BOUND, GUARDED, IN_TRANSACTION, MOVABLE, SERVING_REPLACED, SERVING_UNREACHABLE, SERVING_UNTRUSTED, SESSION_REFUSED,
    TOO_MANY_CLIENTS, Footing, Refusal, Unit, Wire,
)
from crucible._native.wire.redis.commands cimport CommandTable
from crucible._native.wire.redis.replies cimport Replies, follow_replies, is_subscribed
from crucible._native.wire.redis.requests cimport Requests, follow_requests
from crucible._native.wire.redis.settings cimport follow_replay, free_settings, write_replay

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
        cdef int found = follow_replies(replies, &(<State*>state).requests, input, unit)
        if unit != NULL and not replies.in_push:
            unit.declared_bytes = min(replies.scanner.blob_bytes, <uint64_t>UINT32_MAX)
        return found

    cdef Span context(self, void* state) noexcept nogil:
        return span(&(<State*>state).replies.context, sizeof(Context))

    cdef void write_refusal(self, Refusal refusal, const Unit* unit, Buffer* out) noexcept nogil:
        """An error would say that the command was not carried out. Where that is unknown, only a failover has one."""
        if refusal == TOO_MANY_CLIENTS:
            buffer_append(out, literal("-ERR max number of clients reached\r\n"))
        elif refusal == SERVING_UNREACHABLE:
            buffer_append(out, literal("-ERR crucible: cannot connect to the serving endpoint\r\n"))
        elif refusal == SERVING_UNTRUSTED:
            buffer_append(out, literal("-ERR crucible: the serving endpoint's certificate is not trusted\r\n"))
        elif refusal == SERVING_REPLACED:
            buffer_append(out, literal("-ERR crucible: the serving endpoint was replaced; this may have run\r\n"))
        elif refusal == SESSION_REFUSED:
            buffer_append(out, literal("-ERR crucible: the serving endpoint refused this session's login or state\r\n"))

    cdef Footing footing(self, void* state) noexcept nogil:
        cdef Requests* requests = &(<State*>state).requests
        if requests.in_transaction:
            return BOUND if requests.transaction_refused else IN_TRANSACTION
        if requests.settings.is_watching:
            return GUARDED
        if requests.settings.is_lost or requests.settings.is_tracking or is_subscribed(&(<State*>state).replies):
            return BOUND
        return MOVABLE

    cdef bint begin_replay(self, void* state, Buffer* out) noexcept nogil:
        return write_replay(&(<State*>state).requests.settings, (<State*>state).replies.context, out)

    cdef int scan_replay(self, void* state, Span* input, Buffer* out) noexcept nogil:
        return follow_replay(&(<State*>state).requests.settings, input)

    cdef void free_state(self, void* state) noexcept nogil:
        free_settings(&(<State*>state).requests.settings)
