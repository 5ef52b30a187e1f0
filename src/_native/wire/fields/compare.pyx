"""Compares and digests whole replies, section by section.

Without tolerances, two replies have equal digests exactly when `compare` finds nothing. A comparer owns its scratch
memory and the text of the paths that it reports. One thread uses it at a time.
"""
cimport cython

from crucible._native.core.digest cimport Hasher, hasher_field, hasher_finish, hasher_start, hasher_word
from crucible._native.core.span cimport equal
from crucible._native.core.vocabulary cimport KIND_STATUS
from crucible._native.wire.fields.arena cimport arena_recycle
from crucible._native.wire.fields.equivalence cimport compare_documents, same_document
from crucible._native.wire.fields.findings cimport record_label
from crucible._native.wire.fields.hashing cimport hash_document
from crucible._native.wire.fields.paths cimport path_text
from crucible._native.wire.fields.rules cimport is_ignored
from crucible._native.wire.fields.tree cimport KEPT_BYTES

# A comparison may do this much work, plus so many times the work of reading both replies once.
cdef enum:
    BASE_WORK = 1 << 21
    MAX_PASSES = 32


cdef inline bint is_body(const Section* section) noexcept nogil:
    return section.label.size == 1 and section.label.data[0] == c'$'


cdef inline bint same_heading(const Section* left, const Section* right) noexcept nogil:
    return left.kind == right.kind and left.is_document == right.is_document and equal(left.label, right.label)


cdef inline size_t work_to_read(FieldTree tree) noexcept nogil:
    return tree.tape.count + tree.tape.scalar_bytes // 8


cdef const Section* body_of(FieldTree tree) noexcept nogil:
    cdef size_t index = 0
    while tree.section(index) != NULL and not is_body(tree.section(index)):
        index += 1
    return tree.section(index)


@cython.final
cdef class Comparer:
    def __cinit__(self, Rules rules not None):
        self.rules = rules

    def __dealloc__(self):
        arena_recycle(&self.space.scratch, 0)

    cdef void compare(self, FieldTree served, FieldTree contender, Key key, Differences* out) noexcept nogil:
        cdef size_t index
        self.space.key = key
        self.space.work = 0
        self.space.budget = BASE_WORK + MAX_PASSES * (work_to_read(served) + work_to_read(contender))
        self.space.undecided = False
        self.findings.count = 0
        self.findings.hidden = is_ignored(self.rules.root) and not self.same_body(served, contender)
        self.compare_sections(served, contender)
        arena_recycle(&self.space.scratch, KEPT_BYTES)
        out.count = self.findings.count
        out.hidden_by_rules = self.findings.hidden
        out.too_complex = self.space.undecided and out.count == 0
        for index in range(out.count):
            out.found[index] = Difference(self.findings.kinds[index], path_text(&self.findings.paths[index]))

    cdef bint digest(self, FieldTree tree, Key key, Digest* out) noexcept nogil:
        """Canonical under the ignore and unordered rules. False when memory has run out."""
        cdef Hasher hasher
        cdef size_t index = 0
        cdef const Section* section = self.next_section(tree, &index)
        self.space.key = key
        self.space.undecided = False
        hasher_start(&hasher, key)
        while section != NULL:
            hasher_word(&hasher, section.kind << 1 | section.is_document)
            hasher_field(&hasher, section.label)
            if section.is_document:
                hash_document(&self.space, &hasher, tree.tape.nodes + section.root, self.rules.root)
            else:
                hasher_field(&hasher, section.value)
            section = self.next_section(tree, &index)
        arena_recycle(&self.space.scratch, KEPT_BYTES)
        out[0] = hasher_finish(&hasher, 0, 0)
        return not self.space.undecided

    cdef bint ignores(self, const Section* section) noexcept nogil:
        return is_ignored(self.rules.root) and is_body(section)

    cdef const Section* next_section(self, FieldTree tree, size_t* index) noexcept nogil:
        """Passes over an ignored body. NULL after the last."""
        while tree.section(index[0]) != NULL and self.ignores(tree.section(index[0])):
            index[0] += 1
        index[0] += 1
        return tree.section(index[0] - 1)

    cdef void compare_sections(self, FieldTree served, FieldTree contender) noexcept nogil:
        cdef size_t left_index = 0, right_index = 0
        cdef const Section* left
        cdef const Section* right
        cdef const Section* differing
        while True:
            left = self.next_section(served, &left_index)
            right = self.next_section(contender, &right_index)
            if left == NULL and right == NULL:
                return
            if left != NULL and right != NULL and same_heading(left, right):
                if left.is_document:
                    compare_documents(
                        &self.space, &self.findings,
                        served.tape.nodes + left.root, contender.tape.nodes + right.root, self.rules.root,
                    )
                    continue
                if equal(left.value, right.value):
                    continue
            differing = right if left == NULL else left
            record_label(&self.findings, differing.kind, differing.label)
            if differing.kind == KIND_STATUS:
                return

    cdef bint same_body(self, FieldTree served, FieldTree contender) noexcept nogil:
        """Without rules."""
        cdef const Section* left = body_of(served)
        cdef const Section* right = body_of(contender)
        if left == NULL or right == NULL or not same_heading(left, right):
            return left == right
        if left.is_document:
            return same_document(&self.space, served.tape.nodes + left.root, contender.tape.nodes + right.root)
        return equal(left.value, right.value)
