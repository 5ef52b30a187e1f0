cimport cython
from libc.stdint cimport uint64_t

from crucible._native.engine.intake cimport Intake
from crucible._native.engine.letters cimport LetterOpener
from crucible._native.engine.mailbox cimport Mailbox


# One mailbox on a collector's round.
@cython.final
cdef class Stop:
    cdef Mailbox mailbox
    cdef void* next
    cdef void* next_with_letters
    cdef uint64_t attached_at_ns
    cdef uint64_t mark
    cdef bint is_suspended
    cdef bint producer_is_gone


@cython.final
cdef class Collector:
    cdef Intake intake
    cdef LetterOpener opener
    cdef dict stops  # by mailbox; owns them, and is used only under the GIL
    cdef void* first_stop
    cdef uint64_t found_letters_at_ns
    cdef bint is_behind

    cdef void add(self, Stop stop) noexcept nogil
    cdef void remove(self, Stop stop) noexcept nogil
    cdef size_t collect(self, size_t max_letters, size_t max_bytes) noexcept nogil
    cdef void* look_around(self) noexcept nogil
    cdef int sleep_ms(self, uint64_t now_ns, int at_most_ms) noexcept nogil
    cdef void report(self, Mailbox mailbox) noexcept nogil
    cdef void report_all(self) noexcept nogil
    cdef void mark(self) noexcept nogil
    cdef bint has_passed_mark(self) noexcept nogil
    cdef bint has_letters(self) noexcept nogil
    cdef double pressure(self) noexcept
