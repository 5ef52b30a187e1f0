"""The connections to one contender: capped, reused, and dialled with a back-off while new ones fail.

The pool owns its links, which free themselves once retired. It all belongs to the shadow thread.
"""
from libc.stdint cimport uint8_t
from libc.string cimport memmove

from crucible._native.core.buffer cimport (
    buffer_consume, buffer_free, buffer_recycle, buffer_reserve, buffer_size, buffer_view,
)
from crucible._native.core.clock cimport NS_PER_MS, NS_PER_S, elapsed
from crucible._native.core.memory cimport allocate_zeroed, release
from crucible._native.core.span cimport skip, span
from crucible._native.core.vocabulary cimport (
    OUTCOME_CONNECTION_LOST, OUTCOME_LANE_FULL, OUTCOME_LOGIN_REFUSED, OUTCOME_PROTOCOL_ERROR, OUTCOME_SUCCESS,
    OUTCOME_TIMEOUT,
)
from crucible._native.engine.job cimport pop_front
from crucible._native.net.connection cimport (
    FAILED, OPEN, connection_advance, connection_arrival_ns, connection_close, connection_dial,
    connection_give_up_address, connection_receive, connection_send, has_backlog, has_input, is_outdated,
)
from crucible._native.wire.protocol cimport ASIDE, CLOSES, ENDED, LOGIN_REFUSED, REFUSED, TUNNEL, UNPAIRED

cdef enum:
    MAX_OPENING = 4  # at once, which a small listen backlog can take
    FIRST_BACKOFF_MS = 10
    MAX_BACKOFF_MS = 1000
    SETBACKS_UNTIL_UNREACHABLE = 6
    MAX_IDLE_S = 30
    MIN_READ_BYTES = 16384
    MAX_READ_BYTES = 262144
    KEPT_CAPACITY = 65536


cdef void run_link(Task* task) noexcept nogil:
    cdef Link* link = <Link*>task
    if link.duty != RETIRED:
        (<Pool>link.pool).step(link)
        return
    (<Pool>link.pool).wire.free_state(link.wire_state)
    buffer_free(&link.replies)
    release(link)


cdef class Pool:
    cdef Link* take_idle(self, bint unused) noexcept nogil:
        """Asking for an `unused` link closes those in its way: they are as likely to be stale as the one that was."""
        while self.idle != NULL and (is_outdated(&self.idle.connection) or (unused and self.idle.has_answered)):
            self.retire(self.idle, OUTCOME_SUCCESS)
        cdef Link* link = self.idle
        if link != NULL:
            self.idle = link.next_idle
            link.duty = BUSY
        return link

    cdef void rest(self, Link* link) noexcept nogil:
        link.duty = IDLE
        link.idle_since_ns = (<Reactor>self.reactor).now_ns
        link.next_idle = self.idle
        self.idle = link

    cdef void grow(self, size_t wanted) noexcept nogil:
        """Starts to open up to `wanted` more connections, as far as the cap and the back-off allow."""
        cdef Link* link
        if (<Reactor>self.reactor).now_ns < self.next_dial_at_ns:
            return
        while self.opening_count < min(wanted, <size_t>MAX_OPENING) and self.link_count < self.max_links:
            if self.setbacks and self.unproven_count:
                return
            link = <Link*>allocate_zeroed(sizeof(Link) + self.wire.state_bytes)
            if link == NULL:
                return
            link.task.run = run_link
            link.pool = <void*>self
            link.next = self.links
            if link.next != NULL:
                link.next.previous = link
            self.links = link
            self.link_count += 1
            self.opening_count += 1
            self.unproven_count += 1
            link.connection.stream.timed = True
            connection_dial(&link.connection, <Reactor>self.reactor, &link.task, self.remote)
            if link.connection.phase == FAILED:
                (<Reactor>self.reactor).schedule(&link.task)

    cdef void send(self, Link* link, Span copies) noexcept nogil:
        """Sends the copies of the attempts that the caller has put in `link.in_flight`."""
        connection_send(&link.connection, copies)
        note_sent(link)
        if link.connection.stream.broken:
            (<Reactor>self.reactor).schedule(&link.task)

    cdef void set_back(self, Outcome why) noexcept nogil:
        cdef uint64_t now_ns = (<Reactor>self.reactor).now_ns
        self.last_setback = why
        if now_ns >= self.next_dial_at_ns:
            self.setbacks += 1
            self.next_dial_at_ns = now_ns + NS_PER_MS * min(
                <uint64_t>FIRST_BACKOFF_MS << min(self.setbacks, <size_t>16), <uint64_t>MAX_BACKOFF_MS
            )

    cdef void retire(self, Link* link, Outcome why) noexcept nogil:
        """Closes a link, and gives back what it had in flight. SUCCESS says that nothing went wrong."""
        cdef Link** idle = &self.idle
        cdef bint never_opened = link.duty == OPENING
        cdef bint silent = link.has_answered and buffer_size(&link.replies) == 0
        self.opening_count -= never_opened
        self.unproven_count -= not link.has_answered
        if link.duty == IDLE:
            while idle[0] != link:
                idle = &idle[0].next_idle
            idle[0] = link.next_idle
        if link.previous == NULL:
            self.links = link.next
        else:
            link.previous.next = link.next
        if link.next != NULL:
            link.next.previous = link.previous
        self.link_count -= 1
        link.duty = RETIRED
        self.spare_reply_bytes += buffer_size(&link.replies)
        # A reset frees the kernel's buffers at once, which a contender that has stopped reading would keep full.
        connection_close(&link.connection, has_backlog(&link.connection) or why == OUTCOME_TIMEOUT)
        (<Reactor>self.reactor).schedule(&link.task)
        while link.in_flight.first != NULL:
            self.lost(pop_front(&link.in_flight), why, silent and why == OUTCOME_CONNECTION_LOST)
        if why == OUTCOME_SUCCESS or why == OUTCOME_LANE_FULL or link.has_answered:
            return
        self.set_back(why)
        if self.link_count == self.opening_count and why != OUTCOME_TIMEOUT:
            if never_opened or self.setbacks >= SETBACKS_UNTIL_UNREACHABLE:
                self.unreachable(why)

    cdef void retire_all(self, Outcome why) noexcept nogil:
        while self.links != NULL:
            self.retire(self.links, why)

    cdef void check_links(self) noexcept nogil:
        cdef uint64_t now_ns = (<Reactor>self.reactor).now_ns
        cdef Link* link = self.links
        cdef Link* following
        while link != NULL:
            following = link.next
            if link.duty == BUSY and now_ns > link.in_flight.first.due_at_ns:
                self.retire(link, OUTCOME_TIMEOUT)
            elif link.duty == IDLE and elapsed(link.idle_since_ns, now_ns) > <uint64_t>MAX_IDLE_S * NS_PER_S:
                self.retire(link, OUTCOME_SUCCESS)
            elif link.duty == OPENING and link.connection.phase != FAILED:
                if elapsed(link.connection.dialled_at_ns, now_ns) > self.connect_timeout_ns:
                    connection_give_up_address(&link.connection)
                    (<Reactor>self.reactor).schedule(&link.task)
            link = following

    cdef void step(self, Link* link) noexcept nogil:
        connection_advance(&link.connection)
        if link.connection.phase == FAILED:
            self.retire(link, link.connection.failure)
            return
        if link.connection.phase != OPEN:
            return
        if link.duty == OPENING:
            self.opening_count -= 1
            self.rest(link)
        note_sent(link)
        if has_input(&link.connection):
            self.receive(link)
        if link.duty == RETIRED:
            return
        if link.connection.ended:
            if self.wire.reply_ends_at_close(link.wire_state) and not link.connection.stream.broken:
                self.deliver(link)
            self.retire(link, OUTCOME_CONNECTION_LOST)
        elif has_input(&link.connection):
            (<Reactor>self.reactor).schedule(&link.task)

    cdef void receive(self, Link* link) noexcept nogil:
        cdef Buffer* replies = &link.replies
        cdef size_t room = min(max(buffer_size(replies), <size_t>MIN_READ_BYTES), <size_t>MAX_READ_BYTES)
        if link.scanned_bytes and link.in_flight.first.copy.declared_bytes <= self.max_reply_bytes:
            # Room for all of it at once, since growing would copy it again.
            room = min(room, replies.capacity - replies.end) or max(room, link.in_flight.first.copy.declared_bytes)
        if room > self.spare_reply_bytes or not buffer_reserve(replies, room):
            self.retire(link, OUTCOME_LANE_FULL)
            return
        cdef size_t received = connection_receive(&link.connection, replies.data + replies.end, room)
        if received:
            replies.end += received
            self.spare_reply_bytes -= received
            link.arrived_at_ns = connection_arrival_ns(&link.connection)
            self.frame_replies(link)

    cdef void frame_replies(self, Link* link) noexcept nogil:
        cdef Span rest
        cdef Attempt* attempt
        cdef size_t consumed
        cdef int found
        cdef bint refused_login
        while link.scanned_bytes < buffer_size(&link.replies):
            attempt = link.in_flight.first
            rest = buffer_view(&link.replies)
            skip(&rest, link.scanned_bytes)
            consumed = rest.size
            found = self.wire.scan_reply(link.wire_state, &rest, NULL if attempt == NULL else &attempt.copy)
            consumed -= rest.size
            if found & (REFUSED | TUNNEL | UNPAIRED):
                refused_login = attempt != NULL and attempt.copy.refusal == LOGIN_REFUSED
                self.retire(link, OUTCOME_LOGIN_REFUSED if refused_login else OUTCOME_PROTOCOL_ERROR)
                return
            if found & ASIDE:
                memmove(<uint8_t*>rest.data - consumed, rest.data, rest.size)
                link.replies.end -= consumed
                self.spare_reply_bytes += consumed
                continue
            link.scanned_bytes += consumed
            if link.scanned_bytes > self.max_reply_bytes:
                self.prove(link)
                self.replied_too_much(pop_front(&link.in_flight))
                self.retire(link, OUTCOME_CONNECTION_LOST)
                return
            if found & ENDED:
                self.deliver(link)
                # An answer to half a request leaves the other half to be read as the next one.
                if found & CLOSES or (link.in_flight.first == NULL and has_backlog(&link.connection)):
                    self.retire(link, OUTCOME_CONNECTION_LOST)
                    return
            elif consumed == 0:
                break
        if link.duty == BUSY and link.in_flight.first == NULL:
            if buffer_size(&link.replies):
                self.retire(link, OUTCOME_PROTOCOL_ERROR)
                return
            buffer_recycle(&link.replies, KEPT_CAPACITY)
            self.rest(link)

    cdef void prove(self, Link* link) noexcept nogil:
        if not link.has_answered:
            link.has_answered = True
            self.unproven_count -= 1
            self.setbacks = 0

    cdef void deliver(self, Link* link) noexcept nogil:
        self.prove(link)
        self.replied(
            pop_front(&link.in_flight), span(buffer_view(&link.replies).data, link.scanned_bytes), link.arrived_at_ns
        )
        buffer_consume(&link.replies, link.scanned_bytes)
        self.spare_reply_bytes += link.scanned_bytes
        link.scanned_bytes = 0

    cdef void replied(self, Attempt* attempt, Span reply, uint64_t arrived_at_ns) noexcept nogil:
        pass

    cdef void replied_too_much(self, Attempt* attempt) noexcept nogil:
        pass

    cdef void lost(self, Attempt* attempt, Outcome why, bint may_have_been_stale) noexcept nogil:
        pass

    cdef void unreachable(self, Outcome why) noexcept nogil:
        """No connection is open, and a new one has just failed."""


cdef void note_sent(Link* link) noexcept nogil:
    """Latency runs from the send that completed the request, as it does for the serving endpoint."""
    cdef Attempt* attempt = link.in_flight.first
    while attempt != NULL and attempt.sent_at_ns != link.connection.stream.sent_at_ns:
        attempt.sent_at_ns = link.connection.stream.sent_at_ns
        attempt = attempt.next
