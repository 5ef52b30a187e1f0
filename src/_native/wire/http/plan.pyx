"""How a request is addressed to one HTTP endpoint: its Host and its path prefix.

Served requests and copies are addressed by the same code, so what was tested is what would serve. A copy also loses
what belongs to the client's connection, the validators of another server, and by default the client's credentials.
"""
from crucible._native.wire.http.head import COPY_HEADER

cimport cython

from crucible._native.core.buffer cimport buffer_append, buffer_append_byte
from crucible._native.core.span cimport equal, equal_folded, find, literal, skip, span, span_of, take
from crucible._native.core.vocabulary cimport REASON_NONE
from crucible._native.wire.http.framing cimport ANSWERED_IN_PART, ASKED_HEAD
from crucible._native.wire.http.head cimport next_field, parse_request, split_origin
from crucible._native.wire.protocol cimport WITHHELD_CREDENTIALS, Answer, Captured, Unit


cdef inline bint is_about_the_connection(Span name) noexcept nogil:
    return (
        equal_folded(name, literal("connection"))
        or equal_folded(name, literal("keep-alive"))
        or equal_folded(name, literal("proxy-connection"))
        or equal_folded(name, literal("te"))
        or equal_folded(name, literal("upgrade"))
        or equal_folded(name, literal("http2-settings"))
        or equal_folded(name, literal("expect"))
    )


cdef inline bint holds_a_validator(const Field* field) noexcept nogil:
    if equal_folded(field.name, literal("if-match")) or equal_folded(field.name, literal("if-none-match")):
        return not equal(field.value, literal("*"))
    return (
        equal_folded(field.name, literal("if-modified-since"))
        or equal_folded(field.name, literal("if-unmodified-since"))
        or equal_folded(field.name, literal("if-range"))
    )


cdef inline bint holds_an_address(Span name) noexcept nogil:
    """Such as Referer, or the X-Original-URI of a proxy in front. Its query may have a key in it."""
    cdef Span ending = name
    skip(&ending, max(name.size, <size_t>4) - 4)
    return (
        equal_folded(name, literal("referer"))
        or equal_folded(ending, literal("-uri"))
        or equal_folded(ending, literal("-url"))
        or equal_folded(ending, literal("path"))
    )


cdef bint has_field(Span fields, Span name) noexcept nogil:
    cdef Field field
    while next_field(&fields, &field):
        if equal_folded(field.name, name):
            return True
    return False


@cython.final
cdef class HttpPlan(Plan):
    def __cinit__(
        self,
        *,
        str authority not None,
        bint uses_tls,
        str host,
        str prefix not None,
        str mark not None,
        str authorization=None,
        CredentialNames withheld=None,
    ):
        """The caller has checked that each text is fit for its place in a request."""
        copy_fields = f"{COPY_HEADER}: {mark}\r\n"
        if authorization is not None:
            copy_fields += f"Authorization: {authorization}\r\n"
        self.owners = tuple(text.encode() for text in (authority, host or "", prefix, copy_fields))
        self.authority = span_of(self.owners[0])
        self.host = span_of(self.owners[1])
        self.prefix = span_of(self.owners[2])
        self.copy_fields = span_of(self.owners[3])
        self.uses_tls = uses_tls
        self.has_own_authorization = authorization is not None
        self.withheld = withheld

    cdef Span write_path(self, const Head* head, Buffer* out) noexcept nogil:
        """Writes the request line as far as the query, and returns the query with its `?`."""
        cdef Span target = head.target
        cdef bint was_absolute = split_origin(&target).size
        cdef Span path = take(&target, find(target, c'?'))
        buffer_append(out, head.method)
        buffer_append_byte(out, c' ')
        if was_absolute or (path.size and path.data[0] == c'/'):
            buffer_append(out, self.prefix)
        buffer_append(out, literal("/") if was_absolute and path.size == 0 else path)
        return target

    cdef void write_host(self, const Head* head, Buffer* out) noexcept nogil:
        cdef Span target = head.target
        cdef Span host = self.host
        if host.size == 0:
            host = split_origin(&target)
        if host.size == 0:
            host = head.host if head.host_count else self.authority
        buffer_append(out, literal("Host: "))
        buffer_append(out, host)
        buffer_append(out, literal("\r\n"))

    cdef void forward(self, Span opening, Buffer* out) noexcept nogil:
        cdef Head head
        cdef Field field
        if self.host.size == 0 and self.prefix.size == 0:
            buffer_append(out, opening)
            return
        parse_request(opening, &head)
        buffer_append(out, self.write_path(&head, out))
        buffer_append(out, literal(" HTTP/1.0\r\n") if head.is_http10 else literal(" HTTP/1.1\r\n"))
        self.write_host(&head, out)
        while next_field(&head.fields, &field):
            if not equal_folded(field.name, literal("host")):
                buffer_append(out, field.line)
        buffer_append(out, literal("\r\n"))

    cdef bint withholds(self, Span name) noexcept nogil:
        return self.withheld is not None and self.withheld.includes(name)

    cdef bint write_query(self, Span query, Buffer* out) noexcept nogil:
        """Returns whether a parameter was withheld. The rest stay byte for byte."""
        cdef bint withheld = False, first = True
        cdef Span separator, parameter
        while query.size:
            separator = take(&query, 1)
            parameter = take(&query, find(query, c'&'))
            if self.withholds(span(parameter.data, find(parameter, c'='))):
                withheld = True
                continue
            buffer_append(out, literal("?") if first else separator)
            buffer_append(out, parameter)
            first = False
        return withheld

    cdef bint write_copy_field(self, const Field* field, Buffer* out) noexcept nogil:
        """Returns whether a credential was withheld."""
        cdef Span url = field.value
        if self.has_own_authorization and equal_folded(field.name, literal("authorization")):
            return False
        if self.withholds(field.name):
            return True
        if not holds_an_address(field.name):
            buffer_append(out, field.line)
            return False
        buffer_append(out, field.name)
        buffer_append(out, literal(": "))
        buffer_append(out, take(&url, find(url, c'?')))
        self.write_query(url, out)
        buffer_append(out, literal("\r\n"))
        return False

    cdef int write_copy(
        self, void* state, const Captured* captured, const Answer* served, Unit* copy, Buffer* out
    ) noexcept nogil:
        cdef Head head
        cdef Field field
        cdef Span fields, body = captured.request
        parse_request(captured.request, &head)
        cdef bint withheld = self.write_query(self.write_path(&head, out), out)
        buffer_append(out, literal(" HTTP/1.1\r\n"))
        self.write_host(&head, out)
        fields = head.fields
        while next_field(&fields, &field):
            if equal_folded(field.name, literal("host")) or is_about_the_connection(field.name):
                continue
            if holds_a_validator(&field):
                continue
            # Production sent the whole resource because If-Range did not hold, so the contender must send it too.
            if equal_folded(field.name, literal("range")) and not captured.unit.note & ANSWERED_IN_PART:
                if has_field(head.fields, literal("if-range")):
                    continue
            withheld |= self.write_copy_field(&field, out)
        buffer_append(out, self.copy_fields)
        buffer_append(out, literal("\r\n"))
        skip(&body, head.size)
        buffer_append(out, body)
        copy.note &= ASKED_HEAD
        copy.skip = REASON_NONE
        return WITHHELD_CREDENTIALS if withheld else 0
