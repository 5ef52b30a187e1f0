"""A request or a reply that a Python server has taken apart, put together again as HTTP/1.1.

The server has undone any chunking, so each message is framed by its length. A message owns its buffers, and is used
only with the GIL.
"""
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize
from libc.stdio cimport snprintf
from libc.string cimport memcpy

from crucible._native.core.buffer cimport buffer_append, buffer_free, buffer_size, buffer_view
from crucible._native.core.span cimport equal, equal_folded, find, literal, span, span_of, trim
from crucible._native.wire.http.head cimport is_endless, media_type

cdef tuple METHODS_WITH_BODY = (b"POST ", b"PUT ", b"PATCH ", b"QUERY ")


class NotComparableError(Exception):
    """Its argument is the reason to count the skip under."""


cdef inline bytes as_bytes(object value):
    return value if type(value) is bytes else bytes(memoryview(value))


cdef class Message:
    def __dealloc__(self):
        buffer_free(&self.head)
        buffer_free(&self.body)

    cdef int write_in_line(self, Span text) except -1:
        if find(text, c'\r') < text.size or find(text, c'\n') < text.size:
            raise NotComparableError("not_understood")
        return buffer_append(&self.head, text)

    cdef int write_fields(self, object fields) except -1:
        """Each begins by ending the line before it. Those that frame the body are only noted."""
        cdef bytes name, value
        self.declared_bytes = UNKNOWN
        for given_name, given_value in fields:
            name, value = as_bytes(given_name), as_bytes(given_value)
            if equal_folded(span_of(name), literal("content-length")):
                if not value.strip().isdigit():
                    raise NotComparableError("not_understood")
                self.declared_bytes = int(value)
            elif equal_folded(span_of(name), literal("transfer-encoding")):
                if not equal_folded(trim(span_of(value)), literal("chunked")):
                    raise NotComparableError("not_understood")
                self.is_chunked = True
            else:
                if equal_folded(span_of(name), literal("content-type")):
                    self.is_endless = is_endless(media_type(span_of(value)))
                elif equal_folded(span_of(name), literal("traceparent")):
                    self.traceparent = value
                buffer_append(&self.head, literal("\r\n"))
                self.write_in_line(span_of(name))
                buffer_append(&self.head, literal(": "))
                self.write_in_line(span_of(value))
        if self.is_chunked:
            self.declared_bytes = UNKNOWN
        self.expected_bytes = self.declared_bytes
        return 0

    cdef int add(self, object piece, bint is_last, str if_short) except -1:
        cdef bytes content = as_bytes(piece)
        buffer_append(&self.body, span_of(content))
        cdef int64_t size = buffer_size(&self.body)
        if is_last and size < self.expected_bytes:
            raise NotComparableError(if_short)
        if UNKNOWN < self.expected_bytes < size:
            raise NotComparableError("not_understood")
        self.is_whole = is_last or size == self.expected_bytes
        return 0

    cdef bytes framed(self):
        """It can be asked for once."""
        cdef char[48] field
        cdef Span body = buffer_view(&self.body)
        cdef long long length = <long long>body.size if self.has_body or body.size else self.declared_bytes
        if length != UNKNOWN:
            buffer_append(&self.head, span(field, snprintf(field, sizeof(field), "\r\ncontent-length: %lld", length)))
        buffer_append(&self.head, literal("\r\n\r\n"))
        if self.head.failed or self.body.failed:
            raise MemoryError
        cdef Span head = buffer_view(&self.head)
        cdef bytes whole = PyBytes_FromStringAndSize(NULL, head.size + body.size)
        memcpy(PyBytes_AS_STRING(whole), head.data, head.size)
        if body.size:
            memcpy(PyBytes_AS_STRING(whole) + head.size, body.data, body.size)
        return whole


cdef Message request_of(bytes opening, bytes target, object fields, bint is_multiplexed):
    """`opening` is the method and a space. Where `is_multiplexed`, no field need announce a body."""
    cdef Message request = Message.__new__(Message)
    request.write_in_line(span_of(opening))
    request.write_in_line(span_of(target))
    request.write_in_line(literal(" HTTP/1.1"))
    request.write_fields(fields)
    request.has_body = (
        request.declared_bytes != UNKNOWN or request.is_chunked or (is_multiplexed and opening in METHODS_WITH_BODY)
    )
    request.is_whole = not request.has_body or request.declared_bytes == 0
    return request


cdef Message reply_of(bytes opening, int status, object fields):
    cdef Message reply = Message.__new__(Message)
    cdef char[24] line
    if status < 200:
        raise NotComparableError("tunnel")
    reply.write_in_line(span(line, snprintf(line, sizeof(line), "HTTP/1.1 %d ", status)))
    reply.write_fields(fields)
    if reply.is_endless:
        raise NotComparableError("stream")
    reply.has_body = status not in (204, 304) and not equal(span_of(opening), literal("HEAD "))
    if not reply.has_body:
        reply.expected_bytes = 0
    return reply
