"""Follows the requests and replies of one HTTP connection, and says which may be copied.

Requests are exclusive: one that a client has pipelined waits until the reply before it is complete. That keeps an
upgrade's bytes from being read as a request, and each reply's latency its own.
"""
from http import HTTPStatus

cimport cython
from libc.stdint cimport UINT32_MAX, uint8_t, uint32_t

from crucible._native.core.buffer cimport Buffer, buffer_append
from crucible._native.core.span cimport (
    Span, equal, equal_folded, find, literal, skip, span_of, starts_with, take_until,
)
from crucible._native.core.vocabulary cimport (
    ACCESS_READ, ACCESS_WRITE, REASON_ALREADY_A_COPY, REASON_CONDITIONAL, REASON_EXCLUDED, REASON_NONE,
    REASON_NOT_UNDERSTOOD, REASON_STREAM, REASON_THROTTLED, REASON_TUNNEL, REASON_UNAUTHORIZED, Reason,
)
from crucible._native.libs.linux cimport memmem
from crucible._native.wire.http.body cimport DATA_UNTIL_CLOSE, NO_BODY, Body, body_of, body_skip
from crucible._native.wire.http.head cimport (
    MAX_HEAD_BYTES, Head, is_endless, media_type, parse_reply, parse_request, path_of,
)
from crucible._native.wire.http.routes cimport (
    TREAT_AS_EXCLUDED, TREAT_AS_READ, TREAT_BY_METHOD, Routes, Treatment, next_segment, take_decoded,
)
from crucible._native.wire.parsing cimport COMPLETE, INVALID, PARTIAL, Parsed
from crucible._native.wire.protocol cimport (
    ASIDE, BEGAN, CLOSES, ENDED, REFUSED, REQUEST_LOOPED, REQUEST_MALFORMED, REQUEST_TIMED_OUT,
    REQUEST_TOO_LARGE, SERVING_CLOSED, SERVING_MALFORMED, SERVING_REPLACED, SERVING_TIMED_OUT, SERVING_UNREACHABLE,
    SERVING_UNTRUSTED, TOO_MANY_CLIENTS, TUNNEL, UNPAIRED, Refusal, Unit, Wire, resource_hash,
)

cdef enum:
    LEVELS_WRITTEN = 4  # a write's own path, and those just above it

REFUSALS = {
    REQUEST_MALFORMED: (400, "the request is not well-formed HTTP/1.1, or its framing is ambiguous"),
    REQUEST_TOO_LARGE: (431, f"the request's head is over {MAX_HEAD_BYTES // 1024} KiB"),
    REQUEST_TIMED_OUT: (408, "the request did not arrive in time"),
    REQUEST_LOOPED: (508, "a contender's address leads back to this interlay"),
    TOO_MANY_CLIENTS: (503, "this interlay is at its limit of connections"),
    SERVING_UNREACHABLE: (502, "cannot connect to the serving endpoint"),
    SERVING_UNTRUSTED: (502, "the serving endpoint's certificate is not trusted, or is for another name"),
    SERVING_CLOSED: (502, "the serving endpoint closed the connection without answering"),
    SERVING_MALFORMED: (502, "the framing of the serving endpoint's reply is ambiguous"),
    SERVING_REPLACED: (502, "the serving endpoint was replaced before it answered"),
    SERVING_TIMED_OUT: (504, "the serving endpoint did not answer in time"),
}


def refusal_reply(status, cause):
    body = f"crucible: {cause}\n"
    head = f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\nContent-Type: text/plain\r\nContent-Length: {len(body)}"
    return f"{head}\r\nConnection: close\r\n\r\n".encode(), body.encode()


REFUSAL_REPLIES = {refusal: refusal_reply(*answer) for refusal, answer in REFUSALS.items()}
cdef Span[16] refusal_heads
cdef Span[16] refusal_bodies
for number, (head_bytes, body_bytes) in REFUSAL_REPLIES.items():
    refusal_heads[number] = span_of(head_bytes)
    refusal_bodies[number] = span_of(body_bytes)


cdef struct Direction:
    Body body
    size_t searched  # bytes of an unfinished head that are known not to hold its end


cdef struct State:
    Direction request
    Direction reply
    bint reply_closes


ctypedef Parsed (*HeadParser)(Span input, Head* head) noexcept nogil


cdef inline bint contains(Span text, const char* part) noexcept nogil:
    return memmem(text.data, text.size, part, literal(part).size) != NULL


cdef inline Parsed parse_head(Direction* direction, HeadParser parse, Span input, Head* head) noexcept nogil:
    """PARTIAL with `direction.searched` at the limit means that the head is too large."""
    input.size = min(input.size, <size_t>MAX_HEAD_BYTES)
    cdef Span fresh = input
    cdef Parsed parsed = PARTIAL
    skip(&fresh, max(direction.searched, <size_t>2) - 2)
    # Parsing a head again for every byte that trickles in would take quadratic time.
    if direction.searched < 16 or contains(fresh, "\n\r\n") or contains(fresh, "\n\n"):
        parsed = parse(input, head)
    direction.searched = input.size if parsed == PARTIAL else 0
    return parsed


cdef inline bint skip_blank_lines(Span* input) noexcept nogil:
    cdef size_t before = input.size
    while starts_with(input[0], literal("\r\n")):
        skip(input, 2)
    return input.size < before


cdef inline bint is_safe(Span method) noexcept nogil:
    return (
        equal(method, literal("GET"))
        or equal(method, literal("HEAD"))
        or equal(method, literal("OPTIONS"))
        or equal(method, literal("QUERY"))
    )


cdef inline bint has_parameter(Span query, const char* start) noexcept nogil:
    while query.size:
        if starts_with(take_until(&query, c'&'), literal(start)):
            return True
    return False


cdef inline bint ends_a_login(Span query) noexcept nogil:
    """OAuth, CAS and SAML call back with a one-time code. Redeeming it again can revoke what production was given."""
    return (
        (has_parameter(query, "code=") and has_parameter(query, "state="))
        or has_parameter(query, "ticket=ST-")
        or has_parameter(query, "SAMLart=")
    )


cdef inline bint is_dot_segment(Span segment) noexcept nogil:
    if segment.data[0] != c'.' and segment.data[0] != c'%':
        return False
    segment.size = find(segment, c';')
    while segment.size:
        if take_decoded(&segment) != c'.':
            return False
    return True


cdef bint locate(Span path, Unit* unit) noexcept nogil:
    """A request is about its path, and a write may also change the paths above. False for a path with dot segments,
    which could lead out of a contender's prefix or around a route."""
    cdef uint32_t hashed = 0
    cdef bint plain = True
    cdef Span segment
    cdef size_t index
    unit.resources[0] = 0
    unit.dependency_count = 1
    while next_segment(&path, &segment):
        plain &= not is_dot_segment(segment)
        hashed = resource_hash(hashed ^ c'/', segment)
        for index in range(LEVELS_WRITTEN - 1, 0, -1):
            unit.resources[index] = unit.resources[index - 1]
        unit.resources[0] = hashed
        unit.resource_count = min(unit.resource_count + 1, <int>LEVELS_WRITTEN)
    unit.resource_count = max(unit.resource_count, <uint8_t>1)
    return plain


cdef inline uint32_t note_of(const Head* head) noexcept nogil:
    return (
        (ASKED_HEAD if equal(head.method, literal("HEAD")) else 0)
        | (ASKED_CONNECT if equal(head.method, literal("CONNECT")) else 0)
        | (ASKED_UPGRADE if head.upgrades else 0)
        | (ASKED_CLOSE if head.says_close or (head.is_http10 and not head.says_keep_alive) else 0)
        | (ASKED_IN_HTTP10 if head.is_http10 else 0)
    )


cdef inline Reason reason_to_skip(const Head* reply) noexcept nogil:
    if reply.status in (401, 403, 407):
        return REASON_UNAUTHORIZED
    if reply.status in (304, 412):
        return REASON_CONDITIONAL
    if reply.status == 429:
        return REASON_THROTTLED
    cdef Span media = media_type(reply.content_type)
    if is_endless(media):
        return REASON_STREAM
    # The boundary between byte ranges is random, so no two such bodies are equal.
    if reply.other_transfer_coding or equal_folded(media, literal("multipart/byteranges")):
        return REASON_NOT_UNDERSTOOD
    return REASON_NONE


cdef inline int refuse(Unit* unit, Refusal why) noexcept nogil:
    unit.refusal = why
    return REFUSED


@cython.final
cdef class HttpWire(Wire):
    cdef Routes routes
    cdef bytes mark_owner
    cdef Span own_mark

    def __cinit__(self, Routes routes not None, str own_mark not None):
        """`own_mark` is what this interlay's copies carry, so that it knows one that comes back."""
        self.state_bytes = sizeof(State)
        self.batch_units = 1
        self.routes = routes
        self.mark_owner = own_mark.encode()
        self.own_mark = span_of(self.mark_owner)

    cdef void classify(self, const Head* head, Unit* unit) noexcept nogil:
        cdef Span path = path_of(head.target), query = head.target
        take_until(&query, c'?')
        cdef Treatment treatment = self.routes.treatment(head.method, path)
        cdef bint reads = treatment == TREAT_AS_READ
        if treatment == TREAT_BY_METHOD or treatment == TREAT_AS_EXCLUDED:
            reads = is_safe(head.method) or unit.note & ASKED_CONNECT
        if head.overrides_method or has_parameter(query, "_method="):
            reads = False
        if not locate(path, unit):
            unit.skip = REASON_NOT_UNDERSTOOD
        elif treatment == TREAT_AS_EXCLUDED or (treatment == TREAT_BY_METHOD and ends_a_login(query)):
            unit.skip = REASON_EXCLUDED
        elif unit.note & ASKED_CONNECT:
            unit.skip = REASON_TUNNEL
        unit.access = ACCESS_READ if reads else ACCESS_WRITE
        unit.repeatable = reads and unit.skip == REASON_NONE
        unit.exclusive = True
        unit.awaits_go_ahead = head.expects
        unit.declared_bytes = min(max(head.content_length, 0), UINT32_MAX)
        if head.copy_mark.data != NULL:
            unit.skip = REASON_ALREADY_A_COPY

    cdef int scan_request_head(self, State* state, Span* input, Unit* unit) noexcept nogil:
        cdef Head head
        if skip_blank_lines(input):
            return ASIDE
        if equal(input[0], literal("\r")):
            return 0
        cdef Parsed parsed = parse_head(&state.request, parse_request, input[0], &head)
        if parsed == PARTIAL:
            return refuse(unit, REQUEST_TOO_LARGE) if state.request.searched == MAX_HEAD_BYTES else 0
        if parsed == INVALID:
            return refuse(unit, REQUEST_MALFORMED)
        unit.note = note_of(&head)
        if head.ambiguous or head.repeats_length or head.other_transfer_coding or head.host_count > 1:
            return refuse(unit, REQUEST_MALFORMED)
        if head.copy_mark.data != NULL and equal(head.copy_mark, self.own_mark):
            unit.skip = REASON_ALREADY_A_COPY
            return refuse(unit, REQUEST_LOOPED)
        self.classify(&head, unit)
        skip(input, head.size)
        state.request.body = body_of(&head, False)
        return BEGAN | ENDED if state.request.body.expecting == NO_BODY else BEGAN

    cdef int scan_request(self, void* state, Span* input, Unit* unit) noexcept nogil:
        cdef Body* body = &(<State*>state).request.body
        if body.expecting == NO_BODY:
            return self.scan_request_head(<State*>state, input, unit)
        unit.awaits_go_ahead = False
        cdef Parsed parsed = body_skip(body, input)
        if parsed == INVALID:
            return refuse(unit, REQUEST_MALFORMED)
        return ENDED if parsed == COMPLETE else 0

    cdef int scan_reply_head(self, State* state, Span* input, Unit* unit) noexcept nogil:
        """BEGAN once the head of the final reply has been consumed."""
        cdef Head head
        if skip_blank_lines(input):
            return ASIDE
        if equal(input[0], literal("\r")):
            return 0
        if unit == NULL:
            return UNPAIRED
        cdef Parsed parsed = parse_head(&state.reply, parse_reply, input[0], &head)
        if parsed != COMPLETE:
            return UNPAIRED if parsed == INVALID or state.reply.searched == MAX_HEAD_BYTES else 0
        if head.status == 101:
            return TUNNEL if unit.note & ASKED_UPGRADE else UNPAIRED
        if unit.note & ASKED_CONNECT and 200 <= head.status < 300:
            return TUNNEL
        if head.status >= 200 and reply_has_body(unit.note, head.status):
            if head.ambiguous:
                return refuse(unit, SERVING_MALFORMED)
            state.reply.body = body_of(&head, True)
            unit.declared_bytes = min(max(head.content_length, 0), UINT32_MAX)
        skip(input, head.size)
        unit.awaits_go_ahead = False
        if head.status < 200:
            return ASIDE
        state.reply_closes = (
            head.says_close
            or unit.note & ASKED_CLOSE
            or ((head.is_http10 or unit.note & ASKED_IN_HTTP10) and not head.says_keep_alive)
        )
        cdef Reason reason = reason_to_skip(&head)
        unit.open_ended = reason == REASON_STREAM
        if unit.skip == REASON_NONE:
            unit.skip = reason
        if head.status == 206:
            unit.note |= ANSWERED_IN_PART
        return BEGAN

    cdef int scan_reply(self, void* opaque, Span* input, Unit* unit) noexcept nogil:
        cdef State* state = <State*>opaque
        cdef int found
        if state.reply.body.expecting == NO_BODY:
            found = self.scan_reply_head(state, input, unit)
            if found != BEGAN:
                return found
        cdef Parsed parsed = body_skip(&state.reply.body, input)
        if parsed == COMPLETE:
            return ENDED | CLOSES if state.reply_closes else ENDED
        return UNPAIRED if parsed == INVALID else 0

    cdef bint reply_ends_at_close(self, void* state) noexcept nogil:
        return (<State*>state).reply.body.expecting == DATA_UNTIL_CLOSE

    cdef void write_refusal(self, Refusal refusal, const Unit* unit, Buffer* out) noexcept nogil:
        buffer_append(out, refusal_heads[<int>refusal])
        if unit == NULL or not unit.note & ASKED_HEAD:
            buffer_append(out, refusal_bodies[<int>refusal])
