"""A replay leaves a new connection as the server itself says that the old one was."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from crucible._native.wire.redis.commands import CommandTable
from crucible._native.wire.redis.framing import RedisWire
from crucible._native.wire.transcript import Transcript
from crucible.adapters.redis.table import command_table
from tests.support.redis import RedisServer, ValkeyServer, packed
from tests.support.sockets import Peer

WIRE = RedisWire(CommandTable(command_table([], [])))
USERS = ("ACL SETUSER ann on >secret ~* &* +@all", "ACL SETUSER bob on >word ~* &* +@all -client|setname -multi")
STATE = ("user", "db", "name", "resp", "flags", "sub", "psub", "watch", "lib-name")
COMMANDS = st.sampled_from(
    [
        *map(packed, ("AUTH ann secret", "auth bob word", "AUTH ann wrong", "AUTH alone", "AUTH default any", "AUTH")),
        *map(packed, ("HELLO", "HELLO 2", "HELLO 3", "HELLO 4 AUTH ann secret", "HELLO 3 AUTH bob word SETNAME both")),
        *map(packed, ("HELLO 3 SETNAME first AUTH ann secret", "HELLO 2 AUTH ann secret NONSENSE", "HELLO 3 AUTH ann")),
        *map(packed, ("HELLO 2 AUTH ann secret AUTH bob wrong", "HELLO 3 AUTH bob wrong", "HELLO 2 SETNAME greeted")),
        *map(packed, ("SELECT 1", "SELECT 0", "SELECT 99", "CLIENT SETNAME one", "CLIENT SETINFO lib-name mine")),
        *map(packed, ("CLIENT NO-EVICT on", "CLIENT NO-EVICT off", "CLIENT TRACKING on", "CLIENT TRACKING off")),
        *map(packed, ("RESET", "MULTI", "EXEC", "DISCARD", "WATCH key", "UNWATCH", "SUBSCRIBE a", "UNSUBSCRIBE a")),
        packed(("CLIENT", "SETNAME", "")),
        b"AUTH ann secret\r\n",
        b'AUTH "bob" "word"\r\n',
    ]
)


@pytest.fixture(scope="module", params=[RedisServer, ValkeyServer])
def server(request, tmp_path_factory):
    with request.param(tmp_path_factory.mktemp("redis")) as started:
        started.pipeline(*USERS)
        yield started


def state_of(server, peer):
    """Asked on another connection, which leaves this one as it is."""
    address = "addr={}:{} ".format(*peer.socket.getsockname())
    (line,) = [line for line in server.ask("CLIENT LIST").decode().splitlines() if f" {address}" in line]
    fields = dict(field.split("=", 1) for field in line.split())
    return {name: fields.get(name) for name in STATE}


def converse(transcript, peer, data):
    transcript.client_sends(data)
    peer.send(data)
    while not transcript.stopped and transcript.entries[-1].requested and not transcript.entries[-1].answered:
        transcript.server_sends(peer.read(1))


@given(st.lists(st.lists(COMMANDS, min_size=1, max_size=4).map(b"".join), min_size=1, max_size=4))
def test_a_movable_session_is_rebuilt_exactly(server, pipelines):
    transcript = Transcript(WIRE)
    with Peer.connect(server.address) as old, Peer.connect(server.address) as new:
        for pipeline in pipelines:
            if not transcript.stopped:
                converse(transcript, old, pipeline)
        if transcript.stopped or transcript.footing != "movable":
            return
        new.send(replay := transcript.replay())
        while replay and not (ending := transcript.server_answers_replay(new.read(1))):
            pass
        if replay and ending == "refused":
            assert state_of(server, old)["user"] == "bob", "only he may not do what another user did before him"
            return
        new.send(packed("PING"))
        assert new.read(7) == b"+PONG\r\n"
        before, after = state_of(server, old), state_of(server, new)
        if b"RESET" in b"".join(pipelines):
            # A server's RESET may keep the library's name and NO-EVICT, which a replay drops.
            for state in (before, after):
                state |= {"lib-name": "", "flags": state["flags"].strip("eN")}
        assert after == before


@pytest.mark.parametrize("commands", [[("AUTH", "x" * 9000)], ["AUTH ann secret"] * 25])
def test_what_is_too_much_to_keep_binds_the_session(commands):
    transcript = Transcript(WIRE)
    for byte in packed(*commands):
        transcript.client_sends(bytes([byte]))
    transcript.server_sends(b"+OK\r\n" * len(commands))
    assert transcript.footing == "bound"
