cimport cython
from libc.stdint cimport uint64_t

from crucible._native.core.span cimport Span
from crucible._native.core.vocabulary cimport MAX_CONTENDERS, Reason
from crucible._native.engine.inlet cimport Record
from crucible._native.engine.intake cimport Intake
from crucible._native.engine.job cimport Attempt, Job
from crucible._native.engine.mailbox cimport Mailbox
from crucible._native.engine.mailbox_layout cimport Enclosure, Letter
from crucible._native.wire.protocol cimport Unit, Wire


# A letter's parts, known to lie within it.
cdef struct Contents:
    Span request
    Span reply
    Enclosure enclosures[MAX_CONTENDERS]  # by lane
    Span replies[MAX_CONTENDERS]
    unsigned int enclosed_lanes  # a bit for each
    Unit asked  # as framing the request left it


@cython.final
cdef class LetterOpener:
    cdef Intake intake
    cdef Wire wire
    cdef void* state  # all zeroes between two messages

    cdef void open(self, Mailbox mailbox, uint64_t attached_at_ns) noexcept nogil
    cdef bint unpack(self, Mailbox mailbox, Contents* contents) noexcept nogil
    cdef Reason frame(self, const Letter* letter, Contents* contents, Unit* unit) noexcept nogil
    cdef Reason reason_to_skip(self, const Letter* letter, const Unit* unit) noexcept nogil
    cdef void note_timing(self, const Letter* letter, uint64_t attached_at_ns, Record* record) noexcept nogil
    cdef void conclude_observed(self, Job* job, const Contents* contents) noexcept nogil
    cdef void judge(self, Attempt* attempt, const Contents* contents) noexcept nogil
    cdef void reset_state(self) noexcept nogil
