"""The three things that a protocol provides. A wire and a plan never change once built, so any thread may call them.
A reader has scratch memory, and belongs to the shadow thread.
"""
from crucible._native.core.buffer cimport buffer_append
from crucible._native.core.span cimport span
from crucible._native.core.vocabulary cimport REASON_NONE


cdef class Wire:
    """Frames and classifies the traffic of one connection, whose state the engine keeps.

    Another wire of the same protocol may take over between any two scans, so a scan must not look up in its own tables
    what an earlier one left in the state or in a unit.
    """

    cdef int scan_request(self, void* state, Span* input, Unit* unit) noexcept nogil:
        """Consumes some of the client's bytes, all of one unit. What is left is offered again, with more behind it."""
        return REFUSED

    cdef int scan_reply(self, void* state, Span* input, Unit* unit) noexcept nogil:
        """The same for the server's bytes. `unit` is the oldest one unanswered, or NULL."""
        return UNPAIRED

    cdef bint reply_ends_at_close(self, void* state) noexcept nogil:
        return False

    cdef Span context(self, void* state) noexcept nogil:
        """The session's state as the unit that has just been answered found it: its database, say, or its user."""
        return span(NULL, 0)

    cdef void write_refusal(self, Refusal refusal, const Unit* unit, Buffer* out) noexcept nogil:
        """The protocol's own error, after which the connection closes. `unit` may be NULL."""

    cdef Footing footing(self, void* state) noexcept nogil:
        """As of the requests scanned so far, where it matters that some are unanswered."""
        return BOUND if self.stateful else MOVABLE

    cdef bint begin_replay(self, void* state, Buffer* out) noexcept nogil:
        """Writes what starts to bring a new connection to a movable session's state, as the same user. False if there
        is nothing to do. It may be begun again at any point."""
        return False

    cdef int scan_replay(self, void* state, Span* input, Buffer* out) noexcept nogil:
        """Consumes the server's answers to that, and may write more. Returns ENDED, REFUSED, or 0 for more bytes."""
        return REFUSED

    cdef void free_state(self, void* state) noexcept nogil:
        pass


cdef class Plan:
    """How requests are addressed to one endpoint."""

    cdef void forward(self, Span opening, Buffer* out) noexcept nogil:
        """Writes the bytes that began a unit as the serving endpoint must get them."""
        buffer_append(out, opening)

    cdef int write_copy(
        self, void* state, const Captured* captured, const Answer* served, Unit* copy, Buffer* out
    ) noexcept nogil:
        """Writes a contender's copy, after whatever brings its connection from `state` to the captured context.

        `copy` starts as the captured unit, and is what the reply will be scanned with.
        """
        buffer_append(out, captured.request)
        return 0


cdef class Reader:
    """Turns replies into something to compare."""

    cdef void name_operation(self, const Captured* captured, const Answer* served, Buffer* out) noexcept nogil:
        """Writes a short name in UTF-8, shared by requests of one shape."""

    cdef bint read(self, size_t target, const Captured* captured, Span reply, Answer* answer) noexcept nogil:
        """May rearrange `reply` in place. `answer` starts as zeroes, and lasts until the next read. False when out of
        memory."""
        return False

    cdef Reason decode(self, Answer* answer, Buffer* room, size_t limit) noexcept nogil:
        """Undoes the answer's coding into `room`, or says why not and leaves the answer as it was."""
        return REASON_NONE

    cdef bint walk(self, const Captured* captured, const Answer* answer, FieldTree tree, Reason* doubt) noexcept nogil:
        """Fills the tree. A body too complex to walk goes in as bytes, and sets `doubt`. False when out of memory."""
        return False
