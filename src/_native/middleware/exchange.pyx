"""What the ASGI and WSGI middleware share: which requests to follow, and each one's way to the tap.

A request that the tap wants ends in exactly one offer or skip. Nothing here waits, releases the GIL or raises into the
application.
"""
import logging
from time import perf_counter_ns

from crucible._native.middleware.messages import NotComparableError

cimport cython
from libc.stdint cimport int64_t

from crucible._native.core.buffer cimport buffer_size
from crucible._native.middleware.messages cimport Message, reply_of, request_of

cdef enum:
    LARGE_BYTES = 262144
    MAX_LARGE_EXCHANGES = 16  # that hold a body of over LARGE_BYTES at once; any other that grows so large is skipped

cdef dict OPENINGS = {method: f"{method} ".encode() for method in "GET HEAD OPTIONS POST PUT PATCH DELETE".split()}


@cython.final
cdef class Sampler:
    cdef object tap
    cdef object wants
    cdef object key_of
    cdef size_t large_exchanges
    cdef set warnings

    def __cinit__(self, tap, key):
        if not hasattr(tap, "wants"):
            raise TypeError(f"tap must come from Engine.compare or crucible.attach, not be a {type(tap).__name__}")
        if key is not None and not callable(key):
            raise TypeError(f"key must be a function, not a {type(key).__name__}")
        self.tap, self.wants, self.key_of, self.warnings = tap, tap.wants, key, set()

    def sample(self, method, request):
        """With None, the request has been counted."""
        cdef Exchange exchange
        key = None if self.key_of is None else self.key(request)
        try:
            opening = OPENINGS.get(method) or f"{method} ".encode(errors="replace")
            if self.wants(key, opening):
                exchange = Exchange.__new__(Exchange)
                exchange.sampler, exchange.opening, exchange.key = self, opening, key
                return exchange
        except Exception as error:
            self.warn_once("the tap", error)

    cdef object key(self, request):
        """Without one, a request is sampled by itself."""
        try:
            key = self.key_of(request)
            if key is not None and not isinstance(key, (str, bytes, int)):
                raise TypeError
            return key
        except Exception as error:
            self.warn_once("the key function", error)

    cdef warn_once(self, str culprit, error):
        """The error's own text could quote a request."""
        warning = f"{culprit} raised {type(error).__name__}; the application is not affected"
        if warning not in self.warnings:
            self.warnings.add(warning)
            logging.getLogger("crucible").warning(warning)


@cython.final
@cython.no_gc_clear
cdef class Exchange:
    """One request and its reply. Once it `is_over`, it holds neither, and every call does nothing."""

    cdef Sampler sampler
    cdef bytes opening
    cdef object key
    cdef Message request
    cdef Message reply
    cdef int64_t limit_bytes
    cdef int64_t began_ns
    cdef int64_t latency_ns
    cdef bint is_large
    cdef readonly bint is_over

    def __del__(self):
        """Test clients drop a reply without closing it."""
        if not self.is_over:
            self.end("client_gone")

    @property
    def awaits_body(self):
        return self.request is not None and not self.request.is_whole

    @property
    def is_answered(self):
        return self.reply is not None and self.reply.is_whole

    def begin(self, read, request):
        """`read` gives the request's target, its fields, and whether it came by HTTP/2 or later.

        It is called before the application, which may change the scope or the environ.
        """
        if self.is_over:
            return
        try:
            target, fields, is_multiplexed = read(request)
            self.limit_bytes = self.sampler.tap.capture_limit_bytes
            self.request = request_of(self.opening, bytes(target), fields, is_multiplexed)
            self.make_room(self.request, 0)
        except Exception as error:
            self.give_up(error)
        self.began_ns = perf_counter_ns()

    def add_to_request(self, piece, bint is_last):
        cdef Message request = self.request
        if request is not None and (piece or not request.is_whole):
            self.add(request, piece, is_last, "client_gone")

    def begin_reply(self, status, fields):
        """`status` is a number, or a WSGI status line. A second reply takes the place of the first."""
        if self.is_over:
            return
        try:
            self.reply = reply_of(self.opening, int(status[:3]) if isinstance(status, str) else status, fields)
            self.make_room(self.reply, 0)
        except Exception as error:
            self.give_up(error)

    def add_to_reply(self, piece, bint is_last):
        cdef Message reply = self.reply
        if reply is not None and not reply.is_whole:
            self.latency_ns = <int64_t>perf_counter_ns() - self.began_ns
            self.add(reply, piece if reply.has_body else b"", is_last, "serving_failed")

    def waited_for_client(self, int64_t since_ns):
        """That time is no part of the latency."""
        self.began_ns += <int64_t>perf_counter_ns() - since_ns

    cpdef end(self, str if_unanswered):
        cdef Message request = self.request, reply = self.reply
        if request is None or reply is None or not reply.is_whole:
            return self.skip(if_unanswered)
        if not request.is_whole:
            return self.skip("unsent_body")
        try:
            # As text, or the tap would store any 16 bytes that a client sent.
            trace_id = None if request.traceparent is None else request.traceparent.decode("latin-1")
            latency_us = max(self.latency_ns, 0) // 1000
            self.sampler.tap.offer(request.framed(), reply.framed(), latency_us, key=self.key, trace_id=trace_id)
            self.let_go()
        except Exception as error:
            self.give_up(error)

    cpdef skip(self, str reason):
        if self.is_over:
            return
        self.let_go()
        try:
            self.sampler.tap.skip(reason, self.opening)
        except Exception as error:
            self.sampler.warn_once("the tap", error)

    def server_raised(self, error):
        """A server reports a lost client as an OSError, or by cancelling."""
        if isinstance(error, Exception) and not isinstance(error, OSError):
            self.skip("serving_failed")
        else:
            self.end("client_gone")

    cdef add(self, Message message, piece, bint is_last, str if_short):
        try:
            self.make_room(message, len(piece))
            message.add(piece, is_last, if_short)
        except Exception as error:
            self.give_up(error)

    cdef make_room(self, Message message, int64_t more_bytes):
        cdef int64_t size = buffer_size(&message.body) + more_bytes
        if max(size, message.expected_bytes) > self.limit_bytes:
            raise NotComparableError("too_large")
        if size > LARGE_BYTES and not self.is_large:
            if self.sampler.large_exchanges >= MAX_LARGE_EXCHANGES:
                raise NotComparableError("too_large")
            self.sampler.large_exchanges += 1
            self.is_large = True

    cdef give_up(self, error):
        if isinstance(error, NotComparableError):
            return self.skip(error.args[0])
        self.sampler.warn_once("capturing a request", error)
        self.skip("not_understood")

    cdef void let_go(self) noexcept:
        if self.is_large:
            self.sampler.large_exchanges -= 1
        self.is_large, self.is_over = False, True
        self.request = self.reply = None
