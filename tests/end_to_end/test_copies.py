"""What a contender is sent, and what it is spared. Copies are harmless unless it opts in."""

import base64
import time

import pytest

from tests.support.http import CLIENTS_HOST, Client, HttpServer, ask, ask_all, head, reply, request
from tests.support.process import Comparison, run_crucible
from tests.support.summaries import results, target
from tests.support.waiting import wait_until

CREDENTIALS = ("Authorization: Bearer s3cret", "Cookie: sid=s3cret", "X-Api-Key: s3cret", "Proxy-Authorization: s3cret")
ROUTES = ("--read=POST /search", "--write=GET /confirm", "--exclude=/admin/**")
LIMIT = "--capture-limit=10000"
SKIPPED = {
    "post": ("write", request("POST /orders", body=b"{}"), reply()),
    "delete": ("write", request("DELETE /orders/1"), reply()),
    "unknown_method": ("write", request("PURGE /orders"), reply()),
    "lower_case_method": ("write", request("get /orders"), reply()),
    "method_override": ("write", request("GET /orders/1", "X-HTTP-Method-Override: DELETE"), reply()),
    "method_parameter": ("write", request("GET /orders/1?_method=DELETE"), reply()),
    "declared_write": ("write", request("GET /confirm?order=1"), reply()),
    "declared_write_by_head": ("write", request("HEAD /confirm"), reply(b"")),
    "declared_write_respelled": ("write", request("GET //%43onfirm/"), reply()),
    "declared_write_by_full_url": ("write", request("GET http://shop.test/confirm"), reply()),
    "excluded": ("excluded", request("GET /admin/users"), reply()),
    "excluded_root": ("excluded", request("GET /admin"), reply()),
    "dot_segments": ("not_understood", request("GET /orders/../admin/users"), reply()),
    "unauthenticated": ("unauthorized", request("GET /private"), reply(status=401)),
    "forbidden": ("unauthorized", request("GET /forbidden"), reply(status=403)),
    "not_modified": ("conditional", request("GET /cached", 'If-None-Match: "1"'), head("HTTP/1.1 304 Not Modified")),
    "precondition": ("conditional", request("GET /changed", 'If-Match: "1"'), reply(status=412)),
    "throttled": ("throttled", request("GET /busy"), reply(status=429)),
    "event_stream": ("stream", request("GET /events"), reply(b"data: 1\n\n", "Content-Type: text/event-stream")),
    "large_request": ("too_large", request("GET /asks-much", body=bytes(10_001)), reply()),
    "large_reply": ("too_large", request("GET /says-much"), reply(bytes(10_001))),
    "copy": ("already_a_copy", request("GET /copied", "Crucible-Copy: another"), reply()),
    "malformed": ("malformed", request("GET /odd", "no colon"), reply()),
    "unanswered": ("serving_failed", request("GET /unanswered"), None),
}


def test_each_request_that_must_not_be_copied_is_skipped_with_its_reason(serve, compare):
    serving, contender = serve(), serve()
    crucible = compare(serving.url, contender.url, *ROUTES, LIMIT)
    for _, asked, serving.answer in SKIPPED.values():
        with Client.connect(crucible.address) as client:
            client.exchange(asked)
    serving.answer = reply()
    ask(crucible.address, "POST /search", body=b"shoes")
    summary = crucible.stop(sent=len(SKIPPED) + 1)
    reasons = [reason for reason, _, _ in SKIPPED.values()]
    assert contender.lines == ["POST /search"]
    assert contender.requests[0].body == b"shoes"
    assert summary.traffic.skipped == {reason: reasons.count(reason) for reason in reasons}
    assert not summary.gaps


def test_a_client_that_leaves_before_its_reply_is_a_skip(serve, compare):
    serving, contender = serve(b""), serve()
    crucible = compare(serving.url, contender.url)
    for count, leave in enumerate((Client.reset, Client.close), 1):
        client = Client.connect(crucible.address)
        client.send(request())
        serving.wait_for(count)
        leave(client)
    wait_until(lambda: serving.open_connections == 0, "the serving endpoint is told")
    assert crucible.stop(sent=2).traffic.skipped == {"client_gone": 2}
    assert not contender.requests


def test_a_copy_is_sent_only_after_production_has_answered_in_full(serve, compare):
    serving, contender = serve({"/slow": reply()[:-1], "/later": reply()}), serve()
    crucible = compare(serving.url, contender.url)
    with Client.connect(crucible.address) as client:
        client.send(request("GET /slow"))
        client.read(len(reply()) - 1)
        ask(crucible.address, "GET /later")
        contender.wait_for(1)
        time.sleep(0.2)
        assert contender.lines == ["GET /later"]
        serving.requests[0].peer.send(reply()[-1:])
        assert contender.wait_for(2)[1].target == "/slow"


def test_every_contender_gets_the_same_sample_of_reads(serve, compare):
    first, second = serve(), serve()
    crucible = compare(serve().url, {"first": first.url, "second": second.url}, "--sample=25%")
    ask_all(crucible.address, [f"GET /orders/{number}" for number in range(1000)])
    traffic = crucible.stop(sent=1000).traffic
    assert 160 < traffic.accepted < 340  # Over six standard deviations each way.
    assert traffic.skipped == {"sampled_out": 1000 - traffic.accepted}
    assert sorted(first.lines) == sorted(second.lines)
    assert len(first.lines) == traffic.accepted


class TestCredentials:
    @pytest.fixture(scope="class")
    @staticmethod
    def run(tmp_path_factory):
        def guarded(got):
            return reply(status=200 if "authorization" in got.fields else 401)

        with HttpServer() as serving, HttpServer(guarded) as plain, HttpServer(guarded) as trusted, HttpServer() as own:
            urls = {"plain": plain.url, "trusted": trusted.url, "own": own.url.replace("//", "//shadow:p%40ss@")}
            flags = ("--forward-credentials=trusted", "--credential=X-Tenant-Pin", "--not-credential=X-Shard-Key")
            with Comparison(tmp_path_factory.mktemp("credentials"), serving.url, urls, *flags) as crucible:
                fields = (
                    *CREDENTIALS,
                    "X-Tenant-Pin: s3cret",
                    "Referer: http://a.test/?token=s3cret",
                    "X-Shard-Key: 4",
                )
                ask(crucible.address, "GET /a?api_key=s3cret&q=%20&access%5Ftoken=s3cret&page_token=2", *fields)
                summary = crucible.stop(sent=1)
        servers = {"serving": serving, "plain": plain, "trusted": trusted, "own": own}
        return summary, {name: server.requests[0] for name, server in servers.items()}

    def test_they_reach_production_and_only_the_contender_that_opted_in(self, run):
        _, got = run
        counts = {name: message.raw.count(b"s3cret") for name, message in got.items()}
        assert counts == {"serving": 8, "trusted": 8, "plain": 0, "own": 0}

    def test_the_rest_of_the_request_is_kept(self, run):
        _, got = run
        assert got["plain"].target == "/a?q=%20&page_token=2"
        assert got["plain"].fields["x-shard-key"] == "4"

    def test_a_contender_gets_the_credentials_in_its_own_url(self, run):
        summary, got = run
        assert got["own"].fields["authorization"] == "Basic " + base64.b64encode(b"shadow:p@ss").decode()
        assert "shadow" not in target(summary, "own").address

    def test_a_refusal_for_lack_of_them_is_explained_and_is_no_mismatch(self, run):
        summary, _ = run
        assert target(summary, "plain").not_compared_reasons == {"credentials_withheld": 1}
        assert target(summary, "plain").sent_without_credentials == 1
        assert results(target(summary, "trusted")) == {"matched": 1}


def test_the_report_says_how_to_forward_credentials_that_a_contender_asked_for(serve, compare):
    crucible = compare(serve().url, serve(reply(status=401)).url)
    ask(crucible.address, "GET /", *CREDENTIALS)
    crucible.stop(sent=1)
    assert "--forward-credentials" in run_crucible("summary", "--data-dir", crucible.data_dir).stdout


def test_host_and_prefix_are_each_endpoints_own(serve, compare):
    def moved(got):
        return reply(b"", f"Location: http://{got.fields['host']}{got.target.partition('?')[0]}/1", status=303)

    serving = serve(moved)
    contenders = {name: serve(moved) for name in ("own", "clients", "named", "prefixed")}
    endings = {"own": "", "clients": "?host=client", "named": "?host=new.test", "prefixed": "/v2/"}
    crucible = compare(serving.url, {name: server.url + endings[name] for name, server in contenders.items()})
    ask(crucible.address, "GET /orders?page=2")
    summary = crucible.stop(sent=1)
    assert serving.requests[0].raw == request("GET /orders?page=2")
    assert {
        name: (got.fields["host"], got.target) for name, server in contenders.items() for got in server.requests
    } == {
        "own": (contenders["own"].address, "/orders?page=2"),
        "clients": (CLIENTS_HOST, "/orders?page=2"),
        "named": ("new.test", "/orders?page=2"),
        "prefixed": (contenders["prefixed"].address, "/v2/orders?page=2"),
    }
    assert all("crucible-copy" in server.requests[0].fields for server in contenders.values())
    assert [results(contender) for contender in summary.targets[1:]] == [{"matched": 1}] * 4


def test_the_serving_endpoint_can_have_its_own_host_and_prefix_and_share_a_server(serve, compare):
    shared = serve(lambda got: reply(got.body))
    crucible = compare(f"{shared.url}/v1?host=old.test", f"{shared.url}/v2?host=new.test", "--read=POST /search")
    with Client.connect(crucible.address) as client:
        assert client.ask("POST /search?q", body=b"whole").body == b"whole"
        shared.wait_for(2)
    assert results(target(crucible.stop(sent=1))) == {"matched": 1}
    addressed = [(got.fields["host"], got.target) for got in shared.requests]
    assert addressed == [("old.test", "/v1/search?q"), ("new.test", "/v2/search?q")]


def test_a_copy_leaves_out_what_belongs_to_the_clients_connection_and_to_productions_validators(serve, compare):
    contender = serve()
    crucible = compare(serve().url, contender.url)
    left_out = ("Connection: close", "TE: trailers", 'If-None-Match: "1"', "If-Modified-Since: Mon", 'If-Range: "1"')
    ask(crucible.address, "GET /", *left_out, "Range: bytes=0-1", "Accept: */*")
    assert results(target(crucible.stop(sent=1))) == {"matched": 1}
    assert set(contender.requests[0].fields) == {"host", "accept", "crucible-copy"}


def test_a_copy_that_comes_back_to_its_interlay_gets_508_and_never_reaches_production(serve, compare):
    serving = serve()
    bounced = []

    def bounce(got):
        with Client.connect(crucible.address) as client:
            bounced.append(client.exchange(got.raw))
        return bounced[-1].raw

    crucible = compare(serving.url, serve(bounce).url, "--mirror-writes=rewrite")
    ask(crucible.address, "POST /orders")
    wait_until(lambda: bounced, "the copy has come back")
    summary = crucible.stop(sent=2)
    assert [answer.status for answer in bounced] == [508]
    assert serving.lines == ["POST /orders"]
    assert summary.traffic.skipped == {"already_a_copy": 1}
    assert target(summary).write_gaps == 1
