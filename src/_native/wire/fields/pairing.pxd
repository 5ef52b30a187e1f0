from libc.stdint cimport uint32_t, uint64_t

from crucible._native.wire.fields.rules cimport Scope
from crucible._native.wire.fields.tolerance cimport Estimate
from crucible._native.wire.fields.tree cimport Node
from crucible._native.wire.fields.workspace cimport Workspace

cdef enum:
    MAX_PAIRED = 1 << 19  # elements on each side, which bounds the memory
    UNPAIRED = MAX_PAIRED

ctypedef bint (*Equivalent)(Workspace* space, const Node* served, const Node* contender, Scope scope) noexcept nogil


cdef struct Element:
    const Node* node
    uint64_t shape
    Estimate numbers
    uint32_t partner  # an index on the other side, or UNPAIRED
    uint32_t refused  # the candidate that the greedy pass found not to fit, or UNPAIRED
    # The rest is used on the contender's side, by searches.
    uint32_t reached_in
    uint32_t reached_from
    uint32_t skip_to  # every element from this one up to that was reached in the same search


cdef struct Pairing:
    Workspace* space
    Scope scope  # of the elements
    Equivalent equivalent
    size_t count
    Element* served
    Element* contender
    uint32_t* queue
    uint32_t search


cdef bint start_pairing(Pairing* pairing, const Node* served, const Node* contender) noexcept nogil
cdef bint proves_unpairable(Pairing* pairing, bint thorough) noexcept nogil
