"""Which results match, through a real engine."""

import copy
import dataclasses
import enum
import functools
import math
from collections import OrderedDict, UserList, defaultdict, namedtuple
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from types import MappingProxyType
from uuid import UUID

import attrs
import numpy as np
import pydantic
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from crucible._native.wire.python.encoding import REQUEST, encode_returned
from tests.support.experiments import fates, settled
from tests.support.summaries import differences_of, target


@dataclasses.dataclass
class Cat:
    name: object
    note: object = dataclasses.field(default=None, compare=False)


@dataclasses.dataclass
class Dog:
    name: object


@dataclasses.dataclass
class Basket(list):
    owner: str


class Tabby(Cat):
    pass


class Text(str):
    pass


@attrs.define
class Line:
    amount: object


class Model(pydantic.BaseModel, extra="allow"):
    amount: int


class Colour(enum.IntEnum):
    RED = 1
    BLUE = 2


class Draft(pydantic.BaseModel, extra="allow"):
    note: object = pydantic.Field(None, alias="Note")


@dataclasses.dataclass
class Page(UserList):
    number: int

    @functools.cached_property
    def title(self):
        return "computed"


class Tagged:
    __slots__ = ("tag",)


@dataclasses.dataclass(slots=True)
class Parcel(Tagged):
    weight: int


@dataclasses.dataclass
class Lazy:
    rows: object = property(lambda self: [], lambda self, rows: None)


class Row(namedtuple("Row", "x")):
    pass


class Exiting(tzinfo):
    def utcoffset(self, moment):
        raise SystemExit


class Floating(tzinfo):
    def utcoffset(self, moment):
        return None


def having(value, **attributes):
    for name, attribute in attributes.items():
        setattr(value, name, attribute)
    return value


def rate(value):
    return enum.Enum("Rate", {"STANDARD": value}).STANDARD


def group(leaf, depth, width=1):
    return functools.reduce(lambda inner, _: ExceptionGroup("", [inner] * width), range(depth), leaf)


Point = namedtuple("Point", "x y")
Size = namedtuple("Size", "x y")


def nested(depth):
    return [nested(depth - 1)] if depth else 0


def cycle():
    value = []
    value += [value, value]
    return value


SAME = [
    ({"a": 1, 2: None, None: b"x"}, {None: b"x", 2: None, "a": 1}),
    ({(1, 2): "a", frozenset({3, 4}): "b"}, {frozenset({4, 3}): "b", (1, 2.0): "a"}),
    ([1, (2, 3)], (1, [2, 3])),
    ({1, 9, 17}, frozenset([17, 9, 1])),
    (1, 1.0),
    (0.0, -0.0),
    (2**80, float(2**80)),
    ([10**5000, 1], [10**5000, 1.0]),
    ([math.nan, math.inf], [-math.nan, math.inf]),
    (Decimal("-1.50"), Decimal("-1.5")),
    (bytearray(b"ab"), bytearray(b"ab")),
    (rate(Decimal("0.2")), rate(Decimal("0.20"))),
    (having(Page(1), data=[1], title="cached"), having(Page(1), data=[1])),
    (Parcel(1), Parcel(1)),
    (MappingProxyType({"a": 1}), {"a": 1}),
    (group(KeyError(), 80, width=2), group(KeyError(), 80)),
    (["\ud800", 1], ["\ud800", 1.0]),
    (Cat({"a": 1, "b": 2}, note=object()), Cat({"b": 2, "a": 1})),
    (Point(1, 2), Point(1.0, 2)),
    (Line([1]), Line([1.0])),
    (Model(amount=1), Model(amount=1)),
    (defaultdict(list, a=1), {"a": 1}),
    ({Colour.RED: UUID(int=1), date.min: timedelta(1)}, {date.min: timedelta(hours=24), Colour.RED: UUID(int=1)}),
    (np.arange(6).reshape(2, 3).T, np.array([[0, 3], [1, 4], [2, 5]], ">f4")),
    (np.array([2**64 - 1], np.uint64), [2**64 - 1]),
    ([np.float32(0.5), np.int8(3), np.True_, np.str_("a"), np.array([])], [0.5, 3, True, "a", []]),
    (np.array(["2020-01-01"], "M8[ns]"), np.array(["2020-01-01"], "M8[ns]")),
    (ValueError("one wording"), ValueError("another")),
]
DIFFERENT = [
    (b"ab", bytearray(b"ab")),
    (rate(Decimal("0.2")), rate(Decimal("0.19"))),
    (rate((1, 2)), rate((1, 3))),
    (having(Page(1), data=[1]), having(Page(1), data=[2])),
    (having(Parcel(1), tag=1), having(Parcel(1), tag=2)),
    (having(Row(1), extra=1), having(Row(1), extra=2)),
    (Draft(), Draft(Note=None)),
    (datetime(2020, 1, 1), datetime(2020, 1, 1, fold=1)),
    (time(1), time(1, fold=1)),
    (MappingProxyType(OrderedDict(a=1, b=2)), MappingProxyType(OrderedDict(b=2, a=1))),
    (group(KeyError(), 200), group(ValueError(), 200)),
    (True, 1),
    (False, None),
    ("1", 1),
    ("a", b"a"),
    ("", None),
    ([], {}),
    ([1], {1}),
    ([1, 2], [2, 1]),
    ({"a": None}, {}),
    ({1: 0}, {"1": 0}),
    ({True: 0}, {1: 0}),
    ({None: 0}, {"None": 0}),
    ({(1, 2): 3}, {((1, 2), 3)}),
    ({(1,): "a", (2,): "b"}, {(1,): "b", (2,): "a"}),
    (2**53 + 1, float(2**53)),
    (10**23, 1e23),
    (10**5000, 10**5000 + 1),
    (0.1 + 0.2, 0.3),
    (math.inf, -math.inf),
    (math.nan, "nan"),
    (Decimal("0.1"), 0.1),
    (Decimal("-0.1"), Decimal("0.1")),
    (1j, 2j),
    (Cat("Tom"), Dog("Tom")),
    (Cat("Tom"), {"__class__": "Cat", "name": "Tom"}),
    (Point(1, 2), Size(1, 2)),
    (Line(1), Line(2)),
    (Model(amount=1, more=1), Model(amount=1, more=2)),
    (OrderedDict(a=1, b=2), OrderedDict(b=2, a=1)),
    (Colour.RED, 1),
    (Colour.RED, Colour.BLUE),
    (UUID(int=1), str(UUID(int=1))),
    (UUID(int=1), f"UUID {UUID(int=1)}".encode()),
    (datetime(2020, 1, 1), datetime(2020, 1, 1, tzinfo=UTC)),
    (datetime(2020, 1, 1), date(2020, 1, 1)),
    (np.zeros((2, 3)), np.zeros((3, 2))),
    (np.zeros((0, 3)), np.zeros((0, 4))),
    (np.array([True]), np.array([1])),
    (np.float32(0.1), 0.1),
    (np.array([1], "M8[ns]"), np.array([1], "m8[ns]")),
    (ValueError(), KeyError()),
    (ValueError(), None),
    (ValueError(), object()),
    (object(), ValueError()),
    (ExceptionGroup("", [ValueError()]), ExceptionGroup("", [KeyError()])),
]
OPAQUE = [
    (rate(object()), "unknown_type"),
    (Lazy(), "unknown_type"),
    (tuple.__new__(Point, (1, 2, 3)), "unknown_type"),
    (having(OrderedDict(), extra=1), "unknown_type"),
    (Draft(Note=1, note=2), "unknown_type"),
    (time(1, tzinfo=Floating()), "unknown_type"),
    (datetime(2020, 1, 1, tzinfo=Exiting()), "unknown_type"),
    (object(), "unknown_type"),
    ({"a": [len]}, "unknown_type"),
    (Text("a"), "unknown_type"),
    (Tabby("Tom"), "unknown_type"),
    (Basket("Ann"), "unknown_type"),
    (np.ma.array([1], mask=[True]), "unknown_type"),
    (np.zeros(1, "i4,i4"), "unknown_type"),
    (cycle(), "too_complex"),
    (nested(150), "too_complex"),
    (bytes(5 << 20), "too_large"),
    (np.broadcast_to(0.0, (1 << 40,)), "too_large"),
    (1 << 100_000, "too_large"),
]


@pytest.fixture
def judge(trial):
    def deliver(value):
        if isinstance(value, Exception):
            raise value
        return value

    def judged(pairs, **options):
        """Yields the fate of each pair in turn."""
        function = trial(lambda pair: deliver(pair[0]), lambda pair: deliver(pair[1]), shared="pair", **options)
        judged.function, before = function, fates(settled(function))
        for pair in pairs:
            try:
                function(pair)
            except Exception as error:
                if error is not pair[0]:
                    raise
            after = fates(settled(function))
            (fate,), before = after - before, after
            yield fate

    return judged


@pytest.mark.parametrize(("pairs", "expected"), [(SAME, "matched"), (DIFFERENT, "mismatched")], ids=["same", "unlike"])
def test_results_compare_by_meaning(judge, pairs, expected):
    assert {index: fate for index, fate in enumerate(judge(pairs)) if fate != expected} == {}


def test_what_cannot_be_encoded_is_never_matched(judge):
    pairs = [pair for value, _ in OPAQUE for pair in ((value, value), (value, 1), (1, value))]
    assert list(judge(pairs)) == [reason for _, reason in OPAQUE for _ in range(3)]


def test_a_group_deeper_than_the_stack_is_compared(judge):
    deep = group(KeyError(), 100_000)
    assert list(judge([(deep, deep), (deep, KeyError())])) == ["matched", "mismatched"]


def test_an_outcome_only_run_asks_only_who_raised(judge):
    pairs = [(object(), object()), (1, 2), (1, ValueError())]
    assert list(judge(pairs, outcome_only=True)) == ["matched", "matched", "mismatched"]


def test_rules_reach_into_objects(judge):
    served = Cat({"total": Decimal("3.30"), "scores": np.array([1.0, 2.0]), "tags": [1, 2], "at": 1})
    close = Dog({"total": 3.31, "scores": [1.01, 2], "tags": [2, 1], "at": 2})
    far = Dog(close.name | {"total": 3.32})
    rules = {"ignore": ["$.name.at", "$..__class__"], "unordered": "$.name.tags"}
    tolerance = {"$.name.total": 0.01, "$.name.scores[*]": 0.01}
    assert list(judge([(served, close), (served, far)], tolerance=tolerance, **rules)) == ["matched", "mismatched"]
    assert differences_of(settled(judge.function), "call") == {("value", "$.name.total")}


def test_differences_name_fields_and_never_keys_that_are_values(judge):
    list(judge([(Cat(1), Dog(1)), ({b"secret": 1}, {b"secret": 2}), (1, KeyError())]))
    found = differences_of(settled(judge.function), "call")
    assert found == {("value", "$.__class__"), ("value", "$.*"), ("status", "error")}


def test_agreement_on_nothing_is_trivial(judge):
    list(judge([(value, value) for value in (None, [], "", KeyError(), 0, [None])]))
    counted = target(settled(judge.function))
    assert (counted.matched, counted.trivial) == (6, 4)


def test_a_damaged_reply_is_never_matched(trial):
    function = trial(len, lambda _: 0)
    whole = encode_returned({"a": [1, 2.5, "text", {(1, 2): Decimal(1)}]})
    for end in range(6, len(whole)):
        cut = (end - 4).to_bytes(4, "little") + whole[4:end]
        assert function.tap.observe(REQUEST, whole, 1, {"rewrite": (cut, 1)})
    assert fates(settled(function)) == {"too_complex": len(whole) - 6}


NUMBERS = st.sampled_from([0, 1, 1.0, 0.5, 2**53, 2.0**53, 2**53 + 1, 10**23, 1e23])
SCALARS = st.none() | NUMBERS | st.sampled_from(["", "1", "None", b"", b"1"])
KEYS = SCALARS | st.tuples(SCALARS)
VALUES = st.recursive(
    SCALARS | st.frozensets(KEYS, max_size=2),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=2),
    max_leaves=3,
)


def test_plain_values_match_exactly_when_python_holds_them_equal(trial):
    function = trial(lambda pair: pair[0], lambda pair: pair[1])

    @settings(max_examples=15)
    @given(st.lists(VALUES, min_size=20, max_size=20))
    def check(values):
        for equal in (True, False):
            before = fates(settled(function))
            pairs = [(left, copy.deepcopy(right)) for left in values for right in values if (left == right) == equal]
            for pair in pairs:
                function(pair)
            assert set(fates(settled(function)) - before) <= {"matched" if equal else "mismatched"}

    check()
