"""What the values of each type mean, in terms that the encoder knows. A type that is not here is never compared.

A subclass may hold more than its base, so most types count only as themselves. No other library is ever imported: if
a value comes from one, it is loaded already.
"""

import dataclasses
import datetime
import sys
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from enum import Enum, Flag
from fractions import Fraction
from pathlib import PurePath
from types import MappingProxyType, SimpleNamespace
from typing import Any, NamedTuple
from uuid import UUID

MAX_LISTED_ELEMENTS = 1 << 20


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
    """Says of a class that its instances are these attributes and its name."""

    class_name: str
    names: tuple[str, ...]


Meaning = Attributes | Callable[[Any], object]


def _atom(spell: Callable[[Any], object]) -> Meaning:
    return lambda value: Atom(f"{type(value).__name__} {spell(value)}")


def _record(value: object, members: Mapping[str, object]) -> Members:
    return Members("__class__", type(value).__name__, members)


EXACT_TYPES: dict[type, Meaning] = {
    Decimal: lambda value: Digits(str(value)),
    bytearray: bytes,
    deque: list,
    defaultdict: dict,
    Counter: dict,
    MappingProxyType: dict,
    OrderedDict: lambda value: Members("__order__", list(value), value),
    SimpleNamespace: lambda value: _record(value, vars(value)),
    complex: lambda value: _record(value, {"real": value.real, "imag": value.imag}),
    datetime.datetime: _atom(datetime.datetime.isoformat),
    datetime.date: _atom(str),
    datetime.time: _atom(str),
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
        return Attributes(cls.__name__, tuple(cls._fields))
    numpy, pydantic = sys.modules.get("numpy"), sys.modules.get("pydantic.main")
    if numpy and (cls is numpy.ndarray or (issubclass(cls, numpy.generic) and cls.__module__ == "numpy")):
        return _array
    if pydantic and issubclass(cls, pydantic.BaseModel) and hasattr(cls, "__pydantic_extra__"):
        return _model
    names = _declared_fields(cls)
    if names is not None and not _has_own_constructor(cls):
        return Attributes(cls.__name__, tuple(names))
    return _unknown


def _has_own_constructor(cls: type[Any]) -> bool:
    """A built-in base has one, and holds more than any field shows."""
    return any("__new__" in vars(base) for base in cls.__mro__[:-1])


def _declared_fields(cls: type[Any]) -> Iterable[str] | None:
    """Those that its own == looks at."""
    if "__dataclass_fields__" in vars(cls):
        return (field.name for field in dataclasses.fields(cls) if field.compare)
    if "__attrs_attrs__" in vars(cls):
        return (field.name for field in cls.__attrs_attrs__ if field.eq)
    return None


def _unknown(value: object) -> object:
    raise UnknownType


def _member(member: Enum) -> Atom:
    name = "" if isinstance(member, Flag) else member.name
    value = repr(member.value) if isinstance(member.value, int | float | str | bytes) else ""
    return Atom(f"enum {type(member).__name__}.{name} {value}")


def _model(model: Any) -> Members:
    fields = {name: getattr(model, name) for name in type(model).model_fields}
    return _record(model, fields | (model.__pydantic_extra__ or {}) | (model.__pydantic_private__ or {}))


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
