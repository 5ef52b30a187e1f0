"""What a host calls for each request. The engine's state never makes it raise or wait.

Each request that a connected tap is shown ends as exactly one letter or one count in its mailbox, which the tap keeps
alive. Any thread may call it: the GIL is held throughout a write.
"""
import os
from collections.abc import Mapping

cimport cython
from cpython.bytes cimport PyBytes_CheckExact
from cpython.float cimport PyFloat_CheckExact
from cpython.long cimport PyLong_CheckExact
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from crucible._native.core.sampler cimport is_within, next_random
from crucible._native.core.span cimport Span, equal, span
from crucible._native.core.vocabulary cimport (
    MAX_CONTENDERS, OUTCOME_SKIP, OUTCOME_SUCCESS, REASON_NONE, REASON_PAUSED, REASON_SAMPLED_OUT, REASON_TOO_LARGE,
    REASON_WRITE,
)
from crucible._native.engine.mailbox cimport Mailbox, fork_depth
from crucible._native.engine.mailbox_layout cimport (
    DROPPED, IDLE, OUTSIDE_ANY_RUN, PAUSED, RUNNING, SURE_READ, SURE_WRITE, UNSURE, Enclosure, Guess, Letter,
)
from crucible._native.engine.outbox cimport Outbox, copy_orders, guess_from, has_new_orders, leave_out, post
from crucible._native.engine.tap_arguments cimport (
    bytes_in, check_identifier, failure_outcome, hash_of_key, microseconds, pinned, read_trace_id, skip_reason,
    wrong_type,
)

cdef enum:
    LEFT_OUT = -1

# What follows a letter's front. The contenders' replies come last.
cdef enum:
    ENCLOSURES, REQUEST, REPLY, FIRST_ANSWER


cdef class TapCore:
    cdef Mailbox mailbox
    cdef uint64_t connected_at_depth
    cdef uint64_t random_state
    cdef uint64_t credits  # samples that `wants` has drawn and nothing has used yet
    cdef dict known_lanes  # by name; None until they are needed under the current orders
    cdef Outbox outbox

    def connect(self, Mailbox mailbox):
        """With None, the tap takes and counts nothing."""
        if mailbox is not None and mailbox.mapped_at_depth != fork_depth:
            raise ValueError("this mailbox belongs to the process that this one was forked from")
        self.random_state = int.from_bytes(os.urandom(8), "little")
        memset(&self.outbox, 0, sizeof(Outbox))
        self.connected_at_depth = fork_depth
        self.credits = 0
        self.known_lanes = None
        if mailbox is not None:
            self.outbox.board = mailbox.board
            self.outbox.letters = mailbox.letters
            self.outbox.capacity = mailbox.capacity
        self.mailbox = mailbox

    def offer(self, request, reply, latency_us, *, key=None, trace_id=None):
        """Hands over a request and production's reply, as wire bytes. True if they were queued."""
        cdef Span[<int>FIRST_ANSWER] parts
        cdef Letter letter
        if not (PyBytes_CheckExact(request) and PyBytes_CheckExact(reply)):
            request, reply = pinned(request, "request"), pinned(reply, "reply")
        if not (PyLong_CheckExact(latency_us) or PyFloat_CheckExact(latency_us)):
            latency_us = microseconds(latency_us, "latency_us")
        check_identifiers(key, trace_id)
        if not self.is_connected():
            return False
        cdef Guess guess = guess_from(&self.outbox, bytes_in(request))
        cdef int excuse = self.screen(guess, self.is_sampled(guess, key), True)
        if excuse == LEFT_OUT:
            return False
        memset(&letter, 0, sizeof(Letter))
        letter.run_number, letter.guess, letter.excuse = self.outbox.orders.run_number, guess, excuse
        parts[<int>ENCLOSURES] = span(NULL, 0)
        return self.send(&letter, parts, request, reply, latency_us, trace_id)

    def observe(self, request, reply, latency_us, answers, *, key=None, trace_id=None):
        """As `offer`, for a gateway that has called the contenders itself. They are sent nothing, so writes are
        compared too.

        `answers` maps a contender's name to (its reply or why there is none, such as "timeout"; its latency_us).
        """
        cdef Span[<int>FIRST_ANSWER + <int>MAX_CONTENDERS] parts
        cdef Enclosure[MAX_CONTENDERS + 1] enclosures
        cdef Enclosure* enclosure
        cdef Span content
        cdef Letter letter
        if not (PyBytes_CheckExact(request) and PyBytes_CheckExact(reply)):
            request, reply = pinned(request, "request"), pinned(reply, "reply")
        if not (PyLong_CheckExact(latency_us) or PyFloat_CheckExact(latency_us)):
            latency_us = microseconds(latency_us, "latency_us")
        check_identifiers(key, trace_id)
        if type(answers) is not dict:
            if not isinstance(answers, Mapping):
                raise wrong_type("answers", "a dict", answers)
            answers = dict(answers)
        cdef dict lanes = self.lanes()
        cdef list held = None
        memset(&letter, 0, sizeof(Letter))
        letter.run_number, letter.is_observed = self.outbox.orders.run_number, True
        for name, answer in (<dict>answers).items():
            enclosure = &enclosures[letter.enclosure_count]
            answered = read_answer(name, answer, enclosure)
            lane = lanes.get(name)
            if lane is None or letter.enclosure_count == MAX_CONTENDERS:
                continue
            enclosure.lane = lane
            content = self.enclose(enclosure, bytes_in(answered), bytes_in(reply))
            if content.size:
                if held is None:
                    held = []
                held.append(answered)
            parts[FIRST_ANSWER + letter.enclosure_count] = content
            letter.enclosure_count += 1
        if not self.is_connected():
            return False
        cdef Guess guess = guess_from(&self.outbox, bytes_in(request))
        cdef int excuse = self.screen(guess, self.is_sampled(guess, key), False)
        if excuse == LEFT_OUT:
            return False
        letter.guess, letter.excuse = guess, excuse
        parts[<int>ENCLOSURES] = span(enclosures, letter.enclosure_count * sizeof(Enclosure))
        return self.send(&letter, parts, request, reply, latency_us, trace_id)

    def wants(self, key=None, opening=None):
        """Whether to offer the request that starts with `opening`. If not, it has been counted."""
        check_identifiers(key, None)
        opening = checked_opening(opening)
        if not self.is_connected():
            return False
        cdef Guess guess = UNSURE if opening is None else guess_from(&self.outbox, bytes_in(opening))
        if self.screen(guess, self.draw(key), True) == LEFT_OUT:
            return False
        self.credits += key is None and self.is_sample_decisive(guess)
        return True

    def skip(self, reason, opening=None):
        """Counts a request that `wants` said yes to, and that cannot be offered after all."""
        cdef int fate = skip_reason(reason)
        opening = checked_opening(opening)
        if not self.is_connected():
            return
        cdef Guess guess = UNSURE if opening is None else guess_from(&self.outbox, bytes_in(opening))
        if self.credits and (opening is None or self.is_sample_decisive(guess)):
            self.credits -= 1
        leave_out(&self.outbox, guess, OUTSIDE_ANY_RUN if self.outbox.orders.state == IDLE else fate, 1)

    def drop(self, count):
        """Counts requests that were lost on their way here. Any of them may have been a write."""
        if not isinstance(count, int):
            raise wrong_type("count", "an int", count)
        if count < 0:
            raise ValueError("count must not be negative")
        cdef uint64_t lost = min(count, 1 << 40)
        if self.is_connected():
            leave_out(&self.outbox, SURE_WRITE, OUTSIDE_ANY_RUN if self.outbox.orders.state == IDLE else DROPPED, lost)

    @property
    def contenders(self):
        return tuple(self.lanes())

    @property
    def capture_limit_bytes(self):
        """Of a request, and of each reply. It is 0 before the first run."""
        return self.outbox.orders.capture_limit_bytes if self.is_connected() else 0

    @cython.final
    cdef inline bint is_connected(self) noexcept:
        """Also takes up new orders."""
        if self.outbox.board == NULL or self.connected_at_depth != fork_depth:
            return False
        if has_new_orders(&self.outbox):
            self.take_orders()
        return True

    @cython.final
    cdef void take_orders(self) noexcept:
        cdef uint32_t run_number = self.outbox.orders.run_number
        if copy_orders(&self.outbox):
            self.known_lanes = None
            if self.outbox.orders.run_number != run_number:
                self.credits = 0

    @cython.final
    cdef dict lanes(self):
        cdef uint64_t edition
        while self.is_connected():
            if self.known_lanes is not None:
                return self.known_lanes
            edition = self.outbox.edition
            names = self.outbox.orders.names.decode("utf-8", "replace").split("\n")
            lanes = {name: lane for lane, name in enumerate(names[:min(len(names) - 1, MAX_CONTENDERS)])}
            if self.outbox.edition == edition:  # A collection may have let another thread take newer orders.
                self.known_lanes = lanes
        return {}

    @cython.final
    cdef inline bint is_sample_decisive(self, Guess guess) noexcept:
        """A mirror needs every write, so anything that may be one is queued whatever the sample."""
        return guess == SURE_READ or not self.outbox.orders.has_mirror

    @cython.final
    cdef inline bint draw(self, key) except -1:
        cdef uint64_t random
        if key is None:
            random = next_random(&self.random_state)
        else:
            random = hash_of_key(key, self.outbox.orders.run_token)
        return is_within(random, self.outbox.orders.sample_threshold)

    @cython.final
    cdef inline bint is_sampled(self, Guess guess, key) except -1:
        if self.credits and key is None and self.is_sample_decisive(guess):
            self.credits -= 1
            return True
        return self.draw(key)

    @cython.final
    cdef inline int screen(self, Guess guess, bint is_sampled, bint would_be_copied) noexcept:
        """LEFT_OUT once the request has been counted. Otherwise its letter's excuse."""
        cdef uint32_t state = self.outbox.orders.state
        cdef int fate
        if state == RUNNING:
            if guess == SURE_WRITE and would_be_copied and not self.outbox.orders.has_mirror:
                fate = REASON_WRITE
            elif is_sampled:
                return REASON_NONE
            elif self.is_sample_decisive(guess):
                fate = REASON_SAMPLED_OUT
            else:
                return REASON_SAMPLED_OUT
        elif state == PAUSED:
            if guess == UNSURE and self.outbox.orders.has_mirror:  # Only a write is a gap, so it pays to know.
                return REASON_PAUSED
            fate = REASON_PAUSED
        else:
            fate = OUTSIDE_ANY_RUN if state == IDLE else DROPPED
        if self.outbox.board != NULL:  # Hashing a key may have let another thread disconnect the tap.
            leave_out(&self.outbox, guess, fate, 1)
        return LEFT_OUT

    @cython.final
    cdef inline Span enclose(self, Enclosure* enclosure, Span reply, Span served) noexcept:
        """Returns what has to be copied of a contender's reply."""
        if reply.size > self.outbox.orders.capture_limit_bytes:
            enclosure.outcome = OUTCOME_SKIP
        enclosure.repeats_served = enclosure.outcome == OUTCOME_SUCCESS and equal(reply, served)
        if enclosure.outcome != OUTCOME_SUCCESS or enclosure.repeats_served:
            reply.size = 0
        enclosure.reply_bytes = reply.size
        return reply

    @cython.final
    cdef inline bint send(self, Letter* letter, Span* parts, request, reply, latency_us, trace_id) except -1:
        letter.latency_us = microseconds(latency_us, "latency_us")
        if trace_id is not None:
            read_trace_id(trace_id, letter.trace_id)
        if self.outbox.board == NULL:
            return False
        parts[<int>REQUEST], parts[<int>REPLY] = bytes_in(request), bytes_in(reply)
        if max(parts[<int>REQUEST].size, parts[<int>REPLY].size) > self.outbox.orders.capture_limit_bytes:
            leave_out(&self.outbox, <Guess>letter.guess, REASON_TOO_LARGE, 1)
            return False
        letter.request_bytes, letter.reply_bytes = parts[<int>REQUEST].size, parts[<int>REPLY].size
        return post(&self.outbox, letter, parts, FIRST_ANSWER + letter.enclosure_count)


cdef inline int check_identifiers(key, trace_id) except -1:
    if key is not None:
        check_identifier(key, "key")
    if trace_id is not None:
        check_identifier(trace_id, "trace_id")
    return 0


cdef inline object checked_opening(opening):
    return opening if opening is None or PyBytes_CheckExact(opening) else pinned(opening, "opening")


cdef inline object read_answer(name, answer, Enclosure* enclosure):
    """Fills in the latency and the outcome, and returns the reply for `bytes_in`."""
    if not isinstance(name, str):
        raise wrong_type("a name in answers", "a str", name)
    if not isinstance(answer, tuple) or len(<tuple>answer) != 2:
        raise TypeError(f"answers[{name!r}] must be a tuple of a reply and its latency_us")
    reply = (<tuple>answer)[0]
    enclosure.latency_us = microseconds((<tuple>answer)[1], "a latency in answers")
    enclosure.outcome = OUTCOME_SUCCESS
    if PyBytes_CheckExact(reply):
        return reply
    if isinstance(reply, str):
        enclosure.outcome = failure_outcome(<str>reply)
        return b""
    return pinned(reply, "a reply in answers")
