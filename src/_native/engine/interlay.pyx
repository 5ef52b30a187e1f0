"""One serve thread of an interlay: it accepts clients, times them out, and tells their sessions about runs.

Python steers it through `call`, between two turns, so a session never sees a setting change in mid-step.
"""
cimport cython
from libc.errno cimport EAGAIN, errno
from libc.stdint cimport uint64_t
from posix.unistd cimport close

from crucible._native.core.clock cimport NS_PER_MS
from crucible._native.core.vocabulary cimport ACCESS_WRITE, REASON_CLIENT_GONE, REASON_NOT_UNDERSTOOD
from crucible._native.engine.endings cimport session_finish, session_refuse
from crucible._native.engine.exchanges cimport Exchange, exchanges_join_run, exchanges_leave_run, exchanges_shed, oldest
from crucible._native.engine.holds cimport Holder
from crucible._native.engine.inlet cimport Inlet
from crucible._native.engine.relay cimport CLOSING, FINISHED, OUTDATED, PAIRING, TUNNELLING, Session, session_new
from crucible._native.engine.seats cimport Seats
from crucible._native.engine.session cimport run_session
from crucible._native.engine.terms cimport Terms
from crucible._native.engine.timeouts cimport check_timeouts
from crucible._native.libs.linux cimport SOCK_CLOEXEC, SOCK_NONBLOCK, accept4, sockaddr, sockaddr_storage, socklen_t
from crucible._native.net.connection cimport FAILED, connection_adopt, has_backlog
from crucible._native.net.reactor cimport Task, Watch
from crucible._native.net.remote cimport Remote
from crucible._native.net.stream cimport stream_tune
from crucible._native.wire.protocol cimport TOO_MANY_CLIENTS, Plan, Unit, Wire

cdef enum:
    SWEEP_INTERVAL_MS = 100
    ACCEPTS_PER_TURN = 32


cdef struct Acceptor:
    Task task
    Watch watch
    void* loop


cdef void run_acceptor(Task* task) noexcept nogil:
    (<ServeLoop>(<Acceptor*>task).loop).accept()


cdef void join_run(Session* session, Inlet inlet, bint stateful) noexcept nogil:
    cdef Unit unseen
    exchanges_join_run(&session.open, inlet)
    if stateful and session.mode == TUNNELLING:  # Whatever it sends may be a write.
        unseen.access = ACCESS_WRITE
        inlet.skip(&unseen, REASON_NOT_UNDERSTOOD)


cdef void set_inlet(void* loop, void* inlet) noexcept nogil:
    cdef Session* session = (<ServeLoop>loop).sessions
    if <Inlet>(<ServeLoop>loop).inlet is not None:
        (<Inlet>(<ServeLoop>loop).inlet).flush()
    while session != NULL:
        exchanges_leave_run(&session.open, <Inlet>(<ServeLoop>loop).inlet)
        if <Inlet>inlet is not None:
            join_run(session, <Inlet>inlet, (<ServeLoop>loop).stateful)
        session = session.next
    (<ServeLoop>loop).inlet = inlet


cdef void replace_terms(void* loop, void* terms) noexcept nogil:
    (<ServeLoop>loop).terms = terms


cdef void begin_drain(void* loop, void* unused) noexcept nogil:
    (<ServeLoop>loop).drain_sessions()


cdef void count_busy(void* loop, void* count) noexcept nogil:
    cdef Session* session = (<ServeLoop>loop).sessions
    while session != NULL:
        (<size_t*>count)[0] += is_busy(session)
        session = session.next


cdef bint is_busy(Session* session) noexcept nogil:
    """Whether it has work that will end by itself, which a tunnel or an endless stream does not."""
    cdef Exchange* exchange = oldest(&session.open)
    if session.mode == PAIRING:
        return exchange == NULL or not (exchange.unit.open_ended and exchange.requested)
    return session.mode == CLOSING and has_backlog(&session.client)


@cython.final
cdef class ServeLoop(Holder):
    cdef Acceptor acceptor
    cdef bint listening
    cdef void* terms
    cdef Terms terms_owner
    cdef Inlet inlet_owner
    cdef uint64_t next_sweep_ns

    def __init__(
        self,
        *,
        int listener,
        Terms terms not None,
        Wire wire not None,
        Plan plan not None,
        Remote remote not None,
        Seats seats not None,
    ):
        """Takes over `listener`, a non-blocking socket that is already listening."""
        self.seats = seats
        self.stateful = wire.stateful
        self.set_terms(terms)
        self.switch(wire, plan, remote, False)
        self.acceptor.task.run = run_acceptor
        self.acceptor.loop = <void*>self
        stream_tune(listener, False)
        self.listening = self.watch(&self.acceptor.watch, listener, &self.acceptor.task)
        if not self.listening:
            close(listener)
            raise OSError(errno, "cannot watch the listening socket")

    def attach(self, Inlet inlet):
        """Requests that begin from now on go to `inlet`, or to no run if it is None."""
        self.call(set_inlet, <void*>inlet)
        self.inlet_owner = inlet

    def set_terms(self, Terms terms not None):
        """Clients that have been admitted stay, under the new timeouts."""
        self.call(replace_terms, <void*>terms)
        self.terms_owner = terms

    def drain(self):
        """Stops listening, and closes each client as soon as it is between requests."""
        self.call(begin_drain, NULL)

    def busy_sessions(self):
        cdef size_t count = 0
        self.call(count_busy, &count)
        return count

    cdef void accept(self) noexcept nogil:
        cdef sockaddr_storage peer
        cdef socklen_t size
        cdef int fd
        for _ in range(ACCEPTS_PER_TURN):
            if not self.listening:
                return
            size = sizeof(peer)
            fd = accept4(self.acceptor.watch.fd, <sockaddr*>&peer, &size, SOCK_NONBLOCK | SOCK_CLOEXEC)
            if fd < 0:
                # Out of descriptors, say. No new edge will come for those waiting, so the sweep tries again.
                self.acceptor.watch.readable = errno != EAGAIN
                return
            if (<Terms>self.terms).admits(&peer):
                self.welcome(fd)
            else:
                close(fd)
        self.schedule(&self.acceptor.task)

    cdef void welcome(self, int fd) noexcept nogil:
        cdef Session* session = session_new(self, run_session)
        if session == NULL:
            close(fd)
            return
        connection_adopt(&session.client, self, &session.task, fd, (<Terms>self.terms).tls)
        if session.client.phase == FAILED:
            session_finish(session, REASON_CLIENT_GONE, False)
        elif not session.seated:
            session_refuse(session, TOO_MANY_CLIENTS, REASON_CLIENT_GONE)

    cdef void stop_listening(self) noexcept nogil:
        if self.listening:
            self.listening = False
            self.unwatch(&self.acceptor.watch)
            close(self.acceptor.watch.fd)

    cdef void drain_sessions(self) noexcept nogil:
        cdef Session* session = self.sessions
        self.stop_listening()
        self.draining = True
        while session != NULL:
            self.schedule(&session.task)
            session = session.next

    cdef void sweep(self) noexcept nogil:
        cdef Session* session = self.sessions
        # With many sessions the walk is made less often, so that it stays near a thousandth of the thread's time.
        self.next_sweep_ns = self.now_ns + (SWEEP_INTERVAL_MS + self.session_count // 25) * NS_PER_MS
        while session != NULL:
            if session.mode != FINISHED:
                exchanges_shed(&session.open, <Inlet>self.inlet, self.now_ns)
                check_timeouts(self, <Terms>self.terms, session)
                if session.tie == OUTDATED and session.mode == PAIRING and oldest(&session.open) == NULL:
                    self.schedule(&session.task)
            session = session.next
        if self.acceptor.watch.readable:
            self.schedule(&self.acceptor.task)

    cdef int end_turn(self) noexcept nogil:
        if <Inlet>self.inlet is not None:
            (<Inlet>self.inlet).flush()
        self.check_lapse()
        if self.now_ns >= self.next_sweep_ns:
            self.sweep()
        if self.session_count == 0 and not self.acceptor.watch.readable:
            return -1
        return (self.next_sweep_ns - self.now_ns) // NS_PER_MS + 1

    cdef void wind_up(self) noexcept nogil:
        cdef Session* session = self.sessions
        self.stop_listening()
        while session != NULL:
            session_finish(session, REASON_CLIENT_GONE, (<Wire>self.wire).reply_ends_at_close(session.wire_state))
            session = session.next
