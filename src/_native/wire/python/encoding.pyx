"""Writes a function's result as a reply, which later changes to the result cannot reach.

A value is written whole and faithfully, or else replaced by the reason why not. Each call owns its buffer, so any
thread that holds the GIL may make one, even from inside another.
"""
from decimal import Decimal
from hashlib import sha256

from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.object cimport PyObject_GenericGetAttr
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcpy

from crucible._native.core.buffer cimport Buffer, buffer_append, buffer_free, buffer_reserve, buffer_view
from crucible._native.core.span cimport Span, span, span_of, take, to_bytes
from crucible._native.core.vocabulary cimport REASON_TOO_COMPLEX, REASON_TOO_LARGE, REASON_UNKNOWN_TYPE
from crucible._native.wire.python.format cimport (
    MAX_NESTING, RAISED, RETURNED, RETURNED_OPAQUE, SIZE_BYTES, TAG_ATOM, TAG_BIG_INTEGER, TAG_BYTES, TAG_DECIMAL,
    TAG_END, TAG_FALSE, TAG_FLOAT, TAG_INTEGER, TAG_LIST, TAG_MAP, TAG_NONE, TAG_PAIRS, TAG_SET, TAG_TEXT, TAG_TRAIT,
    TAG_TRUE, WORD_BYTES,
)

from crucible._native.wire.python.interruptions import is_interruption
from crucible._native.wire.python.meanings import (
    Atom, Attributes, Digits, Grid, Members, TooLarge, UnknownType, meaning_of,
)

cdef enum:
    MAX_BYTES = 4 << 20
    MAX_INTEGER_BITS = 1 << 16  # spelling an integer takes quadratic time
    MAX_KNOWN_TYPES = 1024
    MAX_GROUP_NAME_LENGTH = 256

REQUEST = bytes(SIZE_BYTES)

cdef dict meanings = {}


cdef inline int put(Buffer* out, uint8_t tag, Span content) except -1:
    if out.end + content.size >= MAX_BYTES or not buffer_reserve(out, 1 + content.size):
        raise TooLarge
    out.data[out.end] = tag
    memcpy(out.data + out.end + 1, content.data, content.size)
    out.end += 1 + content.size
    return 0


cdef inline int put_tag(Buffer* out, uint8_t tag) except -1:
    return put(out, tag, span(&tag, 0))


cdef int put_sized(Buffer* out, uint8_t tag, Span content) except -1:
    cdef uint32_t size = <uint32_t>content.size
    put(out, tag, span(&size, SIZE_BYTES))
    if out.end + content.size >= MAX_BYTES or not buffer_append(out, content):
        raise TooLarge
    return 0


cdef int put_text(Buffer* out, uint8_t tag, str text) except -1:
    cdef Py_ssize_t size = 0
    cdef const char* data
    if len(text) >= MAX_BYTES:
        raise TooLarge
    try:
        data = PyUnicode_AsUTF8AndSize(text, &size)
    except UnicodeEncodeError:
        return put_sized(out, tag, span_of(text.encode("utf-8", "surrogatepass")))
    return put_sized(out, tag, span(data, size))


cdef int put_integer(Buffer* out, object value) except -1:
    cdef int overflow = 0
    cdef long long word = PyLong_AsLongLongAndOverflow(value, &overflow)
    if not overflow:
        return put(out, TAG_INTEGER, span(&word, WORD_BYTES))
    if value.bit_length() > MAX_INTEGER_BITS:
        raise TooLarge
    return put_text(out, TAG_BIG_INTEGER, str(Decimal(value)))  # str() alone refuses more than 4,300 digits.


cdef int put_items(Buffer* out, size_t opening, dict items, int depth) except -1:
    """Ends the map whose tag is at `opening`."""
    cdef size_t name
    for key, value in items.items():
        name = out.end
        put_value(out, key, depth)
        if out.data[name] >= TAG_LIST:
            out.data[opening] = TAG_PAIRS
        put_value(out, value, depth)
    return put_tag(out, TAG_END)


cdef int put_grid(Buffer* out, uint8_t tag, Span* words, tuple shape, Py_ssize_t axis) except -1:
    cdef Py_ssize_t length
    if axis == len(shape):
        return put(out, tag, take(words, WORD_BYTES))
    length = shape[axis]
    put_tag(out, TAG_LIST)
    for _ in range(length):
        put_grid(out, tag, words, shape, axis + 1)
    return put_tag(out, TAG_END)


cdef int open_with_trait(Buffer* out, str trait, object value, int depth) except -1:
    put_tag(out, TAG_MAP)
    put_text(out, TAG_TRAIT, trait)
    return put_value(out, value, depth)


cdef int put_member(Buffer* out, str name, object value, int depth) except -1:
    put_text(out, TAG_TEXT, name)
    return put_value(out, value, depth)


cdef int put_attributes(Buffer* out, object value, tuple attributes, int depth) except -1:
    """The generic lookup never falls back on the object's __getattr__."""
    class_name, fields, other_slots, has_dict, accounted_for = attributes
    if issubclass(type(value), tuple) and tuple.__len__(value) != len(<tuple>fields):
        raise UnknownType
    open_with_trait(out, "__class__", class_name, depth)
    for name in <tuple>fields:
        put_member(out, name, PyObject_GenericGetAttr(value, name), depth)
    for name in <tuple>other_slots:
        try:
            member = PyObject_GenericGetAttr(value, name)
        except AttributeError:
            continue
        put_member(out, name, member, depth)
    if has_dict:
        for name, member in (<dict?>PyObject_GenericGetAttr(value, "__dict__")).items():
            if name not in <frozenset>accounted_for:
                put_member(out, name, member, depth)
    return put_tag(out, TAG_END)


cdef int put_by_meaning(Buffer* out, object value, int depth) except -1:
    cdef size_t opening = out.end
    cdef const uint8_t[::1] flat
    cdef Span words
    meaning = meanings.get(type(value))
    if meaning is None:
        if len(meanings) >= MAX_KNOWN_TYPES:
            meanings.clear()
        meaning = meanings[type(value)] = meaning_of(type(value))
    if type(meaning) is Attributes:
        return put_attributes(out, value, <tuple>meaning, depth)
    plain = meaning(value)
    if type(plain) is Atom:
        return put_text(out, TAG_ATOM, plain.text)
    if type(plain) is Digits:
        return put_text(out, TAG_DECIMAL, plain.text)
    if type(plain) is Members:
        open_with_trait(out, plain.trait, plain.trait_value, depth)
        return put_items(out, opening, dict(plain.items), depth)
    if type(plain) is Grid:
        flat = plain.flat
        words = span(&flat[0], flat.shape[0])
        return put_grid(out, TAG_FLOAT if plain.holds_floats else TAG_INTEGER, &words, plain.shape, 0)
    return put_value(out, plain, depth)


cdef int put_value(Buffer* out, object value, int depth) except -1:
    cdef type kind = type(value)
    cdef double real
    if kind is str:
        return put_text(out, TAG_TEXT, <str>value)
    if kind is int:
        return put_integer(out, value)
    if kind is float:
        real = value
        return put(out, TAG_FLOAT, span(&real, WORD_BYTES))
    if value is None or kind is bool:
        return put_tag(out, TAG_NONE if value is None else TAG_TRUE if value is True else TAG_FALSE)
    if kind is bytes:
        return put_sized(out, TAG_BYTES, span_of(<bytes>value))
    if depth == MAX_NESTING:  # A cycle ends here too.
        raise RecursionError
    if kind is dict:
        put_tag(out, TAG_MAP)
        return put_items(out, out.end - 1, <dict>value, depth + 1)
    if not (kind is list or kind is tuple or kind is set or kind is frozenset):
        return put_by_meaning(out, value, depth + 1)
    put_tag(out, TAG_LIST if kind is list or kind is tuple else TAG_SET)
    for element in value:
        put_value(out, element, depth + 1)
    return put_tag(out, TAG_END)


cdef bytes framed(bytes content):
    return len(content).to_bytes(SIZE_BYTES, "little") + content


cpdef bytes encode_returned(object value):
    cdef Buffer out = Buffer(NULL, 0, 0, 0, False)
    cdef uint32_t size = 0
    try:
        if not buffer_append(&out, span(&size, SIZE_BYTES)):
            raise TooLarge
        put_tag(&out, RETURNED)
        put_value(&out, value, 0)
        size = out.end - SIZE_BYTES
        memcpy(out.data, &size, SIZE_BYTES)
        return to_bytes(buffer_view(&out))
    except (TooLarge, MemoryError):
        reason = REASON_TOO_LARGE
    except RecursionError:
        reason = REASON_TOO_COMPLEX
    except BaseException as error:  # A time zone or a metaclass runs its own code.
        if is_interruption(error):
            raise
        reason = REASON_UNKNOWN_TYPE
    finally:
        buffer_free(&out)
    return framed(bytes([RETURNED_OPAQUE, <int>reason]))


cdef bytes type_of_error(object error):
    """With the types in a group, at any depth: nothing recurses, and a group that appears twice is read once."""
    cdef dict names = {}
    cdef list pending = [error]
    while pending:
        current = pending.pop()
        if id(current) in names:
            continue
        name = type.__repr__(type(current)).encode("utf-8", "surrogatepass")
        if issubclass(type(current), BaseExceptionGroup):
            members = BaseExceptionGroup.exceptions.__get__(current)
            unnamed = [member for member in members if id(member) not in names]
            if unnamed:
                pending += [current] + unnamed
                continue
            inner = b", ".join(sorted({names[id(member)] for member in members}))
            name += b"[%b]" % (inner if len(inner) <= MAX_GROUP_NAME_LENGTH else sha256(inner).hexdigest().encode())
        names[id(current)] = name
    return names[id(error)]


cdef bytes encode_raised(object error):
    return framed(bytes([RAISED]) + type_of_error(error))
