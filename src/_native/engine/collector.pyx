"""Empties a run's mailboxes, and carries their counts into its books. It belongs to the shadow thread.

Letters are opened in the order that they were offered, across all mailboxes, so that a mirror gets the writes of
several processes in order. Producers ring no bell, which would cost them a system call, so mailboxes are polled.
"""
cimport cython
from libc.stdint cimport SIZE_MAX

from crucible._native.core.clock cimport NS_PER_MS, elapsed, monotonic_ns
from crucible._native.core.vocabulary cimport (
    ACCESS_READ, ACCESS_WRITE, MEASURE_DROPPED, MEASURE_SKIPPED_READS, MEASURE_SKIPPED_WRITES, MEASURE_UNEXAMINED,
    REASON_NOT_OBSERVED, REASON_SAMPLED_OUT,
)
from crucible._native.engine.mailbox_layout cimport DROPPED, GUESSES, SURE_WRITE, UNSURE, Guess
from crucible._native.libs.compiler cimport ACQUIRE, RELAXED, atomic_load
from crucible._native.wire.protocol cimport Wire

cdef enum:
    MIN_POLL_MS = 1
    MAX_POLL_MS = 10
    QUIET_MS_PER_POLL_MS = 10


@cython.final
cdef class Stop:
    def __cinit__(self, Mailbox mailbox not None):
        self.mailbox = mailbox
        self.attached_at_ns = monotonic_ns()


cdef inline uint64_t offered_at_ns(void* stop) noexcept nogil:
    return (<Stop>stop).mailbox.oldest.offered_at_ns


cdef inline bint has_letter_in_view(void* stop) noexcept nogil:
    return (<Stop>stop).mailbox.read_to != (<Stop>stop).mailbox.visible_to


cdef inline void* earliest_of(void* stop) noexcept nogil:
    cdef void* earliest = NULL
    while stop != NULL:
        if has_letter_in_view(stop) and (earliest == NULL or offered_at_ns(stop) < offered_at_ns(earliest)):
            earliest = stop
        stop = (<Stop>stop).next_with_letters
    return earliest


@cython.final
cdef class Collector:
    def __cinit__(self, Intake intake not None, Wire wire not None):
        self.intake = intake
        self.opener = LetterOpener(intake, wire)
        self.stops = {}

    cdef void add(self, Stop stop) noexcept nogil:
        stop.next = self.first_stop
        self.first_stop = <void*>stop

    cdef void remove(self, Stop stop) noexcept nogil:
        """Takes what is queued first, unless that is to be left for another engine."""
        cdef void** link = &self.first_stop
        if not stop.is_suspended and stop.mailbox.has_letters():
            self.collect(SIZE_MAX, SIZE_MAX)
        if stop.producer_is_gone:
            stop.mailbox.discard_half_written()
        self.report(stop.mailbox)
        while link[0] != <void*>stop:
            link = &(<Stop>link[0]).next
        link[0] = stop.next

    cdef void* look_around(self) noexcept nogil:
        """Returns the first of the stops that have letters."""
        cdef void* first = NULL
        cdef void* stop = self.first_stop
        while stop != NULL:
            (<Stop>stop).mailbox.look()
            if has_letter_in_view(stop):
                (<Stop>stop).next_with_letters = first
                first = stop
            stop = (<Stop>stop).next
        return first

    cdef size_t collect(self, size_t max_letters, size_t max_bytes) noexcept nogil:
        """Returns how many. One that was offered during the look waits, since an earlier one may be out of view."""
        cdef size_t count = 0, size = 0
        cdef uint64_t began_at_ns = monotonic_ns()
        cdef void* with_letters = self.look_around()
        cdef uint64_t looked_at_ns = monotonic_ns()
        cdef void* stop = earliest_of(with_letters)
        while stop != NULL and count < max_letters and size < max_bytes:
            if offered_at_ns(stop) > looked_at_ns:  # Its clock is not ours.
                (<Stop>stop).mailbox.oldest.offered_at_ns = began_at_ns
            elif offered_at_ns(stop) > began_at_ns:
                break
            count += 1
            size += (<Stop>stop).mailbox.oldest.size
            self.opener.open((<Stop>stop).mailbox, (<Stop>stop).attached_at_ns)
            (<Stop>stop).mailbox.pop()
            stop = earliest_of(with_letters)
        self.is_behind = count >= max_letters or size >= max_bytes
        if with_letters != NULL:
            self.found_letters_at_ns = began_at_ns
        stop = self.first_stop
        while stop != NULL:
            (<Stop>stop).mailbox.give_back()
            stop = (<Stop>stop).next
        return count

    cdef int sleep_ms(self, uint64_t now_ns, int at_most_ms) noexcept nogil:
        cdef uint64_t quiet_ms = elapsed(self.found_letters_at_ns, now_ns) // NS_PER_MS
        if self.first_stop == NULL:
            return at_most_ms
        if self.is_behind:
            return 0
        return min(MIN_POLL_MS + quiet_ms // QUIET_MS_PER_POLL_MS, <uint64_t>min(at_most_ms, <int>MAX_POLL_MS))

    cdef void report(self, Mailbox mailbox) noexcept nogil:
        """What nobody examined is a write to a mirror, which may have missed one. Otherwise it is counted apart."""
        cdef int guess, reason
        cdef uint64_t amount, total
        cdef bint writes
        for guess in range(<int>GUESSES):
            writes = guess == SURE_WRITE or (guess == UNSURE and self.intake.has_mirror)
            total = mailbox.take_unreported(<Guess>guess, DROPPED)
            if total:
                self.intake.count(MEASURE_DROPPED, ACCESS_WRITE if writes else ACCESS_READ, total)
            for reason in range(<int>REASON_SAMPLED_OUT, <int>REASON_NOT_OBSERVED):
                amount = mailbox.take_unreported(<Guess>guess, reason)
                total += amount
                if amount:
                    self.intake.count(MEASURE_SKIPPED_WRITES if writes else MEASURE_SKIPPED_READS, reason, amount)
            if total and guess == UNSURE and not writes:
                self.intake.count(MEASURE_UNEXAMINED, 0, total)

    cdef void report_all(self) noexcept nogil:
        cdef void* stop = self.first_stop
        while stop != NULL:
            self.report((<Stop>stop).mailbox)
            stop = (<Stop>stop).next

    cdef void mark(self) noexcept nogil:
        cdef void* stop = self.first_stop
        while stop != NULL:
            (<Stop>stop).mark = atomic_load(&(<Stop>stop).mailbox.board.sent.written, ACQUIRE)
            stop = (<Stop>stop).next

    cdef bint has_passed_mark(self) noexcept nogil:
        cdef void* stop = self.first_stop
        while stop != NULL and (<Stop>stop).mailbox.read_to >= (<Stop>stop).mark:
            stop = (<Stop>stop).next
        return stop == NULL

    cdef bint has_letters(self) noexcept nogil:
        cdef void* stop = self.first_stop
        while stop != NULL and not (<Stop>stop).mailbox.has_letters():
            stop = (<Stop>stop).next
        return stop != NULL

    cdef double pressure(self) noexcept:
        """How full the fullest is, from 0 to 1. Any thread that holds the GIL may ask."""
        cdef Mailbox mailbox
        cdef uint64_t start
        cdef double fullest = 0
        for mailbox in list(self.stops):
            start = atomic_load(&mailbox.board.received.consumed, ACQUIRE)
            start = max(start, atomic_load(&mailbox.board.sent.rewound_to, RELAXED))
            fullest = max(fullest, elapsed(start, mailbox.board.sent.written) / <double>mailbox.capacity)
        return min(fullest, 1.0)
