from crucible._native.core.digest cimport Digest, Hasher
from crucible._native.wire.fields.rules cimport Scope
from crucible._native.wire.fields.tolerance cimport Estimate
from crucible._native.wire.fields.tree cimport Node
from crucible._native.wire.fields.workspace cimport Workspace


# Two values can be equivalent only if their digests are equal and their estimates within reach. With a reach of
# zero no tolerance was met, and the digest alone decides.
cdef struct Outline:
    Digest digest  # of all but the numbers that have a tolerance
    Estimate numbers  # a weighted sum of those


cdef void hash_document(Workspace* space, Hasher* hasher, const Node* root, Scope scope) noexcept nogil
cdef Outline outline_of(Workspace* space, const Node* node, Scope scope) noexcept nogil
cdef Outline outline_of_elements(Workspace* space, const Node* container, Scope scope) noexcept nogil
