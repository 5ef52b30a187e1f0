from crucible._native.libs.linux cimport explicit_bzero


cdef inline void zero(void* block, size_t size) noexcept nogil:
    """For structs of a hundred bytes or more, where GCC turns `memset` into an instruction that is slow to start."""
    explicit_bzero(block, size)
