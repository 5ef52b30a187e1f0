"""Which spellings of a reply mean the same. Scripted servers give replies that one version of Redis would not."""

import pytest

from tests.support.redis import MIRROR, Client, packed
from tests.support.sockets import Peer, Server
from tests.support.summaries import results, target

LONG, SHORT = "3.2999999999999998", "3.3"


def resp(value):
    """Bytes are RESP already, and a tuple starts with its aggregate's mark."""
    if isinstance(value, bytes):
        return value + b"\r\n"
    if isinstance(value, str):
        return b"$%d\r\n%b\r\n" % (len(value), value.encode())
    mark, *items = value if isinstance(value, tuple) else ("*", *value)
    return f"{mark}{len(items) // (2 if mark == '%' else 1)}\r\n".encode() + b"".join(map(resp, items))


EQUAL = [
    ("ZSCORE z m", LONG, SHORT),
    ("ZSCORE z m", b"," + LONG.encode(), b",3.3"),
    ("ZMSCORE z m n o", ["1e+20", "inf", b"$-1"], ["100000000000000000000", "+inf", b"_"]),
    ("ZINCRBY z 1 m", "1.0000000000000001e-05", "0.00001"),
    ("ZRANGE z 0 -1 withscores", ["m", LONG], ["m", SHORT]),
    ("ZUNION 1 z WITHSCORES", ["m", LONG], ["m", SHORT]),
    ("ZPOPMIN z", ["m", LONG], ["m", SHORT]),
    ("ZMPOP 1 z MIN", ["z", [["m", LONG]]], ["z", [["m", SHORT]]]),
    ("GEOPOS g m", [["13.36138933897018433", "1"]], [["13.361389338970184", "1"]]),
    ("SMEMBERS s", ["a", "b"], ["b", "a"]),
    ("SMEMBERS s", ("~", "a", "b"), ("~", "b", "a")),
    ("KEYS *", ["a", "b"], ["b", "a"]),
    ("HGETALL h", ["a", "1", "b", "2"], ["b", "2", "a", "1"]),
    ("HGETALL h", ("%", "a", "1", "b", "2"), ("%", "b", "2", "a", "1")),
    ("GET k", b"-WRONGTYPE one wording", b"-WRONGTYPE another"),
    ("GET k", "v", b"|1\r\n+hint\r\n:1\r\n$1\r\nv"),
    ("TYPE k", b"+string", "string"),
]

DIFFERENT = [
    ("GET k", "3.3", "3.30"),
    ("GET k", "", b"$-1"),
    ("GET k", "1", b":1"),
    ("GET k", b"-ERR one wording", b"-ERR another"),
    ("GET k", b"-WRONGTYPE same", b"-OTHER same"),
    ("GET k", b"$-1", b"-"),
    ("GET k", "WRONGTYPE", b"-WRONGTYPE"),
    ("STRLEN k", b":9007199254740992", b":9007199254740993"),
    ("ZSCORE z m", "3.3", "3.3000000000000003"),
    ("ZSCORE z m", "inf", "-inf"),
    ("ZRANGE z 0 -1", ["a", "3.3"], ["a", "3.30"]),
    ("ZRANGE z 0 -1 WITHSCORES", ["3.3", "1"], ["3.30", "1"]),
    ("ZRANGE z 0 -1 WITHSCORES", [["a", b",1"], ["3.3", b",1"]], [["a", b",1"], ["3.30", b",1"]]),
    ("ZUNION 2 z withscores", ["a", "3.3"], ["a", "3.30"]),
    ("ZMPOP 1 z MIN", ["z", [["3.3", "1"]]], ["z", [["3.30", "1"]]]),
    ("GEOSEARCH g", [["3.3", "1"]], [["3.30", "1"]]),
    ("SMEMBERS s", ["3.3"], ["3.30"]),
    ("HVALS h", ["a", "a", "b"], ["a", "b", "b"]),
    ("HGETALL h", ["a", "1", "b", "2"], ["a", "2", "b", "1"]),
    ("HGETALL h", ["a", "b"], ["b", "a"]),
    ("LRANGE l 0 -1", ["a", "b"], ["b", "a"]),
    ("LRANGE l 0 -1", ["ab", "c"], ["a", "bc"]),
    ("LRANGE l 0 -1", [], b"*-1"),
]


def scripted(command_table, replies):
    """Answers INFO, PING and COMMAND, and anything else with the next of `replies`."""
    left = iter(replies)

    def script(peer):
        client = Client(peer.socket)
        while True:
            name = client.reply()[0]
            probes = {b"INFO": resp(""), b"PING": resp("PONG"), b"COMMAND": command_table}
            client.send(probes.get(name) or resp(next(left)))

    return Server(script)


@pytest.mark.parametrize(("cases", "result"), [(EQUAL, "matched"), (DIFFERENT, "mismatched")], ids=["same", "other"])
def test_replies_compare_by_meaning(serving, keep, compare, connect, cases, result):
    with Peer.connect(serving.address) as peer:
        peer.send(packed("COMMAND", "QUIT"))
        table = peer.read_to_end().removesuffix(b"+OK\r\n")
    commands, *sides = zip(*cases, strict=True)
    served, contending = (f"redis://{keep(scripted(table, side)).address}" for side in sides)
    crucible = compare(served, contending, MIRROR, "--concurrency=1")
    connect(crucible).pipeline(*commands)
    summary = crucible.stop(sent=len(cases))
    by_command = {operation.name: results(operation.targets[1]) for operation in summary.operations}
    assert results(target(summary)) == {result: len(cases)}, by_command
