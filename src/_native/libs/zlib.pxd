# zlib's decompressor.
from libc.stdint cimport uint8_t


cdef extern from "zlib.h" nogil:
    enum:
        MAX_WBITS
        Z_NO_FLUSH
        Z_OK
        Z_STREAM_END
        Z_BUF_ERROR
        Z_MEM_ERROR

    ctypedef struct z_stream:
        uint8_t* next_in
        unsigned int avail_in
        uint8_t* next_out
        unsigned int avail_out

    int inflateInit2(z_stream* stream, int window_bits)
    int inflateReset(z_stream* stream)
    int inflateReset2(z_stream* stream, int window_bits)
    int inflate(z_stream* stream, int flush)
    int inflateEnd(z_stream* stream)
