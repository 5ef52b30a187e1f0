from libc.stdint cimport int64_t

from crucible._native.core.span cimport Span
from crucible._native.wire.parsing cimport Parsed

cdef enum:
    MAX_WORDS = 24


# One command as a client sent it.
cdef struct Call:
    Span text  # all of it, once it is complete
    size_t word_count  # with the command's name; 0 for an empty line, which gets no reply
    size_t known_count  # of `words`
    Span words[MAX_WORDS]
    Span last_word
    size_t awaited_bytes  # the length of the word that is still arriving
    bint is_inline
    bint is_quoted  # inline with quotes, so its words are not what the server will read


cdef Parsed read_call(Span input, Call* call) noexcept nogil
cdef bint next_call(Span* whole, Call* call) noexcept nogil
cdef bint has_word(const Call* call, size_t first, Span word) noexcept nogil
cdef int64_t number_at(const Call* call, size_t index) noexcept nogil
cdef bint has_quote(Span text) noexcept nogil
