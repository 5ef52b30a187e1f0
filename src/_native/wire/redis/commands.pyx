"""What is known about each command. The table never changes once built, so any thread may look in it."""
cimport cython
from libc.stdint cimport int64_t, uint32_t

from crucible._native.core.memory cimport allocate_zeroed, release
from crucible._native.core.span cimport equal_folded, literal, span, span_of, take, take_until
from crucible._native.core.vocabulary cimport ACCESS_WRITE
from crucible._native.wire.protocol cimport MAX_RESOURCES, resource_hash
from crucible._native.wire.redis.calls cimport next_call, number_at

cdef enum:
    MAX_COMMANDS = 16384
    MAX_NAME_BYTES = 128
    MAX_HASHED_KEY_BYTES = 256


cdef inline uint32_t hash_folded(uint32_t hashed, Span word) noexcept nogil:
    cdef size_t index
    for index in range(min(word.size, <size_t>MAX_NAME_BYTES)):
        hashed = (hashed + (word.data[index] | 0x20)) * 0x9e3779b1u
    return hashed


cdef inline bint is_named(Span full_name, Span name, Span subcommand) noexcept nogil:
    if subcommand.size == 0:
        return equal_folded(full_name, name)
    if full_name.size != name.size + 1 + subcommand.size or not equal_folded(take(&full_name, name.size), name):
        return False
    return take(&full_name, 1).data[0] == c' ' and equal_folded(full_name, subcommand)


@cython.final
cdef class CommandTable:
    def __cinit__(self, entries):
        """Each entry has the attributes of a Command. A subcommand's name is its parent's, a space, and its own."""
        cdef Command* command
        cdef Span parent, subcommand
        if len(entries) >= MAX_COMMANDS:
            raise ValueError(f"a server has fewer than {MAX_COMMANDS} commands")
        self.slot_mask = (4 << len(entries).bit_length()) - 1
        self.commands = <Command*>allocate_zeroed((len(entries) + 1) * sizeof(Command))
        self.slots = <uint16_t*>allocate_zeroed((self.slot_mask + 1) * sizeof(uint16_t))
        if self.commands == NULL or self.slots == NULL:
            raise MemoryError
        self.commands[0].access = ACCESS_WRITE
        self.owners = [entry.name.encode() for entry in entries]
        parents = {entry.name.partition(" ")[0] for entry in entries if " " in entry.name}
        for index, entry in enumerate(entries):
            command = &self.commands[index + 1]
            command[0] = Command(
                span_of(self.owners[index]), entry.access, entry.skip, entry.role, entry.shape, entry.first_key,
                entry.last_key, max(entry.key_step, 1), entry.key_count_at, entry.name in parents,
            )
            subcommand = command.name
            parent = take_until(&subcommand, c' ')
            self.slot_of(parent, subcommand)[0] = index + 1

    def __dealloc__(self):
        release(self.commands)
        release(self.slots)

    cdef uint16_t* slot_of(self, Span name, Span subcommand) noexcept nogil:
        """The slot that holds the command, or the empty one where it belongs."""
        cdef size_t at = hash_folded(hash_folded(0, name), subcommand) >> 16 & self.slot_mask
        while self.slots[at] and not is_named(self.commands[self.slots[at]].name, name, subcommand):
            at = (at + 1) & self.slot_mask
        return &self.slots[at]

    cdef size_t index_of(self, const Call* call) noexcept nogil:
        cdef size_t index = self.slot_of(call.words[0], span(NULL, 0))[0]
        if self.commands[index].has_subcommands and call.known_count > 1:
            return self.slot_of(call.words[0], call.words[1])[0] or index
        return index

    cdef const Command* next_queued(self, Span* transaction, Call* call) noexcept nogil:
        """The next command of a captured transaction that has a place in its results, or NULL."""
        cdef const Command* command
        while next_call(transaction, call):
            command = &self.commands[self.index_of(call)]
            if command.role not in (OPENS_TRANSACTION, WATCHES, COMMITS):
                return command
        return NULL


cdef void add_range(const Call* call, int64_t first, int64_t last, int64_t step, Unit* unit) noexcept nogil:
    cdef uint16_t hashed
    cdef size_t known
    cdef Span key
    last = min(last, <int64_t>call.word_count - 1)
    while first <= last and not unit.touches_everything:
        if first >= <int64_t>call.known_count:
            unit.touches_everything = True
            return
        key = call.words[first]
        hashed = resource_hash(key.size, take(&key, MAX_HASHED_KEY_BYTES))
        known = 0
        while known < unit.resource_count and unit.resources[known] != hashed:
            known += 1
        if known == MAX_RESOURCES:
            unit.touches_everything = True
        elif known == unit.resource_count:
            unit.resources[known] = hashed
            unit.dependency_count = unit.resource_count = known + 1
        first += step


cdef void add_streams(const Call* call, Unit* unit) noexcept nogil:
    """STREAMS is followed by the keys, and then by an id for each."""
    cdef size_t at = 1
    while at < call.known_count and not equal_folded(call.words[at], literal("streams")):
        at += 3 if equal_folded(call.words[at], literal("group")) else 1
    if call.is_quoted or at >= call.known_count:
        unit.touches_everything = True
    else:
        add_range(call, at + 1, at + (call.word_count - at) // 2, 1, unit)


cdef void add_keys(const Command* command, const Call* call, Unit* unit) noexcept nogil:
    """A command that names no key, such as KEYS or a script that declares none, may touch any."""
    if command.role == READS_STREAM:
        add_streams(call, unit)
        return
    cdef int64_t last = command.last_key if command.last_key >= 0 else call.word_count + command.last_key
    cdef int64_t counted = number_at(call, command.key_count_at) if command.key_count_at else 0
    if call.is_quoted or counted < 0 or (command.first_key == 0 and counted == 0):
        unit.touches_everything = True
    if command.first_key:
        add_range(call, command.first_key, last, command.key_step, unit)
    add_range(call, command.key_count_at + 1, command.key_count_at + counted, 1, unit)
