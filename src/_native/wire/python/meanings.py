"""What the values of each type mean, in terms that the encoder knows. A type that is not here is never compared.

A subclass may hold more than its base, so most types count only as themselves. No other library is ever imported: if
a value comes from one, it is loaded already.
"""

import dataclasses
import datetime
import gc
import inspect
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Mapping
from decimal import Decimal
from enum import Enum, Flag
from fractions import Fraction
from functools import cached_property, partial
from pathlib import PurePath
from types import MappingProxyType, MemberDescriptorType, SimpleNamespace
from typing import Any, NamedTuple
from uuid import UUID

MAX_LISTED_ELEMENTS = 1 << 20
BOOKKEEPING = frozenset({"__orig_class__", "_attrs_cached_hash"})


class UnknownType(Exception):
    pass


class TooLarge(Exception):
    pass


class Atom(NamedTuple):
    """Equal only to an atom of the same text."""

    text: str


class Digits(NamedTuple):
    """Those of a Decimal."""

    text: str


class Grid(NamedTuple):
    """A contiguous array of 64-bit floats or integers, which stands for nested lists."""

    flat: Any
    shape: tuple[int, ...]
    holds_floats: bool


class Members(NamedTuple):
    """A dict, and one thing about it that is not among its items."""

    trait: str
    trait_value: object
    items: Mapping[Any, object]


class Attributes(NamedTuple):
    """Says of a class that its instances are its name and what they store."""

    class_name: str
    fields: tuple[str, ...]
    other_slots: tuple[str, ...]
    has_dict: bool
    accounted_for: frozenset[str]
    """Any other name in an instance's __dict__ is a member too."""


STORING_DESCRIPTORS = (MemberDescriptorType, type(vars(Atom)["text"]))

Meaning = Attributes | Callable[[Any], object]


def _atom(spell: Callable[[Any], object]) -> Meaning:
    return lambda value: Atom(f"{type(value).__name__} {spell(value)}")


def _record(value: object, members: Mapping[str, object]) -> Members:
    return Members("__class__", type(value).__name__, members)


def _without_attributes(meaning: Callable[[Any], object]) -> Meaning:
    return lambda value: _unknown(value) if vars(value) else meaning(value)


def _clock_reading(value: datetime.datetime | datetime.time) -> str:
    """An offset settles which of a repeated hour is meant. Without one, only `fold` does."""
    if value.utcoffset() is not None:
        return value.isoformat()
    if value.tzinfo is not None:
        raise UnknownType
    return f"{value.isoformat()} {value.fold}"


EXACT_TYPES: dict[type, Meaning] = {
    Decimal: lambda value: Digits(str(value)),
    bytearray: lambda value: _record(value, {"bytes": bytes(value)}),
    deque: list,
    defaultdict: dict,
    Counter: _without_attributes(dict),
    MappingProxyType: lambda proxy: gc.get_referents(proxy)[0],
    OrderedDict: _without_attributes(lambda value: Members("__order__", list(value), value)),
    SimpleNamespace: lambda value: _record(value, vars(value)),
    complex: lambda value: _record(value, {"real": value.real, "imag": value.imag}),
    datetime.datetime: _atom(_clock_reading),
    datetime.date: _atom(str),
    datetime.time: _atom(_clock_reading),
    datetime.timedelta: _atom(str),
    Fraction: _atom(str),
    UUID: _atom(str),
    range: _atom(str),
}


def meaning_of(cls: type[Any]) -> Meaning:
    if cls in EXACT_TYPES:
        return EXACT_TYPES[cls]
    if issubclass(cls, Enum):
        return _member
    if issubclass(cls, PurePath) and cls.__module__.startswith("pathlib"):
        return _atom(str)
    if issubclass(cls, tuple) and hasattr(cls, "_fields"):
        return _attributes(cls, dict.fromkeys(cls._fields, True))
    numpy, pydantic = sys.modules.get("numpy"), sys.modules.get("pydantic.main")
    if numpy and (cls is numpy.ndarray or (issubclass(cls, numpy.generic) and cls.__module__ == "numpy")):
        return _array
    if pydantic and issubclass(cls, pydantic.BaseModel) and hasattr(cls, "__pydantic_extra__"):
        has_own_slots = any(not name.startswith("__pydantic_") for name in _slots(cls))
        return _unknown if has_own_slots else partial(_model, _caches(cls))
    fields = _declared_fields(cls)
    if fields is not None and not _has_own_constructor(cls):
        return _attributes(cls, fields)
    return _unknown


def _has_own_constructor(cls: type[Any]) -> bool:
    """A built-in base has one, and holds more than any field shows."""
    return any("__new__" in vars(base) for base in cls.__mro__[:-1])


def _declared_fields(cls: type[Any]) -> dict[str, bool] | None:
    """Whether each takes part in comparisons."""
    if "__dataclass_fields__" in vars(cls):
        return {field.name: field.compare for field in dataclasses.fields(cls)}
    if "__attrs_attrs__" in vars(cls):
        return {field.name: bool(field.eq) for field in cls.__attrs_attrs__}
    return None


def _names_of_kind(cls: type[Any], kind: type) -> set[str]:
    return {name for base in cls.__mro__ for name, member in vars(base).items() if issubclass(type(member), kind)}


def _slots(cls: type[Any]) -> set[str]:
    return _names_of_kind(cls, MemberDescriptorType)


def _caches(cls: type[Any]) -> frozenset[str]:
    return BOOKKEEPING | _names_of_kind(cls, cached_property)


def _is_computed(cls: type[Any], name: str) -> bool:
    kind = type(inspect.getattr_static(cls, name, None))
    return hasattr(kind, "__get__") and kind not in STORING_DESCRIPTORS


def _attributes(cls: type[Any], fields: Mapping[str, bool]) -> Meaning:
    """Reading a computed attribute could do anything, such as query a database, and what is stored may not show it."""
    compared = tuple(name for name, is_compared in fields.items() if is_compared)
    accounted_for = _caches(cls).union(fields)
    other_slots = tuple(sorted(_slots(cls) - accounted_for))
    if inspect.isfunction(cls.__getattribute__) or any(_is_computed(cls, name) for name in compared + other_slots):
        return _unknown
    return Attributes(cls.__name__, compared, other_slots, cls.__dictoffset__ != 0, accounted_for)


def _unknown(value: object) -> object:
    raise UnknownType


def _member(member: Enum) -> Atom | Members:
    name, value = "" if isinstance(member, Flag) else member._name_, member._value_
    if type(value) in (int, float, str, bytes):
        return Atom(f"enum {type(member).__name__}.{name} {value!r}")
    return Members("__class__", f"enum {type(member).__name__}", {"name": name, "value": value})


def _model(caches: frozenset[str], model: Any) -> Members:
    stored = {name: value for name, value in vars(model).items() if name not in caches}
    unset = type(model).model_fields.keys() - model.__pydantic_fields_set__
    parts = [stored, model.__pydantic_extra__ or {}, model.__pydantic_private__ or {}]
    if unset:
        parts.append({"__unset__": unset})
    members = {name: value for part in parts for name, value in part.items()}
    if len(members) < sum(map(len, parts)):  # One would hide another of the same name.
        raise UnknownType
    return _record(model, members)


def _array(value: Any) -> object:
    numpy = sys.modules["numpy"]
    array = numpy.asarray(value)
    kind, width = array.dtype.kind, array.dtype.itemsize
    if array.size > MAX_LISTED_ELEMENTS:
        raise TooLarge
    if array.size == 0 and array.ndim > 1:
        return Atom(f"empty array {array.shape}")
    if (kind in "fi" and width <= 8) or (kind == "u" and width < 8):
        flat = numpy.ascontiguousarray(array, numpy.float64 if kind == "f" else numpy.int64).reshape(-1)
        return Grid(flat.view(numpy.uint8), array.shape, kind == "f")
    if kind in "Mm":  # As a list, these would become bare integers.
        return Members("__class__", str(array.dtype), {"ticks": array.astype(numpy.int64)})
    if kind in "buOSUT" or (kind == "c" and width <= 16):
        return array.tolist()
    raise UnknownType
