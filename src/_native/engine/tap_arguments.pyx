"""Checks and converts what a host passes to a tap. It has no state, and needs the GIL.

Any of it may run Python code and so let another thread in, which is why a tap finishes with it before it writes.
"""
import operator

from crucible._native.core import vocabulary

from cpython.unicode cimport PyUnicode_DATA, PyUnicode_GET_LENGTH
from libc.string cimport memcpy

from crucible._native.core.digest cimport Key, digest_of
from crucible._native.core.span cimport hex_value, load_word, span_of, take_until, trim
from crucible._native.engine.mailbox_layout cimport TRACE_ID_BYTES


cdef extern from "Python.h":
    bint PyUnicode_IS_ASCII(object text)


SKIP_REASONS = {
    label: vocabulary.Reason[f"REASON_{label.upper()}"]
    for label in (
        "too_large stream tunnel unsent_body client_gone serving_failed not_understood uncopyable unknown_type"
        " already_a_copy run_ended"
    ).split()
}
FAILURES = {
    vocabulary.label(outcome): outcome
    for outcome in vocabulary.Outcome
    if outcome.name not in ("OUTCOME_SUCCESS", "OUTCOME_SKIP")
}


cdef object wrong_type(str name, str expected, object value):
    return TypeError(f"{name} must be {expected}, not {type(value).__name__}")


cdef object pinned(object buffer, str name):
    """A view that keeps the buffer from being resized or freed."""
    try:
        view = memoryview(buffer)
    except TypeError:
        raise wrong_type(name, "bytes or another contiguous buffer", buffer) from None
    if not view.c_contiguous:
        raise TypeError(f"{name} must be a contiguous buffer")
    return view


cdef uint32_t any_microseconds(object latency_us, str name) except? 0:
    if not isinstance(latency_us, float):
        try:
            return microseconds(int(operator.index(latency_us)), name)
        except TypeError:
            raise wrong_type(name, "an int or a float", latency_us) from None
    cdef double value = latency_us
    return <uint32_t>min(value + 0.5, <double>UINT32_MAX) if value > 0 else 0


cdef int check_identifier(object value, str name) except -1:
    if not isinstance(value, (str, bytes, int)):
        raise wrong_type(name, "a str, bytes or an int", value)
    return 0


cdef inline Span spelling_of(object text) noexcept:
    """Of bytes, or of a str that is all ASCII."""
    return span(PyUnicode_DATA(text), PyUnicode_GET_LENGTH(text)) if isinstance(text, str) else span_of(<bytes>text)


cdef uint64_t hash_of_key(object key, const uint8_t* run_token) except? 0:
    """42, "42" and b"42" are one key, since one process may have parsed what another has not."""
    if isinstance(key, int):
        key = b"%d" % key
    elif isinstance(key, str) and not PyUnicode_IS_ASCII(key):
        key = str.encode(key, "utf-8", "surrogatepass")
    return digest_of(Key(load_word(run_token), load_word(run_token + 8)), spelling_of(key)).low


cdef bint is_hexadecimal(Span text, size_t digits) noexcept:
    cdef size_t index
    for index in range(text.size):
        if hex_value(text.data[index]) < 0:
            return False
    return text.size == digits


cdef void read_spelled_id(Span text, uint8_t* into) noexcept:
    """32 digits, alone or in a traceparent: version-trace-parent-flags."""
    cdef size_t index
    cdef Span version, digits = trim(text)
    if digits.size != 2 * TRACE_ID_BYTES:
        text = digits
        version = take_until(&text, c'-')
        digits = take_until(&text, c'-')
        if not is_hexadecimal(version, 2) or not is_hexadecimal(take_until(&text, c'-'), 16):
            return
        if not is_hexadecimal(take_until(&text, c'-'), 2):
            return
    if is_hexadecimal(digits, 2 * TRACE_ID_BYTES):
        for index in range(digits.size // 2):
            into[index] = hex_value(digits.data[2 * index]) << 4 | hex_value(digits.data[2 * index + 1])


cdef int read_trace_id(object trace_id, uint8_t* into) except -1:
    """Leaves `into` alone if it is no trace id: it comes from clients."""
    if isinstance(trace_id, str):
        if PyUnicode_IS_ASCII(trace_id):
            read_spelled_id(spelling_of(trace_id), into)
        return 0
    if isinstance(trace_id, int):
        trace_id = trace_id.to_bytes(TRACE_ID_BYTES, "big") if trace_id >> 8 * TRACE_ID_BYTES == 0 else b""
    if len(trace_id) == TRACE_ID_BYTES:
        memcpy(into, span_of(<bytes>trace_id).data, TRACE_ID_BYTES)
    else:
        read_spelled_id(span_of(<bytes>trace_id), into)
    return 0


cdef Reason skip_reason(object label) except *:
    if not isinstance(label, str):
        raise wrong_type("reason", "a str", label)
    if label not in SKIP_REASONS:
        raise ValueError(f"reason must be one of {', '.join(SKIP_REASONS)}")
    return SKIP_REASONS[label]


cdef Outcome failure_outcome(str label) except *:
    if label not in FAILURES:
        raise ValueError(f"a reply in answers must be bytes, or one of {', '.join(FAILURES)}")
    return FAILURES[label]
