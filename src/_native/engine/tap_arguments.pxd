from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_CheckExact, PyBytes_GET_SIZE
from cpython.long cimport PyLong_AsLongLongAndOverflow, PyLong_CheckExact
from cpython.memoryview cimport PyMemoryView_GET_BUFFER
from libc.stdint cimport UINT32_MAX, uint8_t, uint32_t, uint64_t

from crucible._native.core.span cimport Span, span
from crucible._native.core.vocabulary cimport Outcome, Reason

cdef object wrong_type(str name, str expected, object value)
cdef object pinned(object buffer, str name)
cdef uint32_t any_microseconds(object latency_us, str name) except? 0
cdef int check_identifier(object value, str name) except -1
cdef uint64_t hash_of_key(object key, const uint8_t* run_token) except? 0
cdef int read_trace_id(object trace_id, uint8_t* into) except -1
cdef Reason skip_reason(object label) except *
cdef Outcome failure_outcome(str label) except *


cdef inline Span bytes_in(object held) noexcept:
    """Of exact bytes, or of what `pinned` returned."""
    if PyBytes_CheckExact(held):
        return span(PyBytes_AS_STRING(held), PyBytes_GET_SIZE(held))
    return span(PyMemoryView_GET_BUFFER(held).buf, PyMemoryView_GET_BUFFER(held).len)


cdef inline uint32_t microseconds(object latency_us, str name) except? 0:
    cdef int overflow = 0
    if not PyLong_CheckExact(latency_us):
        return any_microseconds(latency_us, name)
    cdef long long whole = PyLong_AsLongLongAndOverflow(latency_us, &overflow)
    return UINT32_MAX if overflow > 0 or whole > <long long>UINT32_MAX else max(whole, 0)
