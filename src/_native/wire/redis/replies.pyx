"""Pairs a server's replies with units, sets pushes aside, and follows the session's state.

The state changes only when the server says that it has, since a pipelined SELECT or HELLO may yet fail.
"""
from libc.stdint cimport UINT32_MAX
from libc.string cimport memset

from crucible._native.core.span cimport ends_with, equal, find, literal, span, starts_with, take
from crucible._native.core.vocabulary cimport (
    ACCESS_READ, ACCESS_WRITE, REASON_NONE, REASON_NOT_APPLIED, REASON_NOT_UNDERSTOOD, REASON_SERVING_FAILED,
    REASON_THROTTLED, REASON_UNAUTHORIZED, Reason,
)
from crucible._native.libs.linux cimport memmem
from crucible._native.wire.parsing cimport COMPLETE, INVALID, PARTIAL, Parsed
from crucible._native.wire.protocol cimport ASIDE, ENDED, LOGIN_REFUSED, REFUSED, UNPAIRED
from crucible._native.wire.redis.commands cimport (
    PLAIN, POPS_AT_RANDOM, RESETS, RUNS_SCRIPT, SELECTS_DATABASE, SETS_PROTOCOL, SUBSCRIBES, TRACKS_KEYS, Role,
)
from crucible._native.wire.redis.notes cimport (
    ARGUMENT, ASKS_FOR_SETTING, HAS_BEGUN, IS_COPY, IS_LOGIN, IS_OPEN, IS_TRANSACTION, IS_UNKNOWN, MAY_BLOCK,
    NEVER_BEGAN, REPLIES_OWED, ROLE_BITS, ROLE_SHIFT,
)
from crucible._native.wire.redis.resp cimport (
    MAX_LINE_BYTES, Header, is_error, is_null, read_header, scan_value, take_header,
)
from crucible._native.wire.redis.settings cimport Settings, forget_granted, settle

cdef enum:
    CHANNELS, PATTERNS, SHARDS

cdef enum:
    MAX_KIND_BYTES = 16  # of the word that opens a push
    UNDECIDED = -1


cdef Span error_code(Span text) noexcept nogil:
    return span(text.data, find(text, c' '))


cdef bint is_one_of(Span code, const char* codes) noexcept nogil:
    cdef Span listed = literal(codes)
    while listed.size:
        if equal(take(&listed, find(listed, c' ')), code):
            return True
        take(&listed, 1)
    return False


cdef inline bint mentions(Span text, const char* words) noexcept nogil:
    return memmem(text.data, text.size, words, literal(words).size) != NULL


cdef inline bint is_queued(const Header* header) noexcept nogil:
    return header.type == c'+' and equal(header.text, literal("QUEUED"))


cdef inline void rule_out(Unit* unit, Reason reason, bint had_no_effect) noexcept nogil:
    if unit.skip == REASON_NONE:
        unit.skip = reason
    if had_no_effect:
        unit.access = ACCESS_READ  # No contender has missed anything.


cdef bint is_forbidden(Span error) noexcept nogil:
    if is_one_of(error_code(error), "NOAUTH NOPERM WRONGPASS DENIED"):
        return True
    return mentions(error, "ACL failure") or mentions(error, "The user executing the script")


cdef bint is_out_of_service(Span error) noexcept nogil:
    return is_one_of(error_code(error), "LOADING BUSY MASTERDOWN MISCONF OOM READONLY NOREPLICAS MOVED ASK CLUSTERDOWN")


cdef void judge_error(Role role, Span text, Unit* unit) noexcept nogil:
    """A script may have written before it failed, and may fail with any words that it likes."""
    cdef bint is_script = role == RUNS_SCRIPT
    if is_forbidden(text):
        rule_out(unit, REASON_UNAUTHORIZED, not is_script or starts_with(text, literal("NOAUTH Authentication")))
    elif is_out_of_service(text):
        rule_out(unit, REASON_SERVING_FAILED, not is_script)
    elif starts_with(text, literal("ERR max number of clients")):
        rule_out(unit, REASON_THROTTLED, True)
    elif starts_with(text, literal("ERR Protocol error")):
        rule_out(unit, REASON_NOT_UNDERSTOOD, True)  # A contender would hang up on it, and on the copies behind it.
    elif starts_with(text, literal("NOSCRIPT No matching" if is_script else "EXECABORT")):
        rule_out(unit, REASON_NOT_APPLIED, True)
    elif unit.access == ACCESS_WRITE and not is_script:
        rule_out(unit, REASON_NOT_APPLIED, True)


cdef void judge_last_reply(Replies* state, Role role, const Header* header, Unit* unit) noexcept nogil:
    cdef unsigned int argument = unit.counts[<int>ARGUMENT]
    if role == RESETS and not is_error(header):
        state.context = Context(0, False)
        memset(state.subscriptions, 0, sizeof(state.subscriptions))
    elif unit.note & NEVER_BEGAN:
        pass
    elif is_error(header):
        judge_error(role, header.text, unit)
        if is_subscribed(state) and not state.context.speaks_resp3:
            rule_out(unit, REASON_NOT_APPLIED, True)  # Such a session may only subscribe.
    elif role == SELECTS_DATABASE:
        state.context.database = argument
    elif role == SETS_PROTOCOL and argument != UINT32_MAX:
        state.context.speaks_resp3 = argument == 3
    elif is_null(header) and (unit.note & (IS_TRANSACTION | MAY_BLOCK) or role == POPS_AT_RANDOM):
        rule_out(unit, REASON_NOT_APPLIED, True)
    elif unit.note & IS_UNKNOWN:
        rule_out(unit, REASON_NOT_UNDERSTOOD, False)  # It may be FLUSHALL under another name.


cdef inline void follow_settings(Settings* settings, Role role, const Header* header, const Unit* unit) noexcept nogil:
    if unit.note & ASKS_FOR_SETTING:
        settle(settings, not is_error(header))
        # HELLO may log in, and then fail on a later option.
        if role == SETS_PROTOCOL and is_error(header):
            settings.is_lost |= not is_one_of(error_code(header.text), "WRONGPASS NOPROTO NOAUTH")
    elif is_error(header) and not unit.note & NEVER_BEGAN:
        pass
    elif unit.note & IS_UNKNOWN:
        settings.is_lost = True  # It may be AUTH under another name.
    elif role == RESETS:
        forget_granted(settings)
    elif role == TRACKS_KEYS:
        settings.is_tracking = unit.counts[<int>ARGUMENT] != 0


cdef int judge_reply(Replies* state, Requests* requests, Role role, const Header* header, Unit* unit) noexcept nogil:
    """Looks at the first line of one of the unit's replies. Returns flags if framing cannot go on."""
    if unit.note & IS_COPY:
        if is_error(header) and (unit.note & IS_LOGIN or starts_with(header.text, literal("NOAUTH "))):
            unit.refusal = LOGIN_REFUSED
            return REFUSED
    elif unit.note & IS_TRANSACTION and not unit.note & HAS_BEGUN:
        unit.note |= HAS_BEGUN
        if is_error(header):
            unit.note |= NEVER_BEGAN
            rule_out(unit, REASON_UNAUTHORIZED, False)
            requests.transaction_refused |= unit.note & IS_OPEN != 0
    elif is_queued(header) and not unit.note & IS_TRANSACTION and role != RUNS_SCRIPT:
        return UNPAIRED  # The server is in a transaction that we thought had ended.
    elif role == SUBSCRIBES:
        unit.counts[<int>REPLIES_OWED] = 1  # Anything but a confirmation is an error, which answers the whole command.
    elif unit.counts[<int>REPLIES_OWED] == 1 and not unit.note & IS_OPEN:
        judge_last_reply(state, role, header, unit)
        follow_settings(&requests.settings, role, header, unit)
    return 0


cdef int confirm_subscription(Replies* state, Role role, Span kind, Span* input, Unit* unit) noexcept nogil:
    """Consumes [kind, channel, how many subscriptions the session now has] once it is whole."""
    cdef Scanner scanner = Scanner(0, 0)
    cdef Span rest = input[0], fields = input[0]
    cdef Header header
    cdef int64_t total = 0
    cdef size_t index
    cdef Parsed parsed = scan_value(&scanner, &rest)
    if parsed != COMPLETE:
        return 0 if parsed == PARTIAL and input.size < MAX_LINE_BYTES else UNPAIRED
    input[0] = rest
    read_header(&fields, &header)
    for _ in range(3):
        header = take_header(&fields)
    for index in range(min(header.text.size, <size_t>10)):
        total = total * 10 + header.text.data[index] - c'0'
    index = PATTERNS if kind.data[0] == c'p' else CHANNELS
    if starts_with(kind, literal("ss")) or starts_with(kind, literal("sun")):
        index = SHARDS
    else:
        total -= state.subscriptions[1 - index]  # Channels and patterns are reported as one sum.
    state.subscriptions[index] = total
    if role != SUBSCRIBES:
        return ASIDE
    if unit.counts[<int>ARGUMENT]:
        return 0 if total else ENDED
    unit.counts[<int>REPLIES_OWED] -= 1
    return 0 if unit.counts[<int>REPLIES_OWED] else ENDED


cdef int scan_start(Replies* state, Requests* requests, Span* input, Unit* unit) noexcept nogil:
    """Decides what a new value is. UNDECIDED means that it is to be scanned as usual."""
    cdef Span kind, rest = input[0]
    cdef Header header, first
    cdef Role role = PLAIN if unit == NULL else <Role>((unit.note & ROLE_BITS) >> ROLE_SHIFT)
    cdef Parsed parsed = read_header(&rest, &header)
    if parsed != COMPLETE:
        return 0 if parsed == PARTIAL else UNPAIRED
    state.in_push = header.type == c'>'
    cdef bint may_be_push = state.in_push or (
        header.type == c'*' and not state.context.speaks_resp3 and (role == SUBSCRIBES or is_subscribed(state))
    )
    if may_be_push and header.length >= 3:
        parsed = read_header(&rest, &first)
        if parsed == COMPLETE and first.type == c'$' and 0 < first.length <= MAX_KIND_BYTES:
            kind = take(&rest, first.length)
            if kind.size < <size_t>first.length:
                return 0
            if ends_with(kind, literal("subscribe")):
                return confirm_subscription(state, role, kind, input, unit)
            state.in_push |= ends_with(kind, literal("message"))
        elif parsed == PARTIAL:
            return 0
    if state.in_push:
        return UNDECIDED
    if unit == NULL or unit.counts[<int>REPLIES_OWED] == 0:
        return UNPAIRED
    return judge_reply(state, requests, role, &header, unit) or UNDECIDED


cdef int follow_replies(Replies* state, Requests* requests, Span* input, Unit* unit) noexcept nogil:
    cdef int found
    if state.scanner.values == 0 and state.scanner.blob_bytes == 0:
        found = scan_start(state, requests, input, unit)
        if found != UNDECIDED:
            return found
    cdef size_t before = input.size
    cdef Parsed parsed = scan_value(&state.scanner, input)
    if parsed == INVALID:
        return UNPAIRED
    if state.in_push:
        return ASIDE if input.size < before else 0
    if parsed == PARTIAL:
        return 0
    unit.counts[<int>REPLIES_OWED] -= 1
    return 0 if unit.counts[<int>REPLIES_OWED] or unit.note & IS_OPEN else ENDED
