# The producer's end of a mailbox. It makes no system call and never waits. Only the GIL keeps threads apart, so
# nothing here may release it or run Python code. It is all inline, since a host pays for it on every request.
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy

from crucible._native.core.clock cimport monotonic_ns
from crucible._native.core.span cimport Span, load_word
from crucible._native.engine.mailbox_layout cimport (
    ALIGNMENT, DROPPED, MAX_NAMES_BYTES, MAX_OPENINGS, SURE_WRITE, UNSURE, Board, Guess, Letter, Opening, Orders,
)
from crucible._native.libs.compiler cimport ACQUIRE, RELAXED, RELEASE, atomic_fence, atomic_load, atomic_store

cdef enum:
    WARM_BYTES = 262144


cdef struct Outbox:
    Board* board
    uint8_t* letters
    size_t capacity
    uint64_t edition
    Orders orders  # a whole copy of that edition


cdef inline bint has_new_orders(const Outbox* outbox) noexcept:
    return atomic_load(&outbox.board.edition, RELAXED) != outbox.edition


cdef inline bint copy_orders(Outbox* outbox) noexcept:
    """False if the engine is changing them, in which case the old ones stand."""
    cdef uint64_t edition = atomic_load(&outbox.board.edition, ACQUIRE)
    cdef Orders orders = outbox.board.orders
    atomic_fence(ACQUIRE)
    if edition & 1 or atomic_load(&outbox.board.edition, RELAXED) != edition:
        return False
    orders.opening_count = min(orders.opening_count, <uint32_t>MAX_OPENINGS)
    orders.names[MAX_NAMES_BYTES - 1] = 0
    outbox.orders = orders
    outbox.edition = edition
    return True


cdef inline Guess guess_from(const Outbox* outbox, Span request) noexcept:
    cdef uint64_t start = 0
    cdef size_t index
    cdef const Opening* opening
    if request.size >= 8:
        start = load_word(request.data)
    else:
        for index in range(request.size):
            start |= <uint64_t>request.data[index] << 8 * index
    for index in range(outbox.orders.opening_count):
        opening = &outbox.orders.openings[index]
        if start & opening.mask == opening.prefix and request.size >= opening.size:
            return <Guess>min(opening.guess, <uint32_t>UNSURE)
    return UNSURE


cdef inline void leave_out(Outbox* outbox, Guess guess, int fate, uint64_t count) noexcept:
    cdef uint64_t* counter = &outbox.board.sent.left_out[<int>guess][fate]
    atomic_store(counter, counter[0] + count, RELAXED)


cdef inline bint post(Outbox* outbox, Letter* letter, const Span* parts, size_t part_count) noexcept:
    """Stamps and queues the letter with its parts, or counts a drop."""
    cdef uint64_t start = outbox.board.sent.written, consumed = atomic_load(&outbox.board.received.consumed, ACQUIRE)
    cdef size_t index, size = sizeof(Letter), last_offset = outbox.capacity - 1
    for index in range(part_count):
        size += parts[index].size
    size = (size + ALIGNMENT - 1) // ALIGNMENT * ALIGNMENT
    # An empty ring starts over, so that pages which only a burst needs stay untouched, and the rest stay in cache.
    if start == consumed and start & last_offset >= WARM_BYTES:
        start = (start | last_offset) + 1
        atomic_store(&outbox.board.sent.rewound_to, start, RELAXED)
    if size > outbox.capacity or start + size - max(consumed, outbox.board.sent.rewound_to) > outbox.capacity:
        leave_out(outbox, <Guess>letter.guess, DROPPED, 1)
        return False
    atomic_store(&outbox.board.sent.claimed, start + size + letter.guess, RELAXED)
    if letter.guess == SURE_WRITE:
        atomic_store(&outbox.board.sent.queued_writes, outbox.board.sent.queued_writes + 1, RELAXED)
    letter.size = size
    letter.offered_at_ns = monotonic_ns()
    cdef uint8_t* room = outbox.letters + (start & last_offset)
    memcpy(room, letter, sizeof(Letter))
    room += sizeof(Letter)
    for index in range(part_count):
        if parts[index].size:
            memcpy(room, parts[index].data, parts[index].size)
            room += parts[index].size
    atomic_store(&outbox.board.sent.written, start + size, RELEASE)
    return True
