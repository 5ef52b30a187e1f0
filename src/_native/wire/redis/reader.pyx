"""Reduces a Redis reply to what counts. An error is an envelope with no body, and any other value a body alone."""
cimport cython
from libc.stdint cimport int64_t

from crucible._native.core.buffer cimport Buffer, buffer_append
from crucible._native.core.span cimport Span, equal, literal, span, starts_with
from crucible._native.core.vocabulary cimport (
    ACCESS_READ, KIND_BODY, KIND_STATUS, OUTCOME_SERVER_ERROR, OUTCOME_SUCCESS, REASON_NONDETERMINISTIC, REASON_NONE,
    REASON_SCRIPT_MISSING, REASON_TOO_COMPLEX, Reason,
)
from crucible._native.wire.fields.tree cimport (
    FIELD_LIST, FIELD_NULL, Builder, FieldTree, add_scalar, close_container, open_container,
)
from crucible._native.wire.protocol cimport Answer, Captured, Reader
from crucible._native.wire.redis.calls cimport Call, next_call
from crucible._native.wire.redis.commands cimport AS_SENT, POPS_AT_RANDOM, Command, CommandTable
from crucible._native.wire.redis.notes cimport COMMAND_BITS, IS_TRANSACTION, MAY_BLOCK
from crucible._native.wire.redis.replies cimport is_forbidden, is_one_of, is_out_of_service
from crucible._native.wire.redis.resp cimport Header, is_aggregate, is_error, is_null, take_header, take_value
from crucible._native.wire.redis.walk cimport comparable_error, walk_reply


cdef bint is_miss(const Command* command, Header header, Span rest) noexcept nogil:
    """Whether it is what a read gets for a key that does not exist."""
    cdef int64_t count = header.length
    if is_aggregate(header.type):
        for _ in range(count):
            header = take_header(&rest)
            if not (is_null(&header) or (header.type == c':' and equal(header.text, literal("0")))):
                return False
        return True
    if header.type == c':':
        return equal(header.text, literal("0")) and not is_one_of(command.name, "ZRANK ZREVRANK LPOS")
    if header.type == c'+':
        return equal(header.text, literal("none"))
    return is_null(&header) or (header.text.size == 0 and is_one_of(command.name, "GETRANGE SUBSTR"))


cdef void note_results(
    const Command* command, Span results, int64_t count, bint is_copy, Answer* answer
) noexcept nogil:
    """A transaction's commands miss and fail one by one. A script that production forbade is not copied, though it
    may have written first, so that failure must not excuse the copy's."""
    cdef Span result
    cdef Header header
    for _ in range(count):
        result = take_value(&results)
        header = take_header(&result)
        answer.trivial &= is_miss(command, header, result)
        answer.rejected |= is_error(&header) and (is_copy or not is_forbidden(header.text))
        if is_error(&header) and starts_with(header.text, literal("NOSCRIPT")):
            answer.doubt = REASON_SCRIPT_MISSING


@cython.final
cdef class RedisReader(Reader):
    cdef CommandTable table

    def __cinit__(self, CommandTable table not None):
        self.table = table

    @property
    def labels(self):
        return ("error", "$", "$[*]", "$[*][*]")

    cdef void name_operation(self, const Captured* captured, const Answer* served, Buffer* out) noexcept nogil:
        buffer_append(out, self.table.commands[captured.unit.note & COMMAND_BITS].name)

    cdef bint read(self, size_t target, const Captured* captured, Span reply, Answer* answer) noexcept nogil:
        cdef const Command* command = &self.table.commands[captured.unit.note & COMMAND_BITS]
        cdef bint is_transaction = captured.unit.note & IS_TRANSACTION
        cdef bint reads = captured.unit.access == ACCESS_READ
        cdef Span rest, value = reply
        # Any replies before the last are to MULTI, to queued commands, or to what set up the connection.
        while reply.size and (target or is_transaction):
            value = take_value(&reply)
        if target and captured.unit.note & MAY_BLOCK and starts_with(value, literal("*1\r\n")):
            take_header(&value)
        rest = value
        cdef Header header = take_header(&rest)
        answer.outcome = OUTCOME_SUCCESS
        if is_error(&header):
            answer.envelope = comparable_error(header.text)
            answer.rejected = answer.trivial = True
            if is_out_of_service(header.text) or is_forbidden(header.text):
                answer.outcome = OUTCOME_SERVER_ERROR
            answer.doubt = REASON_SCRIPT_MISSING if equal(answer.envelope, literal("NOSCRIPT")) else REASON_NONE
            return True
        answer.body = value
        answer.trivial = is_miss(command, header, rest) if reads else is_null(&header)
        answer.looked_up = reads and captured.unit.dependency_count > 0
        answer.rejected = not reads and is_null(&header)
        answer.result_count = max(header.length, 0) if is_aggregate(header.type) else not is_null(&header)
        if is_transaction:
            answer.trivial |= reads
            note_results(command, rest, header.length, target, answer)
        elif target and command.role == POPS_AT_RANDOM:
            answer.doubt = REASON_NONDETERMINISTIC
            answer.rejected = header.type == c':' and equal(header.text, literal("0"))
        return True

    cdef bint walk_results(self, Builder* builder, Span request, Span results) noexcept nogil:
        """Those of a transaction, with a null for each that a placeholder or a rewritten command gave."""
        cdef const Command* command
        cdef Call call
        cdef Header header = take_header(&results)
        cdef bint walked = is_aggregate(header.type) and open_container(builder, FIELD_LIST)
        while walked and results.size:
            command = self.table.next_queued(&request, &call)
            if command == NULL:
                walked = walk_reply(builder, &results, AS_SENT, &call)
            elif command.skip != REASON_NONE or command.role == POPS_AT_RANDOM:
                take_value(&results)
                walked = add_scalar(builder, FIELD_NULL, span(results.data, 0))
            else:
                walked = walk_reply(builder, &results, command.shape, &call)
        if walked:
            close_container(builder)
        return walked

    cdef bint walk(self, const Captured* captured, const Answer* answer, FieldTree tree, Reason* doubt) noexcept nogil:
        cdef Span request = captured.request, body = answer.body
        cdef Call call
        cdef bint walked
        # The mark keeps an error with no text from passing for no error.
        cdef Span error = answer.envelope if body.size or answer.envelope.size else literal(" ")
        if not tree.add_bytes_section(literal("error"), KIND_STATUS, error):
            return False
        cdef Builder builder = tree.begin_document()
        if captured.unit.note & IS_TRANSACTION and starts_with(body, literal("*")) and body.data[1] != c'-':
            walked = self.walk_results(&builder, request, body)
        else:
            next_call(&request, &call)
            walked = walk_reply(&builder, &body, self.table.commands[captured.unit.note & COMMAND_BITS].shape, &call)
        if walked:
            return tree.end_document(builder)
        doubt[0] = REASON_TOO_COMPLEX
        return tree.add_bytes_section(literal("$"), KIND_BODY, answer.body)
