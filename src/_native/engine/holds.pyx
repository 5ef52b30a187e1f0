"""Holds all the clients of one serve thread, and changes the endpoint behind them. Python steers it through `call`.

A hold lapses by itself unless Python has said otherwise, so that a stalled interpreter cannot keep clients waiting.
"""
from collections import namedtuple

from libc.stdint cimport UINT64_MAX
from libc.string cimport memset

from crucible._native.core.clock cimport NS_PER_S, monotonic_ns
from crucible._native.engine.moves cimport (
    DROPPED, FATES, FINISHING, MOVED, STANDINGS, UNSETTLED, leave_endpoint, recall, standing_of,
)
from crucible._native.engine.relay cimport CLOSING, FLOWING, LENIENT, STRICT, Session
from crucible._native.libs.compiler cimport RELAXED, atomic_load, atomic_store
from crucible._native.net.connection cimport has_backlog
from crucible._native.net.remote cimport Remote
from crucible._native.wire.protocol cimport Plan, Wire

cdef enum:
    READ_AHEAD_BYTES = 67108864

Census = namedtuple("Census", "finishing requesting transacting unsettled returning")


cdef struct Extension:
    uint64_t lapses_at_ns
    bint granted


cdef struct Switch:
    void* wire
    void* plan
    void* remote
    bint by_force
    size_t fates[<int>FATES]


cdef uint64_t deadline_ns(seconds) except? 0:
    return UINT64_MAX if seconds is None else min(monotonic_ns() + int(min(seconds, 1e9) * NS_PER_S), UINT64_MAX)


cdef void begin(void* holder, void* lapses_at_ns) noexcept nogil:
    cdef Session* session = (<Holder>holder).sessions
    (<Holder>holder).hold = LENIENT
    (<Holder>holder).lapses_at_ns = (<uint64_t*>lapses_at_ns)[0]
    (<Holder>holder).read_ahead_bytes = READ_AHEAD_BYTES if (<Holder>holder).stateful else 0
    (<Holder>holder).dropped_count = 0
    while session != NULL:
        if has_backlog(&session.client):
            (<Holder>holder).schedule(&session.task)
        session = session.next


cdef void tighten(void* holder, void* unused) noexcept nogil:
    if (<Holder>holder).hold == LENIENT:
        (<Holder>holder).hold = STRICT


cdef void extend(void* holder, void* extension) noexcept nogil:
    (<Extension*>extension).granted = (<Holder>holder).hold != FLOWING
    (<Holder>holder).lapses_at_ns = (<Extension*>extension).lapses_at_ns


cdef void count_standings(void* holder, void* counts) noexcept nogil:
    cdef Session* session = (<Holder>holder).sessions
    while session != NULL:
        (<size_t*>counts)[<int>standing_of(<Holder>holder, session)] += 1
        session = session.next


cdef void recall_all(void* holder, void* unused) noexcept nogil:
    cdef Session* session = (<Holder>holder).sessions
    while session != NULL and (<Holder>holder).hold == STRICT:
        if standing_of(<Holder>holder, session) == UNSETTLED:
            recall(<Holder>holder, session)
        session = session.next


cdef void change_endpoint(void* holder, void* argument) noexcept nogil:
    cdef Switch* change = <Switch*>argument
    cdef Session* session = (<Holder>holder).sessions
    change.fates[<int>DROPPED] = (<Holder>holder).dropped_count
    while session != NULL:
        change.fates[<int>leave_endpoint(<Holder>holder, session, change.by_force)] += 1
        session = session.next
    (<Holder>holder).wire = change.wire
    (<Holder>holder).plan = change.plan
    (<Holder>holder).remote = change.remote
    atomic_store(&(<Holder>holder).write_count, 0, RELAXED)


cdef void set_wire(void* holder, void* wire) noexcept nogil:
    (<Holder>holder).wire = wire


cdef void end(void* holder, void* unused) noexcept nogil:
    (<Holder>holder).release_sessions()


cdef class Holder(Relay):
    @property
    def writes_forwarded(self):
        return atomic_load(&self.write_count, RELAXED)

    @property
    def is_holding(self):
        return self.hold != FLOWING

    def begin_hold(self, lapse_after_s):
        cdef uint64_t lapses_at_ns = deadline_ns(lapse_after_s)
        self.call(begin, &lapses_at_ns)

    def tighten_hold(self):
        """Sessions that were being given a moment to finish now wait like the others."""
        self.call(tighten, NULL)

    def extend_hold(self, lapse_after_s):
        """With None it never lapses. False if it already has."""
        cdef Extension extension = Extension(deadline_ns(lapse_after_s), False)
        self.call(extend, &extension)
        return extension.granted

    def census(self):
        """The sessions that are not yet at rest."""
        cdef size_t counts[<int>STANDINGS]
        memset(counts, 0, sizeof(counts))
        self.call(count_standings, counts)
        return Census(*[counts[index] for index in range(<int>FINISHING, <int>STANDINGS)])

    def recall_unsettled(self):
        self.call(recall_all, NULL)

    def switch(self, Wire wire not None, Plan plan not None, Remote remote not None, bint by_force):
        """Returns how many sessions moved, and how many were closed. Unless by force, they must all be at rest."""
        cdef Switch change
        memset(&change, 0, sizeof(Switch))
        change.wire, change.plan, change.remote = <void*>wire, <void*>plan, <void*>remote
        change.by_force = by_force
        self.call(change_endpoint, &change)
        self.wire_owner, self.endpoint_owners = wire, (plan, remote)
        return change.fates[<int>MOVED], change.fates[<int>DROPPED]

    def replace_wire(self, Wire wire not None):
        """With one of the same protocol."""
        self.call(set_wire, <void*>wire)
        self.wire_owner = wire

    def release(self):
        self.call(end, NULL)

    cdef void release_sessions(self) noexcept nogil:
        cdef Session* session = self.sessions
        self.hold = FLOWING
        self.read_ahead_bytes = 0
        while session != NULL:
            if session.is_waiting_its_turn and session.mode < CLOSING:
                session.active_at_ns = self.now_ns
                self.schedule(&session.task)
            session = session.next

    cdef void check_lapse(self) noexcept nogil:
        if self.hold != FLOWING and self.now_ns > self.lapses_at_ns:
            self.release_sessions()
