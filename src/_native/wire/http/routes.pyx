"""The operator's routes. They never change once built, so any thread may match against them.

A path matches however it is spelled (letter case, percent-encoding, extra slashes, `;parameters`), since a server that
ignores those differences would otherwise take a write that the operator had declared for a read.
"""
cimport cython

from crucible._native.core.memory cimport allocate, release
from crucible._native.core.span cimport ends_with, equal, equal_folded, find, literal, lower, skip, span, span_of


cdef bint take_prefix(Span* text, Span prefix) noexcept nogil:
    while prefix.size:
        if text.size == 0 or lower(take_decoded(text)) != lower(take_decoded(&prefix)):
            return False
    return True


cdef bint segment_matches(Span pattern, Span segment) noexcept nogil:
    """A pattern is a literal, or `before{name}after`."""
    segment.size = find(segment, c';')
    if not take_prefix(&segment, take(&pattern, find(pattern, c'{'))):
        return False
    if pattern.size == 0:
        return segment.size == 0
    take_until(&pattern, c'}')
    if segment.size <= pattern.size:
        return False
    skip(&segment, segment.size - pattern.size)
    return equal_folded(segment, pattern)


cdef bint matches(const Route* route, Span method, Span path) noexcept nogil:
    cdef Span pattern, segment, template = route.template
    if route.method.size and not equal(route.method, method):
        # Servers answer HEAD by running the GET handler.
        if not (equal(method, literal("HEAD")) and equal(route.method, literal("GET"))):
            return False
    while next_segment(&template, &pattern):
        if equal(pattern, literal("**")):
            return True
        if not next_segment(&path, &segment) or not segment_matches(pattern, segment):
            return False
    return not next_segment(&path, &segment)


@cython.final
cdef class Routes:
    def __cinit__(self, routes=()):
        """Takes (method or "", template, treatment), with the most specific template first."""
        self.owners = [(method.encode(), template.encode(), treatment) for method, template, treatment in routes]
        self.routes = <Route*>allocate((len(self.owners) + 1) * sizeof(Route))
        if self.routes == NULL:
            raise MemoryError
        for method, template, treatment in self.owners:
            self.routes[self.count] = Route(span_of(method), span_of(template), treatment)
            self.count += 1

    def __dealloc__(self):
        release(self.routes)

    cdef Treatment treatment(self, Span method, Span path) noexcept nogil:
        cdef Treatment found = TREAT_BY_METHOD
        cdef size_t index
        for index in range(self.count):
            if self.routes[index].treatment > found and matches(&self.routes[index], method, path):
                found = self.routes[index].treatment
        return found

    cdef Span template(self, Span method, Span path) noexcept nogil:
        """The declared name of a path, or an empty span. A template that ends in `**` names nothing."""
        cdef size_t index
        for index in range(self.count):
            if not ends_with(self.routes[index].template, literal("**")) and matches(&self.routes[index], method, path):
                return self.routes[index].template
        return span(NULL, 0)
