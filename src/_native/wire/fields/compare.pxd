cimport cython

from crucible._native.core.digest cimport Digest, Key
from crucible._native.core.span cimport Span
from crucible._native.core.vocabulary cimport Kind
from crucible._native.wire.fields.findings cimport MAX_FINDINGS, Findings
from crucible._native.wire.fields.rules cimport Rules
from crucible._native.wire.fields.tree cimport FieldTree, Section
from crucible._native.wire.fields.workspace cimport Workspace

cdef enum:
    MAX_DIFFERENCES = MAX_FINDINGS


cdef struct Difference:
    Kind kind
    Span path  # printable UTF-8 of at most 256 bytes, valid until the next call on the Comparer


cdef struct Differences:
    size_t count  # 0, unless too complex, means equivalent
    Difference found[MAX_DIFFERENCES]  # distinct
    bint hidden_by_rules  # a rule was needed to hide something
    bint too_complex  # no difference was found, but work or memory ran out


@cython.final
cdef class Comparer:
    cdef Rules rules
    cdef Workspace space
    cdef Findings findings

    cdef void compare(self, FieldTree served, FieldTree contender, Key key, Differences* out) noexcept nogil
    cdef bint digest(self, FieldTree tree, Key key, Digest* out) noexcept nogil

    cdef bint ignores(self, const Section* section) noexcept nogil
    cdef const Section* next_section(self, FieldTree tree, size_t* index) noexcept nogil
    cdef void compare_sections(self, FieldTree served, FieldTree contender) noexcept nogil
    cdef bint same_body(self, FieldTree served, FieldTree contender) noexcept nogil
