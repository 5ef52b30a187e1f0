"""Tells a value that stands where a name could (`/orders/1234`, `{"ann@example.com": ...}`) from a name.

It is a guess, used only to group and to label: no verdict depends on it. There is no state; any thread may call it.
"""
from libc.stdint cimport uint8_t

from crucible._native.core.span cimport find, hex_value, is_digit, literal, skip, starts_with

cdef enum:
    LONGEST_NAME = 64
    MOST_DIGITS_IN_A_NAME = 3  # sha256


# Counts over a run of letters and digits.
cdef struct Word:
    size_t size
    size_t digits
    size_t digit_runs
    size_t capitals
    size_t hexadecimals


cdef inline bint is_letter(uint8_t byte) noexcept nogil:
    return c'a' <= (byte | 0x20) <= c'z' or byte >= 0x80


cdef inline bint at_percent_escape(Span text) noexcept nogil:
    return text.size >= 3 and text.data[0] == c'%' and hex_value(text.data[1]) >= 0 and hex_value(text.data[2]) >= 0


cdef Word take_word(Span* cursor) noexcept nogil:
    """Also skips the separator after it."""
    cdef Word word = Word(0, 0, 0, 0, 0)
    cdef bint in_digits = False
    cdef uint8_t byte
    while cursor.size and (is_digit(cursor.data[0]) or is_letter(cursor.data[0])):
        byte = cursor.data[0]
        word.size += 1
        word.digits += is_digit(byte)
        word.digit_runs += is_digit(byte) and not in_digits
        word.capitals += c'A' <= byte <= c'Z'
        word.hexadecimals += hex_value(byte) >= 0
        in_digits = is_digit(byte)
        skip(cursor, 1)
    skip(cursor, 3 if at_percent_escape(cursor[0]) else 1)
    return word


cdef bint looks_generated(Word word) noexcept nogil:
    cdef bint mixed_case = word.capitals + word.digits < word.size <= 3 * (word.capitals + word.digits)
    if word.digits > MOST_DIGITS_IN_A_NAME or word.digits == word.size >= 3 or word.digit_runs >= 3:
        return True
    if word.hexadecimals == word.size and word.size >= (6 if word.digits else 12):
        return True
    if word.digit_runs == 2 and word.digits == 3 and word.size >= 8:
        return True
    return mixed_case and word.capitals >= 3 and word.size >= (10 if word.digits else 20)


cdef bint is_email_address(Span text) noexcept nogil:
    while text.size:
        skip(&text, 1)
        if starts_with(text, literal("@")) or starts_with(text, literal("%40")):
            return find(text, c'.') < text.size
    return False


cdef bint looks_like_id(Span text) noexcept nogil:
    cdef size_t digits = 0, letters = 0
    cdef Word word
    if text.size > LONGEST_NAME or is_email_address(text):
        return True
    while text.size:
        word = take_word(&text)
        if looks_generated(word):
            return True
        digits += word.digits
        letters += word.size - word.digits
    return digits > 0 and (letters == 0 or (digits > MOST_DIGITS_IN_A_NAME + 1 and digits >= letters))
