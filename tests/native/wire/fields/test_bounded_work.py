"""Inputs on which a careless algorithm is quadratic or worse, and would take minutes."""

import json
import random
import time
from collections.abc import Iterator

import pytest

from crucible._native.core.vocabulary import Kind
from tests.native.wire.fields.reference import compare, matches

COUNT = 100_000
NEAR = {"unordered": ["$", "$..*"], "tolerances": [("$", "1", "0")]}


@pytest.fixture(autouse=True)
def _takes_little_time() -> Iterator[None]:
    start = time.process_time()
    yield
    assert time.process_time() - start < 5


def nest(core: str, depth: int, sibling: str) -> str:
    return "[" * depth + core + f",{sibling}]" * depth


def test_many_similar_names_in_reverse() -> None:
    members = [f'"https://example.com/{index:08}/the-same-ending":{index}' for index in range(COUNT)]
    assert matches("{" + ",".join(members) + "}", "{" + ",".join(reversed(members)) + "}")


def test_one_name_many_times() -> None:
    members = ",".join(f'"a":{index}' for index in range(COUNT))
    assert matches(f'{{"b":0,{members}}}', f'{{{members},"b":0}}')


def test_many_differences_below_a_huge_name() -> None:
    served, contender = (json.dumps({"n" * 10**6: [value] * COUNT}) for value in (1, 2))
    assert compare(served, contender).differences == [(Kind.KIND_VALUE, "$.*[*]")]


@pytest.mark.parametrize("rules", [{}, {"unordered": NEAR["unordered"]}, NEAR])
def test_a_large_value_below_deep_arrays_that_differ_at_every_level(rules: dict[str, object]) -> None:
    core = json.dumps("x" * 8_000_000)
    assert not matches(nest(core, 512, "true"), nest(core, 512, "false"), **rules)


def test_deep_unordered_arrays_with_a_tolerance() -> None:
    assert matches(nest("1", 512, "0"), nest("2", 512, "0"), **NEAR)
    assert not matches(nest("1", 512, "0"), nest("3", 512, "0"), **NEAR)


@pytest.mark.parametrize("spacing", [0, 0.001, 0.5, 10])
def test_many_numbers_with_a_tolerance(spacing: float) -> None:
    chance = random.Random(1)
    served = [index * spacing for index in range(COUNT)]
    contender = [value + chance.uniform(-0.9, 0.9) for value in chance.sample(served, COUNT)]
    assert matches(json.dumps(served), json.dumps(contender), **NEAR)
    contender[0] = -5
    assert compare(json.dumps(served), json.dumps(contender), **NEAR).differences == [(Kind.KIND_VALUE, "$[*]")]


def test_many_unordered_elements_that_all_differ() -> None:
    served, contender = ([{"id": index, "side": side} for index in range(COUNT)] for side in "ab")
    verdict = compare(json.dumps(served), json.dumps(contender[::-1]), unordered=["$"])
    assert verdict.differences == [(Kind.KIND_VALUE, "$[*].side")]


def test_a_pairing_that_needs_too_much_work_is_undecided_and_hides_no_other_difference() -> None:
    # No double tells these numbers apart, so sorting cannot line them up.
    numbers = [10**30 + 10 * index for index in range(20_000)]
    served = json.dumps({"numbers": numbers, "other": "a"})
    for other, expected in (("a", []), ("b", [(Kind.KIND_VALUE, "$.other")])):
        verdict = compare(
            served, json.dumps({"numbers": [number + 1 for number in numbers[::-1]], "other": other}), **NEAR
        )
        assert (verdict.differences, verdict.too_complex) == (expected, not expected)


def test_numbers_of_a_million_digits() -> None:
    digits = "7" * 10**6
    assert matches(f"{digits}1", f"{digits}2", **NEAR)
    assert matches(f"10e{digits}1", f"1e{digits}2")
