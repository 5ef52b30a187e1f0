"""Copies of a call's arguments that no later change to the originals can reach.

It follows the protocol of `copy.deepcopy`, and also keeps count of the bytes, gives up at a limit, and refuses what
would reach the original: a finalizer, a proxy, a weak reference, a singleton. A copier serves one call, on one thread,
with the GIL.
"""
import copyreg
import datetime
import gc
import re
import sys
import types
import weakref
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from uuid import UUID

cimport cython
from cpython.ref cimport Py_REFCNT

from crucible._native.wire.python.meanings import TooLarge

cdef enum:
    MAX_BYTES = 8 << 20
    MAX_NESTING = 200
    MAX_KNOWN_TYPES = 1024
    OBJECT_BYTES = 64  # a rough size for anything small, with the reference to it

cdef frozenset UNCHANGING = frozenset({
    complex, range, object, Decimal, Fraction, UUID, re.Pattern, datetime.date, datetime.datetime, datetime.time,
    datetime.timedelta, datetime.timezone, types.FunctionType, types.ModuleType, types.EllipsisType,
})
cdef tuple WEAK_KINDS = (weakref.ref, weakref.WeakSet, weakref.WeakKeyDictionary, weakref.WeakValueDictionary)
cdef tuple HOOKS = (
    "__new__", "__reduce_ex__", "__reduce__", "__getstate__", "__setstate__", "__getnewargs__", "__getnewargs_ex__",
)
cdef dict ways = {}


cdef enum Way:
    AS_IT_IS
    BY_ATTRIBUTES
    BY_OWN_METHOD
    BY_RECIPE
    NOT_AT_ALL
    ONLY_BY_ITS_OWNER


class Bare:
    """All that its instances hold is in their __dict__."""


cdef bint is_proxy(object kind) except -1:
    """It would have its target copied unseen."""
    if kind in weakref.ProxyTypes:
        return True
    return any(["__class__" in vars(base) for base in kind.__mro__ if base is not object])


cdef bint copies_as_pydantic_does(object kind) except -1:
    return getattr(kind.__deepcopy__, "__module__", None) in ("pydantic.main", "pydantic.root_model")


cdef Way way_to_copy(object kind) except *:
    if kind in UNCHANGING or issubclass(kind, (type, Enum)):
        return AS_IT_IS
    if hasattr(kind, "__del__") or is_proxy(kind):
        return NOT_AT_ALL
    if issubclass(kind, WEAK_KINDS):
        return ONLY_BY_ITS_OWNER
    if hasattr(kind, "__deepcopy__"):
        return BY_RECIPE if copies_as_pydantic_does(kind) else BY_OWN_METHOD
    if kind in copyreg.dispatch_table or kind.__basicsize__ != Bare.__basicsize__ or not kind.__dictoffset__:
        return BY_RECIPE
    if any([vars(base).get("__slots__") for base in kind.__mro__]):
        return BY_RECIPE
    for hook in HOOKS:
        if getattr(kind, hook, None) is not getattr(Bare, hook, None):
            return BY_RECIPE
    return BY_ATTRIBUTES


cdef Way known_way(type kind) except *:
    known = ways.get(kind)
    if known is None:
        if len(ways) >= MAX_KNOWN_TYPES:
            ways.clear()
        known = ways[kind] = way_to_copy(kind)
    return known


cdef bint is_array(object value) except -1:
    numpy = sys.modules.get("numpy")
    return numpy is not None and issubclass(type(value), numpy.ndarray)


cdef size_t own_bytes(object value) except? 0:
    """Without what it refers to, which a __sizeof__ in Python may include."""
    if is_array(value):
        return OBJECT_BYTES + value.nbytes
    return OBJECT_BYTES if isinstance(type(value).__sizeof__, types.FunctionType) else sys.getsizeof(value)


cdef list parts_of(object value):
    """The collector does not see into an array."""
    cdef list parts = gc.get_referents(value)
    if is_array(value) and value.dtype.hasobject:
        parts.append(value.tolist())
    return parts


cdef inline size_t scalar_bytes(object value) noexcept:
    """0 unless it is one of the most common values that cannot change."""
    cdef type kind = type(value)
    if kind is str:
        return OBJECT_BYTES + len(<str>value)
    if kind is bytes:
        return OBJECT_BYTES + len(<bytes>value)
    return OBJECT_BYTES if kind is int or kind is float or kind is bool or value is None else 0


cdef inline object identity(object value):
    return <size_t><void*>value


@cython.final
@cython.no_gc
cdef class Copier:
    cdef int charge(self, size_t size_bytes) except -1:
        self.size_bytes += size_bytes
        if self.size_bytes > MAX_BYTES:
            raise TooLarge
        return 0

    cdef object remember(self, object original, object copy):
        self.copies[identity(original)] = copy
        self.originals.append(original)
        return copy

    cdef object copy(self, object value, int depth):
        cdef size_t size_bytes = scalar_bytes(value)
        cdef type kind = type(value)
        cdef dict members
        cdef list elements
        self.charge(size_bytes or OBJECT_BYTES)
        if size_bytes:
            return value
        known = self.copies.get(identity(value))
        if known is not None:
            return known
        if depth == MAX_NESTING:
            raise RecursionError
        depth += 1
        if kind is dict:
            members = self.remember(value, {})
            for key, member in (<dict>value).items():
                members[self.copy(key, depth)] = self.copy(member, depth)
            return members
        if kind is list:
            elements = self.remember(value, [])
            for element in <list>value:
                elements.append(self.copy(element, depth))
            return elements
        if kind is tuple:
            return self.remember(value, self.copy_tuple(<tuple>value, depth))
        return self.copy_object(value, depth)

    cdef object copy_tuple(self, tuple value, int depth):
        return tuple([self.copy(element, depth) for element in value])

    cdef object copy_object(self, object value, int depth):
        cdef type kind = type(value)
        cdef dict attributes
        cdef Way way = known_way(kind)
        if way == AS_IT_IS:
            return value
        if way == NOT_AT_ALL or way == ONLY_BY_ITS_OWNER:
            raise TypeError("a copy would reach the original")
        if way == BY_OWN_METHOD:
            return self.copy_by_own_method(value, depth)
        if way == BY_ATTRIBUTES:
            copy = self.remember(value, (<object>kind).__new__(kind))
            attributes = copy.__dict__
            for name, member in (<dict?>value.__dict__).items():
                attributes[name] = self.copy(member, depth)
            return copy
        reduce = copyreg.dispatch_table.get(kind)
        recipe = value.__reduce_ex__(4) if reduce is None else reduce(value)
        return value if isinstance(recipe, str) else self.rebuild(value, recipe, depth)

    cdef object copy_by_own_method(self, object value, int depth):
        cdef size_t before_bytes = self.size_bytes
        self.vet(value, depth)
        declared_bytes = getattr(value, "nbytes", 0)
        if type(declared_bytes) is int and declared_bytes > self.size_bytes - before_bytes:
            self.charge(min(declared_bytes, MAX_BYTES) - (self.size_bytes - before_bytes))
        return self.remember(value, value.__deepcopy__(self.copies))

    cdef int vet(self, object value, int depth) except -1:
        """Charges for all that a __deepcopy__ could copy. Afterwards is too late: dropping a copy runs finalizers."""
        cdef dict seen = {}
        cdef list pending = [value]
        cdef Way way
        while pending:
            part = pending.pop()
            if scalar_bytes(part):
                self.charge(scalar_bytes(part))
                continue
            if identity(part) in seen or identity(part) in self.copies:
                continue
            seen[identity(part)] = part
            way = known_way(type(part))
            if way == AS_IT_IS or way == ONLY_BY_ITS_OWNER:
                continue
            if way == NOT_AT_ALL or (way == BY_RECIPE and isinstance(type(part).__new__, types.FunctionType)):
                self.copy(part, depth)  # It refuses a singleton, or leaves a copy in the memo.
                continue
            self.charge(own_bytes(part))
            pending += parts_of(part)
        return 0

    cdef object rebuild(self, object value, tuple recipe, int depth):
        """From what `__reduce_ex__` gave."""
        build, arguments, state, elements, items = recipe + (None,) * (5 - len(recipe))
        copy = build(*self.copy_tuple(arguments, depth))
        if state is not None or elements is not None or items is not None:
            # An object that something else holds is not new, and filling it in would change the caller's.
            if Py_REFCNT(copy) > 1 or getattr(copy, "__dict__", copy) is getattr(value, "__dict__", value):
                raise TypeError("it is a singleton")
        self.remember(value, copy)
        if state is not None:
            state = self.copy(state, depth)
            if hasattr(copy, "__setstate__"):
                copy.__setstate__(state)
            else:
                attributes, slots = state if type(state) is tuple else (state, None)
                if attributes:
                    copy.__dict__.update(attributes)
                for name, member in (slots or {}).items():
                    setattr(copy, name, member)
        for element in elements or ():
            copy.append(self.copy(element, depth))
        for key, member in items or ():
            copy[self.copy(key, depth)] = self.copy(member, depth)
        return copy


@cython.final
cdef class Arguments:
    cdef Arguments copy(self):
        return snapshot(self.positional, self.named, self.shared)


cdef size_t bytes_if_all_scalar(tuple values) noexcept:
    cdef size_t size_bytes, total = OBJECT_BYTES
    for value in values:
        size_bytes = scalar_bytes(value)
        if size_bytes == 0:
            return 0
        total += size_bytes
    return total if total <= MAX_BYTES else 0


cdef Arguments snapshot(tuple positional, dict named, list shared):
    """Raises TooLarge, or whatever an object that cannot be copied raises."""
    cdef Arguments arguments = Arguments.__new__(Arguments)
    cdef Copier copier
    arguments.size_bytes = 0 if named else bytes_if_all_scalar(positional)
    if arguments.size_bytes:
        arguments.positional = positional
        return arguments
    copier = Copier.__new__(Copier)
    copier.copies = {}
    copier.originals = []
    if shared is not None:
        for value in shared:
            copier.remember(value, value)
    arguments.positional = copier.copy_tuple(positional, 0)
    if named:
        arguments.named = {name: copier.copy(value, 0) for name, value in named.items()}
    arguments.shared = shared
    arguments.size_bytes = copier.size_bytes
    return arguments
