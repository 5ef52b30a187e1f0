cimport cython
from libc.stdint cimport uint8_t, uint32_t
from libc.string cimport memcmp

from crucible._native.core.buffer cimport Buffer
from crucible._native.core.span cimport Span, load_word, span
from crucible._native.core.vocabulary cimport Kind
from crucible._native.wire.fields.arena cimport Arena
from crucible._native.wire.fields.words cimport load_short

cdef enum:
    MAX_DEPTH = 512
    MAX_NODES = 1 << 21  # values and the names of members
    KEPT_BYTES = 1 << 20  # what each reusable piece of memory may hold on to between replies


cdef enum Walked:
    WALK_OK
    WALK_INVALID  # not that format
    WALK_TOO_COMPLEX  # past MAX_DEPTH or MAX_NODES, or out of memory


cdef enum FieldType:
    FIELD_NULL
    FIELD_BOOLEAN
    FIELD_NUMBER  # spelled by `canonical_number`, or a word such as "inf"
    FIELD_TEXT
    FIELD_BYTES
    FIELD_LIST
    FIELD_SET  # a list whose order means nothing; duplicates count
    FIELD_MAP  # holds a scalar name, then a value, for each member


# Nodes lie in document order, each container before its contents.
cdef struct Node:
    const uint8_t* data  # a scalar's canonical bytes
    uint32_t size  # a scalar's bytes, or a container's children
    uint32_t layout  # how many nodes it spans << 8 | FieldType


cdef struct Section:
    Span label
    Kind kind
    Span value  # of a bytes section
    size_t root  # of a document section: the index of its first node
    bint is_document


cdef struct Tape:
    Node* nodes
    size_t count
    size_t capacity
    size_t scalar_bytes
    Arena rewritten  # scalars whose canonical bytes are not in the input


# A document under construction. It is a plain value so that a walk can keep it in registers; the tree sees
# nothing of it until `end_document`.
cdef struct Builder:
    Tape* tape
    Node* next
    Node* end
    size_t depth
    size_t container  # the index of the innermost open container
    size_t children  # that it has so far
    size_t scalar_bytes


@cython.final
cdef class FieldTree:
    cdef Tape tape
    cdef Buffer sections

    cdef void clear(self) noexcept nogil
    cdef bint add_bytes_section(self, Span label, Kind kind, Span value) noexcept nogil
    cdef Builder begin_document(self) noexcept nogil
    cdef bint end_document(self, Builder builder) noexcept nogil
    cdef const Section* section(self, size_t index) noexcept nogil


cdef bint tape_grow(Tape* tape) noexcept nogil


cdef inline FieldType type_of(const Node* node) noexcept nogil:
    return <FieldType>(node.layout & 0xff)


cdef inline bint is_scalar(const Node* node) noexcept nogil:
    return type_of(node) < FIELD_LIST


cdef inline Span text_of(const Node* scalar) noexcept nogil:
    return span(scalar.data, scalar.size)


cdef inline const Node* after(const Node* node) noexcept nogil:
    """The node that follows this one and its contents."""
    return node + (node.layout >> 8)


cdef inline bint same_scalar(const Node* scalar, const Node* other) noexcept nogil:
    cdef size_t size = scalar.size
    if scalar.layout != other.layout or size != other.size:
        return False
    if size < 8:
        return load_short(text_of(scalar)) == load_short(text_of(other))
    if load_word(scalar.data + size - 8) != load_word(other.data + size - 8):
        return False
    if size <= 16:
        return load_word(scalar.data) == load_word(other.data)
    return memcmp(scalar.data, other.data, size - 8) == 0


# The calls below return False when the document is too complex.

cdef inline bint add_node(Builder* builder, Node node) noexcept nogil:
    cdef size_t count
    if builder.next == builder.end:
        count = builder.tape.capacity
        if not tape_grow(builder.tape):
            return False
        builder.next = builder.tape.nodes + count
        builder.end = builder.tape.nodes + builder.tape.capacity
    builder.next[0] = node
    builder.next += 1
    builder.children += 1
    return True


cdef inline bint add_scalar(Builder* builder, FieldType type, Span canonical) noexcept nogil:
    """Two scalars of one type are equal exactly when their canonical bytes are."""
    builder.scalar_bytes += canonical.size
    return canonical.size >> 32 == 0 and add_node(builder, Node(canonical.data, canonical.size, 1 << 8 | type))


cdef inline bint open_container(Builder* builder, FieldType type) noexcept nogil:
    # While it is open, a container's node remembers its parent and the parent's count of children.
    if builder.depth == MAX_DEPTH or not add_node(builder, Node(NULL, builder.children, builder.container << 8 | type)):
        return False
    builder.container = builder.next - builder.tape.nodes - 1
    builder.children = 0
    builder.depth += 1
    return True


cdef inline FieldType open_type(const Builder* builder) noexcept nogil:
    return type_of(builder.tape.nodes + builder.container)


cdef inline void close_container(Builder* builder) noexcept nogil:
    cdef Node* node = builder.tape.nodes + builder.container
    cdef size_t siblings = node.size
    builder.container = node.layout >> 8
    node.size = builder.children
    node.layout = (builder.next - node) << 8 | type_of(node)
    builder.children = siblings + 1
    builder.depth -= 1
