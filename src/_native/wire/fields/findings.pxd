# The distinct differences of one comparison, in the order in which they were met.
from crucible._native.core.span cimport Span, equal, literal
from crucible._native.core.vocabulary cimport Kind
from crucible._native.wire.fields.paths cimport Path, path_add, path_add_name, path_start, path_text
from crucible._native.wire.fields.tree cimport Node, text_of

cdef enum:
    MAX_FINDINGS = 8


cdef struct Findings:
    size_t count
    bint hidden  # a rule was needed to hide something
    Kind kinds[MAX_FINDINGS]
    Path paths[MAX_FINDINGS]


cdef inline void keep_if_new(Findings* findings, Kind kind) noexcept nogil:
    """Of the path that has just been spelled in the first free place."""
    cdef Span path = path_text(&findings.paths[findings.count])
    cdef size_t index
    for index in range(findings.count):
        if findings.kinds[index] == kind and equal(path_text(&findings.paths[index]), path):
            return
    findings.kinds[findings.count] = kind
    findings.count += 1


cdef inline void record_label(Findings* findings, Kind kind, Span label) noexcept nogil:
    if findings.count < MAX_FINDINGS:
        path_start(&findings.paths[findings.count], label)
        keep_if_new(findings, kind)


cdef inline void record_field(Findings* findings, Kind kind, const Node** trail, size_t depth) noexcept nogil:
    """`trail` holds the name of each member on the way to the field, and NULL for each element."""
    cdef Path* path = &findings.paths[findings.count]
    cdef size_t index
    if findings.count == MAX_FINDINGS:
        return
    path_start(path, literal("$"))
    for index in range(depth):
        if path.full:
            break
        if trail[index] == NULL:
            path_add(path, literal("[*]"))
        else:
            path_add_name(path, text_of(trail[index]))
    keep_if_new(findings, kind)
