"""The wire cuts both directions where hiredis does, however the bytes arrive."""

import random
from itertools import pairwise

import hiredis
from hypothesis import given
from hypothesis import strategies as st

from crucible._native.core.vocabulary import Access, Reason
from crucible._native.wire.redis.commands import CommandTable
from crucible._native.wire.redis.framing import RedisWire
from crucible._native.wire.redis.plan import RedisPlan
from crucible._native.wire.redis.reader import RedisReader
from crucible._native.wire.transcript import Transcript
from crucible.adapters.redis.table import command_table
from tests.support.redis import packed

TABLE = CommandTable(command_table([], []))
WIRE = RedisWire(TABLE)


def blob(content, mark=b"$"):
    return b"%b%d\r\n%b\r\n" % (mark, len(content), content)


def aggregate(mark, values):
    return b"%b%d\r\n%b" % (mark, len(values), b"".join(values))


LOOKALIKES = st.sampled_from([b"\r\n", b"*1\r\n", b"message", b"subscribe", b"QUEUED", b"LONG"])
# The long one is past what the wire holds back to classify a command.
CONTENTS = st.binary(max_size=20) | LOOKALIKES.map(lambda text: b"x" * 9000 if text == b"LONG" else text)
SCALARS = st.one_of(
    CONTENTS.map(blob),
    st.integers(-(2**63), 2**63 - 1).map(lambda number: b":%d\r\n" % number),
    st.sampled_from([b"+OK\r\n", b"+\r\n", b"-ERR no\r\n", b"$-1\r\n", b"*-1\r\n", b"_\r\n", b"#t\r\n", b",-1.5\r\n"]),
    st.sampled_from([b",inf\r\n", b"(12345678901234567890123\r\n", blob(b"txt:a\r\nb", b"=")]),
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.builds(aggregate, st.sampled_from([b"*", b"~"]), st.lists(inner, max_size=4))
        | st.lists(st.tuples(CONTENTS.map(blob), inner).map(b"".join), max_size=3).map(lambda all: aggregate(b"%", all))
    ),
    max_leaves=10,
)
PUSHES = st.one_of(
    st.just(b""),
    VALUES.map(lambda keys: aggregate(b">", [blob(b"invalidate"), keys])),
    CONTENTS.map(lambda text: aggregate(b">", [blob(b"message"), blob(b"news"), blob(text)])),
)
COMMANDS = st.one_of(
    st.builds(
        lambda name, words: packed((name, *words)),
        st.sampled_from(["GET", "mget", "SET", "Unknown", "SPOP", "XADD", "XREAD", "EVAL", "BLPOP"]),
        st.lists(CONTENTS, max_size=30),
    ),
    st.sampled_from([b"GET k\r\n", b"  set\tk v\n", b'GET "a b"\r\n', b"xadd k * f v\r\n", b"spop k\n"]),
)
EXCHANGES = st.lists(st.tuples(COMMANDS, PUSHES, VALUES), min_size=1, max_size=5)
SEEDS = st.integers(0, 2**32)


def splits(data, seed):
    """Whole, at random, and byte by byte wherever that is not the middle of a long value."""
    cuts = sorted(random.Random(seed).choices(range(len(data) + 1), k=6))
    every = [at for at in range(len(data)) if data[max(at - 2, 0) : at + 2] != b"xxxx"]
    for places in ([], cuts, every):
        yield [data[start:end] for start, end in pairwise([0, *places, len(data)])]


def transcribe(requests, replies):
    transcript = Transcript(WIRE)
    for piece in requests:
        transcript.client_sends(piece)
    for piece in replies:
        transcript.server_sends(piece)
    return transcript


def count_values(data):
    reader = hiredis.Reader(notEnoughData=...)
    reader.feed(data)
    count = sum(1 for _ in iter(reader.gets, ...))
    assert not reader.has_data()
    return count


def damaged(data, seed):
    chance, data = random.Random(seed), bytearray(data)
    for _ in range(chance.randint(1, 3)):
        at = chance.choice([at for at, byte in enumerate(data) if byte != ord("x")] or [0])
        data[at : at + chance.randint(0, 2)] = chance.choice([b"", *(bytes([byte]) for byte in b"\r\n*$%>|-09\0'")])
    return bytes(data)


@given(EXCHANGES, SEEDS)
def test_each_command_is_paired_with_one_value_and_no_push(exchanges, seed):
    requests = b"".join(request for request, _, _ in exchanges)
    replies = b"".join(push + reply for _, push, reply in exchanges)
    for pieces in zip(splits(requests, seed), splits(replies, seed), strict=True):
        transcript = transcribe(*pieces)
        assert transcript.stopped is None
        assert [(entry.request, entry.reply, entry.answered) for entry in transcript.entries] == [
            (request, reply, True) for request, _, reply in exchanges
        ]
        assert all(count_values(entry.reply) == 1 for entry in transcript.entries)


@given(EXCHANGES, SEEDS)
def test_a_transaction_is_one_unit_whose_copy_has_as_many_commands(exchanges, seed):
    queued = [request for request, _, _ in exchanges if request.startswith(b"*")]
    request = packed("MULTI") + b"".join(queued) + packed("EXEC")
    results = aggregate(b"*", [reply for request, _, reply in exchanges if request.startswith(b"*")])
    reply = b"+OK\r\n" + b"+QUEUED\r\n" * len(queued)
    for pieces in zip(splits(request, seed), splits(reply + exchanges[0][1] + results, seed), strict=True):
        transcript = transcribe(*pieces)
        (entry,) = transcript.entries
        assert (entry.request, entry.reply, entry.answered) == (request, reply + results, True)
        assert count_values(transcript.copy(entry, RedisPlan(TABLE), RedisReader(TABLE))) == len(queued) + 2


@given(EXCHANGES, SEEDS)
def test_damaged_replies_are_cut_alike_however_they_arrive(exchanges, seed):
    requests = b"".join(request for request, _, _ in exchanges)
    replies = damaged(b"".join(push + reply for _, push, reply in exchanges), seed)
    outcomes = set()
    for pieces in splits(replies, seed):
        transcript = transcribe([requests], pieces)
        answered = [entry for entry in transcript.entries if entry.answered]
        outcomes.add(tuple((entry.reply, transcript.read(entry, RedisReader(TABLE))) for entry in answered))
        assert all(transcript.copy(entry, RedisPlan(TABLE), RedisReader(TABLE)) for entry in answered)
    assert len(outcomes) == 1


@given(st.lists(COMMANDS, min_size=1, max_size=5), SEEDS)
def test_damaged_requests_are_cut_alike_for_as_long_as_they_are_followed(commands, seed):
    found = [
        [entry.request for entry in transcribe(pieces, []).entries if entry.requested]
        for pieces in splits(damaged(b"".join(commands), seed), seed)
    ]
    shortest = min(found, key=len)
    assert all(requests[: len(shortest)] == shortest for requests in found)


def test_an_attribute_belongs_to_the_value_behind_it():
    reply = b"|1\r\n+popularity\r\n*1\r\n:1\r\n" + blob(b"value")
    for pieces in splits(reply + b":2\r\n", 0):
        assert [entry.reply for entry in transcribe([packed("GET a", "GET b")], pieces).entries] == [reply, b":2\r\n"]


def test_a_reply_that_nothing_asked_for_ends_the_pairing():
    assert transcribe([packed("GET a")], [b":1\r\n:2\r\n"]).stopped == "unpaired"


def test_an_unknown_command_is_a_write_that_is_not_copied():
    (entry,) = transcribe([packed("JSON.GET a")], [b"$-1\r\n"]).entries
    assert (entry.access, entry.skip) == (Access.ACCESS_WRITE, Reason.REASON_NOT_UNDERSTOOD)


def test_no_copy_is_sent_behind_a_select_that_the_contender_has_yet_to_grant():
    databases = (5, 2, 0, 5)
    commands = [command for database in databases for command in (f"SELECT {database}", "INCR n")]
    transcript = transcribe([packed(*commands)], [b"+OK\r\n:1\r\n" * len(databases)])
    copies = [transcript.copy(entry, RedisPlan(TABLE), RedisReader(TABLE)) for entry in transcript.entries[1::2]]
    assert copies == [packed("SELECT 5"), packed("SELECT 2"), packed("SELECT 0"), packed("SELECT 5", "INCR n")]
