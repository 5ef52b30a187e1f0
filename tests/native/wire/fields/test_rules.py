import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crucible._native.core.vocabulary import Kind
from crucible._native.wire.fields.rules import Rules, canonical_path
from crucible._native.wire.workbench import looks_like_id
from tests.native.wire.fields.reference import compare, matches, quick


@pytest.mark.parametrize(
    "path",
    ["$.a[1].b", "a[1].b", ".a[*].b", "$['a'][ 1 ][\"b\"]", "['\\u0061'].*.*", "$..b", "..['b']", "$.a..b", "$.a", "$"],
)
def test_a_path_has_many_spellings(path: str) -> None:
    assert compare('{"a":[0,{"b":1}]}', '{"a":[0,{"b":2}]}', ignore=[path]) == ([], True, False)


@pytest.mark.parametrize("path", ["$.b", "$.a.b", "$.a[0].b", "$.a['1'].b", "$.A", "$.a[1].b.c", "$..c", "$a"])
def test_a_rule_hides_nothing_else(path: str) -> None:
    assert not matches('{"a":[0,{"b":1}]}', '{"a":[0,{"b":2}]}', ignore=[path])


def test_an_ignored_member_may_be_absent_but_an_ignored_element_keeps_its_place() -> None:
    assert matches('{"a":1}', "{}", ignore=["a"])
    assert matches("{}", '{"a":1}', ignore=["a"])
    assert compare("[1,2]", "[1]", ignore=["$[*]"]).differences == [(Kind.KIND_LENGTH, "$")]


@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("", "empty"),
        ("$.a[?(@.b > 1)]", "filters"),
        ("$.a[1:3]", "slices"),
        ("$.a[-1]", "negative"),
        ("$['a','b']", "unions"),
        ("$['\\q']", "escape"),
        *((path, "expected") for path in ("$.", "$..", "$...a", "$.a[", "$['a]", "$.a\nb", "$.a*", "$.length()")),
    ],
)
def test_a_bad_path_is_refused_in_one_line(path: str, cause: str) -> None:
    with pytest.raises(ValueError, match=cause) as refusal:
        Rules(unordered=[path])
    assert repr(path) in str(refusal.value)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("amount", ["", "abc", "-0.1", "nan", "sNaN", "inf", "1e1000", "1e-1000", "0." + "1" * 18])
def test_a_bad_tolerance_is_refused(amount: str) -> None:
    for amounts in ((amount, "0"), ("0", amount)):
        with pytest.raises(ValueError, match=r"^bad tolerance .* for '\$\.a': .*$"):
            Rules(tolerances=[("$.a", *amounts)])


def test_the_number_of_rules_is_limited() -> None:
    names = [f"name{index}" for index in range(256)]
    served, contender = (json.dumps([dict.fromkeys(names, value)]) for value in ([1, 2], [2, 1]))
    assert matches(served, contender, unordered=[f"$..{name}" for name in names])
    with pytest.raises(ValueError, match="the limit is 256"):
        Rules(ignore=names, unordered=["$"])
    with pytest.raises(ValueError, match="2048 steps"):
        Rules(ignore=[name + ".a" * 8 for name in names])
    with pytest.raises(ValueError, match="overlap"):
        Rules(ignore=["$..a" + ".*" * 20])


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("items[3]['price']", "$.items[*].price"),
        ("$.content-type", "$['content-type']"),
        ('$["it\'s"]', r"$['it\'s']"),
        ("$.größe", "$.größe"),
        ("$['']", "$['']"),
        (r"$['a\u001b\u202e']", r"$['a\u001b\u202e']"),
        ("$.users.1234.name", "$.users.*.name"),
        ("$..ts", "$..ts"),
    ],
)
def test_canonical_path(path: str, expected: str) -> None:
    assert canonical_path(path) == expected


@quick
@given(st.lists(st.text(st.characters(exclude_categories=()), max_size=30), min_size=1, max_size=5))
def test_a_reported_path_is_printable_canonical_and_can_be_ignored(names: list[str]) -> None:
    opening = "".join(f"{{{json.dumps(name)}:" for name in names)
    served, contender = (opening + value + "}" * len(names) for value in "12")
    [(_, path)] = compare(served, contender).differences
    assert path.isprintable()
    assert len(path.encode()) <= 256
    assert canonical_path(path) == path
    assert matches(served, contender, ignore=[path])


def test_a_long_path_is_cut_to_an_ancestor() -> None:
    served, contender = ('{"abcdefghi":' * 100 + value + "}" * 100 for value in "12")
    assert compare(served, contender).differences == [(Kind.KIND_VALUE, "$" + ".abcdefghi" * 25)]


@pytest.mark.parametrize(
    "text",
    [
        *("7", "-12", "3.14", "10.0.0.1", "2026-01-02", "2026-01-02T10:00:00Z", "+44 20 7946 0000", "A-1234"),
        *("550e8400-e29b-41d4-a716-446655440000", "deadbeefcafebabe", "a94a8fe", "01ARZ3NDEKTSV4RRFFQ69G5FAV"),
        *("ann@example.com", "ann%40example.com", "ord_8f3a21c9", "cus_NffrFeUfNV2Hib", "dQw4w9WgXcQ", "x" * 65),
        *("user_421", "sku1234", "aGVsbG8gd29ybGQgaGVsbG8"),
    ],
)
def test_identifiers_are_recognized(text: str) -> None:
    assert looks_like_id(text.encode())


@pytest.mark.parametrize(
    "text",
    [
        *("", "-", "v1", "v2.1", "v1beta1", "v1alpha1", "oauth2", "sha256", "address_line_1", "base64url", "i18n"),
        *("p99", "x86_64", "orders", "facade", "createdAt", "isEligibleForFreeShipping", "getHTTPResponseURL", "@type"),
        *("@odata.context", "index.html", "hello%20world", "größe", "X-Amz-Content-Sha256", "last_30_days", "md5"),
    ],
)
def test_names_are_not_identifiers(text: str) -> None:
    assert not looks_like_id(text.encode())
