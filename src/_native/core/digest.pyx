"""The keyed digest: SipHash-1-3 with 128 bits of output. It holds no state, so any thread may call it."""
from crucible._native.core.span cimport span, span_of, to_bytes

KEY_BYTES = sizeof(Key)


cdef Key key_from(bytes secret) except *:
    if len(secret) != sizeof(Key):
        raise ValueError(f"a key has {sizeof(Key)} bytes, not {len(secret)}")
    cdef Span view = span_of(secret)
    return Key(load_word(view.data), load_word(view.data + 8))


cdef bytes digest_bytes(Digest digest):
    return to_bytes(span(&digest, sizeof(Digest)))


cdef Digest digest_of(Key key, Span message) noexcept nogil:
    cdef Hasher state
    hasher_start(&state, key)
    cdef uint64_t tail = hasher_whole_words(&state, message)
    return hasher_finish(&state, tail, message.size & 7)


cdef uint64_t fingerprint_of(Key key, Span name) noexcept nogil:
    # Never zero, which stands for "no name".
    return digest_of(key, name).low | 1


def digest(bytes key not None, bytes message not None, /):
    return digest_bytes(digest_of(key_from(key), span_of(message)))


def fingerprint(bytes key not None, str name not None, /):
    """What stands on disk for an operation's or a path's name."""
    cdef bytes encoded = name.encode()
    return fingerprint_of(key_from(key), span_of(encoded))
