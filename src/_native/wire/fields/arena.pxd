from libc.stdint cimport uint8_t


cdef struct Block:
    Block* next
    size_t size  # of the bytes that follow this header


cdef struct Mark:
    Block* block
    uint8_t* free
    uint8_t* end


cdef struct Arena:
    Block* first
    Mark top  # assigning an earlier value gives back everything taken since


cdef bint arena_grow(Arena* arena, size_t room) noexcept nogil
cdef void arena_recycle(Arena* arena, size_t kept_bytes) noexcept nogil


cdef inline uint8_t* arena_reserve(Arena* arena, size_t room) noexcept nogil:
    """Where up to `room` bytes may be written before `arena_keep`. NULL when memory has run out."""
    if <size_t>(arena.top.end - arena.top.free) <= room and not arena_grow(arena, room):
        return NULL
    return arena.top.free


cdef inline void arena_keep(Arena* arena, size_t size) noexcept nogil:
    arena.top.free += (size + 7) & ~<size_t>7


cdef inline void* arena_take(Arena* arena, size_t size) noexcept nogil:
    cdef uint8_t* taken = arena_reserve(arena, size)
    if taken != NULL:
        arena_keep(arena, size)
    return taken
