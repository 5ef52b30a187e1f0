cdef void* allocate(size_t size) noexcept nogil
cdef void* allocate_zeroed(size_t size) noexcept nogil
cdef void* reallocate(void* block, size_t size) noexcept nogil
cdef void release(void* block) noexcept nogil
