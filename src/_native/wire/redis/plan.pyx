"""Writes a command's copy: with the contender's own login, in the client's database and protocol version.

A command with a random effect is sent as the effect that it had on production.
"""
cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memcpy

from crucible._native.core.buffer cimport Buffer, buffer_append
from crucible._native.core.span cimport Span, equal, equal_folded, is_digit, literal, span, span_of, starts_with
from crucible._native.core.vocabulary cimport REASON_NONE
from crucible._native.wire.protocol cimport ONLY_PREPARES, Answer, Captured, Plan, Unit
from crucible._native.wire.redis.calls cimport Call, next_call
from crucible._native.wire.redis.commands cimport ADDS_TO_STREAM, POPS_AT_RANDOM, Command, CommandTable
from crucible._native.wire.redis.framing cimport Login, State
from crucible._native.wire.redis.notes cimport (
    COMMAND_BITS, IS_COPY, IS_LOGIN, IS_TRANSACTION, MAY_BLOCK, REPLIES_OWED, Context,
)
from crucible._native.wire.redis.replies cimport is_forbidden
from crucible._native.wire.redis.resp cimport (
    Header, is_error, take_header, take_value, write_blob, write_length, write_number_blob,
)


cdef inline void write_placeholder(Buffer* out) noexcept nogil:
    buffer_append(out, literal("*1\r\n$4\r\nPING\r\n"))


cdef inline void write_missing_script(Buffer* out) noexcept nogil:
    """Fails as the script did on production, even on a contender that has it."""
    buffer_append(out, literal("*3\r\n$7\r\nEVALSHA\r\n$1\r\n0\r\n$1\r\n0\r\n"))


cdef inline void write_multi(Buffer* out) noexcept nogil:
    buffer_append(out, literal("*1\r\n$5\r\nMULTI\r\n"))


cdef inline void write_exec(Buffer* out) noexcept nogil:
    buffer_append(out, literal("*1\r\n$4\r\nEXEC\r\n"))


cdef void write_removal(const Call* pop, Span served, Buffer* out) noexcept nogil:
    cdef Span members = served
    cdef Header header = take_header(&members)
    cdef bint is_one = header.type == c'$' and header.length >= 0
    if pop.known_count < 2 or not (is_one or (header.type in b"*~" and header.length > 0)):
        write_placeholder(out)
        return
    write_length(out, c'*', 3 if is_one else 2 + header.length)
    write_blob(out, literal("SREM"))
    write_blob(out, pop.words[1])
    buffer_append(out, served if is_one else members)


cdef size_t id_position(const Call* add) noexcept nogil:
    """Where XADD has its entry's id, after its options."""
    cdef size_t at = 2
    cdef Span word
    while at < add.known_count:
        word = add.words[at]
        if word.size == 0 or word.data[0] == c'*' or is_digit(word.data[0]):
            break
        at += 1
        if equal_folded(word, literal("maxlen")) or equal_folded(word, literal("minid")):
            if at < add.known_count and (equal(add.words[at], literal("~")) or equal(add.words[at], literal("="))):
                at += 1
            at += 1
        elif equal_folded(word, literal("limit")):
            at += 1
    return at


cdef void write_with_id(const Call* add, Span served, Buffer* out) noexcept nogil:
    cdef Header given = take_header(&served)
    cdef size_t at = id_position(add)
    if given.type != c'$' or given.length < 0 or at >= add.known_count:
        buffer_append(out, add.text)
        return
    cdef Span before = add.words[at - 1], asked = add.words[at]
    cdef size_t start = asked.data - add.text.data if add.is_inline else before.data + before.size + 2 - add.text.data
    cdef size_t end = asked.data + asked.size - add.text.data + (0 if add.is_inline else 2)
    buffer_append(out, span(add.text.data, start))
    if add.is_inline:
        buffer_append(out, given.text)
    else:
        write_blob(out, given.text)
    buffer_append(out, span(add.text.data + end, add.text.size - end))


cdef void write_call(const Command* command, const Call* call, Span served, Buffer* out) noexcept nogil:
    if command.role == POPS_AT_RANDOM:
        write_removal(call, served, out)
    elif command.role == ADDS_TO_STREAM:
        write_with_id(call, served, out)
    else:
        buffer_append(out, call.text)


cdef bint try_context(Login* login, Context wanted) noexcept nogil:
    """Whether it takes a step that this connection has not been granted before."""
    cdef uint64_t selected = 0 if wanted.database == login.context.database else 1ULL << wanted.database % 64
    cdef bint is_new = (
        wanted.database > login.highest_database or selected & ~login.selected_databases != 0
        or (wanted.speaks_resp3 and not login.knows_resp3)
    )
    login.highest_database = max(login.highest_database, wanted.database)
    login.selected_databases |= selected
    login.knows_resp3 |= wanted.speaks_resp3
    return is_new


cdef size_t write_context(Login* login, Context wanted, Buffer* out) noexcept nogil:
    """Returns how many commands that took."""
    cdef size_t count = 0
    if wanted.speaks_resp3 != login.context.speaks_resp3:
        buffer_append(out, literal("*2\r\n$5\r\nHELLO\r\n"))
        write_number_blob(out, 3 if wanted.speaks_resp3 else 2)
        count += 1
    if wanted.database != login.context.database:
        buffer_append(out, literal("*2\r\n$6\r\nSELECT\r\n"))
        write_number_blob(out, wanted.database)
        count += 1
    login.context = wanted
    return count


cdef bint is_forbidden_result(Span result) noexcept nogil:
    cdef Header header = take_header(&result)
    return is_error(&header) and is_forbidden(header.text)


@cython.final
cdef class RedisPlan(Plan):
    cdef CommandTable table
    cdef bytes authentication_owner
    cdef Span authentication

    def __cinit__(self, CommandTable table not None, bytes authentication=b""):
        """`authentication` is the AUTH command that each connection starts with, if it needs one."""
        self.table = table
        self.authentication_owner = authentication
        self.authentication = span_of(authentication)

    cdef size_t write_transaction(self, Span request, Span served, Buffer* out) noexcept nogil:
        """Returns how many commands it wrote."""
        cdef Call call
        cdef const Command* command = self.table.next_queued(&request, &call)
        cdef Span result
        cdef size_t count = 2
        take_header(&served)
        write_multi(out)
        while command != NULL:
            result = take_value(&served)
            if command.skip != REASON_NONE:
                write_placeholder(out)
            elif starts_with(result, literal("-NOSCRIPT")) or is_forbidden_result(result):
                write_missing_script(out)
            else:
                write_call(command, &call, result, out)
            count += 1
            command = self.table.next_queued(&request, &call)
        write_exec(out)
        return count

    cdef int write_copy(
        self, void* state, const Captured* captured, const Answer* served, Unit* copy, Buffer* out
    ) noexcept nogil:
        cdef Login* login = &(<State*>state).login
        cdef const Command* command = &self.table.commands[captured.unit.note & COMMAND_BITS]
        cdef Span request = captured.request
        cdef Context context
        cdef Call call
        cdef size_t count = 0
        memcpy(&context, captured.context.data, sizeof(Context))
        copy.note |= IS_COPY
        if self.authentication.size and not login.done:
            buffer_append(out, self.authentication)
            login.done = True
            count = 1
        # Behind a step that fails, a pipelined command would run as another user or in another database.
        cdef bint is_untried = try_context(login, context) or count
        count += write_context(login, context, out)
        if is_untried:
            copy.note |= IS_LOGIN
        elif captured.unit.note & IS_TRANSACTION:
            count += self.write_transaction(request, served.body, out)
        elif captured.unit.note & MAY_BLOCK:
            write_multi(out)
            buffer_append(out, request)
            write_exec(out)
            count += 3
        elif command.role == POPS_AT_RANDOM or command.role == ADDS_TO_STREAM:
            next_call(&request, &call)
            write_call(command, &call, served.body, out)
            count += 1
        else:
            buffer_append(out, request)
            count += 1
        copy.counts[<int>REPLIES_OWED] = count
        return ONLY_PREPARES if is_untried else 0
