import gc
import json
import random
from typing import Any

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crucible._native.core.memory import live_allocations
from crucible._native.core.vocabulary import Kind
from crucible._native.wire.fields.rules import Rules
from crucible._native.wire.workbench import Reply, Workbench
from tests.native.wire.fields.reference import (
    KEY,
    NO_RULES,
    Model,
    any_documents,
    compare,
    matches,
    mutate,
    paths,
    quick,
    small_documents,
    spell,
)


@quick
@given(any_documents, st.integers())
def test_spelling_does_not_matter_and_meaning_does(value: Any, seed: int) -> None:
    chance = random.Random(seed)
    assert matches(spell(value, chance), spell(value, chance))
    other = mutate(value, chance)
    assert matches(spell(value, chance), spell(other, chance)) == NO_RULES.same(value, other)


models = st.builds(
    Model,
    st.lists(paths.filter(bool), max_size=2),
    st.lists(paths | st.sampled_from([(), ("..*",)]), max_size=3),
    st.lists(st.tuples(paths | st.just(()), st.sampled_from("012"), st.sampled_from(["0", "0.5", "3"])), max_size=2),
)


@quick
@given(st.lists(small_documents, max_size=4), models, st.integers())
def test_rules_mean_what_the_model_says(value: Any, model: Model, seed: int) -> None:
    chance = random.Random(seed)
    for _ in range(10):
        other = mutate(value, chance)
        texts = spell(value, chance), spell(other, chance)
        assert matches(*texts, **model.as_arguments()) == model.same(value, other)
        if model.same(value, other):
            assert compare(*texts, **model.as_arguments()).hidden_by_rules != NO_RULES.same(value, other)


def test_no_two_of_these_match() -> None:
    texts = [
        *("null", "false", "true", "0", '""', '"0"', '"null"', '"\\u0000"', "[]", "{}", "[[]]", "[{}]", "[null]"),
        *('{"a":null}', '{"a":""}', '{"a":{}}', '{"":"a"}', '{"ab":"c"}', '{"a":"bc"}', '["a",""]', '["ab"]'),
        *('["a","b"]', '{"a":"b"}', '{"b":"a"}', "[[1],2]", "[[1,2]]", "[1,[2]]", '{"a":1,"b":2}', '{"a":2,"b":1}'),
        *('{"a":2}', '{"a":1,"a":2}', '{"a":2,"a":1}', '{"a":2,"a":2}', '{"a":1,"\\u0061":2,"a":3}'),
        *('{"x":0,"a":1,"a":2}', '{"a":2,"a":1,"x":0}'),
    ]
    for left in texts:
        for right in texts:
            assert matches(left, right) == (left == right), (left, right)


def test_every_byte_of_a_name_or_a_value_counts() -> None:
    for size in range(1, 40):
        for at in range(size):
            plain, changed = "a" * size, "a" * at + "b" + "a" * (size - at - 1)
            assert not matches(f'["{plain}"]', f'["{changed}"]')
            assert not matches(f'{{"{plain}":1}}', f'{{"{changed}":1}}')


@pytest.mark.parametrize(
    ("served", "contender", "expected"),
    [
        ('{"total":1}', '{"total":2}', [(Kind.KIND_VALUE, "$.total")]),
        ("true", "false", [(Kind.KIND_VALUE, "$")]),
        ('{"a":1}', '{"a":"1"}', [(Kind.KIND_TYPE, "$.a")]),
        ('{"a":null}', '{"b":null}', [(Kind.KIND_MISSING, "$.a"), (Kind.KIND_EXTRA, "$.b")]),
        ('{"a":[1,2,3]}', '{"a":[2,3]}', [(Kind.KIND_LENGTH, "$.a")]),
        ('{"a":[{"b":1},{"b":2}]}', '{"a":[{"b":2},{"b":1}]}', [(Kind.KIND_ORDER, "$.a")]),
        ('{"a":[{"b":1},{"b":2}]}', '{"a":[{"b":2},{"b":3}]}', [(Kind.KIND_VALUE, "$.a[*].b")]),
        ("[1,1,2]", "[1,2,2]", [(Kind.KIND_VALUE, "$[*]")]),
        ('{"ann@example.com":{"n":1}}', '{"ann@example.com":{"n":2}}', [(Kind.KIND_VALUE, "$.*.n")]),
    ],
)
def test_a_difference_has_a_kind_and_a_path(served: str, contender: str, expected: list[tuple[Kind, str]]) -> None:
    assert compare(served, contender) == (expected, False, False)


def test_the_first_eight_differences_are_reported_unless_order_explains_them() -> None:
    ones, twos = (dict.fromkeys("abcdefghijkl", value) for value in (1, 2))
    assert [path for _, path in compare(json.dumps(ones), json.dumps(twos)).differences] == [
        f"$.{name}" for name in "abcdefgh"
    ]
    verdict = compare(json.dumps({"list": [ones, twos], "z": 1}), json.dumps({"list": [twos, ones], "z": 2}))
    assert verdict.differences == [(Kind.KIND_ORDER, "$.list"), (Kind.KIND_VALUE, "$.z")]


def reply(status: bytes = b"200", media_type: bytes = b"json", body: bytes = b"{}") -> Reply:
    made = Reply().add_bytes("status", Kind.KIND_STATUS, status).add_bytes("type", Kind.KIND_HEADER, media_type)
    return made.add_json(body) if body.startswith(b"{") else made.add_bytes("$", Kind.KIND_BODY, body)


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"body": b"{ }"}, []),
        ({"status": b"500", "media_type": b"html", "body": b"oops"}, [(Kind.KIND_STATUS, "status")]),
        ({"media_type": b"html", "body": b"oops"}, [(Kind.KIND_HEADER, "type"), (Kind.KIND_BODY, "$")]),
        ({"media_type": b"", "body": b'{"a":1}'}, [(Kind.KIND_HEADER, "type"), (Kind.KIND_EXTRA, "$.a")]),
        ({"status": b"200j", "media_type": b"son"}, [(Kind.KIND_STATUS, "status")]),
    ],
)
def test_sections(changes: dict[str, bytes], expected: list[tuple[Kind, str]]) -> None:
    bench = Workbench(KEY)
    assert bench.compare(reply(), reply(**changes)).differences == expected
    assert (bench.digest(reply()) == bench.digest(reply(**changes))) == (not expected)


def test_a_section_on_one_side_only_is_a_difference() -> None:
    longer = reply().add_bytes("trailer", Kind.KIND_HEADER, b"")
    for pair in ((reply(), longer), (longer, reply())):
        assert Workbench(KEY).compare(*pair).differences == [(Kind.KIND_HEADER, "trailer")]


@pytest.mark.parametrize("served", [b"{}", b"text"])
@pytest.mark.parametrize("contender", [b"{}", b'{"a":1}', b"text", b"other"])
def test_ignoring_the_root_hides_any_body_and_nothing_else(served: bytes, contender: bytes) -> None:
    bench = Workbench(KEY, Rules(ignore=["$"]))
    assert bench.compare(reply(body=served), reply(body=contender)) == ([], served != contender, False)
    assert bench.digest(reply(body=served)) == bench.digest(reply(body=contender))
    assert bench.compare(reply(body=served), reply(media_type=b"", body=contender)).differences


@pytest.mark.parametrize(
    ("served", "contender", "expected"),
    [
        ({1: (b"a", b"b"), b"\xff": 2.50}, {b"\xff": 2.5, 1.0: (b"b", b"a")}, []),
        ((1, 1, 2), (1, 2, 2), [(Kind.KIND_VALUE, "$[*]")]),
        ((1,), [1], [(Kind.KIND_TYPE, "$")]),
        ("a", b"a", [(Kind.KIND_TYPE, "$")]),
        ({b"\xff": float("inf")}, {b"\xff": float("-inf")}, [(Kind.KIND_VALUE, "$.*")]),
        ({1: 0}, {"1": 0}, [(Kind.KIND_MISSING, "$.*"), (Kind.KIND_EXTRA, "$.*")]),
    ],
)
def test_other_formats_have_sets_and_any_scalar_as_a_name(served: Any, contender: Any, expected: list[Any]) -> None:
    bench = Workbench(KEY)
    replies = Reply().add_value(served), Reply().add_value(contender)
    assert bench.compare(*replies) == (expected, False, False)
    assert (bench.digest(replies[0]) == bench.digest(replies[1])) == (not expected)


def test_digests_depend_on_the_key() -> None:
    assert Workbench(KEY).digest(reply()) != Workbench(KEY[::-1]).digest(reply())


def test_memory_is_returned_after_a_large_document_and_at_the_end() -> None:
    large = json.dumps([{f"name\n{index}": index for index in range(100_000)}, 1]).encode()
    gc.collect()
    before = live_allocations()
    tree = Reply().add_json(large)
    tree.clear()
    assert live_allocations() == before + 1  # the short list of sections
    bench = Workbench(KEY, Rules(["a"], ["$"], [("$", "1", "0")]))
    assert bench.same_json(large, large)
    del tree, bench
    assert live_allocations() == before
