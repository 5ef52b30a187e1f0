"""Which headers and query parameters carry a credential. It never changes once built, so any thread may ask.

Names are compared by their letters and digits alone: `X-Api-Key`, `x_api_key` and `xApiKeyV2` are one name.
"""
cimport cython
from libc.stdint cimport uint8_t

from crucible._native.core.memory cimport allocate, release
from crucible._native.core.span cimport ends_with, is_digit, lower, span, span_of, starts_with, to_bytes
from crucible._native.wire.http.routes cimport take_decoded

cdef enum:
    MAX_NAME_BYTES = 256


cdef Span essence(Span name, uint8_t* room) noexcept nogil:
    cdef size_t size = 0
    cdef uint8_t byte
    while name.size and size < MAX_NAME_BYTES:
        byte = lower(take_decoded(&name))
        room[size] = byte
        size += is_digit(byte) or c'a' <= byte <= c'z'
    return span(room, size)


cdef Span without_version(Span name) noexcept nogil:
    cdef size_t size = name.size
    while size and is_digit(name.data[size - 1]):
        size -= 1
    if 0 < size < name.size and name.data[size - 1] == c'v':
        size -= 1
    return span(name.data, size or name.size)


cdef inline bint matches(const Pattern* pattern, Span name) noexcept nogil:
    if pattern.any_end:
        return name.data[0] == pattern.text.data[0] and starts_with(name, pattern.text)
    if name.data[name.size - 1] != pattern.text.data[pattern.text.size - 1]:
        return False
    return (pattern.any_start or name.size == pattern.text.size) and ends_with(name, pattern.text)


@cython.final
cdef class CredentialNames:
    def __cinit__(self, patterns):
        """Takes (pattern, is a credential), of which the first to match decides. A pattern may start or end in `*`."""
        cdef uint8_t room[MAX_NAME_BYTES]
        self.owners = []
        self.patterns = <Pattern*>allocate((len(patterns) + 1) * sizeof(Pattern))
        if self.patterns == NULL:
            raise MemoryError
        for pattern, is_credential in patterns:
            encoded = pattern.encode()
            text = to_bytes(without_version(essence(span_of(encoded), room)))
            if not text or "*" in pattern[1:len(pattern) - 1] or pattern.count("*") > 1:
                raise ValueError(f"{pattern!r} is not a name with at most one *, at its start or its end")
            self.owners.append(text)
            self.patterns[self.count] = Pattern(
                span_of(text), pattern.startswith("*"), pattern.endswith("*"), is_credential
            )
            self.count += 1

    def __dealloc__(self):
        release(self.patterns)

    cdef bint includes(self, Span name) noexcept nogil:
        cdef uint8_t room[MAX_NAME_BYTES]
        cdef size_t index
        name = without_version(essence(name, room))
        if name.size == 0:
            return False
        for index in range(self.count):
            if matches(&self.patterns[index], name):
                return self.patterns[index].is_credential
        return False

    def __contains__(self, str name not None):
        cdef bytes encoded = name.encode()
        return self.includes(span_of(encoded))
