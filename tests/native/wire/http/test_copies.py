import pytest

from crucible._native.core.vocabulary import Access, Reason
from crucible.model.interlay import Handling, Route
from tests.native.wire.http.support import Rig, request


def lines(copy):
    return [line for line in copy.decode().split("\r\n") if line and not line.startswith("Crucible-Copy: ")]


@pytest.mark.parametrize(
    ("url", "line", "expected"),
    [
        ("http://new:81", "GET /a?b=c", ["GET /a?b=c HTTP/1.1", "Host: new:81"]),
        ("http://new/v2/", "GET /a", ["GET /v2/a HTTP/1.1", "Host: new"]),
        ("http://new/v2", "GET http://front/a?b", ["GET /v2/a?b HTTP/1.1", "Host: new"]),
        ("http://new/v2", "OPTIONS *", ["OPTIONS * HTTP/1.1", "Host: new"]),
        ("http://new?host=client", "GET /a", ["GET /a HTTP/1.1", "Host: front"]),
        ("http://[::1]:81?host=shop.test", "GET /?&&", ["GET /?&& HTTP/1.1", "Host: shop.test"]),
    ],
)
def test_a_copy_is_addressed_to_its_own_endpoint(url, line, expected):
    assert lines(Rig(contender=url).copy(request(line))) == expected


@pytest.mark.parametrize(
    "name",
    [
        *("Authorization", "Proxy-Authorization", "Cookie", "X-Api-Key", "api_key", "apiKey", "api%5Fkey", "key"),
        *("X-Auth-Token", "X-Auth-Request-Email", "access_token", "client_secret", "X-Amz-Signature", "PHPSESSID"),
        *("Ocp-Apim-Subscription-Key", "Cf-Access-Jwt-Assertion", "X-CSRF-Token", "password", "AWSAccessKeyId"),
        *("X-Api-Key-V2", "apikey2", "Sec-WebSocket-Protocol"),
    ],
)
def test_a_credential_reaches_only_a_contender_that_opts_in(name):
    asked = request(f"GET /a?{name}=SECRET&b=1", f"{name}: SECRET", f"Referer: http://front/p?{name}=SECRET")
    assert lines(Rig().copy(asked)) == ["GET /a?b=1 HTTP/1.1", "Host: new:81", "Referer: http://front/p"]
    assert Rig(forward_credentials=True).copy(asked).count(b"SECRET") == 3


@pytest.mark.parametrize("name", ["author", "keyword", "page_token", "nextToken", "Idempotency-Key", "sort_key"])
def test_a_name_that_only_resembles_a_credential_is_kept(name):
    assert Rig().copy(request(f"GET /a?{name}=KEPT", f"{name}: KEPT")).count(b"KEPT") == 2


def test_an_operator_can_add_and_exempt_credentials_but_not_the_framing():
    rig = Rig(credential_names=("tenant", "*length"), harmless_names=("key",))
    copy = rig.copy(request("GET /a?tenant=1&key=2", "Content-Length: 2") + b"hi")
    assert lines(copy) == ["GET /a?key=2 HTTP/1.1", "Host: new:81", "Content-Length: 2", "hi"]


@pytest.mark.parametrize("name", ["X-Original-URI", "X-Rewrite-URL", "X-Envoy-Original-Path"])
def test_an_address_that_a_front_proxy_repeats_loses_its_credentials_too(name):
    assert lines(Rig().copy(request("GET /", f"{name}: /a?api_key=SECRET&b=1")))[2:] == [f"{name}: /a?b=1"]


def test_a_contender_with_its_own_credentials_gets_those():
    copy = Rig(contender="http://us%40er:pw@new").copy(request("GET /", "Authorization: Bearer SECRET"))
    assert lines(copy) == ["GET / HTTP/1.1", "Host: new", "Authorization: Basic dXNAZXI6cHc="]


def test_a_copy_loses_what_belongs_to_the_clients_connection_or_to_productions_validators():
    gone = ("Connection: close", "Expect: 100-continue", "Upgrade: h2c", 'If-None-Match: "a"', "If-Modified-Since: x")
    assert lines(Rig().copy(request("GET /", *gone, "If-Match: *")))[2:] == ["If-Match: *"]


@pytest.mark.parametrize(("status", "expected"), [(206, ["Range: bytes=0-1"]), (200, [])])
def test_a_conditional_range_is_asked_for_only_if_production_granted_it(status, expected):
    reply = f"HTTP/1.1 {status} X\r\nContent-Length: 0\r\n\r\n".encode()
    assert lines(Rig().copy(request("GET /", "Range: bytes=0-1", 'If-Range: "a"'), reply))[2:] == expected


ROUTED = Rig(
    Route("POST /search", Handling.READ),
    Route("get /confirm/:token", Handling.WRITE),
    Route("/admin/**", Handling.EXCLUDE),
    Route("POST /both", Handling.READ),
    Route("* /both", Handling.WRITE),
    Route("GET /users/{name}"),
    Route("GET /users/me"),
    Route("GET /files/{name}.json"),
)


@pytest.mark.parametrize("line", ["GET /a", "HEAD /a", "OPTIONS *", "POST /search?q=1", "GET /confirm"])
def test_safe_methods_and_declared_reads_are_reads(line):
    assert ROUTED.entry(request(line)).access == Access.ACCESS_READ


@pytest.mark.parametrize(
    "asked",
    [
        *map(request, ["POST /a", "PURGE /a", "get /a", "POST /search/all", "POST /both", "GET /a?_method=DELETE"]),
        *map(request, ["GET /confirm/1", "HEAD /confirm/1", "GET //Confirm;x/1/", "GET /c%6Fnfirm/1?a"]),
        request("GET http://front/confirm/1"),
        request("GET /a", "X-HTTP-Method-Override: DELETE"),
    ],
)
def test_anything_else_is_a_write_however_its_path_is_spelled(asked):
    assert ROUTED.entry(asked).access == Access.ACCESS_WRITE


@pytest.mark.parametrize(
    ("asked", "reason"),
    [
        (request("GET /admin"), "EXCLUDED"),
        (request("DELETE /ADMIN/users/1"), "EXCLUDED"),
        (request("GET /a/../admin"), "NOT_UNDERSTOOD"),
        (request("GET /%2e%2E/v1"), "NOT_UNDERSTOOD"),
        (request("GET /a", "Crucible-Copy: another"), "ALREADY_A_COPY"),
        (request("GET /callback?state=a&code=b"), "EXCLUDED"),
        (request("GET /login?ticket=ST-1"), "EXCLUDED"),
        (request("GET /countries?code=fr"), "NONE"),
        (request("GET /.well-known/a"), "NONE"),
    ],
)
def test_some_requests_are_never_copied(asked, reason):
    assert ROUTED.entry(asked).skip == Reason[f"REASON_{reason}"]


@pytest.mark.parametrize(
    ("line", "operation"),
    [
        ("GET /", "GET /"),
        ("GET /v1/orders/17?page=2", "GET /v1/orders/{id}"),
        ("PUT /a/123e4567-e89b-12d3-a456-426614174000/b", "PUT /a/{id}/b"),
        ("GET /people/ann@example.test", "GET /people/{id}"),
        ("GET /wiki/caf%C3%A9", "GET /wiki/{id}"),
        ("GET /users/ann", "GET /users/{name}"),
        ("GET /users/me", "GET /users/me"),
        ("GET /files/notes.json", "GET /files/{name}.json"),
        ("GET " + "/a" * 100, "GET " + "/a" * 12 + "/**"),
    ],
)
def test_an_operation_is_named_by_the_shape_of_its_path(line, operation):
    assert ROUTED.read(request(line)).operation == operation


def words(count):
    return ["".join(chr(ord("g") + int(digit)) for digit in str(number)) for number in range(count)]


def test_a_place_in_the_path_with_endless_values_becomes_a_variable():
    rig = Rig()
    operations = [rig.read(request(f"GET /posts/{word}")).operation for word in words(1000)]
    assert len(set(operations)) == 129
    assert operations[-1] == "GET /posts/{id}"


def test_a_scanner_does_not_use_up_the_names_of_real_routes():
    rig = Rig()
    for word in words(1000):
        rig.read(request(f"GET /{word}"), b"HTTP/1.1 404 Not Found\r\nContent-Length: 0\r\n\r\n")
    assert rig.read(request("GET /checkout")).operation == "GET /checkout"


@pytest.mark.parametrize(
    ("status", "body", "trivial"),
    [
        (200, "", True),
        (200, " [ ]\n", True),
        (200, "null", True),
        (404, "gone", True),
        (500, "oops", True),
        (200, "0", False),
        (200, "[0]", False),
        (302, "", False),
        (400, "bad", False),
    ],
)
def test_an_answer_that_says_nothing_is_trivial(status, body, trivial):
    reply = f"HTTP/1.1 {status} X\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
    assert ROUTED.read(request("GET /"), reply).trivial == trivial
