"""The operator's noise rules, as an automaton that a walk follows one step for each field.

It owns its memory and never changes once built, so any number of threads may share it.
"""
import decimal

cimport cython
from libc.string cimport memcmp, memcpy

from crucible._native.core.span cimport literal, span_of, to_bytes
from crucible._native.wire.fields.arena cimport arena_recycle, arena_take
from crucible._native.wire.fields.paths cimport Path, path_add, path_add_name, path_start, path_text
from crucible._native.wire.fields.tolerance cimport MAX_TOLERANCE_DIGITS, Amount

from crucible._native.wire.fields.automaton import compile_rules
from crucible._native.wire.fields.jsonpath import parse_path

MAX_TOLERANCE_EXPONENT = 999


@cython.final
cdef class Rules:
    def __cinit__(self, ignore=(), unordered=(), tolerances=()):
        if isinstance(ignore, str) or isinstance(unordered, str):
            raise TypeError("rules take a sequence of paths, not one path")
        compiled = compile_rules(ignore, unordered, [path for path, _, _ in tolerances])
        if not compiled:
            return
        cdef Tolerance* amounts = <Tolerance*>self.take(len(tolerances) * sizeof(Tolerance))
        cdef State* states = <State*>self.take(len(compiled) * sizeof(State))
        cdef size_t index
        for index, (path, absolute, relative) in enumerate(tolerances):
            amounts[index].absolute = read_amount(path, absolute)
            amounts[index].relative = read_amount(path, relative)
        for index, state in enumerate(compiled):
            names, indexes = {}, {}
            for selector, target in state.selected.items():
                if isinstance(selector, int):
                    indexes[selector.to_bytes(8, "little")] = target
                else:
                    names[selector] = target
            states[index].ignored = state.ignored
            states[index].unordered = state.unordered
            states[index].tolerance = NULL if state.tolerance is None else amounts + <size_t>state.tolerance
            states[index].names = self.edges(names, states)
            states[index].indexes = self.edges(indexes, states)
            states[index].other = NULL if state.other is None else states + <size_t>state.other
        self.root = enter(no_rules(), states)

    def __dealloc__(self):
        arena_recycle(&self.memory, 0)

    cdef void* take(self, size_t size) except NULL:
        cdef void* taken = arena_take(&self.memory, size)
        if taken == NULL:
            raise MemoryError
        return taken

    cdef Edges edges(self, dict targets, const State* states) except *:
        cdef Edges edges = Edges(<Edge*>self.take(len(targets) * sizeof(Edge)), len(targets), 0)
        cdef size_t index, size
        cdef bytes label
        for index, label in enumerate(sorted(sorted(targets), key=len)):
            size = len(label)
            edges.sorted[index].label = span(memcpy(self.take(size), <const char*>label, size), size)
            edges.sorted[index].target = states + <size_t>targets[label]
            edges.sizes |= 1ULL << (size & 63)
        return edges


cdef Amount read_amount(path, text) except *:
    problem = f"bad tolerance {text!r} for {path!r}"
    try:
        amount = decimal.Decimal(text)
    except decimal.InvalidOperation:
        raise ValueError(f"{problem}: it is not a number") from None
    if not amount.is_finite() or amount < 0:
        raise ValueError(f"{problem}: it must be finite and not negative")
    if not amount:
        return Amount(0, 0)
    if abs(amount.adjusted()) > MAX_TOLERANCE_EXPONENT:
        raise ValueError(f"{problem}: its exponent is beyond {MAX_TOLERANCE_EXPONENT}")
    digits = "".join(map(str, amount.as_tuple().digits)).rstrip("0")
    if len(digits) > MAX_TOLERANCE_DIGITS:
        raise ValueError(f"{problem}: it has more than {<int>MAX_TOLERANCE_DIGITS} significant digits")
    return Amount(int(digits), amount.adjusted() + 1 - len(digits))


cdef const State* search_edges(const Edges* edges, Span label, const State* otherwise) noexcept nogil:
    cdef size_t middle, low = 0, high = edges.count
    cdef Span probed
    cdef Py_ssize_t order
    while low < high:
        middle = (low + high) // 2
        probed = edges.sorted[middle].label
        order = <Py_ssize_t>(probed.size - label.size)
        if order == 0 and label.size:
            order = memcmp(probed.data, label.data, label.size)
        if order == 0:
            return edges.sorted[middle].target
        if order < 0:
            low = middle + 1
        else:
            high = middle
    return otherwise


def canonical_path(str text not None):
    """The spelling with which a difference at that path is reported. No report contains `..`, which is kept."""
    cdef Path path, named
    path_start(&path, literal("$"))
    for step in parse_path(text):
        path_start(&named, literal(""))
        if isinstance(step.selector, bytes):
            path_add_name(&named, span_of(step.selector))
        else:
            path_add(&named, literal("[*]") if step.in_brackets else literal(".*"))
        if named.full:
            break
        spelled = to_bytes(path_text(&named))
        path_add(&path, span_of(b".." + spelled.removeprefix(b".") if step.at_any_depth else spelled))
    return to_bytes(path_text(&path)).decode()
