# A message is its size in four bytes, and then its content. A request has none, so no argument leaves its process.
# A reply holds an Ending, and then what that says. Numbers are little-endian.
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from crucible._native.core.span cimport Span, take

cdef enum:
    SIZE_BYTES = 4
    WORD_BYTES = 8
    MAX_NESTING = 100


cdef enum Ending:
    RETURNED = 1  # a value
    RAISED  # the name of the exception's type
    RETURNED_OPAQUE  # one byte: the Reason why the value is not there


cdef enum Tag:
    TAG_NONE = 1
    TAG_FALSE
    TAG_TRUE
    # A word follows.
    TAG_INTEGER
    TAG_FLOAT
    # A size and so many bytes follow.
    TAG_BIG_INTEGER
    TAG_DECIMAL
    TAG_TEXT
    TAG_BYTES
    TAG_ATOM  # a value that has no parts, as text that begins with its type
    TAG_TRAIT  # the name of a member that no key of a dict can stand for
    # Values follow, up to a TAG_END.
    TAG_LIST
    TAG_SET
    TAG_MAP  # a name and a value in turn
    TAG_PAIRS  # likewise, where some name is a container
    TAG_END


cdef inline bint take_sized(Span* cursor, Span* content) noexcept nogil:
    """False, with nothing taken, unless all of it is there."""
    cdef uint32_t size = 0
    if cursor.size < SIZE_BYTES:
        return False
    memcpy(&size, cursor.data, SIZE_BYTES)
    if cursor.size - SIZE_BYTES < size:
        return False
    take(cursor, SIZE_BYTES)
    content[0] = take(cursor, size)
    return True
