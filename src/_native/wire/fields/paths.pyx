"""Spells where a difference is, as a JSONPath that is safe to print and that an ignore rule accepts.

Names come from traffic, so they are escaped, and one that is a value in disguise becomes `.*`. The caller owns the
path; there is no other state.
"""
from libc.stdint cimport uint32_t
from libc.string cimport memcpy

from crucible._native.core.span cimport is_digit, literal, skip, take
from crucible._native.libs.unicode cimport is_alphabetic, is_printable
from crucible._native.wire.fields.identifiers cimport looks_like_id
from crucible._native.wire.fields.utf8 cimport character_size, read_character


cdef enum Spelling:
    AFTER_DOT
    IN_BRACKETS
    AS_WILDCARD


cdef void path_start(Path* path, Span label) noexcept nogil:
    cdef size_t index
    path.size = min(label.size, <size_t>MAX_PATH_BYTES)
    path.full = False
    for index in range(path.size):
        path.text[index] = label.data[index] if c' ' <= label.data[index] <= c'~' else c'?'


cdef void path_add(Path* path, Span step) noexcept nogil:
    path.full = path.full or path.size + step.size > MAX_PATH_BYTES
    if not path.full:
        memcpy(path.text + path.size, step.data, step.size)
        path.size += step.size


cdef Spelling spelling_of(Span name) noexcept nogil:
    cdef bint plain = name.size and not is_digit(name.data[0])
    cdef size_t size
    if looks_like_id(name):
        return AS_WILDCARD
    while name.size:
        size = character_size(name.data, name.size)
        if size == 0:
            return AS_WILDCARD
        if not (is_digit(name.data[0]) or name.data[0] == c'_' or is_alphabetic(read_character(name.data, size))):
            plain = False
        skip(&name, size)
    return AFTER_DOT if plain else IN_BRACKETS


cdef void add_escape(Path* path, uint32_t point) noexcept nogil:
    cdef const char* digits = "0123456789abcdef"
    cdef int shift
    if point > 0xffff:
        add_escape(path, 0xd800 | (point - 0x10000) >> 10)
        point = 0xdc00 | point & 0x3ff
    path_add(path, literal("\\u"))
    for shift in range(12, -1, -4):
        path_add(path, span(digits + (point >> shift & 15), 1))


cdef void add_bracketed(Path* path, Span name) noexcept nogil:
    cdef Span character
    cdef uint32_t point
    path_add(path, literal("['"))
    while name.size:
        character = take(&name, character_size(name.data, name.size))
        point = read_character(character.data, character.size)
        if point == c'\\' or point == c'\'':
            path_add(path, literal("\\"))
        if is_printable(point):
            path_add(path, character)
        else:
            add_escape(path, point)
    path_add(path, literal("']"))


cdef void path_add_name(Path* path, Span name) noexcept nogil:
    cdef size_t before = path.size
    cdef Spelling spelling = spelling_of(name)
    if spelling == IN_BRACKETS:
        add_bracketed(path, name)
    else:
        path_add(path, literal("."))
        path_add(path, name if spelling == AFTER_DOT else literal("*"))
    if path.full:
        path.size = before
