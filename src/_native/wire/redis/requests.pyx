"""Turns a client's commands into units: each command alone, or everything from MULTI to EXEC.

Whatever the server might frame differently ends the framing, and is forwarded as it is for the server to judge.
"""
from crucible._native.core.span cimport equal_folded, literal, skip
from crucible._native.core.vocabulary cimport (
    ACCESS_READ, ACCESS_WRITE, REASON_ADMINISTRATIVE, REASON_EXCLUDED, REASON_NONDETERMINISTIC, REASON_NONE,
    REASON_NOT_APPLIED, REASON_NOT_UNDERSTOOD,
)
from crucible._native.wire.parsing cimport COMPLETE, INVALID, PARTIAL, Parsed
from crucible._native.wire.protocol cimport ASIDE, BEGAN, ENDED, TUNNEL, UNPAIRED
from crucible._native.wire.redis.calls cimport Call, has_quote, has_word, number_at, read_call
from crucible._native.wire.redis.commands cimport (
    ADDS_TO_STREAM, BLOCKS, COMMITS, DISCARDS, LOGS_IN, OPENS_TRANSACTION, PLAIN, POPS_AT_RANDOM, READS_STREAM, RESETS,
    SELECTS_DATABASE, SETS_OPTION, SETS_PROTOCOL, SETS_REPLY_MODE, STREAMS_FOR_EVER, SUBSCRIBES, TRACKS_KEYS, UNWATCHES,
    WATCHES, Command, Role, add_keys,
)
from crucible._native.wire.redis.notes cimport (
    ARGUMENT, ASKS_FOR_SETTING, COMMAND_BITS, IS_OPEN, IS_TRANSACTION, IS_UNKNOWN, MAY_BLOCK, REPLIES_OWED, ROLE_BITS,
    ROLE_SHIFT,
)
from crucible._native.wire.redis.resp cimport scan_value
from crucible._native.wire.redis.settings cimport ask_for

cdef enum:
    MAX_HELD_BYTES = 8192  # a longer command is classified by its start, and streamed


cdef Reason reason_to_skip(const Command* command, const Call* call) noexcept nogil:
    if command.skip != REASON_NONE or command.role == PLAIN:
        return command.skip
    if call.is_quoted and (command.role == POPS_AT_RANDOM or command.role == ADDS_TO_STREAM):
        return REASON_NOT_UNDERSTOOD  # Its copy would have to be rewritten from its words.
    if command.role == READS_STREAM and has_word(call, 3, literal("$")):
        return REASON_NONDETERMINISTIC
    return REASON_NONE


cdef int begin(Requests* state, const Command* command, const Call* call, Unit* unit) noexcept nogil:
    unit.counts[<int>REPLIES_OWED] = 1
    unit.access = command.access
    unit.skip = reason_to_skip(command, call)
    unit.repeatable = command.access == ACCESS_READ
    if command.access == ACCESS_WRITE or unit.skip == REASON_NONE:
        add_keys(command, call, unit)
    if command.role == BLOCKS or (command.role == READS_STREAM and has_word(call, 1, literal("block"))):
        unit.note |= MAY_BLOCK
        unit.open_ended = True
        unit.restartable = unit.skip == REASON_NONE
    if command.role < OPENS_TRANSACTION:
        return BEGAN
    if call.is_quoted or command.role == STREAMS_FOR_EVER:
        return BEGAN | UNPAIRED
    if command.role == SETS_REPLY_MODE and not has_word(call, 2, literal("on")):
        return BEGAN | UNPAIRED
    if command.role == SELECTS_DATABASE or command.role == SETS_PROTOCOL:
        unit.counts[<int>ARGUMENT] = number_at(call, 1)
    elif command.role == SUBSCRIBES:
        unit.counts[<int>REPLIES_OWED] = max(call.word_count - 1, <size_t>1)
        unit.counts[<int>ARGUMENT] = call.word_count == 1
    elif command.role == OPENS_TRANSACTION and call.word_count == 1:
        state.in_transaction = unit.undecided = unit.open_ended = True
        state.transaction_refused = state.transaction_writes = state.transaction_reads = False
        state.transaction_skip = unit.skip = REASON_NONE
        unit.note |= IS_TRANSACTION | IS_OPEN
        unit.access = ACCESS_WRITE
    return BEGAN


cdef void end_transaction(Requests* state, Unit* unit, bint commits) noexcept nogil:
    state.in_transaction = unit.open_ended = False
    state.settings.is_watching &= state.transaction_refused
    unit.note &= ~IS_OPEN
    unit.access = ACCESS_WRITE if state.transaction_writes and (commits or state.transaction_refused) else ACCESS_READ
    unit.repeatable = unit.access == ACCESS_READ
    if unit.skip != REASON_NONE:
        return
    if not commits:
        unit.skip = REASON_NOT_APPLIED
    elif state.transaction_writes or state.transaction_reads:
        unit.skip = state.transaction_skip
    else:
        unit.skip = REASON_ADMINISTRATIVE


cdef int add_to_transaction(
    Requests* state, size_t index, const Command* command, const Call* call, Unit* unit
) noexcept nogil:
    cdef Reason reason = reason_to_skip(command, call)
    cdef bint is_bare = call.word_count == 1
    cdef bint writes = command.access == ACCESS_WRITE
    unit.counts[<int>REPLIES_OWED] += 1
    if writes or reason == REASON_NONE:
        add_keys(command, call, unit)
    state.transaction_writes |= writes
    state.transaction_reads |= reason == REASON_NONE
    # A command that is never copied and changes no data gives way to a placeholder. Any other keeps the whole back.
    if reason != REASON_NONE and (reason != command.skip or reason == REASON_EXCLUDED or writes):
        state.transaction_skip = reason
    if command.role == RESETS and is_bare:
        unit.note = unit.note & ~(COMMAND_BITS | ROLE_BITS) | index | <int>RESETS << ROLE_SHIFT
    if state.transaction_refused or command.role == COMMITS or (is_bare and command.role in (DISCARDS, RESETS)):
        end_transaction(state, unit, command.role == COMMITS)
    # Whether such a change to the session took effect is buried in the reply to EXEC.
    return UNPAIRED if command.role > RESETS else 0


cdef void follow_session(Requests* state, Role role, const Call* call, bint is_whole, Unit* unit) noexcept nogil:
    """Notes what a command asks to change about the session, before it is added to its unit."""
    if role == WATCHES:
        state.settings.is_watching = True
    elif role == UNWATCHES or role == RESETS:
        state.settings.is_watching &= state.in_transaction or call.word_count > 1
    elif role not in (TRACKS_KEYS, LOGS_IN, SETS_OPTION, SETS_PROTOCOL):
        pass
    elif state.in_transaction or not is_whole or (call.is_quoted and role != LOGS_IN):
        state.settings.is_lost = True
    elif role == TRACKS_KEYS:
        unit.counts[<int>ARGUMENT] = call.known_count < 3 or not equal_folded(call.words[2], literal("off"))
    elif ask_for(&state.settings, role, call):
        unit.note |= ASKS_FOR_SETTING


cdef int lose_track(Unit* unit, bint is_new) noexcept nogil:
    unit.access = ACCESS_WRITE
    unit.skip = REASON_NOT_UNDERSTOOD
    return BEGAN | TUNNEL if is_new else TUNNEL


cdef int follow_requests(CommandTable table, Requests* state, Span* input, Unit* unit) noexcept nogil:
    cdef Call call
    cdef Parsed parsed
    cdef size_t index
    cdef int found = 0
    if state.streaming.values == 0 and state.streaming.blob_bytes == 0:
        parsed = read_call(input[0], &call)
        if parsed == PARTIAL and (call.is_inline or input.size + call.awaited_bytes < MAX_HELD_BYTES):
            return 0
        if parsed == COMPLETE and call.word_count == 0:
            skip(input, call.text.size)
            return ASIDE
        if parsed == INVALID or call.known_count == 0:
            return lose_track(unit, not state.in_transaction)
        index = table.index_of(&call)
        if call.is_quoted and has_quote(call.words[table.commands[index].has_subcommands and call.known_count > 1]):
            return lose_track(unit, not state.in_transaction)
        if index == 0:
            unit.note |= IS_UNKNOWN
        elif table.commands[index].role >= WATCHES:
            follow_session(state, table.commands[index].role, &call, parsed == COMPLETE, unit)
        if state.in_transaction:
            found = add_to_transaction(state, index, &table.commands[index], &call, unit)
        else:
            unit.note |= index | <int>table.commands[index].role << ROLE_SHIFT
            found = begin(state, &table.commands[index], &call, unit)
        if parsed == COMPLETE:
            skip(input, call.text.size)
            return found if state.in_transaction else found | ENDED
        unit.restartable = False
    parsed = scan_value(&state.streaming, input)
    if parsed == INVALID:
        return found | lose_track(unit, False)
    return found | ENDED if parsed == COMPLETE and not state.in_transaction else found
