"""Sampled calls on their way through the contenders. Each gets exactly one answer from each lane, and is then observed.

A lane only keeps the books: its workers, threads or tasks, are summoned from outside. Any thread may call any of this
with the GIL, which is the only lock: whoever takes a call out of `waiting` or `running` is the one to answer it.
"""
import decimal
import sys
from collections import deque
from contextvars import Context, ContextVar

cimport cython
from cpython.contextvars cimport PyContext_CopyCurrent, get_value

from crucible._native.core.clock cimport NS_PER_S, NS_PER_US, elapsed, monotonic_ns
from crucible._native.wire.python.encoding cimport encode_raised, encode_returned

from crucible._native.wire.python.encoding import REQUEST


cdef object find_decimal_variable():
    """`decimal.getcontext()` would give a caller that has no context one, which its later tasks would then share."""
    probe = Context()
    probe.run(decimal.getcontext)
    return next(iter(probe), ContextVar("decimal_is_thread_local"))


cdef dict modules = sys.modules
cdef object decimal_variable = find_decimal_variable()
cdef object in_contender = ContextVar("crucible_in_contender", default=False)


cdef bint is_in_contender() except -1:
    return get_value(in_contender)


cpdef tuple running_loop():
    """The library's name, and its loop. Trio comes first, since it may be a guest on asyncio's loop."""
    lowlevel = modules.get("trio.lowlevel")
    if lowlevel is not None and lowlevel.in_trio_task():
        return "trio", lowlevel.current_trio_token()
    return "asyncio", modules["asyncio"].get_running_loop()


@cython.final
cdef class Lineup:
    """The lanes of one run."""

    def __cinit__(self, tap, urls, lanes, loop):
        self.loop = loop
        self.tap = tap
        self.urls = urls
        self.lanes = tuple([<Lane?>lane for lane in lanes])

    cdef bint is_current(self) except -1:
        return self.urls is self.tap.contender_urls and (self.loop is None or self.loop is running_loop()[1])


@cython.final
cdef class Call:
    def new_context(self):
        """The caller's context variables as the call found them, for one contender."""
        context = self.context.copy()
        context.run(in_contender.set, True)
        if self.decimal_context is not None:
            context.run(decimal_variable.set, self.decimal_context.copy())
        return context

    cdef int keep_context(self) except -1:
        """A copy of the variables shares their values, and all decimal arithmetic writes to decimal's."""
        self.context = PyContext_CopyCurrent()
        current = get_value(decimal_variable)
        if current is not None:
            self.decimal_context = current.copy()
        return 0

    cdef int hand_over(self, bytes reply) except -1:
        self.reply = reply
        self.size_bytes = self.arguments.size_bytes + len(reply)
        for lane in self.lineup.lanes:
            (<Lane>lane).held_bytes += self.size_bytes
        for lane in self.lineup.lanes:
            (<Lane>lane).submit(self)
        return 0

    cdef int answer(self, Lane lane, object reply, uint64_t latency_ns) except -1:
        """`reply` is bytes, or the label of an outcome."""
        cdef Lineup lineup = self.lineup
        cdef size_t own_bytes = 0
        if type(reply) is bytes:
            if reply == self.reply:
                reply = self.reply
            else:
                own_bytes = len(<bytes>reply)
        entry, answers = (reply, latency_ns // NS_PER_US), {}
        if self.answers is None:
            self.answers = answers
        self.answers[lane.name] = entry
        lane.held_bytes -= self.size_bytes
        if len(self.answers) < len(lineup.lanes):
            # An answer is kept for the sake of the slower lanes, so it counts against them.
            self.size_bytes += own_bytes
            for other in lineup.lanes:
                if (<Lane>other).name not in self.answers:
                    (<Lane>other).held_bytes += own_bytes
            return 0
        urls = lineup.tap.contender_urls
        if urls is lineup.urls or urls == lineup.urls:
            served_us = elapsed(self.began_at_ns, self.served_at_ns) // NS_PER_US
            lineup.tap.observe(REQUEST, self.reply, served_us, self.answers, key=self.key)
        else:
            lineup.tap.skip("run_ended", REQUEST)
        return 0


@cython.final
cdef class Lane:
    """`summon(lane)` must start a worker, which takes calls until it retires. While the lane owes an answer it is in
    `watched`, where somebody must call its `expire`."""

    def __cinit__(
        self, *, str name not None, function, summon, set watched not None, size_t max_workers, size_t max_calls,
        size_t max_bytes, double max_age_s, double timeout_s,
    ):
        self.name = name
        self.function = function
        self.summon = summon
        self.watched = watched
        self.max_workers = max_workers
        self.max_calls = max_calls
        self.max_bytes = max_bytes
        self.max_age_ns = <uint64_t>(max_age_s * NS_PER_S)
        self.timeout_ns = <uint64_t>(timeout_s * NS_PER_S)
        self.waiting = deque()
        self.running = {}
        self.late = set()

    cdef int submit(self, Call call) except -1:
        if self.function is None:
            return call.answer(self, "unresolved", 0)
        if self.late or self.waiting_count >= self.max_calls or self.held_bytes > self.max_bytes:
            return call.answer(self, "lane_full", 0)
        self.waiting.append(call)
        self.waiting_count += 1
        if not self.is_watched:
            self.is_watched = True
            self.watched.add(self)
        if self.workers < min(self.max_workers, self.waiting_count + len(self.running)):
            self.workers += 1
            try:
                self.summon(self)
            except Exception:  # No thread can be started, or the loop is closing.
                self.resign()
        return 0

    cdef Call next_waiting(self):
        self.waiting_count -= 1
        return self.waiting.popleft()

    cdef uint64_t allowed_ns(self, Call call) noexcept:
        return self.timeout_ns + elapsed(call.began_at_ns, call.served_at_ns)

    cpdef Call take(self):
        """The next call, or None. The worker must end it with `returned`, `raised` or `failed`."""
        cdef Call call
        cdef uint64_t now_ns
        while self.waiting_count:
            call = self.next_waiting()
            now_ns = monotonic_ns()
            if elapsed(call.served_at_ns, now_ns) <= self.max_age_ns:
                self.running[call] = now_ns
                return call
            call.answer(self, "stale", 0)
        return None

    def allowed_s(self, Call call not None):
        return <double>self.allowed_ns(call) / NS_PER_S

    def invoke(self, Call call not None):
        """Calls the contender, with arguments that are its alone."""
        cdef Arguments arguments = call.arguments
        if len(call.lineup.lanes) > 1:
            arguments = arguments.copy()
        if call in self.running:
            self.running[call] = monotonic_ns()
        if arguments.named is None:
            return self.function(*arguments.positional)
        return self.function(*arguments.positional, **arguments.named)

    def run_waiting(self):
        """The work of a thread. False if there was none."""
        cdef Call call = self.take()
        cdef bint found = call is not None
        while call is not None:
            call.new_context().run(self.attempt, call)
            call = self.take()
        return found

    def attempt(self, Call call not None):
        try:
            value = self.invoke(call)
        except BaseException as error:
            self.raised(call, error)
        else:
            self.returned(call, value)

    def returned(self, Call call not None, value):
        cdef uint64_t ended_at_ns = monotonic_ns()
        self.end(call, encode_returned(value), ended_at_ns)

    def raised(self, Call call not None, error):
        cdef uint64_t ended_at_ns = monotonic_ns()
        self.end(call, encode_raised(error), ended_at_ns)

    def failed(self, Call call not None, str outcome not None):
        self.end(call, outcome, monotonic_ns())

    cdef int end(self, Call call, object reply, uint64_t ended_at_ns) except -1:
        began_at_ns = self.running.pop(call, None)
        if began_at_ns is None:
            self.late.discard(call)
            return 0
        cdef uint64_t latency_ns = elapsed(began_at_ns, ended_at_ns)
        return call.answer(self, "timeout" if latency_ns > self.allowed_ns(call) else reply, latency_ns)

    cdef int give_up(self, Call call, str outcome) except -1:
        began_at_ns = self.running.pop(call, None)
        if began_at_ns is None:
            return 0
        self.late.add(call)
        return call.answer(self, outcome, elapsed(began_at_ns, monotonic_ns()))

    def retire(self):
        """False if the worker must stay, because a call has come."""
        if self.waiting_count:
            return False
        self.workers -= 1
        return True

    def resign(self):
        """For a worker that cannot go on."""
        self.workers -= 1
        if self.workers == 0:
            self.drop_waiting("abandoned")

    cpdef void drop_waiting(self, str outcome):
        while self.waiting_count:
            self.next_waiting().answer(self, outcome, 0)

    def expire(self):
        """Answers for what is past its deadline, and for what waits behind that, since other lanes' answers do too."""
        cdef uint64_t now_ns = monotonic_ns()
        for call, began_at_ns in self.running.copy().items():
            if elapsed(began_at_ns, now_ns) > self.allowed_ns(call):
                self.give_up(call, "timeout")
        if <size_t>len(self.late) >= self.workers:
            self.drop_waiting("lane_full")
        while self.waiting_count and elapsed((<Call>self.waiting[0]).served_at_ns, now_ns) > self.max_age_ns:
            self.next_waiting().answer(self, "stale", 0)
        if not (self.waiting_count or self.running):
            self.is_watched = False
            self.watched.discard(self)

    def abandon(self):
        self.drop_waiting("abandoned")
        for call in self.running.copy():
            self.give_up(call, "abandoned")

    def owes_since(self, uint64_t moment_ns):
        """Whether a call that was served by then, on the monotonic clock, is still unanswered."""
        if self.waiting_count and (<Call>self.waiting[0]).served_at_ns <= moment_ns:
            return True
        return any([(<Call>call).served_at_ns <= moment_ns for call in self.running.copy()])
