import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crucible._native.core.vocabulary import Kind
from crucible._native.wire.workbench import InvalidDocument, Reply, TooComplex, Workbench
from tests.native.wire.fields.reference import KEY, any_documents, load, matches, quick, spell


def accepted(text: bytes) -> bool:
    try:
        Reply().add_json(text)
    except InvalidDocument:
        return False
    return True


def accepted_by_the_standard_library(text: bytes) -> bool:
    try:
        load(text.decode("utf-8-sig"))
    except ValueError:
        return False
    except ArithmeticError:  # an exponent beyond Decimal's range
        return accepted(text)
    return True


@pytest.mark.parametrize(
    "text",
    [
        *(b"", b" ", b"[", b"]", b"[1,]", b"[,1]", b"[1 2]", b"[1}", b"[]]", b"1,", b"1 1", b"[]\0", b"\x0c1"),
        *(b'{"a"}', b'{"a":}', b'{"a":1,}', b"{a:1}", b"{1:1}", b'{"a":1]', b"{,}", b"'a'", b"//\n1"),
        *(b"01", b"-", b"+1", b".5", b"1.", b"1.e1", b"1e", b"1e+", b"1e+-1", b"0x1", b"NaN", b"-Infinity"),
        *(b"tru", b"True", b"nulll", b'"', b'"\\', b'"\\"', b'"\\x41"', b'"\\u12"', b'"\\u12g4"', b'"\n"', b'"\\n\t"'),
        *(b'"\xff"', b'"\xc0\x80"', b'"\xc3"', b'"\xed\xa0\x80"', b'"\xf4\x90\x80\x80"', b"\xef\xbb\xbf"),
    ],
)
def test_malformed_text_is_refused(text: bytes) -> None:
    assert not accepted(text)


@quick
@given(any_documents, st.integers())
def test_damaged_text_is_valid_only_if_the_standard_library_agrees(value: object, seed: int) -> None:
    chance = random.Random(seed)
    text = spell(value, chance).encode()
    for _ in range(30):
        at = chance.randrange(len(text) + 1)
        patch = bytes(chance.choices(b'{}[]",:\\ue.-+01 \0\x1f\x7f\x80\xc3\xed\xf0', k=chance.randrange(3)))
        for damaged in (text[:at], text[:at] + patch + text[at + chance.randrange(3) :]):
            assert accepted(damaged) == accepted_by_the_standard_library(damaged), damaged


def test_every_byte_is_judged_as_the_standard_library_does_at_every_place_in_a_string() -> None:
    templates = [b'"' + b"a" * offset + b'%b"' for offset in range(17)]
    templates += [b'"\\%b"', b'"\\u%b000"', b'"\\u0%b00"', b'"\\u00%b0"', b'"\\u000%b"', b'"\\ud800\\u%bc00"']
    templates += [
        b'"' + bytes([lead]) + b"%b" + b"\x80" * rest + b'"' for lead in range(0xC0, 256) for rest in range(3)
    ]
    for text in (template % bytes([byte]) for template in templates for byte in range(256)):
        assert accepted(text) == accepted_by_the_standard_library(text), text


def test_every_escape_means_its_character() -> None:
    points = [*range(0x20), *range(0x5D, 0xD800), *range(0xE000, 0x10000), *range(0x10000, 0x110000, 257)]
    text = "".join(map(chr, points))
    units = text.encode("utf-16-be").hex(" ", 2).split()
    bench = Workbench(KEY)
    for case in (str.lower, str.upper):
        escaped = '"' + "".join("\\u" + case(unit) for unit in units) + '"'
        assert bench.digest_json(escaped.encode()) == bench.digest(Reply().add_value(text))
    assert matches(r'"\"\\\/\b\f\n\r\t"', r'"\u0022\u005c/\u0008\u000c\u000a\u000d\u0009"')


def test_lone_surrogates_equal_only_themselves() -> None:
    strings = [r"\ud83d", r"\ude00", r"\ud83d\ude00", r"\ude00\ud83d", r"\ud83d\ud83d", r"\ud83dx", r"\ufffd", "?", ""]
    for left in strings:
        for right in strings:
            assert matches(f'"{left}"', f'"{right}"') == (left == right)
    assert matches(r'"\uD83D\ud83d\ude00"', r'"\ud83d😀"')


def test_a_byte_order_mark_is_accepted() -> None:
    assert matches('\ufeff{"a":1}', '{"a":1}')


def test_nesting_is_limited() -> None:
    assert accepted(b"[" * 512 + b"]" * 512)
    for text in (b"[" * 513 + b"]" * 513, b'{"a":' * 1_000_000):
        with pytest.raises(TooComplex):
            Reply().add_json(text)


def test_the_number_of_fields_is_limited() -> None:
    assert accepted(b"[" + b"0," * (2**21 - 2) + b"0]")
    with pytest.raises(TooComplex):
        Reply().add_json(b"[" + b"0," * (2**21 - 1) + b"0]")


def test_a_failed_walk_leaves_the_tree_as_it_was() -> None:
    text = rb'{"a\n":[1e3,' + b"2," * 1000
    fresh, reused = (Reply().add_bytes("status", Kind.KIND_STATUS, b"200") for _ in range(2))
    with pytest.raises(InvalidDocument):
        reused.add_json(text)
    bench = Workbench(KEY)
    assert bench.digest(fresh) == bench.digest(reused)
    assert bench.digest(fresh.add_json(b"[1e3]")) == bench.digest(reused.add_json(b"[1000]"))
