# Zstandard's decompressor.

cdef extern from "zstd.h" nogil:
    ctypedef struct ZSTD_DCtx:
        pass

    ctypedef struct ZSTD_inBuffer:
        const void* src
        size_t size
        size_t pos

    ctypedef struct ZSTD_outBuffer:
        void* dst
        size_t size
        size_t pos

    ctypedef enum ZSTD_dParameter:
        ZSTD_d_windowLogMax

    ctypedef enum ZSTD_ResetDirective:
        ZSTD_reset_session_only

    ZSTD_DCtx* ZSTD_createDCtx()
    size_t ZSTD_freeDCtx(ZSTD_DCtx* context)
    size_t ZSTD_DCtx_setParameter(ZSTD_DCtx* context, ZSTD_dParameter parameter, int value)
    size_t ZSTD_DCtx_reset(ZSTD_DCtx* context, ZSTD_ResetDirective directive)
    size_t ZSTD_decompressStream(ZSTD_DCtx* context, ZSTD_outBuffer* output, ZSTD_inBuffer* input)
    bint ZSTD_isError(size_t result)


cdef extern from "zstd_errors.h" nogil:
    ctypedef enum ZSTD_ErrorCode:
        ZSTD_error_frameParameter_windowTooLarge
        ZSTD_error_memory_allocation

    ZSTD_ErrorCode ZSTD_getErrorCode(size_t result)
