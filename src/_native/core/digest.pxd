from libc.stdint cimport uint64_t

from crucible._native.core.span cimport Span, load_word


cdef struct Key:
    uint64_t low
    uint64_t high


cdef struct Digest:
    uint64_t low
    uint64_t high


cdef struct Hasher:
    uint64_t v0
    uint64_t v1
    uint64_t v2
    uint64_t v3
    uint64_t size  # bytes absorbed


cdef Key key_from(bytes secret) except *
cdef bytes digest_bytes(Digest digest)
cdef Digest digest_of(Key key, Span message) noexcept nogil
cdef uint64_t fingerprint_of(Key key, Span name) noexcept nogil


cdef inline bint same_digest(Digest left, Digest right) noexcept nogil:
    return left.low == right.low and left.high == right.high


cdef inline uint64_t rotate(uint64_t word, int bits) noexcept nogil:
    return (word << bits) | (word >> (64 - bits))


cdef inline void sip_round(Hasher* state) noexcept nogil:
    state.v0 += state.v1
    state.v2 += state.v3
    state.v1 = rotate(state.v1, 13) ^ state.v0
    state.v3 = rotate(state.v3, 16) ^ state.v2
    state.v0 = rotate(state.v0, 32) + state.v3
    state.v2 += state.v1
    state.v1 = rotate(state.v1, 17) ^ state.v2
    state.v3 = rotate(state.v3, 21) ^ state.v0
    state.v2 = rotate(state.v2, 32)


cdef inline void hasher_start(Hasher* state, Key key) noexcept nogil:
    state.v0 = key.low ^ 0x736f6d6570736575ULL
    state.v1 = key.high ^ 0x646f72616e646f6dULL ^ 0xee
    state.v2 = key.low ^ 0x6c7967656e657261ULL
    state.v3 = key.high ^ 0x7465646279746573ULL
    state.size = 0


cdef inline void hasher_word(Hasher* state, uint64_t word) noexcept nogil:
    state.v3 ^= word
    sip_round(state)
    state.v0 ^= word
    state.size += 8


cdef inline uint64_t hasher_whole_words(Hasher* state, Span message) noexcept nogil:
    """Absorbs the whole words of `message`, and returns the 0 to 7 bytes left over."""
    cdef size_t index, rest = message.size & 7
    cdef uint64_t tail = 0
    for index in range(message.size >> 3):
        hasher_word(state, load_word(message.data + 8 * index))
    if rest and message.size > 8:
        return load_word(message.data + message.size - 8) >> (64 - 8 * rest)
    for index in range(rest):
        tail |= <uint64_t>message.data[index] << (8 * index)
    return tail


cdef inline void hasher_field(Hasher* state, Span field) noexcept nogil:
    """Absorbs a field behind its length, so that no two lists of fields hash alike."""
    hasher_word(state, field.size)
    hasher_word(state, hasher_whole_words(state, field))


cdef inline Digest hasher_finish(Hasher* state, uint64_t tail, size_t tail_size) noexcept nogil:
    """Ends the message with the `tail_size` (0 to 7) bytes in `tail`."""
    cdef Digest digest
    hasher_word(state, tail | (state.size + tail_size) << 56)
    state.v2 ^= 0xee
    sip_round(state)
    sip_round(state)
    sip_round(state)
    digest.low = state.v0 ^ state.v1 ^ state.v2 ^ state.v3
    state.v1 ^= 0xdd
    sip_round(state)
    sip_round(state)
    sip_round(state)
    digest.high = state.v0 ^ state.v1 ^ state.v2 ^ state.v3
    return digest
