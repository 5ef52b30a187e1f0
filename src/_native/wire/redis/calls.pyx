"""A client's command, as an array of blobs or as an inline line. A call only points into its input."""
from libc.stdint cimport INT32_MAX

from crucible._native.core.span cimport equal_folded, find, is_digit, skip, span, take
from crucible._native.wire.parsing cimport COMPLETE, INVALID, PARTIAL
from crucible._native.wire.redis.resp cimport read_length

cdef enum:
    MAX_INLINE_BYTES = 65536  # the server's own limit


cdef inline void add_word(Call* call, Span word) noexcept nogil:
    call.last_word = word
    if call.known_count < MAX_WORDS:
        call.words[call.known_count] = word
        call.known_count += 1


cdef bint has_quote(Span text) noexcept nogil:
    return find(text, c'"') < text.size or find(text, c"'") < text.size


cdef Parsed read_inline(Span input, Call* call) noexcept nogil:
    cdef size_t size, end = find(input, c'\n')
    cdef Span line = span(input.data, end)
    # The server would read a line only as far as a NUL, and trims these two spaces at some places alone.
    if end > MAX_INLINE_BYTES or find(line, 0) < end or find(line, c'\v') < end or find(line, c'\f') < end:
        return INVALID
    if end == input.size:
        return PARTIAL
    call.text = span(input.data, end + 1)
    call.is_quoted = has_quote(line)
    while line.size:
        size = 0
        while size < line.size and line.data[size] not in b" \t\r":
            size += 1
        if size:
            add_word(call, take(&line, size))
            call.word_count += 1
        skip(&line, 1)
    return COMPLETE


cdef Parsed read_call(Span input, Call* call) noexcept nogil:
    """While it is PARTIAL, the call has the words that are complete."""
    cdef Span rest = input
    cdef int64_t count, length
    call.word_count = call.known_count = call.awaited_bytes = 0
    call.last_word = span(input.data, 0)
    call.is_quoted = False
    call.is_inline = input.data[0] != c'*'
    if call.is_inline:
        return read_inline(input, call)
    cdef Parsed parsed = read_length(&rest, &count)
    if parsed != COMPLETE:
        return parsed
    # The server refuses these at once, so they must be neither held back nor dropped as empty.
    if count > INT32_MAX or (count <= 0 and input.data[1 + (input.data[1] == c'-')] == c'0' and input.data[2] != c'\r'):
        return INVALID
    call.word_count = max(count, 0)
    for _ in range(call.word_count):
        if rest.size == 0:
            return PARTIAL
        parsed = read_length(&rest, &length) if rest.data[0] == c'$' else INVALID
        if parsed != COMPLETE:
            return parsed
        if length < 0:
            return INVALID
        if rest.size < <size_t>length + 2:
            call.awaited_bytes = length
            return PARTIAL
        # Redis overlooks a wrong ending here, but Valkey hangs up, on the rest of the batch too.
        if rest.data[length] != c'\r' or rest.data[length + 1] != c'\n':
            return INVALID
        add_word(call, span(take(&rest, length + 2).data, length))
    call.text = span(input.data, input.size - rest.size)
    return COMPLETE


cdef bint next_call(Span* whole, Call* call) noexcept nogil:
    """Steps through the commands of a captured request."""
    if whole.size == 0 or read_call(whole[0], call) != COMPLETE or call.word_count == 0:
        return False
    skip(whole, call.text.size)
    return True


cdef bint has_word(const Call* call, size_t first, Span word) noexcept nogil:
    cdef size_t index
    for index in range(first, call.known_count):
        if equal_folded(call.words[index], word):
            return True
    return call.word_count > first and equal_folded(call.last_word, word)


cdef int64_t number_at(const Call* call, size_t index) noexcept nogil:
    """-1 unless that word is a number from 0 to 2^31."""
    cdef int64_t number = 0
    cdef size_t at
    if index >= call.known_count or not 0 < call.words[index].size <= 10:
        return -1
    for at in range(call.words[index].size):
        if not is_digit(call.words[index].data[at]):
            return -1
        number = number * 10 + call.words[index].data[at] - c'0'
    return number if number >> 31 == 0 else -1
