import random
from decimal import Decimal, localcontext
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.native.wire.fields.reference import compare, decimals, matches, quick, spell

HUGE = 10**30
# Spellings of one value on each line.
VALUES = [
    ["0", "-0", "0.0", "-0.000", "0e5", "-0E-5", f"0e{HUGE}", "0." + "0" * 40],
    ["1", "1.0", "10e-1", "0.1e1", "1e0", "1E+0", "1e-" + "0" * 40, "1." + "0" * 40, "1" + "0" * 40 + "e-40"],
    ["-1", "-1.0", "-100e-2"],
    ["10", "10.0", "1e1"],
    ["9007199254740992"],
    ["9007199254740993", "9007199254740993.0"],
    ["0.1", "0.10", "1e-1"],
    ["0.1000000000000000055511151231257827"],
    *([f"1e{zeroes}", "1" + "0" * zeroes, "1" + "0" * zeroes + ".0"] for zeroes in range(20, 27)),
    *([f"-1e-{zeroes + 1}", "-0." + "0" * zeroes + "1"] for zeroes in range(18, 25)),
    *(
        [f"1e{exponent}", f"1000e{exponent - 3}", f"0.001e{exponent + 3}"]
        for size in (400, 2**32, 10**17 - 1, 10**17, 2**63, 2**64, 2**64 + 1, HUGE - 1, HUGE, HUGE + 1)
        for exponent in (size, -size)
    ),
]


def test_numbers_match_exactly_when_their_values_are_equal() -> None:
    spellings = [(value, text) for value, texts in enumerate(VALUES) for text in texts]
    for left_value, left in spellings:
        for right_value, right in spellings:
            assert matches(left, right) == (left_value == right_value), (left, right)


@pytest.mark.parametrize(
    ("served", "contender", "absolute", "relative", "expected"),
    [
        ("1.00", "1.01", "0.01", "0", True),
        ("1.00", "1.01" + "0" * 400 + "1", "0.01", "0", False),
        ("0.12345649999", "0.12345650001", "1e-6", "0", True),
        ("9007199254740992", "9007199254740993", "0.5", "0", False),
        ("100", "110", "0", "0.1", True),
        ("-100", "-110", "0", "0.1", True),
        ("100", "90", "0", "0.1", True),
        ("90", "100", "0", "0.1", False),
        ("100", "111", "1", "0.1", True),
        ("-1", "1", "1.9", "0", False),
        ("0", "1e-400", "0", "1", False),
        ("1e400", "2e400", "1", "0", False),
        ("1e9999999999", "1.1e9999999999", "0", "0.1", True),
        ("1", "-1e-9999999999", "1", "0", False),
        ("1", "1e-9999999999", "1", "0", True),
        (f"1e{HUGE}", f"1e{HUGE + 1}", "1e999", "0.5", False),
        ("1", '"1"', "1", "0", False),
        ('"1"', '"2"', "1", "0", False),
    ],
)
def test_tolerances(served: str, contender: str, absolute: str, relative: str, expected: bool) -> None:
    assert matches(served, contender, tolerances=[("$", absolute, relative)]) == expected


amounts = st.builds("{}e{}".format, st.integers(0, 10**17 - 1), st.integers(-40, 5))


@quick
@given(decimals, decimals, amounts, amounts, st.integers())
def test_a_tolerance_ends_exactly_where_it_says(
    served: Decimal, other: Decimal, absolute: str, relative: str, seed: int
) -> None:
    chance = random.Random(seed)
    with localcontext(prec=500):
        allowance = Decimal(absolute) + Decimal(relative) * abs(served)
        edges = [served + side * allowance + nudge * Decimal("1e-120") for side in (-1, 1) for nudge in (-1, 0, 1)]
    for contender in (other, *edges):
        expected = abs(Fraction(served) - Fraction(contender)) <= Fraction(allowance)
        left, right = spell(served, chance), spell(contender, chance)
        rules = {"tolerances": [("$", absolute, relative)], "unordered": ["$"]}
        assert matches(left, right, **rules) == expected
        assert matches(f"[{left},null]", f"[null,{right}]", **rules) == expected


def test_the_nearest_tolerance_applies() -> None:
    tolerances = [("$.a.strict", "0", "0"), ("$.a", "1", "0")]
    served, contender = '{"a":{"b":[[1]],"strict":1},"c":1}', '{"a":{"b":[[2]],"strict":2},"c":2}'
    assert [path for _, path in compare(served, contender, tolerances=tolerances).differences] == ["$.a.strict", "$.c"]
