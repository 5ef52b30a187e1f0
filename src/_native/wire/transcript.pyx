"""Drives any protocol's wire, plan and reader from Python, with no socket, for tests and fuzzers. It holds the GIL."""
from collections import namedtuple

cimport cython
from libc.string cimport memset

from crucible._native.core.buffer cimport Buffer, buffer_clear, buffer_free, buffer_view
from crucible._native.core.memory cimport allocate_zeroed, release
from crucible._native.core.span cimport Span, span, span_of, to_bytes
from crucible._native.core.vocabulary cimport Access, Reason
from crucible._native.wire.protocol cimport (
    ASIDE, BEGAN, BOUND, CLOSES, ENDED, GUARDED, IN_TRANSACTION, MOVABLE, REFUSED, TUNNEL, UNPAIRED, Answer, Captured,
    Plan, Reader, Unit, Wire,
)

FOOTINGS = {MOVABLE: "movable", GUARDED: "guarded", IN_TRANSACTION: "in_transaction", BOUND: "bound"}
Reading = namedtuple("Reading", "operation status body trivial")


@cython.final
cdef class Entry:
    """One unit of a transcript."""

    cdef Unit unit
    cdef readonly bytes context
    cdef readonly bytes request
    cdef readonly bytes reply
    cdef readonly bint requested
    cdef readonly bint answered
    cdef readonly bint closes

    def __cinit__(self):
        self.context = self.request = self.reply = b""

    @property
    def access(self):
        return <Access>self.unit.access

    @property
    def skip(self):
        return <Reason>self.unit.skip

    cdef Captured captured(self):
        return Captured(self.unit, span_of(self.context), span_of(self.request))


cdef Answer answer_of(Reader reader, const Captured* captured, bytearray reply):
    cdef Answer answer
    memset(&answer, 0, sizeof(Answer))
    if not reader.read(0, captured, span(<char*>reply, len(reply)), &answer):
        raise MemoryError
    return answer


@cython.final
cdef class Transcript:
    cdef Wire wire
    cdef void* state
    cdef void* contender_state
    cdef Buffer out
    cdef bytes unframed_request
    cdef bytes unframed_reply
    cdef Py_ssize_t answered_count
    cdef readonly list entries
    cdef readonly str stopped  # "refused", "tunnel" or "unpaired", once framing has ended

    def __cinit__(self, Wire wire not None):
        self.wire = wire
        self.unframed_request = self.unframed_reply = b""
        self.entries = []
        self.state = allocate_zeroed(wire.state_bytes + 1)
        self.contender_state = allocate_zeroed(wire.state_bytes + 1)
        if self.state == NULL or self.contender_state == NULL:
            raise MemoryError

    def __dealloc__(self):
        if self.wire is not None and self.state != NULL and self.contender_state != NULL:
            self.wire.free_state(self.state)
            self.wire.free_state(self.contender_state)
        release(self.state)
        release(self.contender_state)
        buffer_free(&self.out)

    cdef bint goes_on(self, int found, Span piece):
        if found & (REFUSED | TUNNEL | UNPAIRED):
            self.stopped = "refused" if found & REFUSED else "tunnel" if found & TUNNEL else "unpaired"
        return self.stopped is None and (found or piece.size)

    def client_sends(self, bytes data not None):
        cdef bytes pending = self.unframed_request + data
        cdef Span piece, rest = span_of(pending)
        cdef Entry entry
        while rest.size and self.stopped is None:
            entry = self.entries[len(self.entries) - 1] if self.entries else None
            if entry is None or entry.requested:
                entry = Entry()
            piece = rest
            found = self.wire.scan_request(self.state, &rest, &entry.unit)
            piece.size -= rest.size
            if not self.goes_on(found, piece):
                break
            if found & BEGAN:
                self.entries.append(entry)
            if not found & ASIDE:
                entry.request += to_bytes(piece)
                entry.requested = found & ENDED != 0
        self.unframed_request = to_bytes(rest)

    def server_sends(self, bytes data not None):
        cdef bytes pending = self.unframed_reply + data
        cdef Span piece, rest = span_of(pending)
        cdef Entry entry
        while rest.size and self.stopped is None:
            entry = self.entries[self.answered_count] if self.answered_count < len(self.entries) else None
            piece = rest
            found = self.wire.scan_reply(self.state, &rest, NULL if entry is None else &entry.unit)
            piece.size -= rest.size
            if not self.goes_on(found, piece):
                break
            if not found & ASIDE:
                entry.reply += to_bytes(piece)
                entry.answered = found & ENDED != 0
                entry.closes = found & CLOSES != 0
                entry.context = to_bytes(self.wire.context(self.state))
                self.answered_count += entry.answered
        self.unframed_reply = to_bytes(rest)

    @property
    def reply_ends_at_close(self):
        return self.wire.reply_ends_at_close(self.state)

    @property
    def footing(self):
        return FOOTINGS[self.wire.footing(self.state)]

    def replay(self):
        """What a new connection would be sent to take this one's place."""
        buffer_clear(&self.out)
        self.wire.begin_replay(self.state, &self.out)
        return to_bytes(buffer_view(&self.out))

    def server_answers_replay(self, bytes data not None):
        """Returns "ended" or "refused" once it is known."""
        cdef bytes pending = self.unframed_reply + data
        cdef Span rest = span_of(pending)
        found = self.wire.scan_replay(self.state, &rest, &self.out)
        self.unframed_reply = to_bytes(rest)
        return "refused" if found & REFUSED else "ended" if found & ENDED else None

    def copy(self, Entry entry not None, Plan plan not None, Reader reader not None):
        """What a contender would next be sent for a complete entry."""
        cdef Captured captured = entry.captured()
        cdef Unit copy = entry.unit
        cdef bytearray reply = bytearray(entry.reply)
        cdef Answer served = answer_of(reader, &captured, reply)
        buffer_clear(&self.out)
        plan.write_copy(self.contender_state, &captured, &served, &copy, &self.out)
        return to_bytes(buffer_view(&self.out))

    def read(self, Entry entry not None, Reader reader not None):
        """What would be compared of a complete entry's reply."""
        cdef Captured captured = entry.captured()
        cdef bytearray reply = bytearray(entry.reply)
        cdef Answer answer = answer_of(reader, &captured, reply)
        buffer_clear(&self.out)
        reader.name_operation(&captured, &answer, &self.out)
        operation = to_bytes(buffer_view(&self.out)).decode()
        return Reading(operation, answer.status, to_bytes(answer.body), bool(answer.trivial))
