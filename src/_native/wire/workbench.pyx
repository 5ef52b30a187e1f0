"""Python's way into the field walk and the content codings, for tests and benchmarks.

Each object owns its trees and keeps alive the bytes that they borrow. It relies on the GIL.
"""
import enum
from collections import namedtuple
from decimal import Decimal

cimport cython

from crucible._native.core.buffer cimport Buffer, buffer_append, buffer_free, buffer_view
from crucible._native.core.digest cimport Digest, digest_bytes, key_from
from crucible._native.core.span cimport Span, span_of, to_bytes
from crucible._native.core.vocabulary cimport Kind
from crucible._native.wire.coding cimport (
    DECODE_BROKEN, DECODE_OK, DECODE_TOO_LARGE, DECODE_UNKNOWN_CODING, Decompressor,
)
from crucible._native.wire.fields cimport identifiers
from crucible._native.wire.fields.compare cimport Comparer, Differences
from crucible._native.wire.fields.numbers cimport respell_number
from crucible._native.wire.fields.rules cimport Rules
from crucible._native.wire.fields.tree cimport (
    FIELD_BYTES, FIELD_LIST, FIELD_MAP, FIELD_NUMBER, FIELD_SET, FIELD_TEXT, WALK_INVALID, WALK_TOO_COMPLEX, Builder,
    FieldTree, Walked, add_scalar, close_container, open_container,
)
from crucible._native.wire.json.walk cimport walk_json

from crucible._native.core import vocabulary

Verdict = namedtuple("Verdict", ["differences", "hidden_by_rules", "too_complex"])
Decoding = enum.Enum(
    "Decoding",
    {"OK": DECODE_OK, "TOO_LARGE": DECODE_TOO_LARGE, "BROKEN": DECODE_BROKEN, "UNKNOWN_CODING": DECODE_UNKNOWN_CODING},
    module=__name__,
)


class InvalidDocument(ValueError):
    pass


class TooComplex(ValueError):
    pass


cdef int check(Walked walked) except -1:
    if walked == WALK_INVALID:
        raise InvalidDocument
    if walked == WALK_TOO_COMPLEX:
        raise TooComplex
    return 0


@cython.final
cdef class Reply:
    """A tree of fields. The methods that add a section return the reply."""

    cdef FieldTree tree
    cdef list borrowed

    def __cinit__(self):
        self.tree = FieldTree()
        self.borrowed = []

    cdef Span borrow(self, bytes owner) except *:
        self.borrowed.append(owner)
        return span_of(owner)

    def clear(self):
        self.tree.clear()
        self.borrowed.clear()

    def add_bytes(self, str label not None, int kind, bytes value not None):
        if not self.tree.add_bytes_section(self.borrow(label.encode()), <Kind>kind, self.borrow(value)):
            raise MemoryError
        return self

    def add_json(self, bytes text not None):
        check(walk_json(self.tree, self.borrow(text)))
        return self

    def add_value(self, value):
        """Builds a document as a format other than JSON would. A tuple stands for a set with duplicates."""
        cdef Builder builder = self.tree.begin_document()
        if not (self.build(&builder, value) and self.tree.end_document(builder)):
            raise TooComplex
        return self

    cdef bint build(self, Builder* builder, value) except -1:
        cdef Span number
        if isinstance(value, bytes):
            return add_scalar(builder, FIELD_BYTES, self.borrow(value))
        if isinstance(value, str):
            return add_scalar(builder, FIELD_TEXT, self.borrow(value.encode()))
        if isinstance(value, (int, float, Decimal)):
            number = respell_number(&builder.tape.rewritten, self.borrow(str(value).encode()))
            return number.data != NULL and add_scalar(builder, FIELD_NUMBER, number)
        if not open_container(builder, {dict: FIELD_MAP, list: FIELD_LIST, tuple: FIELD_SET}[type(value)]):
            return False
        for child in value:
            if isinstance(value, dict) and isinstance(child, tuple):
                raise TypeError("a member's name is a scalar")
            if not self.build(builder, child) or (isinstance(value, dict) and not self.build(builder, value[child])):
                return False
        close_container(builder)
        return True


@cython.final
cdef class Workbench:
    """A comparer under one key. The JSON methods reuse their memory, as the engine does."""

    cdef Comparer comparer
    cdef FieldTree served
    cdef FieldTree contender
    cdef bytes key

    def __cinit__(self, bytes key not None, Rules rules=None):
        self.key = key
        self.comparer = Comparer(rules or Rules())
        self.served = FieldTree()
        self.contender = FieldTree()

    cdef bytes digest_tree(self, FieldTree tree):
        cdef Digest digest
        if not self.comparer.digest(tree, key_from(self.key), &digest):
            raise MemoryError
        return digest_bytes(digest)

    def digest(self, Reply reply not None, /):
        return self.digest_tree(reply.tree)

    def digest_json(self, bytes text not None, /):
        self.served.clear()
        check(walk_json(self.served, span_of(text)))
        return self.digest_tree(self.served)

    def compare(self, Reply served not None, Reply contender not None, /):
        cdef Differences out
        self.comparer.compare(served.tree, contender.tree, key_from(self.key), &out)
        differences = [
            (vocabulary.Kind(<int>out.found[index].kind), to_bytes(out.found[index].path).decode())
            for index in range(out.count)
        ]
        return Verdict(differences, out.hidden_by_rules, out.too_complex)

    def same_json(self, bytes served not None, bytes contender not None, /):
        cdef Differences out
        self.served.clear()
        self.contender.clear()
        check(walk_json(self.served, span_of(served)))
        check(walk_json(self.contender, span_of(contender)))
        self.comparer.compare(self.served, self.contender, key_from(self.key), &out)
        return out.count == 0 and not out.too_complex


def looks_like_id(bytes text not None, /):
    return identifiers.looks_like_id(span_of(text))


def decode(Decompressor decompressor not None, str coding, bytes encoded not None, size_t limit, bytes onto=b""):
    """The outcome, and what a buffer that held `onto` holds afterwards."""
    cdef Buffer out = Buffer(NULL, 0, 0, 0, False)
    cdef bytes name = coding.encode()
    try:
        if not buffer_append(&out, span_of(onto)):
            raise MemoryError
        outcome = Decoding(decompressor.decode(span_of(name), span_of(encoded), &out, limit))
        return outcome, to_bytes(buffer_view(&out))
    finally:
        buffer_free(&out)
