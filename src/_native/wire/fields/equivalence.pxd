from crucible._native.wire.fields.findings cimport Findings
from crucible._native.wire.fields.rules cimport Scope
from crucible._native.wire.fields.tree cimport Node
from crucible._native.wire.fields.workspace cimport Workspace


cdef void compare_documents(
    Workspace* space, Findings* findings, const Node* served, const Node* contender, Scope scope
) noexcept nogil
cdef bint same_document(Workspace* space, const Node* served, const Node* contender) noexcept nogil
