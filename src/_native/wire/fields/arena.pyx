"""A stack of memory whose contents never move, aligned to eight bytes.

All zeroes is a valid empty arena. Whoever embeds one frees it, by recycling it down to nothing, on one thread.
"""
from crucible._native.core.memory cimport allocate, release

cdef enum:
    MIN_BLOCK_BYTES = 16384


cdef inline Mark start_of(Block* block) noexcept nogil:
    if block == NULL:
        return Mark(NULL, NULL, NULL)
    return Mark(block, <uint8_t*>(block + 1), <uint8_t*>(block + 1) + block.size)


cdef void release_from(Block** link) noexcept nogil:
    cdef Block* block
    while link[0] != NULL:
        block = link[0]
        link[0] = block.next
        release(block)


cdef bint arena_grow(Arena* arena, size_t room) noexcept nogil:
    cdef Block** link = &arena.first if arena.top.block == NULL else &arena.top.block.next
    # Twice the need, because callers reserve for their worst case again and again.
    cdef size_t size = MIN_BLOCK_BYTES + 2 * (room & ~<size_t>7)
    if link[0] == NULL or link[0].size <= room:
        release_from(link)
        link[0] = <Block*>allocate(sizeof(Block) + size)
        if link[0] == NULL:
            return False
        link[0].next = NULL
        link[0].size = size
    arena.top = start_of(link[0])
    return True


cdef void arena_recycle(Arena* arena, size_t kept_bytes) noexcept nogil:
    """Empties the arena, and returns the memory beyond `kept_bytes`."""
    cdef Block** link = &arena.first
    while link[0] != NULL and link[0].size <= kept_bytes:
        kept_bytes -= link[0].size
        link = &link[0].next
    release_from(link)
    arena.top = start_of(arena.first)
