"""The canonical digest of a value under the rules.

A value is absorbed as words of which no sequence is a prefix of another. The members of a map and the elements of an
unordered collection are digested apart and added, which forgets their order and still counts duplicates. All state is
in the caller's workspace, which is marked undecided if memory runs out.
"""
from libc.stdint cimport uint64_t

from crucible._native.core.digest cimport hasher_finish, hasher_start, hasher_word
from crucible._native.core.span cimport load_word
from crucible._native.wire.fields.arena cimport Mark
from crucible._native.wire.fields.names cimport NameTable, Slot, claim_slot, name_table
from crucible._native.wire.fields.rules cimport any_element_scope, element_scope, is_ignored, is_unordered, member_scope
from crucible._native.wire.fields.tolerance cimport estimate
from crucible._native.wire.fields.tree cimport FIELD_LIST, FIELD_MAP, FIELD_NUMBER, after, is_scalar, text_of, type_of
from crucible._native.wire.fields.words cimport load_short
from crucible._native.wire.fields.workspace cimport charge

# The low four bits of a value's first word hold its FieldType, or one of these.
cdef enum:
    TAG_IGNORED = 13
    TAG_TOLERATED = 14
    TAG_REPEATED_NAME = 15
    SIZE_FOLLOWS = 0x80  # the rest of the word is a size, not the bytes of a short scalar


cdef struct Walk:
    Workspace* space
    Estimate* numbers  # where numbers with a tolerance go; NULL to digest them like the rest


cdef inline void absorb_scalar(Hasher* hasher, const Node* scalar) noexcept nogil:
    cdef uint64_t size = scalar.size
    cdef size_t index
    if size < 8:
        hasher_word(hasher, load_short(text_of(scalar)) << 8 | size << 4 | type_of(scalar))
        return
    hasher_word(hasher, size << 8 | SIZE_FOLLOWS | type_of(scalar))
    for index in range((size - 1) >> 3):
        hasher_word(hasher, load_word(scalar.data + 8 * index))
    hasher_word(hasher, load_word(scalar.data + size - 8))


cdef inline const Node* absorb(Walk* walk, Hasher* hasher, const Node* node, Scope scope) noexcept nogil:
    """Returns the node after this one."""
    if is_scalar(node) and scope.tolerance == NULL and not is_ignored(scope):
        charge(walk.space, node)
        absorb_scalar(hasher, node)
        return node + 1
    # By value, so that the caller's hasher stays in registers.
    hasher[0] = absorbed(walk, hasher[0], node, scope)
    return after(node)


cdef Hasher absorbed(Walk* walk, Hasher hasher, const Node* node, Scope scope) noexcept nogil:
    cdef Digest total
    if is_ignored(scope):
        walk.space.work += 1
        hasher_word(&hasher, TAG_IGNORED)
    elif is_scalar(node):
        charge(walk.space, node)
        if walk.numbers != NULL and scope.tolerance != NULL and type_of(node) == FIELD_NUMBER:
            hasher_word(&hasher, TAG_TOLERATED)
            add_estimate(walk.numbers, estimate(scope.tolerance, text_of(node)), hasher.v0)
        else:
            absorb_scalar(&hasher, node)
    elif type_of(node) == FIELD_LIST and not is_unordered(scope):
        return absorbed_in_order(walk, hasher, node, scope)
    else:
        total = sum_of_members(walk, node, scope) if type_of(node) == FIELD_MAP else sum_of_elements(walk, node, scope)
        walk.space.work += 1
        hasher_word(&hasher, type_of(node))
        hasher_word(&hasher, total.low)
        hasher_word(&hasher, total.high)
    return hasher


cdef inline void add_estimate(Estimate* total, Estimate number, uint64_t place) noexcept nogil:
    # The weight depends on the number's place, so that [1, 2] and [2, 1], or shares of a whole, lie apart.
    cdef double weight = 1 + <double>(place * 0x9e3779b97f4a7c15ULL >> 48) / 4096
    total.value += weight * number.value
    total.reach += weight * number.reach


cdef inline void add_finished(Digest* total, Hasher* hasher) noexcept nogil:
    cdef Digest digest = hasher_finish(hasher, 0, 0)
    total.low += digest.low
    total.high += digest.high


cdef Hasher absorbed_in_order(Walk* walk, Hasher start, const Node* container, Scope scope) noexcept nogil:
    cdef Hasher hasher = start
    cdef const Node* element = container + 1
    cdef size_t index
    walk.space.work += 1
    hasher_word(&hasher, <uint64_t>container.size << 8 | SIZE_FOLLOWS | FIELD_LIST)
    for index in range(container.size):
        element = absorb(walk, &hasher, element, element_scope(scope, index))
    return hasher


cdef Digest sum_of_elements(Walk* walk, const Node* container, Scope scope) noexcept nogil:
    cdef Digest total = Digest(0, 0)
    cdef const Node* element = container + 1
    cdef Hasher hasher
    scope = any_element_scope(scope)
    while element != after(container):
        hasher_start(&hasher, walk.space.key)
        element = absorb(walk, &hasher, element, scope)
        add_finished(&total, &hasher)
    return total


cdef Digest sum_of_members(Walk* walk, const Node* map, Scope scope) noexcept nogil:
    cdef Digest total = Digest(0, 0)
    cdef Mark mark = walk.space.scratch.top
    cdef NameTable seen = name_table(walk.space, map)
    cdef const Node* name = map + 1
    cdef const Node* end = after(map)
    cdef Hasher hasher
    cdef Scope inner
    cdef Slot* slot
    if seen.slots == NULL:
        return total
    while name != end:
        charge(walk.space, name)
        inner = member_scope(scope, text_of(name))
        if not is_ignored(inner):
            hasher_start(&hasher, walk.space.key)
            # Readers disagree on which of two members with one name wins, so their order counts.
            slot = claim_slot(&seen, name)
            if slot.value:
                hasher_word(&hasher, <uint64_t>slot.value << 8 | TAG_REPEATED_NAME)
            slot.value += 1
            absorb_scalar(&hasher, name)
            absorb(walk, &hasher, name + 1, inner)
            add_finished(&total, &hasher)
        name = after(name + 1)
    walk.space.scratch.top = mark
    return total


cdef void hash_document(Workspace* space, Hasher* hasher, const Node* root, Scope scope) noexcept nogil:
    """Tolerances play no part: nearness is not transitive, so no digest can express it."""
    cdef Walk walk = Walk(space, NULL)
    hasher[0] = absorbed(&walk, hasher[0], root, scope)


cdef Outline outline_of(Workspace* space, const Node* node, Scope scope) noexcept nogil:
    cdef Outline outline = Outline(Digest(0, 0), Estimate(0, 0))
    cdef Walk walk = Walk(space, &outline.numbers)
    cdef Hasher hasher
    hasher_start(&hasher, space.key)
    hasher = absorbed(&walk, hasher, node, scope)
    add_finished(&outline.digest, &hasher)
    return outline


cdef Outline outline_of_elements(Workspace* space, const Node* container, Scope scope) noexcept nogil:
    """Of a list or set, taken as unordered whatever the rules say."""
    cdef Outline outline = Outline(Digest(0, 0), Estimate(0, 0))
    cdef Walk walk = Walk(space, &outline.numbers)
    outline.digest = sum_of_elements(&walk, container, scope)
    return outline
