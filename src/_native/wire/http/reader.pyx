"""Reduces an HTTP reply to what counts: its status, media type, Location, chosen headers and content.

An envelope is lines of text: the status, the media type, Location, then each chosen header. Every occurrence of a
header stands behind a CR, which no value can hold, so absent, empty and repeated headers all differ.
"""
cimport cython
from libc.stdint cimport uint8_t

from crucible._native.core.buffer cimport (
    Buffer, buffer_append, buffer_append_byte, buffer_clear, buffer_free, buffer_recycle, buffer_reserve, buffer_view,
)
from crucible._native.core.span cimport (
    Span, ends_with, equal, equal_folded, literal, lower, skip, span, span_of, starts_with, take, take_until, trim,
)
from crucible._native.core.vocabulary cimport (
    KIND_BODY, KIND_HEADER, KIND_STATUS, MAX_CONTENDERS, OUTCOME_SERVER_ERROR, OUTCOME_SUCCESS, REASON_NONE,
    REASON_TOO_COMPLEX, REASON_TOO_LARGE, REASON_UNDECODABLE, Reason,
)
from crucible._native.wire.coding cimport DECODE_OK, DECODE_TOO_LARGE, Decoded, Decompressor
from crucible._native.wire.fields.tree cimport WALK_INVALID, WALK_OK, WALK_TOO_COMPLEX, FieldTree, Walked
from crucible._native.wire.http.body cimport body_gather, body_of
from crucible._native.wire.http.framing cimport reply_has_body
from crucible._native.wire.http.head cimport (
    Field, Head, media_type, next_field, parse_reply, parse_request, path_of, split_origin,
)
from crucible._native.wire.http.operations cimport OperationNamer
from crucible._native.wire.http.plan cimport HttpPlan
from crucible._native.wire.http.routes cimport Routes
from crucible._native.wire.json.walk cimport walk_json
from crucible._native.wire.protocol cimport Answer, Captured, Reader

cdef enum:
    MAX_HEADERS = 18  # with the two that always count
    MAX_CODINGS = 3
    MAX_TRIVIAL_BYTES = 64
    KEPT_CAPACITY = 262144

HEADER_LABEL = "header."


cdef bint is_json(Span media) noexcept nogil:
    return ends_with(media, literal("/json")) or ends_with(media, literal("+json"))


cdef bint says_nothing(Span content) noexcept nogil:
    cdef uint8_t kept[4]
    cdef size_t index, size = 0
    if content.size > MAX_TRIVIAL_BYTES:
        return False
    for index in range(content.size):
        if content.data[index] > c' ':
            if size == sizeof(kept):
                return False
            kept[size] = content.data[index]
            size += 1
    content = span(kept, size)
    if equal(content, literal("[]")) or equal(content, literal("{}")):
        return True
    return size == 0 or equal(content, literal("null"))


cdef Span without_default_port(Span authority) noexcept nogil:
    if ends_with(authority, literal(":80")):
        authority.size -= 3
    elif ends_with(authority, literal(":443")):
        authority.size -= 4
    return authority


cdef bint same_authority(Span left, Span right) noexcept nogil:
    return equal_folded(without_default_port(left), without_default_port(right))


cdef bint is_own(HttpPlan plan, Span authority) noexcept nogil:
    return same_authority(authority, plan.authority) or same_authority(authority, plan.host)


cdef void append_lowered(Buffer* out, Span text) noexcept nogil:
    cdef size_t index
    cdef uint8_t* room
    if buffer_reserve(out, text.size):
        room = out.data + out.end
        out.end += text.size
        for index in range(text.size):
            room[index] = lower(text.data[index])


@cython.final
cdef class HttpReader(Reader):
    cdef tuple plan_owners
    cdef void* plans[MAX_CONTENDERS + 1]
    cdef readonly tuple labels
    cdef list label_owners
    cdef Span header_labels[MAX_HEADERS]
    cdef size_t header_count
    cdef size_t label_prefix_bytes
    cdef OperationNamer namer
    cdef Decompressor decompressor
    cdef Buffer envelope
    cdef Buffer coding
    cdef Buffer half_decoded
    cdef Buffer peeked

    def __cinit__(self, Routes routes not None, plans, headers=()):
        """`plans` has the serving endpoint's first. `headers` are compared beside Content-Type and Location."""
        names = dict.fromkeys(("content-type", "location", *(name.lower() for name in headers)))
        if len(names) > MAX_HEADERS:
            raise ValueError(f"at most {MAX_HEADERS - 2} more headers can be compared")
        if not 0 < len(plans) <= MAX_CONTENDERS + 1:
            raise ValueError(f"a reader takes 1 to {MAX_CONTENDERS + 1} plans")
        self.plan_owners = tuple(plans)
        for index, plan in enumerate(self.plan_owners):
            self.plans[index] = <void*><HttpPlan?>plan
        self.label_owners = [(HEADER_LABEL + name).encode() for name in names]
        self.label_prefix_bytes = len(HEADER_LABEL)
        for index, label in enumerate(self.label_owners):
            self.header_labels[index] = span_of(label)
        self.header_count = len(names)
        self.labels = ("status", "$", *(label.decode() for label in self.label_owners))
        self.namer = OperationNamer(routes)
        self.decompressor = Decompressor()

    def __dealloc__(self):
        buffer_free(&self.envelope)
        buffer_free(&self.coding)
        buffer_free(&self.half_decoded)
        buffer_free(&self.peeked)

    cdef void name_operation(self, const Captured* captured, const Answer* served, Buffer* out) noexcept nogil:
        cdef Span line = captured.request
        cdef Span method = take_until(&line, c' ')
        self.namer.write_name(method, path_of(take_until(&line, c' ')), served.status != 404, out)

    cdef void write_location(self, size_t target, const Captured* captured, Span url) noexcept nogil:
        """An endpoint's own origin and prefix say where it runs, not what it answered."""
        cdef Head request
        cdef bint usually_tls
        cdef Span scheme, local = url
        cdef Span authority = split_origin(&local)
        cdef Span prefix = (<HttpPlan>self.plans[target]).prefix
        buffer_append_byte(&self.envelope, c'\r')
        if authority.size:
            parse_request(captured.request, &request)
            if same_authority(authority, request.host):
                usually_tls = False
            elif is_own(<HttpPlan>self.plans[target], authority):
                usually_tls = (<HttpPlan>self.plans[target]).uses_tls
            elif is_own(<HttpPlan>self.plans[0], authority):
                usually_tls = (<HttpPlan>self.plans[0]).uses_tls
            else:
                buffer_append(&self.envelope, url)
                return
            # A redirect to another scheme than the one that the endpoint is reached by is part of its answer.
            scheme = span(url.data, authority.data - url.data)
            if equal_folded(scheme, literal("https://")) != usually_tls:
                append_lowered(&self.envelope, scheme)
        if starts_with(local, prefix) and (local.size == prefix.size or local.data[prefix.size] in b"/?#"):
            skip(&local, prefix.size)
        if local.data != url.data and not starts_with(local, literal("/")):
            buffer_append_byte(&self.envelope, c'/')
        buffer_append(&self.envelope, local)

    cdef void write_header(self, Span fields, Span label) noexcept nogil:
        cdef Field field
        skip(&label, self.label_prefix_bytes)
        while next_field(&fields, &field):
            if equal_folded(field.name, label):
                buffer_append_byte(&self.envelope, c'\r')
                buffer_append(&self.envelope, field.value)

    cdef void write_envelope(
        self, size_t target, const Captured* captured, Span reply, const Head* head
    ) noexcept nogil:
        cdef Span fields = head.fields
        cdef Field field
        cdef size_t index
        take_until(&reply, c' ')
        buffer_append(&self.envelope, take(&reply, 3))
        buffer_append_byte(&self.envelope, c'\n')
        # Servers disagree on whether "no content" has a type, and no client can tell.
        if head.status != 204:
            append_lowered(&self.envelope, media_type(head.content_type))
        buffer_append_byte(&self.envelope, c'\n')
        while head.has_location_or_coding and next_field(&fields, &field):
            if equal_folded(field.name, literal("location")):
                self.write_location(target, captured, field.value)
            elif equal_folded(field.name, literal("content-encoding")):
                buffer_append(&self.coding, field.value)
                buffer_append_byte(&self.coding, c',')
        for index in range(2, self.header_count):
            buffer_append_byte(&self.envelope, c'\n')
            self.write_header(head.fields, self.header_labels[index])

    cdef bint is_trivial(self, Answer answer) noexcept nogil:
        if answer.status in (404, 410) or answer.status >= 500:
            return True
        if answer.body.size > MAX_TRIVIAL_BYTES or 300 <= answer.status < 400:
            return False
        self.decode(&answer, &self.peeked, MAX_TRIVIAL_BYTES)
        return says_nothing(answer.body)

    cdef bint read(self, size_t target, const Captured* captured, Span reply, Answer* answer) noexcept nogil:
        cdef Head head
        parse_reply(reply, &head)
        buffer_clear(&self.envelope)
        buffer_clear(&self.coding)
        self.write_envelope(target, captured, reply, &head)
        skip(&reply, head.size)
        answer.envelope = buffer_view(&self.envelope)
        answer.body = span(reply.data, 0)
        if reply_has_body(captured.unit.note, head.status):
            answer.body = body_gather(body_of(&head, True), reply)
        answer.coding = buffer_view(&self.coding) if answer.body.size else span(NULL, 0)
        answer.status = head.status
        answer.outcome = OUTCOME_SERVER_ERROR if head.status >= 500 else OUTCOME_SUCCESS
        answer.rejected = head.status >= 400
        answer.trivial = self.is_trivial(answer[0])
        answer.result_count = not answer.trivial
        return not (self.envelope.failed or self.coding.failed)

    cdef Reason decode(self, Answer* answer, Buffer* room, size_t limit) noexcept nogil:
        cdef Span codings[MAX_CODINGS]
        cdef Span coding, listed = answer.coding, content = answer.body
        cdef size_t count = 0
        cdef Buffer* into
        cdef Decoded decoded = DECODE_OK
        while listed.size:
            coding = trim(take_until(&listed, c','))
            if coding.size and not equal_folded(coding, literal("identity")):
                if count == MAX_CODINGS:
                    return REASON_UNDECODABLE
                codings[count] = coding
                count += 1
        while count and decoded == DECODE_OK:
            count -= 1
            into = &self.half_decoded if count % 2 else room
            buffer_clear(into)
            decoded = self.decompressor.decode(codings[count], content, into, limit)
            content = buffer_view(into)
        buffer_recycle(&self.half_decoded, KEPT_CAPACITY)
        if decoded != DECODE_OK:
            return REASON_TOO_LARGE if decoded == DECODE_TOO_LARGE else REASON_UNDECODABLE
        answer.body = content
        answer.coding = span(NULL, 0)
        return REASON_NONE

    cdef bint walk(self, const Captured* captured, const Answer* answer, FieldTree tree, Reason* doubt) noexcept nogil:
        cdef Span lines = answer.envelope
        cdef size_t index
        cdef Walked walked = WALK_INVALID
        cdef bint added = tree.add_bytes_section(literal("status"), KIND_STATUS, take_until(&lines, c'\n'))
        cdef Span media = lines
        for index in range(self.header_count):
            added &= tree.add_bytes_section(self.header_labels[index], KIND_HEADER, take_until(&lines, c'\n'))
        if answer.coding.size == 0 and is_json(take_until(&media, c'\n')):
            walked = walk_json(tree, answer.body)
        if walked == WALK_TOO_COMPLEX:
            doubt[0] = REASON_TOO_COMPLEX
        return added and (walked == WALK_OK or tree.add_bytes_section(literal("$"), KIND_BODY, answer.body))
