"""Walks two documents side by side, and says where they differ under the rules.

It reports only what is certain: when work or memory runs out, the workspace is marked undecided instead. Recursion is
bounded by the tree's MAX_DEPTH. All state is on the stack or in the caller's workspace and findings.
"""
from libc.stdint cimport SIZE_MAX, uint32_t

from crucible._native.core.digest cimport same_digest
from crucible._native.core.vocabulary cimport (
    KIND_EXTRA, KIND_LENGTH, KIND_MISSING, KIND_ORDER, KIND_TYPE, KIND_VALUE, Kind,
)
from crucible._native.wire.fields.arena cimport Mark, arena_take
from crucible._native.wire.fields.findings cimport MAX_FINDINGS, record_field
from crucible._native.wire.fields.hashing cimport Outline, outline_of_elements
from crucible._native.wire.fields.names cimport NameTable, Slot, claim_slot, find_slot, name_table
from crucible._native.wire.fields.pairing cimport UNPAIRED, Pairing, proves_unpairable, start_pairing
from crucible._native.wire.fields.rules cimport (
    any_element_scope, element_scope, is_ignored, is_unordered, member_scope, no_rules,
)
from crucible._native.wire.fields.tolerance cimport within_tolerance
from crucible._native.wire.fields.tree cimport (
    FIELD_MAP, FIELD_NUMBER, FIELD_SET, MAX_DEPTH, after, is_scalar, same_scalar, text_of, type_of,
)
from crucible._native.wire.fields.workspace cimport can_decide, can_explain, charge

cdef enum:
    TOLERANCE_WORK = 8
    EXPLAINED_ELEMENTS = 4  # of those in an unordered collection that have no partner


cdef struct Walk:
    Workspace* space
    Findings* findings  # NULL in a walk that only counts
    const Node** trail  # see `record_field`
    size_t depth
    size_t differences
    size_t enough  # differences at which to stop


cdef struct Member:
    const Node* name  # NULL once it has been compared
    uint32_t next_namesake  # 1 + the index of the next member with this name, or 0


cdef void compare_documents(
    Workspace* space, Findings* findings, const Node* served, const Node* contender, Scope scope
) noexcept nogil:
    cdef const Node* trail[MAX_DEPTH]
    cdef Walk walk = Walk(space, findings, &trail[0], 0, 0, SIZE_MAX)
    compare_values(&walk, served, contender, scope)


cdef bint same_document(Workspace* space, const Node* served, const Node* contender) noexcept nogil:
    """Without rules."""
    return equivalent(space, served, contender, no_rules())


cdef size_t count_differences(
    Workspace* space, const Node* served, const Node* contender, Scope scope, size_t enough
) noexcept nogil:
    cdef Walk walk = Walk(space, NULL, NULL, 0, 0, enough)
    compare_values(&walk, served, contender, scope)
    return walk.differences


cdef bint equivalent(Workspace* space, const Node* served, const Node* contender, Scope scope) noexcept nogil:
    return count_differences(space, served, contender, scope, 1) == 0


cdef void report(Walk* walk, Kind kind) noexcept nogil:
    walk.differences += 1
    if walk.findings != NULL:
        record_field(walk.findings, kind, walk.trail, walk.depth)
        walk.enough = 0 if walk.findings.count == MAX_FINDINGS else SIZE_MAX


cdef inline bint has_enough(const Walk* walk) noexcept nogil:
    return walk.differences >= walk.enough


cdef inline void descend(Walk* walk, const Node* name) noexcept nogil:
    if walk.findings != NULL:
        walk.trail[walk.depth] = name
    walk.depth += 1


cdef void report_child(Walk* walk, const Node* name, Kind kind) noexcept nogil:
    descend(walk, name)
    report(walk, kind)
    walk.depth -= 1


cdef inline void note_hidden(Walk* walk) noexcept nogil:
    if walk.findings != NULL:
        walk.findings.hidden = True


cdef void note_if_hidden(Walk* walk, const Node* served, const Node* contender) noexcept nogil:
    """Of two values that the rules have let pass."""
    if walk.findings != NULL and not walk.findings.hidden:
        walk.findings.hidden = not same_document(walk.space, served, contender)


cdef inline bint plainly_same(Walk* walk, const Node* served, const Node* contender) noexcept nogil:
    """The common case, which needs neither the rules nor the path."""
    if not is_scalar(served):
        return False
    charge(walk.space, served)
    return same_scalar(served, contender)


cdef void compare_values(Walk* walk, const Node* served, const Node* contender, Scope scope) noexcept nogil:
    walk.space.work += 1
    if is_ignored(scope):
        note_if_hidden(walk, served, contender)
    elif type_of(served) != type_of(contender):
        report(walk, KIND_TYPE)
    elif is_scalar(served):
        compare_scalars(walk, served, contender, scope)
    elif type_of(served) == FIELD_MAP:
        compare_maps(walk, served, contender, scope)
    elif served.size != contender.size:
        # Elements that have slid out of step would differ everywhere, and say nothing more.
        report(walk, KIND_LENGTH)
    elif type_of(served) == FIELD_SET or is_unordered(scope):
        compare_unordered(walk, served, contender, scope)
    else:
        compare_in_order(walk, served, contender, scope)


cdef void compare_child(
    Walk* walk, const Node* name, const Node* served, const Node* contender, Scope scope
) noexcept nogil:
    descend(walk, name)
    compare_values(walk, served, contender, scope)
    walk.depth -= 1


cdef void compare_scalars(Walk* walk, const Node* served, const Node* contender, Scope scope) noexcept nogil:
    if plainly_same(walk, served, contender):
        return
    if scope.tolerance != NULL and type_of(served) == FIELD_NUMBER:
        walk.space.work += TOLERANCE_WORK + (served.size + <size_t>contender.size) // 4
        if within_tolerance(scope.tolerance, text_of(served), text_of(contender)):
            note_hidden(walk)
            return
    report(walk, KIND_VALUE)


cdef inline void compare_members(Walk* walk, const Node* left, const Node* right, Scope scope) noexcept nogil:
    if not plainly_same(walk, left + 1, right + 1):
        compare_child(walk, left, left + 1, right + 1, member_scope(scope, text_of(left)))


cdef void report_lone_member(Walk* walk, const Node* name, Kind kind, Scope scope) noexcept nogil:
    if is_ignored(member_scope(scope, text_of(name))):
        note_hidden(walk)
    else:
        report_child(walk, name, kind)


cdef void compare_maps(Walk* walk, const Node* served, const Node* contender, Scope scope) noexcept nogil:
    cdef const Node* left = served + 1
    cdef const Node* right = contender + 1
    cdef Mark mark
    while left != after(served) and right != after(contender) and plainly_same(walk, left, right):
        compare_members(walk, left, right, scope)
        if has_enough(walk):
            return
        left = after(left + 1)
        right = after(right + 1)
    if left != after(served) or right != after(contender):
        mark = walk.space.scratch.top
        compare_by_name(walk, served, left, contender, right, scope)
        walk.space.scratch.top = mark


cdef void compare_by_name(
    Walk* walk, const Node* served, const Node* left, const Node* contender, const Node* right, Scope scope
) noexcept nogil:
    """The members from `left` and `right` on. Those that share a name are paired in their order."""
    cdef NameTable table = name_table(walk.space, contender)
    cdef Member* members = <Member*>arena_take(&walk.space.scratch, contender.size // 2 * sizeof(Member))
    cdef Member* member
    cdef Slot* slot
    cdef size_t index, count = 0
    if table.slots == NULL or members == NULL:
        walk.space.undecided = True
        return
    while right != after(contender):
        charge(walk.space, right)
        members[count].name = right
        count += 1
        right = after(right + 1)
    for index in range(count, 0, -1):
        slot = claim_slot(&table, members[index - 1].name)
        members[index - 1].next_namesake = slot.value
        slot.value = index
    while left != after(served) and not has_enough(walk):
        charge(walk.space, left)
        slot = find_slot(&table, left)
        if slot.value:
            member = members + slot.value - 1
            slot.value = member.next_namesake
            compare_members(walk, left, member.name, scope)
            member.name = NULL
        else:
            report_lone_member(walk, left, KIND_MISSING, scope)
        left = after(left + 1)
    for index in range(count):
        if members[index].name != NULL and not has_enough(walk):
            report_lone_member(walk, members[index].name, KIND_EXTRA, scope)


cdef void compare_in_order(Walk* walk, const Node* served, const Node* contender, Scope scope) noexcept nogil:
    cdef const Node* left = served + 1
    cdef const Node* right = contender + 1
    cdef size_t index, before, displaced = 0
    cdef size_t findings_before = 0 if walk.findings == NULL else walk.findings.count
    for index in range(served.size):
        if not plainly_same(walk, left, right):
            before = walk.differences
            compare_child(walk, NULL, left, right, element_scope(scope, index))
            displaced += walk.differences != before
            if has_enough(walk):
                displaced += served.size - 1 - index
                break
        left = after(left)
        right = after(right)
    if displaced >= 2 and walk.findings != NULL and can_explain(walk.space):
        if same_elements(walk.space, served, contender, scope):
            walk.findings.count = findings_before
            report(walk, KIND_ORDER)


cdef bint same_elements(Workspace* space, const Node* served, const Node* contender, Scope scope) noexcept nogil:
    cdef Walk walk = Walk(space, NULL, NULL, 0, 0, 1)
    compare_unordered(&walk, served, contender, scope)
    return walk.differences == 0 and not space.undecided


cdef void compare_unordered(Walk* walk, const Node* served, const Node* contender, Scope scope) noexcept nogil:
    cdef Workspace* space = walk.space
    if served.size == 1:
        compare_child(walk, NULL, served + 1, contender + 1, any_element_scope(scope))
        return
    if not can_decide(space):
        return
    cdef Outline left = outline_of_elements(space, served, scope)
    cdef Outline right = outline_of_elements(space, contender, scope)
    if space.undecided:
        return
    cdef bint differ = not same_digest(left.digest, right.digest)
    cdef bint explain = walk.findings != NULL and can_explain(space)
    cdef size_t before = walk.differences
    cdef Mark mark = space.scratch.top
    cdef Pairing pairing
    if explain if differ else left.numbers.reach != 0:
        pairing.space = space
        pairing.scope = any_element_scope(scope)
        pairing.equivalent = equivalent
        if not start_pairing(&pairing, served, contender):
            space.undecided = not differ
        elif proves_unpairable(&pairing, explain):
            differ = True
            if explain:
                explain_unpaired(walk, &pairing)
        space.scratch.top = mark
    if not differ:
        note_if_hidden(walk, served, contender)
    elif walk.differences == before:
        report_child(walk, NULL, KIND_VALUE)


cdef void explain_unpaired(Walk* walk, Pairing* pairing) noexcept nogil:
    """Compares the first few served elements that have no partner with the most similar of the contender's."""
    cdef size_t index, closest, explained = 0
    for index in range(pairing.count):
        if pairing.served[index].partner != UNPAIRED:
            continue
        closest = closest_unpaired(pairing, pairing.served[index].node)
        if closest == UNPAIRED:
            return
        pairing.contender[closest].partner = index
        compare_child(walk, NULL, pairing.served[index].node, pairing.contender[closest].node, pairing.scope)
        explained += 1
        if explained == EXPLAINED_ELEMENTS or has_enough(walk):
            return


cdef size_t closest_unpaired(Pairing* pairing, const Node* served) noexcept nogil:
    """UNPAIRED if there was not enough work left to tell."""
    cdef size_t index, differences, fewest = SIZE_MAX, closest = UNPAIRED
    for index in range(pairing.count):
        if pairing.contender[index].partner != UNPAIRED:
            continue
        if not can_explain(pairing.space):
            return UNPAIRED
        differences = count_differences(pairing.space, served, pairing.contender[index].node, pairing.scope, fewest)
        if differences < fewest:
            fewest = differences
            closest = index
    return closest
