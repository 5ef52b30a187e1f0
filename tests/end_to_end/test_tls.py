"""TLS from clients, to the serving endpoint and to contenders. Certificates are verified unless the URL says not to."""

import random
import ssl
import subprocess
import threading

import httpx
import pytest

from tests.support.certificates import Authority
from tests.support.http import Client, ask, head, read_head, reply, request, then_close
from tests.support.sockets import LOOPBACK, Server
from tests.support.summaries import results, target
from tests.support.waiting import DEADLINE_S


@pytest.fixture
def stranger(tmp_path_factory):
    return Authority(tmp_path_factory.mktemp("stranger"))


@pytest.fixture
def secured(authority):
    """The flags for TLS on every leg."""
    return "--tls-cert", authority.certificate_file(LOOPBACK), "--ca-file", authority.file


def echo(got):
    return reply(got.body or b"hello")


def test_real_clients_are_served_and_compared_with_tls_on_every_leg(serve, compare, authority, secured):
    serving, contender = (serve(echo, tls=authority.server_context(LOOPBACK)) for _ in range(2))
    crucible = compare(serving.url, contender.url, *secured, "--read=POST /echo")
    url = f"https://{crucible.address}"
    sizes = [1, 16_383, 16_384, 16_385, 65_536, 262_144, 3_000_000]
    with httpx.Client(verify=authority.client_context(), trust_env=False, timeout=DEADLINE_S) as client:
        for content in map(random.Random(0).randbytes, sizes):
            assert client.post(f"{url}/echo", content=content).content == content
    curl = ["curl", "-sS", "--noproxy", "*", "--cacert", authority.file, url]
    assert subprocess.run(curl, capture_output=True, timeout=DEADLINE_S).stdout == b"hello"
    assert results(target(crucible.stop(sent=len(sizes) + 1))) == {"matched": len(sizes) + 1}
    assert {got.fields["host"] for got in serving.requests} == {serving.address}


def test_pipelined_and_trickled_requests_work_over_tls(serve, proxy, authority, secured):
    crucible = proxy(serve().url, *secured)
    with Client.connect(crucible.address, authority.client_context()) as client:
        client.trickle(request())
        client.send(request("GET /", "X-Padding: " + "x" * 1000) * 100)
        assert client.read(101 * len(reply())) == reply() * 101


def test_a_failed_or_stalled_handshake_closes_only_its_own_connection(serve, proxy, authority, stranger, secured):
    serving = serve()
    crucible = proxy(serving.url, *secured, "--client-timeout=1s")
    with Client.connect(crucible.address, authority.client_context()) as bystander:
        with pytest.raises(ssl.SSLCertVerificationError):
            Client.connect(crucible.address, stranger.client_context())
        for opening in (request("GET /in-the-clear"), b"\x16\x03\x01", b""):
            with Client.connect(crucible.address) as client:
                client.send(opening)
                assert b"hello" not in client.wait_for_close()
        assert bystander.ask().raw == reply()
    assert serving.lines == ["GET /"]


def test_a_tls_client_past_the_connection_limit_is_told_so(serve, proxy, authority, secured):
    crucible = proxy(serve().url, *secured, "--max-connections=1")
    with Client.connect(crucible.address, authority.client_context()) as first:
        assert first.ask().status == 200
        with Client.connect(crucible.address, authority.client_context()) as second:
            assert second.ask().status == 503


@pytest.mark.parametrize("flaw", ["wrong_name", "unknown_authority", "no_authority_given"])
def test_an_untrusted_serving_endpoint_is_sent_nothing(serve, proxy, authority, stranger, flaw):
    issuer = stranger if flaw == "unknown_authority" else authority
    serving = serve(tls=issuer.server_context("other.test" if flaw == "wrong_name" else LOOPBACK))
    crucible = proxy(serving.url, *([] if flaw == "no_authority_given" else ["--ca-file", authority.file]))
    refusal = ask(crucible.address)
    assert refusal.status == 502
    assert b"certificate" in refusal.body
    assert not serving.requests


def test_a_serving_endpoint_that_never_shakes_hands_times_out(keep, proxy):
    serving = keep(Server(lambda peer: peer.read_to_end()))
    assert ask(proxy(f"https://{serving.address}", "--connect-timeout=300ms").address).status == 502


def test_each_contender_is_verified_against_its_own_name(keep, serve, compare, authority, stranger):
    names_asked_for = []
    virtual_host = authority.server_context("new.test")
    virtual_host.sni_callback = lambda _, name, __: names_asked_for.append(name)
    servers = {
        "wrong_name": serve(tls=authority.server_context("other.test")),
        "unknown_authority": serve(tls=stranger.server_context(LOOPBACK)),
        "unverified": serve(tls=stranger.server_context("other.test")),
        "named": serve(tls=authority.server_context("other.test")),
        "virtual_host": serve(tls=virtual_host),
    }
    options = {"unverified": "?verify=false", "named": "?tls_name=other.test", "virtual_host": "?host=new.test"}
    urls = {name: server.url + options.get(name, "") for name, server in servers.items()}
    not_tls = keep(Server(lambda peer: (peer.send(reply(status=400)), peer.read_to_end())))
    crucible = compare(serve().url, urls | {"not_tls": f"https://{not_tls.address}"}, "--ca-file", authority.file)
    assert ask(crucible.address).raw == reply()
    summary = crucible.stop(sent=1)
    for name in ("wrong_name", "unknown_authority"):
        assert target(summary, name).failed_reasons == {"certificate_rejected": 1}
        assert not servers[name].requests
    assert target(summary, "not_tls").failed_reasons == {"tls_error": 1}
    assert {name: results(target(summary, name)) for name in options} == {name: {"matched": 1} for name in options}
    assert names_asked_for == ["new.test"]


def test_a_body_that_ends_at_close_crosses_tls_whole(serve, compare, authority, secured):
    whole = head("HTTP/1.1 200 OK") + random.Random(0).randbytes(500_000)
    serving, contender = (serve(then_close(whole), tls=authority.server_context(LOOPBACK)) for _ in range(2))
    crucible = compare(serving.url, contender.url, *secured)
    with Client.connect(crucible.address, authority.client_context()) as client:
        client.send(request())
        assert client.read_to_end() == whole
    assert results(target(crucible.stop(sent=1))) == {"matched": 1}


def test_a_reset_behind_tls_does_not_pass_for_the_end_of_a_body(serve, proxy, authority):
    has_head = threading.Event()

    def answer(got):
        got.peer.send(head("HTTP/1.1 200 OK") + b"part")
        has_head.wait(DEADLINE_S)
        got.peer.reset()

    crucible = proxy(serve(answer, tls=authority.server_context(LOOPBACK)).url, "--ca-file", authority.file)
    with Client.connect(crucible.address) as client:
        client.send(request())
        assert read_head(client).status == 200
        has_head.set()
        with pytest.raises(ConnectionResetError):
            client.read_to_end()
