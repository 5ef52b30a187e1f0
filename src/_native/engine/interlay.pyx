"""One serve thread of an interlay: it accepts clients, times them out, and tells their sessions about runs.

Python steers it through `call`, between two turns, so a session never sees a setting change in mid-step.
"""
cimport cython
from libc.errno cimport EAGAIN, errno
from libc.stdint cimport uint64_t
from posix.unistd cimport close

from crucible._native.core.clock cimport NS_PER_MS, NS_PER_S, elapsed
from crucible._native.core.vocabulary cimport REASON_CLIENT_GONE, REASON_SERVING_FAILED
from crucible._native.engine.exchanges cimport Exchange, exchanges_leave_run, exchanges_shed, oldest
from crucible._native.engine.inlet cimport Inlet
from crucible._native.engine.seats cimport Seats
from crucible._native.engine.session cimport (
    CLOSING, FINISHED, PAIRING, TUNNELLING, Relay, Session, session_close, session_finish, session_is_idle, session_new,
    session_refuse,
)
from crucible._native.libs.linux cimport SOCK_CLOEXEC, SOCK_NONBLOCK, accept4
from crucible._native.net.connection cimport (
    FAILED, OPEN, connection_adopt, connection_give_up_address, has_backlog, is_opening,
)
from crucible._native.net.reactor cimport Task, Watch
from crucible._native.net.remote cimport Remote
from crucible._native.net.stream cimport stream_tune
from crucible._native.net.tls cimport Tls
from crucible._native.wire.protocol cimport REQUEST_TIMED_OUT, SERVING_TIMED_OUT, TOO_MANY_CLIENTS, Plan, Wire

cdef enum:
    SWEEP_INTERVAL_MS = 100
    ACCEPTS_PER_TURN = 32
    LINGER_MS = 2000


cdef struct Acceptor:
    Task task
    Watch watch
    void* loop


cdef void run_acceptor(Task* task) noexcept nogil:
    (<ServeLoop>(<Acceptor*>task).loop).accept()


cdef void set_inlet(void* loop, void* inlet) noexcept nogil:
    cdef Session* session = (<ServeLoop>loop).sessions
    if <Inlet>(<ServeLoop>loop).inlet is not None:
        (<Inlet>(<ServeLoop>loop).inlet).flush()
    while session != NULL:
        exchanges_leave_run(&session.open, <Inlet>(<ServeLoop>loop).inlet)
        session = session.next
    (<ServeLoop>loop).inlet = inlet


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


cdef inline bint is_clients_turn(const Exchange* exchange) noexcept nogil:
    return exchange == NULL or not (exchange.requested or exchange.unit.awaits_go_ahead)


@cython.final
cdef class ServeLoop(Relay):
    cdef Acceptor acceptor
    cdef bint listening
    cdef Tls tls
    cdef Inlet inlet_owner
    cdef uint64_t connect_timeout_ns
    cdef uint64_t client_timeout_ns
    cdef uint64_t reply_timeout_ns
    cdef uint64_t idle_timeout_ns
    cdef uint64_t next_sweep_ns

    def __init__(
        self,
        *,
        int listener,
        Tls tls,
        Wire wire not None,
        Plan plan not None,
        Remote remote not None,
        Seats seats not None,
        double connect_timeout_s,
        double client_timeout_s,
        double reply_timeout_s,
        double idle_timeout_s,
    ):
        """Takes over `listener`, a non-blocking socket that is already listening."""
        self.tls = tls
        self.wire = wire
        self.plan = plan
        self.remote = remote
        self.seats = seats
        self.connect_timeout_ns = <uint64_t>(connect_timeout_s * NS_PER_S)
        self.client_timeout_ns = <uint64_t>(client_timeout_s * NS_PER_S)
        self.reply_timeout_ns = <uint64_t>(reply_timeout_s * NS_PER_S)
        self.idle_timeout_ns = <uint64_t>(idle_timeout_s * NS_PER_S)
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

    def drain(self):
        """Stops listening, and closes each client as soon as it is between requests."""
        self.call(begin_drain, NULL)

    def busy_sessions(self):
        cdef size_t count = 0
        self.call(count_busy, &count)
        return count

    cdef void accept(self) noexcept nogil:
        cdef int fd
        for _ in range(ACCEPTS_PER_TURN):
            if not self.listening:
                return
            fd = accept4(self.acceptor.watch.fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)
            if fd < 0:
                # Out of descriptors, say. No new edge will come for those waiting, so the sweep tries again.
                self.acceptor.watch.readable = errno != EAGAIN
                return
            self.welcome(fd)
        self.schedule(&self.acceptor.task)

    cdef void welcome(self, int fd) noexcept nogil:
        cdef Session* session = session_new(self)
        if session == NULL:
            close(fd)
            return
        connection_adopt(&session.client, self, &session.task, fd, self.tls)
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

    cdef void check_timeouts(self, Session* session) noexcept nogil:
        cdef uint64_t quiet_ns = elapsed(session.active_at_ns, self.now_ns)
        cdef Exchange* exchange = oldest(&session.open)
        # When a session that holds state should end is for its server to say.
        cdef bint is_kept = self.wire.stateful and session.upstream.phase == OPEN
        if has_backlog(&session.client) or session.client.phase != OPEN:
            if quiet_ns > self.client_timeout_ns and not (is_kept and session.client.phase == OPEN):
                session_finish(session, REASON_CLIENT_GONE, True)
        elif session.mode == CLOSING:
            if quiet_ns > <uint64_t>LINGER_MS * NS_PER_MS:
                session_finish(session, REASON_CLIENT_GONE, False)
        elif is_opening(&session.upstream):
            if elapsed(session.upstream.dialled_at_ns, self.now_ns) > self.connect_timeout_ns:
                connection_give_up_address(&session.upstream)
                self.schedule(&session.task)
        elif session.mode == TUNNELLING or (exchange != NULL and exchange.unit.open_ended):
            if (session.client.ended or session.upstream.ended) and quiet_ns > self.client_timeout_ns:
                session_close(session, REASON_CLIENT_GONE)
        elif session_is_idle(session):
            if quiet_ns > self.idle_timeout_ns and not is_kept:
                session_close(session, REASON_CLIENT_GONE)
        elif is_clients_turn(exchange) and not has_backlog(&session.upstream):
            if quiet_ns > self.client_timeout_ns:
                session_refuse(session, REQUEST_TIMED_OUT, REASON_CLIENT_GONE)
        elif quiet_ns > self.reply_timeout_ns:
            session_refuse(session, SERVING_TIMED_OUT, REASON_SERVING_FAILED)

    cdef void sweep(self) noexcept nogil:
        cdef Session* session = self.sessions
        # With many sessions the walk is made less often, so that it stays near a thousandth of the thread's time.
        self.next_sweep_ns = self.now_ns + (SWEEP_INTERVAL_MS + self.session_count // 25) * NS_PER_MS
        while session != NULL:
            if session.mode != FINISHED:
                exchanges_shed(&session.open, <Inlet>self.inlet, self.now_ns)
                self.check_timeouts(session)
            session = session.next
        if self.acceptor.watch.readable:
            self.schedule(&self.acceptor.task)

    cdef int end_turn(self) noexcept nogil:
        if <Inlet>self.inlet is not None:
            (<Inlet>self.inlet).flush()
        if self.now_ns >= self.next_sweep_ns:
            self.sweep()
        if self.session_count == 0 and not self.acceptor.watch.readable:
            return -1
        return (self.next_sweep_ns - self.now_ns) // NS_PER_MS + 1

    cdef void wind_up(self) noexcept nogil:
        cdef Session* session = self.sessions
        self.stop_listening()
        while session != NULL:
            session_finish(session, REASON_CLIENT_GONE, self.wire.reply_ends_at_close(session.wire_state))
            session = session.next
