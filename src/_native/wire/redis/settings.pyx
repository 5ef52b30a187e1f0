"""What a client has told its server about itself, kept so that another server can be told the same.

A setting counts only once the server has granted it. Settings hold the client's password, so each is one block that is
never moved, and is wiped when it is freed.
"""
from libc.string cimport memcpy

from crucible._native.core.buffer cimport buffer_append, buffer_free, buffer_reserve, buffer_view
from crucible._native.core.memory cimport allocate_zeroed, release
from crucible._native.core.span cimport equal_folded, literal, lower, span
from crucible._native.libs.linux cimport explicit_bzero
from crucible._native.wire.parsing cimport COMPLETE, INVALID, PARTIAL, Parsed
from crucible._native.wire.protocol cimport ENDED, REFUSED
from crucible._native.wire.redis.commands cimport LOGS_IN, SETS_PROTOCOL
from crucible._native.wire.redis.resp cimport (
    Header, is_error, read_header, scan_value, write_blob, write_length, write_number_blob,
)

cdef enum:
    MAX_SETTINGS = 24  # asked for, and as many granted; with HELLO and SELECT they fit the bits of `labels`
    MAX_SETTING_BYTES = 8192
    FRAMING_BYTES = 128
    LOGIN = 0  # a subject


cdef uint32_t subject_of(uint32_t hashed, Span word) noexcept nogil:
    cdef size_t index
    for index in range(word.size):
        hashed = (hashed ^ lower(word.data[index])) * 16777619u
    return hashed | 1


cdef void wipe(Setting* setting) noexcept nogil:
    explicit_bzero(setting.text, setting.size)
    release(setting)


cdef void wipe_all(Setting** first) noexcept nogil:
    cdef Setting* setting
    while first[0] != NULL:
        setting = first[0]
        first[0] = setting.next
        wipe(setting)


cdef Setting* add_asked(Settings* settings, uint32_t subject, Span text) noexcept nogil:
    cdef Setting** place = &settings.asked
    cdef size_t count = 0
    while place[0] != NULL:
        place = &place[0].next
        count += 1
    if count < MAX_SETTINGS and 0 < text.size <= MAX_SETTING_BYTES:
        place[0] = <Setting*>allocate_zeroed(sizeof(Setting) + text.size)
    if place[0] == NULL:
        settings.is_lost = True
        return NULL
    place[0].subject = subject
    place[0].size = text.size
    memcpy(place[0].text, text.data, text.size)
    return place[0]


cdef Setting* add_command(Settings* settings, uint32_t subject, const Span* words, size_t count) noexcept nogil:
    cdef Buffer text = Buffer(NULL, 0, 0, 0, False)
    cdef size_t index, size = FRAMING_BYTES
    for index in range(count):
        size += words[index].size
    if size <= MAX_SETTING_BYTES and buffer_reserve(&text, size):  # Growing would leave a copy behind.
        write_length(&text, c'*', count)
        for index in range(count):
            write_blob(&text, words[index])
    cdef Setting* setting = add_asked(settings, subject, buffer_view(&text))
    if text.end:
        explicit_bzero(text.data, text.end)
    buffer_free(&text)
    return setting


cdef Setting* add_greeting(Settings* settings, const Call* hello) noexcept nogil:
    """Takes HELLO's options apart, since a later command may replace either. Returns the last that it added."""
    cdef Setting* last = NULL
    cdef Span words[4]
    cdef size_t at = 2, logins = 0
    while at < hello.known_count:
        if equal_folded(hello.words[at], literal("auth")) and at + 2 < hello.known_count:
            words[0], words[1], words[2] = literal("AUTH"), hello.words[at + 1], hello.words[at + 2]
            last = add_command(settings, LOGIN, words, 3)
            logins += 1
            at += 3
        elif equal_folded(hello.words[at], literal("setname")) and at + 1 < hello.known_count:
            # A user who may not run CLIENT SETNAME may still be named this way.
            words[0], words[1] = literal("HELLO"), literal("2")
            words[2], words[3] = hello.words[at], hello.words[at + 1]
            last = add_command(settings, subject_of(1, hello.words[at]), words, 4)
            at += 2
        else:
            break
    settings.is_lost |= logins > 1 or hello.word_count > hello.known_count
    return last


cdef bint ask_for(Settings* settings, Role role, const Call* call) noexcept nogil:
    """Whether `settle` must be called with the answer to this complete command."""
    cdef Setting* last
    cdef uint32_t subject = 1
    if settings.is_lost:
        return False
    if role == SETS_PROTOCOL:
        last = add_greeting(settings, call)
    elif role == LOGS_IN:
        last = add_asked(settings, LOGIN, call.text)
    else:
        if call.known_count > 1:
            subject = subject_of(subject, call.words[1])
        if call.known_count > 3:
            subject = subject_of(subject, call.words[2])
        last = add_asked(settings, subject, call.text)
        if last != NULL:
            last.is_label = call.known_count > 1 and equal_folded(call.words[1], literal("setinfo"))
    if last != NULL:
        last.is_last = True
    return last != NULL


cdef void grant(Settings* settings, Setting* setting) noexcept nogil:
    cdef Setting** place = &settings.granted
    cdef Setting* replaced
    cdef size_t count = 0
    while place[0] != NULL:
        if place[0].subject == setting.subject:
            replaced = place[0]
            place[0] = replaced.next
            wipe(replaced)
        else:
            place = &place[0].next
            count += 1
    if count == MAX_SETTINGS:
        settings.is_lost = True
        wipe(setting)
        return
    if setting.subject == LOGIN:
        place = &settings.granted
    setting.next = place[0]
    place[0] = setting


cdef void settle(Settings* settings, bint is_granted) noexcept nogil:
    cdef Setting* setting
    cdef bint is_done = False
    while settings.asked != NULL and not is_done:
        setting = settings.asked
        settings.asked = setting.next
        is_done = setting.is_last
        if is_granted:
            grant(settings, setting)
        else:
            wipe(setting)


cdef void forget_granted(Settings* settings) noexcept nogil:
    wipe_all(&settings.granted)
    settings.is_tracking = False


cdef void free_settings(Settings* settings) noexcept nogil:
    wipe_all(&settings.asked)
    wipe_all(&settings.granted)


cdef bint write_replay(Settings* settings, Context context, Buffer* out) noexcept nogil:
    """False when a new connection is already as this one was."""
    cdef Setting* setting = settings.granted
    settings.replay = Scanner(0, 0)
    settings.replies_owed = settings.labels = 0
    while setting != NULL:
        buffer_append(out, span(setting.text, setting.size))
        settings.labels |= <uint32_t>setting.is_label << settings.replies_owed
        settings.replies_owed += 1
        setting = setting.next
    if context.speaks_resp3:
        buffer_append(out, literal("*2\r\n$5\r\nHELLO\r\n$1\r\n3\r\n"))
        settings.replies_owed += 1
    if context.database:
        buffer_append(out, literal("*2\r\n$6\r\nSELECT\r\n"))
        write_number_blob(out, context.database)
        settings.replies_owed += 1
    return settings.replies_owed > 0


cdef int follow_replay(Settings* settings, Span* input) noexcept nogil:
    cdef Span rest
    cdef Header header
    cdef Parsed parsed
    while settings.replies_owed:
        rest = input[0]
        if settings.replay.values == 0 and settings.replay.blob_bytes == 0:
            if read_header(&rest, &header) == COMPLETE and is_error(&header) and not settings.labels & 1:
                return REFUSED
        parsed = scan_value(&settings.replay, input)
        if parsed == PARTIAL:
            return 0
        if parsed == INVALID:
            return REFUSED
        settings.replies_owed -= 1
        settings.labels >>= 1
    return ENDED
