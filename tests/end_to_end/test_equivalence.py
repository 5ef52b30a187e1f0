"""Which pairs of replies match, and how a mismatch is named. Each table of cases shares one run."""

import gzip
import zlib
from dataclasses import dataclass, field

import brotli
import pytest
import zstandard

from tests.support.http import CHUNKED, CLIENTS_HOST, JSON, HttpServer, ask, chunks, head, json_reply, reply, then_close
from tests.support.process import Comparison
from tests.support.summaries import differences_of, results_of, target

DOCUMENT = b'{"id": 7, "name": "caf\\u00e9", "tags": ["a", "b"], "total": 1.50}'
RESPELLED = '{"total":15e-1,\n"tags":["a","b"],"name":"café","id":7}'.encode()
CAPTURE_LIMIT_BYTES = 100_000


@dataclass
class Case:
    """Text stands for a JSON reply."""

    served: bytes | str
    contender: object
    result: str
    differences: set[tuple[str, str]] = field(default_factory=set)


def same(served, contender):
    return Case(served, contender, "matched")


def differ(served, contender, kind, path):
    return Case(served, contender, "mismatched", {(kind, path)})


def doubtful(served, contender):
    return Case(served, contender, "not_compared")


def coded(coding, body):
    return reply(body, JSON, f"Content-Encoding: {coding}")


def redirect(location):
    return reply(b"", f"Location: {location}", status=302)


def own_redirect(path):
    return lambda got: redirect(f"http://{got.fields['host']}{path}")


def run_cases(directory, cases, *flags):
    def answers(side):
        given = {f"/{name}": getattr(case, side) for name, case in cases.items()}
        return {path: json_reply(answer) if isinstance(answer, str) else answer for path, answer in given.items()}

    routes = [f"--route=GET /{name}" for name in cases]
    with (
        HttpServer(answers("served")) as serving,
        HttpServer(answers("contender")) as contender,
        Comparison(directory, serving.url, {"rewrite": contender.url}, "--reread-after=0", *routes, *flags) as crucible,
    ):
        for name in cases:
            ask(crucible.address, f"GET /{name}")
        return crucible.stop(sent=len(cases))


def judgement(summary, name):
    return results_of(summary, f"GET /{name}"), differences_of(summary, f"GET /{name}")


def expected(case):
    return {case.result: 1}, case.differences


CONTENT = {
    "respelled": same(reply(DOCUMENT, JSON), reply(RESPELLED, JSON)),
    "past_doubles": differ('{"n": 9007199254740992}', '{"n": 9007199254740993}', "value", "$.n"),
    "long_fraction": differ('{"n": 0.1}', '{"n": 0.10000000000000001}', "value", "$.n"),
    "number_or_text": differ('{"n": 1}', '{"n": "1"}', "type", "$.n"),
    "null_or_empty": differ('{"n": null}', '{"n": ""}', "type", "$.n"),
    "array_or_object": differ('{"n": []}', '{"n": {}}', "type", "$.n"),
    "null_or_absent": differ('{"n": null}', "{}", "missing", "$.n"),
    "absent_or_null": differ("{}", '{"n": null}', "extra", "$.n"),
    "repeated_element": differ('{"n": [1]}', '{"n": [1, 1]}', "length", "$.n"),
    "other_order": differ('{"n": [1, 2]}', '{"n": [2, 1]}', "order", "$.n"),
    "moved_boundary": differ('["ab", "c"]', '["a", "bc"]', "value", "$[*]"),
    "nested": differ('{"items": [{"n": 1}, {"n": 2}]}', '{"items": [{"n": 1}, {"n": 3}]}', "value", "$.items[*].n"),
    "json_suffix": same(*(reply(body, "Content-Type: application/problem+json") for body in (DOCUMENT, RESPELLED))),
    "text_is_bytes": differ(reply(b"[1]"), reply(b"[1] "), "body", "$"),
    "broken_json": differ('{"n": 1}', '{"n": 1', "body", "$"),
    "json_then_more": differ('{"n": 1}', '{"n": 1}{"n": 2}', "body", "$"),
    "too_deep": doubtful("[" * 5000 + "1" + "]" * 5000, "[" * 5000 + "2" + "]" * 5000),
    "other_framing": same(reply(b"hello"), reply(chunks(b"he", b"llo", trailer=b"Sum: 1\r\n"), CHUNKED)),
    "ended_by_close": same(reply(b"hello"), then_close(head("HTTP/1.0 200 OK") + b"hello")),
    "interim_reply": same(reply(), head("HTTP/1.1 103 Early Hints") + reply()),
    "noisy_headers": same(
        reply(b"ok", "Date: Mon", "Server: old", 'ETag: "1"', "X-Request-Id: 1", "Keep-Alive: timeout=5"),
        reply(b"ok", "Date: Tue", "Server: new", 'ETag: "2"', "X-Request-Id: 2", "Connection: close"),
    ),
    "media_parameters": same("[1]", reply(b"[1]", "content-type: Application/JSON; charset=utf-8")),
    "media_type": differ("[1]", reply(b"[1]", "Content-Type: text/plain"), "header", "header.content-type"),
    "status": differ(reply(), reply(status=201), "status", "status"),
    "own_origin": same(own_redirect("/next?a=1"), own_redirect("/next?a=1")),
    "relative_location": same(redirect("/next"), own_redirect("/next")),
    "other_location": differ(own_redirect("/next"), own_redirect("/last"), "header", "header.location"),
    "lost_https": differ(
        redirect(f"https://{CLIENTS_HOST}/a"), redirect(f"http://{CLIENTS_HOST}/a"), "header", "header.location"
    ),
    "foreign_origin": differ(redirect("http://a.test/"), redirect("http://b.test/"), "header", "header.location"),
    "both_empty": same("[]", "[ ]"),
    "both_absent": same(reply(b"no such order", status=404), reply(b"no such order", status=404)),
}

PLAIN = reply(chunks(RESPELLED[:9], RESPELLED[9:]), JSON, CHUNKED)
GZIPPED = gzip.compress(DOCUMENT)
HUGE = b"[" + b"0," * CAPTURE_LIMIT_BYTES
CODINGS = {
    "gzip": same(coded("gzip", GZIPPED), PLAIN),
    "deflate": same(coded("deflate", zlib.compress(DOCUMENT)), PLAIN),
    "raw_deflate": same(coded("deflate", zlib.compress(DOCUMENT, wbits=-15)), PLAIN),
    "br": same(PLAIN, coded("br", brotli.compress(DOCUMENT))),
    "zstd": same(coded("zstd", zstandard.compress(DOCUMENT)), coded("GZIP", gzip.compress(RESPELLED))),
    "stacked": same(coded("gzip, br", brotli.compress(GZIPPED)), coded("identity", RESPELLED)),
    "chunked_gzip": same(reply(chunks(GZIPPED[:5], GZIPPED[5:]), JSON, CHUNKED, "Content-Encoding: gzip"), PLAIN),
    "differs_inside": differ(
        coded("gzip", GZIPPED), coded("br", brotli.compress(DOCUMENT.replace(b"7", b"8"))), "value", "$.id"
    ),
    "second_member": differ(PLAIN, coded("gzip", GZIPPED + GZIPPED), "body", "$"),
    "contender_cut_short": differ(PLAIN, coded("gzip", GZIPPED[:-6]), "body", "$"),
    "contender_mislabelled": differ(reply(DOCUMENT, JSON), coded("gzip", DOCUMENT), "body", "$"),
    "contender_unlabelled": differ(coded("gzip", GZIPPED), reply(GZIPPED, JSON), "body", "$"),
    "served_cut_short": doubtful(coded("gzip", GZIPPED[:-6]), PLAIN),
    "served_unknown": doubtful(coded("compress", DOCUMENT), PLAIN),
    "served_mislabelled": doubtful(coded("gzip", DOCUMENT), reply(DOCUMENT, JSON)),
    "oversized": doubtful(coded("gzip", gzip.compress(HUGE + b"1]")), coded("gzip", gzip.compress(HUGE + b"2]"))),
    "contender_oversized": doubtful(PLAIN, coded("zstd", zstandard.compress(HUGE + b"1]"))),
    "contender_too_long": doubtful(PLAIN, reply(HUGE + b"1]", JSON)),
}

RULE_FLAGS = (
    *("--ignore=$.meta.request_id", "--ignore=$.items[*].ts", "--unordered=$.tags", "--unordered=$.rows"),
    *("--tolerance=$.score=1e-6", "--tolerance=$.total=1%", "--tolerance=$.rows[*].weight=0.5"),
    "--compare-header=Cache-Control",
)
RULES = {
    "ignored": same('{"meta": {"request_id": 1}}', '{"meta": {"request_id": "x"}}'),
    "ignored_in_arrays": same('{"items": [{"ts": 1}, {"ts": 2}]}', '{"items": [{"ts": 3}, {"ts": 4}]}'),
    "beside_the_ignored": differ(
        '{"items": [{"ts": 1, "n": 1}]}', '{"items": [{"ts": 2, "n": 2}]}', "value", "$.items[*].n"
    ),
    "same_name_elsewhere": differ('{"request_id": 1}', '{"request_id": 2}', "value", "$.request_id"),
    "unordered": same('{"tags": [1, 2, 2]}', '{"tags": [2, 1, 2]}'),
    "duplicates_count": differ('{"tags": [1, 1, 3]}', '{"tags": [2, 2, 3]}', "value", "$.tags[*]"),
    "across_a_rounding_edge": same('{"score": 0.12345649999}', '{"score": 0.12345650001}'),
    "at_the_tolerance": same('{"score": 0.1}', '{"score": 0.100001}'),
    "past_the_tolerance": differ('{"score": 0.1}', '{"score": 0.1000010000001}', "value", "$.score"),
    "relative": same('{"total": 200}', '{"total": 198}'),
    "past_the_relative": differ('{"total": 200}', '{"total": 202.01}', "value", "$.total"),
    "unordered_and_tolerated": same(
        '{"rows": [{"weight": 1}, {"weight": 5}]}', '{"rows": [{"weight": 5.2}, {"weight": 0.9}]}'
    ),
    "no_rule_needed": same(reply(b"", "Cache-Control: private"), reply(b"", "cache-control:private")),
    "compared_header": differ(
        reply(b"", "Cache-Control: private"), reply(b"", "Cache-Control: public"), "header", "header.cache-control"
    ),
    "empty_or_absent_header": differ(reply(b"", "Cache-Control:"), reply(b""), "header", "header.cache-control"),
}

OUTCOMES = {
    "other_content": same('{"n": 1}', reply(b"anything")),
    "other_status": differ(reply(), reply(status=404), "status", "status"),
    "server_error": differ(reply(), reply(status=500), "status", "status"),
}


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    return run_cases(tmp_path_factory.mktemp("content"), CONTENT)


@pytest.fixture(scope="module")
def codings(tmp_path_factory):
    return run_cases(tmp_path_factory.mktemp("codings"), CODINGS, f"--capture-limit={CAPTURE_LIMIT_BYTES}")


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    return run_cases(tmp_path_factory.mktemp("rules"), RULES, *RULE_FLAGS)


@pytest.mark.parametrize("name", CONTENT)
def test_replies_are_compared_by_meaning(content, name):
    assert judgement(content, name) == expected(CONTENT[name])


def test_agreement_on_nothing_is_counted_as_trivial(content):
    assert target(content).trivial == 2


def test_a_status_difference_names_both_statuses(content):
    (change,) = (found.status_change for found in target(content).differences if found.operation == "GET /status")
    assert (change.serving, change.contender) == (200, 201)


@pytest.mark.parametrize("name", CODINGS)
def test_content_is_decoded_and_doubt_never_makes_a_match(codings, name):
    assert judgement(codings, name) == expected(CODINGS[name])


def test_each_doubt_has_its_reason(content, codings):
    assert target(content).not_compared_reasons == {"too_complex": 1}
    assert target(codings).not_compared_reasons == {"undecodable": 3, "too_large": 3}


@pytest.mark.parametrize("name", RULES)
def test_a_rule_hides_only_what_it_names(rules, name):
    assert judgement(rules, name) == expected(RULES[name])


def test_matches_that_needed_a_rule_are_counted(rules):
    assert target(rules).hidden_by_rules == target(rules).matched - 1


def test_an_outcome_only_run_compares_statuses_and_claims_nothing_about_content(tmp_path):
    summary = run_cases(tmp_path, OUTCOMES | {"no_reply": Case(reply(), b"garbage", "failed")}, "--outcome-only")
    assert [judgement(summary, name) for name in OUTCOMES] == [expected(case) for case in OUTCOMES.values()]
    assert summary.consensus == {"observed": 3, "partial": 1}
    assert summary.run.comparison_semantics == "outcome_only"
