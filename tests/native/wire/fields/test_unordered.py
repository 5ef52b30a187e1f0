import json
import random
from typing import Any

from crucible._native.core.vocabulary import Kind
from tests.native.wire.fields.reference import Model, compare, load, matches

NEAR = {"unordered": ["$"], "tolerances": [("$", "1", "0")]}


def shuffled(items: list[Any]) -> str:
    return json.dumps(random.Random(1).sample(items, len(items)))


def orders(count: int, price_offset: float = 0) -> list[dict[str, Any]]:
    return [{"id": index, "name": f"item {index}", "price": index % 7 + price_offset} for index in range(count)]


def test_duplicates_count() -> None:
    assert matches("[1,2,1]", "[1,1,2]", unordered=["$"])
    assert not matches("[1,1,3]", "[2,2,3]", unordered=["$"])
    assert compare("[1,1]", "[1]", unordered=["$"]).differences == [(Kind.KIND_LENGTH, "$")]


def test_only_the_named_array_is_unordered() -> None:
    assert not matches("[[1,2],[3]]", "[[3],[2,1]]", unordered=["$"])
    assert matches("[[1,2],[3]]", "[[3],[2,1]]", unordered=["$", "$[*]"])


def test_equal_elements_are_not_paired_if_that_strands_others() -> None:
    assert matches("[1,2,3]", "[4,3,2]", **NEAR)
    assert not matches("[1,1,3]", "[4,3,2]", **NEAR)


def test_pairing_agrees_with_trying_every_permutation() -> None:
    chance = random.Random(1)
    model = Model([], [()], [((), "1", "0")])
    outcomes = set()
    for _ in range(400):
        texts = [json.dumps([[chance.randrange(4), chance.randrange(4)] for _ in range(6)]) for _ in range(2)]
        expected = model.same(*map(load, texts))
        assert matches(*texts, **NEAR) == expected, texts
        outcomes.add(expected)
    assert outcomes == {True, False}


def test_a_mismatch_names_the_field() -> None:
    expected = [(Kind.KIND_VALUE, "$[*].price")]
    served = json.dumps(orders(1000))
    one_wrong = orders(1000)
    one_wrong[500]["price"] = 99
    for contender in (one_wrong, orders(1000, price_offset=0.5)):
        assert compare(served, shuffled(contender), unordered=["$"]).differences == expected
        tolerances = [("$[*].price", "0.1", "0")]
        assert compare(served, shuffled(contender), unordered=["$"], tolerances=tolerances).differences == expected


def test_rules_apply_inside_elements() -> None:
    contender = [{**order, "name": "other"} for order in orders(1000, price_offset=0.5)]
    rules = {"unordered": ["$"], "ignore": ["$[*].name"], "tolerances": [("$[*].price", "0.5", "0")]}
    assert compare(json.dumps(orders(1000)), shuffled(contender), **rules) == ([], True, False)
