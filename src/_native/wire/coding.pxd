cimport cython

from crucible._native.core.buffer cimport Buffer
from crucible._native.core.span cimport Span


cdef enum Decoded:
    DECODE_OK
    DECODE_TOO_LARGE  # past the limit or the largest window, or out of memory
    DECODE_BROKEN  # corrupt, cut short or followed by something else
    DECODE_UNKNOWN_CODING


@cython.final
cdef class Decompressor:
    # Untyped, so that modules which use this one need not include the libraries' headers. Made on first use.
    cdef void* zlib
    cdef void* zstd

    cdef Decoded decode(self, Span coding, Span encoded, Buffer* out, size_t limit) noexcept nogil
    cdef Decoded decode_zlib(self, int window_bits, Span encoded, Buffer* out, size_t limit) noexcept nogil
    cdef Decoded decode_zstd(self, Span encoded, Buffer* out, size_t limit) noexcept nogil
