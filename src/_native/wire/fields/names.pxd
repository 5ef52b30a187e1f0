# A hash table over the member names of one map, in a workspace's scratch memory.
# The hash is seeded from the secret key, so a peer cannot choose names that collide.
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memset

from crucible._native.core.digest cimport Key
from crucible._native.core.span cimport load_word
from crucible._native.libs.compiler cimport leading_zeros
from crucible._native.wire.fields.arena cimport arena_take
from crucible._native.wire.fields.tree cimport Node, same_scalar, text_of
from crucible._native.wire.fields.words cimport load_short
from crucible._native.wire.fields.workspace cimport Workspace


cdef extern from * nogil:
    ctypedef unsigned long long uint128_t "unsigned __int128"


cdef struct Slot:
    uint32_t name  # its distance from the map's node; 0 in an empty slot
    uint32_t value  # the user's, at first 0


cdef struct NameTable:
    const Node* map
    Slot* slots  # NULL when memory has run out
    size_t mask
    Key seed


cdef inline NameTable name_table(Workspace* space, const Node* map) noexcept nogil:
    # A map has two children for each member, so the table is at most a quarter to a half full.
    cdef size_t count = 2ULL << (63 - leading_zeros(map.size | 8))
    cdef Slot* slots = <Slot*>arena_take(&space.scratch, count * sizeof(Slot))
    if slots == NULL:
        space.undecided = True
    else:
        memset(slots, 0, count * sizeof(Slot))
    return NameTable(
        map, slots, count - 1, Key(space.key.low ^ 0x9e3779b97f4a7c15ULL, space.key.high ^ 0xc2b2ae3d27d4eb4fULL)
    )


cdef inline uint64_t mix(uint64_t left, uint64_t right) noexcept nogil:
    cdef uint128_t product = <uint128_t>left * right
    return <uint64_t>product ^ <uint64_t>(product >> 64)


cdef inline uint64_t hash_name(Key seed, const Node* name) noexcept nogil:
    cdef uint64_t state = seed.high + name.size
    cdef size_t index, size = name.size
    if size < 8:
        state = mix(load_short(text_of(name)) ^ seed.low, state)
    else:
        for index in range((size - 1) >> 3):
            state = mix(load_word(name.data + 8 * index) ^ seed.low, state) ^ seed.high
        state = mix(load_word(name.data + size - 8) ^ seed.low, state)
    # A fixed last step, so that an unlucky seed does not bunch similar names.
    return state * 0x9e3779b97f4a7c15ULL >> 32


cdef inline Slot* find_slot(const NameTable* table, const Node* name) noexcept nogil:
    """The slot of a name from any tree, or else an empty one."""
    cdef size_t index = hash_name(table.seed, name) & table.mask
    while table.slots[index].name and not same_scalar(table.map + table.slots[index].name, name):
        index = (index + 1) & table.mask
    return table.slots + index


cdef inline Slot* claim_slot(const NameTable* table, const Node* name) noexcept nogil:
    """The slot of one of the map's own names."""
    cdef Slot* slot = find_slot(table, name)
    slot.name = name - table.map
    return slot
