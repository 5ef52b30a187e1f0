"""Undoes content codings, and never produces more than a limit however far the input would expand.

Beside the output, memory is one window: 32 KiB for gzip and deflate, at most 8 MiB for zstd and 16 MiB for br. A
decompressor owns its library contexts, and one thread uses it at a time.
"""
cimport cython
from libc.limits cimport UINT_MAX
from libc.stdint cimport uint8_t

from crucible._native.core.buffer cimport buffer_reserve
from crucible._native.core.memory cimport allocate_zeroed, release
from crucible._native.core.span cimport equal_folded, literal, skip
from crucible._native.libs.brotli cimport (
    BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT, BROTLI_DECODER_RESULT_SUCCESS, BrotliDecoderCreateInstance,
    BrotliDecoderDecompressStream, BrotliDecoderDestroyInstance, BrotliDecoderResult, BrotliDecoderState,
)
from crucible._native.libs.zlib cimport (
    MAX_WBITS, Z_BUF_ERROR, Z_MEM_ERROR, Z_NO_FLUSH, Z_OK, Z_STREAM_END, inflate, inflateEnd, inflateInit2,
    inflateReset, inflateReset2, z_stream,
)
from crucible._native.libs.zstd cimport (
    ZSTD_createDCtx, ZSTD_d_windowLogMax, ZSTD_DCtx, ZSTD_DCtx_reset, ZSTD_DCtx_setParameter, ZSTD_decompressStream,
    ZSTD_error_frameParameter_windowTooLarge, ZSTD_error_memory_allocation, ZSTD_freeDCtx, ZSTD_getErrorCode,
    ZSTD_inBuffer, ZSTD_isError, ZSTD_outBuffer, ZSTD_reset_session_only,
)

cdef enum:
    MIN_ROOM = 4096
    GZIP_WRAPPER = 16  # added to zlib's window bits
    MAX_ZSTD_WINDOW_BITS = 23  # RFC 9659


cdef enum Progress:
    UNFINISHED  # it wants more input, or more room
    FINISHED  # at the end of a complete stream
    CORRUPT
    EXHAUSTED


cdef struct Room:
    uint8_t* data
    size_t size


# One call into a library, which advances both the input and the room.
ctypedef Progress (*Step)(void* context, Span* encoded, Room* room) noexcept nogil


cdef Progress zlib_step(void* context, Span* encoded, Room* room) noexcept nogil:
    cdef z_stream* stream = <z_stream*>context
    stream.next_in = <uint8_t*>encoded.data
    stream.avail_in = min(encoded.size, <size_t>UINT_MAX)
    stream.next_out = room.data
    stream.avail_out = min(room.size, <size_t>UINT_MAX)
    cdef int result = inflate(stream, Z_NO_FLUSH)
    skip(encoded, stream.next_in - encoded.data)
    room[0] = Room(stream.next_out, room.size - (stream.next_out - room.data))
    if result == Z_STREAM_END:
        inflateReset(stream)
        return FINISHED
    if result == Z_OK or result == Z_BUF_ERROR:
        return UNFINISHED
    return EXHAUSTED if result == Z_MEM_ERROR else CORRUPT


cdef Progress brotli_step(void* context, Span* encoded, Room* room) noexcept nogil:
    cdef BrotliDecoderResult result = BrotliDecoderDecompressStream(
        <BrotliDecoderState*>context, &encoded.size, &encoded.data, &room.size, &room.data, NULL
    )
    if result == BROTLI_DECODER_RESULT_SUCCESS:
        return FINISHED
    return UNFINISHED if result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT else CORRUPT


cdef Progress zstd_step(void* context, Span* encoded, Room* room) noexcept nogil:
    cdef ZSTD_inBuffer source = ZSTD_inBuffer(encoded.data, encoded.size, 0)
    cdef ZSTD_outBuffer target = ZSTD_outBuffer(room.data, room.size, 0)
    cdef size_t result = ZSTD_decompressStream(<ZSTD_DCtx*>context, &target, &source)
    skip(encoded, source.pos)
    room[0] = Room(room.data + target.pos, room.size - target.pos)
    if not ZSTD_isError(result):
        return UNFINISHED if result else FINISHED
    if ZSTD_getErrorCode(result) in (ZSTD_error_frameParameter_windowTooLarge, ZSTD_error_memory_allocation):
        return EXHAUSTED
    return CORRUPT


cdef Decoded pump(Step step, void* context, bint concatenates, Span encoded, Buffer* out, size_t limit) noexcept nogil:
    cdef size_t offered, unread, produced = 0
    cdef Decoded decoded = DECODE_OK
    cdef Progress progress
    cdef Room room
    while decoded == DECODE_OK:
        # One byte beyond the limit tells a body that just fits from one that does not.
        if not buffer_reserve(out, min(limit - produced, <size_t>MIN_ROOM) + 1):
            decoded = DECODE_TOO_LARGE
            break
        offered = min(limit - produced, out.capacity - out.end - 1) + 1
        unread = encoded.size
        room = Room(out.data + out.end, offered)
        progress = step(context, &encoded, &room)
        out.end += offered - room.size
        produced += offered - room.size
        if produced > limit or progress == EXHAUSTED:
            decoded = DECODE_TOO_LARGE
        elif progress == FINISHED and encoded.size == 0:
            return DECODE_OK
        elif progress == CORRUPT or (progress == FINISHED and not concatenates):
            decoded = DECODE_BROKEN
        elif encoded.size == unread and room.size == offered:
            decoded = DECODE_BROKEN
    out.end -= produced
    return decoded


cdef Decoded decode_brotli(Span encoded, Buffer* out, size_t limit) noexcept nogil:
    # The library has no way to reset a decoder.
    cdef BrotliDecoderState* state = BrotliDecoderCreateInstance(NULL, NULL, NULL)
    if state == NULL:
        return DECODE_TOO_LARGE
    cdef Decoded decoded = pump(brotli_step, state, False, encoded, out, limit)
    BrotliDecoderDestroyInstance(state)
    return decoded


@cython.final
cdef class Decompressor:
    def __dealloc__(self):
        if self.zlib != NULL:
            inflateEnd(<z_stream*>self.zlib)
        release(self.zlib)
        ZSTD_freeDCtx(<ZSTD_DCtx*>self.zstd)

    cdef Decoded decode(self, Span coding, Span encoded, Buffer* out, size_t limit) noexcept nogil:
        """Appends at most `limit` bytes to `out`, which must not hold `encoded`; nothing on failure."""
        cdef Decoded decoded
        if equal_folded(coding, literal("gzip")) or equal_folded(coding, literal("x-gzip")):
            return self.decode_zlib(MAX_WBITS + GZIP_WRAPPER, encoded, out, limit)
        if equal_folded(coding, literal("br")):
            return decode_brotli(encoded, out, limit)
        if equal_folded(coding, literal("zstd")):
            return self.decode_zstd(encoded, out, limit)
        if equal_folded(coding, literal("deflate")):
            decoded = self.decode_zlib(MAX_WBITS, encoded, out, limit)
            # Some servers leave out the zlib wrapper.
            return self.decode_zlib(-MAX_WBITS, encoded, out, limit) if decoded == DECODE_BROKEN else decoded
        return DECODE_UNKNOWN_CODING

    cdef Decoded decode_zlib(self, int window_bits, Span encoded, Buffer* out, size_t limit) noexcept nogil:
        if self.zlib == NULL:
            self.zlib = allocate_zeroed(sizeof(z_stream))
            if self.zlib == NULL or inflateInit2(<z_stream*>self.zlib, window_bits) != Z_OK:
                release(self.zlib)
                self.zlib = NULL
                return DECODE_TOO_LARGE
        inflateReset2(<z_stream*>self.zlib, window_bits)
        return pump(zlib_step, self.zlib, window_bits > MAX_WBITS, encoded, out, limit)

    cdef Decoded decode_zstd(self, Span encoded, Buffer* out, size_t limit) noexcept nogil:
        if self.zstd == NULL:
            self.zstd = ZSTD_createDCtx()
            if self.zstd == NULL:
                return DECODE_TOO_LARGE
            ZSTD_DCtx_setParameter(<ZSTD_DCtx*>self.zstd, ZSTD_d_windowLogMax, MAX_ZSTD_WINDOW_BITS)
        ZSTD_DCtx_reset(<ZSTD_DCtx*>self.zstd, ZSTD_reset_session_only)
        return pump(zstd_step, self.zstd, True, encoded, out, limit)
