"""Pairs off the elements of two unordered collections of one size.

Nearness is not transitive: with a tolerance of 1, [1, 2] matches [2, 3] only if the two 2s are not paired. So this
is bipartite matching. Sorting by outline makes a greedy pass right nearly always, and a search for augmenting paths
repairs the rest. Memory comes from the workspace's scratch, which the caller gives back.
"""
from libc.stdlib cimport qsort

from crucible._native.wire.fields.arena cimport arena_take
from crucible._native.wire.fields.hashing cimport Outline, outline_of
from crucible._native.wire.fields.tree cimport after
from crucible._native.wire.fields.workspace cimport can_decide, can_explain


cdef int by_outline(const void* first, const void* second) noexcept nogil:
    cdef const Element* left = <const Element*>first
    cdef const Element* right = <const Element*>second
    if left.shape != right.shape:
        return -1 if left.shape < right.shape else 1
    if left.numbers.value != right.numbers.value:
        return -1 if left.numbers.value < right.numbers.value else 1
    return -1 if left.node < right.node else 1


cdef Element* sorted_elements(Pairing* pairing, const Node* container) noexcept nogil:
    cdef Element* elements = <Element*>arena_take(&pairing.space.scratch, pairing.count * sizeof(Element))
    cdef const Node* node = container + 1
    cdef Outline outline
    cdef size_t index
    if elements == NULL:
        return NULL
    for index in range(pairing.count):
        outline = outline_of(pairing.space, node, pairing.scope)
        elements[index] = Element(node, outline.digest.low, outline.numbers, UNPAIRED, UNPAIRED, 0, 0, 0)
        node = after(node)
    qsort(elements, pairing.count, sizeof(Element), by_outline)
    return elements


cdef inline int position(const Element* candidate, const Element* served) noexcept nogil:
    """Whether `candidate` sorts before (-1), among (0) or after (1) those that could be equivalent to `served`."""
    if candidate.shape != served.shape:
        return -1 if candidate.shape < served.shape else 1
    if candidate.numbers.value < served.numbers.value - served.numbers.reach:
        return -1
    return candidate.numbers.value > served.numbers.value + served.numbers.reach


cdef inline bint fits(Pairing* pairing, const Element* candidate, const Element* served) noexcept nogil:
    if served.numbers.reach == 0:
        return True
    return pairing.equivalent(pairing.space, served.node, candidate.node, pairing.scope)


cdef void pair_greedily(Pairing* pairing) noexcept nogil:
    cdef size_t index, candidate = 0
    cdef Element* served
    for index in range(pairing.count):
        served = pairing.served + index
        while candidate < pairing.count and position(pairing.contender + candidate, served) < 0:
            candidate += 1
        if candidate == pairing.count or not can_decide(pairing.space):
            return
        if position(pairing.contender + candidate, served) == 0:
            if fits(pairing, pairing.contender + candidate, served):
                served.partner = candidate
                pairing.contender[candidate].partner = index
            else:
                served.refused = candidate
            candidate += 1


cdef bint start_pairing(Pairing* pairing, const Node* served, const Node* contender) noexcept nogil:
    """Makes the easy pairs, given the first three fields. False if the elements do not fit in memory."""
    pairing.count = served.size
    pairing.search = 1
    if pairing.count > MAX_PAIRED:
        return False
    pairing.served = sorted_elements(pairing, served)
    pairing.contender = sorted_elements(pairing, contender)
    pairing.queue = <uint32_t*>arena_take(&pairing.space.scratch, pairing.count * sizeof(uint32_t))
    if pairing.served == NULL or pairing.contender == NULL or pairing.queue == NULL:
        return False
    pair_greedily(pairing)
    return True


cdef size_t first_candidate(const Pairing* pairing, const Element* served) noexcept nogil:
    cdef size_t middle, low = 0, high = pairing.count
    while low < high:
        middle = (low + high) // 2
        if position(pairing.contender + middle, served) < 0:
            low = middle + 1
        else:
            high = middle
    return low


cdef size_t next_unreached(Pairing* pairing, size_t start) noexcept nogil:
    cdef size_t following, found = start
    while found < pairing.count and pairing.contender[found].reached_in == pairing.search:
        found = pairing.contender[found].skip_to
    while start != found:
        following = pairing.contender[start].skip_to
        pairing.contender[start].skip_to = found
        start = following
    return found


cdef void shift_partners(Pairing* pairing, size_t freed) noexcept nogil:
    """Gives each served element on the path that ends at `freed` the candidate that it reached."""
    cdef size_t served, previous
    while freed != UNPAIRED:
        served = pairing.contender[freed].reached_from
        previous = pairing.served[served].partner
        pairing.served[served].partner = freed
        pairing.contender[freed].partner = served
        freed = previous


cdef bint find_partner(Pairing* pairing, size_t seeker) noexcept nogil:
    """Breadth first. What a failed search has reached leads nowhere, so the next one skips it too."""
    cdef size_t index, head = 0, tail = 1
    cdef const Element* served
    cdef Element* candidate
    pairing.queue[0] = seeker
    while head < tail:
        served = pairing.served + pairing.queue[head]
        index = next_unreached(pairing, first_candidate(pairing, served))
        while index < pairing.count and position(pairing.contender + index, served) == 0:
            pairing.space.work += 1
            if not can_decide(pairing.space):
                return False
            candidate = pairing.contender + index
            # Asking again would double the work at every level of nesting.
            if index != served.refused and fits(pairing, candidate, served):
                candidate.reached_in = pairing.search
                candidate.reached_from = pairing.queue[head]
                candidate.skip_to = index + 1
                if candidate.partner == UNPAIRED:
                    shift_partners(pairing, index)
                    pairing.search += 1
                    return True
                pairing.queue[tail] = candidate.partner
                tail += 1
            index = next_unreached(pairing, index + 1)
        head += 1
    return False


cdef bint proves_unpairable(Pairing* pairing, bint thorough) noexcept nogil:
    """True if some element must stay without a partner. A thorough pairing then goes on, so that few others do.

    False means that all are paired, unless the workspace is undecided.
    """
    cdef bint proven = False
    cdef size_t index
    for index in range(pairing.count):
        if pairing.served[index].partner != UNPAIRED:
            continue
        if not find_partner(pairing, index) and not pairing.space.undecided:
            proven = True
        if pairing.space.undecided or (proven and not (thorough and can_explain(pairing.space))):
            break
    return proven
