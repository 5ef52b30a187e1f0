# Brotli's decompressor.
from libc.stdint cimport uint8_t


cdef extern from "brotli/decode.h" nogil:
    ctypedef struct BrotliDecoderState:
        pass

    ctypedef enum BrotliDecoderResult:
        BROTLI_DECODER_RESULT_ERROR
        BROTLI_DECODER_RESULT_SUCCESS
        BROTLI_DECODER_RESULT_NEEDS_MORE_INPUT
        BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT

    BrotliDecoderState* BrotliDecoderCreateInstance(void* allocate, void* release, void* context)
    void BrotliDecoderDestroyInstance(BrotliDecoderState* state)
    BrotliDecoderResult BrotliDecoderDecompressStream(
        BrotliDecoderState* state,
        size_t* available_in, const uint8_t** next_in, size_t* available_out, uint8_t** next_out, size_t* total_out,
    )
