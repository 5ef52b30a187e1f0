"""What the sessions of one serve thread share, and the memory of each. It all belongs to that thread.

Python owns the wire, the plan, the remote and the inlet, and replaces them only between two turns.
"""
from crucible._native.core.memory cimport allocate_zeroed, release
from crucible._native.engine.exchanges cimport exchanges_free
from crucible._native.engine.seats cimport MAX_UNSEATED
from crucible._native.libs.compiler cimport RELAXED, atomic_add

cdef uint64_t sessions_made = 0


cdef class Relay(Reactor):
    def __cinit__(self):
        self.inlet = <void*>None

    def __dealloc__(self):
        buffer_free(&self.outgoing)


cdef Session* session_new(Relay relay, void (*run)(Task* task) noexcept nogil) noexcept nogil:
    """NULL when there is no room even to tell the client so."""
    cdef Session* session = <Session*>allocate_zeroed(sizeof(Session) + (<Wire>relay.wire).state_bytes)
    if session == NULL:
        return NULL
    session.seated = relay.seats.take()
    if not session.seated:
        if relay.unseated_count == MAX_UNSEATED:
            release(session)
            return NULL
        relay.unseated_count += 1
    session.open.session = atomic_add(&sessions_made, 2, RELAXED) | 1  # Odd, and so never NO_SESSION.
    session.task.run = run
    session.relay = <void*>relay
    session.active_at_ns = relay.now_ns
    session.next = relay.sessions
    if session.next != NULL:
        session.next.previous = session
    relay.sessions = session
    relay.session_count += 1
    return session


cdef void session_free(Relay relay, Session* session) noexcept nogil:
    if session.previous == NULL:
        relay.sessions = session.next
    else:
        session.previous.next = session.next
    if session.next != NULL:
        session.next.previous = session.previous
    relay.session_count -= 1
    relay.lent_units -= session.borrowed_units
    if session.seated:
        relay.seats.give_back()
    else:
        relay.unseated_count -= 1
    (<Wire>relay.wire).free_state(session.wire_state)
    exchanges_free(&session.open)
    buffer_free(&session.unframed_request)
    buffer_free(&session.unframed_reply)
    buffer_free(&session.repeat)
    release(session)
