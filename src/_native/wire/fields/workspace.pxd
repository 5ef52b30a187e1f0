# What one comparison or digest works with. Work is counted in nodes visited and words read.
from crucible._native.core.digest cimport Key
from crucible._native.wire.fields.arena cimport Arena
from crucible._native.wire.fields.tree cimport Node


cdef struct Workspace:
    Key key
    Arena scratch
    size_t work
    size_t budget
    bint undecided  # work or memory ran out, so finding no difference proves nothing


cdef inline void charge(Workspace* space, const Node* scalar) noexcept nogil:
    space.work += 1 + (scalar.size >> 3)


cdef inline bint can_decide(Workspace* space) noexcept nogil:
    space.undecided = space.undecided or space.work > space.budget
    return not space.undecided


cdef inline bint can_explain(const Workspace* space) noexcept nogil:
    """Whether there is work to spare for a better description of a difference that is already certain."""
    return not space.undecided and space.work < space.budget // 2
