"""No payload reaches disk or a log, and a name learned from traffic is stored only once an operator allows it."""

import base64
import gzip
import re

import pytest

from tests.support.evidence import stored_bytes
from tests.support.http import CHUNKED, JSON, Client, ask, ask_all, chunks, head, json_reply, reply, request
from tests.support.process import run_crucible, stored_summary
from tests.support.summaries import target
from tests.support.waiting import wait_until

# A plain word, so that it is learned as a name wherever one can be.
MARKER = "marmalade"
FINGERPRINT = re.compile("#[0-9a-f]{16}")


def marked_reply(side):
    document = f'{{"{MARKER}": {{"{MARKER}{side}": "{MARKER}", "value": "{MARKER}{side}"}}}}'.encode()
    fields = (f"Location: /{MARKER}{side}", f"Set-Cookie: {MARKER}", f"X-{MARKER}: 1", f"X-Compared: {MARKER}{side}")
    return (
        head(f"HTTP/1.1 103 {MARKER}", f"Link: {MARKER}")
        + head(f"HTTP/1.1 200 {MARKER}", f"{JSON}; a={MARKER}", CHUNKED, "Content-Encoding: gzip", *fields)
        + chunks(gzip.compress(document), trailer=f"Trailer: {MARKER}\r\n".encode())
    )


def send_marked_traffic(address):
    fields = (f"Authorization: {MARKER}", f"Cookie: {MARKER}", f"X-{MARKER}: {MARKER}", CHUNKED)
    body = f"9;{MARKER}\r\n{MARKER}\r\n0\r\nTrailer: {MARKER}\r\n\r\n".encode()
    requests = [
        *(
            request(f"{method} /{MARKER}/{MARKER}?{MARKER}={MARKER}", *fields, body=body)
            for method in ("GET", "PUT", MARKER)
        ),
        request(f"GET http://{MARKER}.test/"),
        request(f"GET /{MARKER}", MARKER),
    ]
    for raw in requests:
        with Client.connect(address) as client:
            client.send(raw)
            client.half_close()
            client.read_to_end()
    return len(requests)


@pytest.mark.parametrize("ending", ["stopped", "killed"])
def test_a_marker_in_every_part_of_the_traffic_is_found_in_no_file_or_log(serve, compare, ending):
    contenders = {
        "rewrite": serve(marked_reply("b")).url.replace("//", f"//user:{MARKER}@"),
        "garbage": serve(MARKER.encode()).url,
        "odd": serve(reply(MARKER.encode(), f"Content-Type: {MARKER}", f"Content-Encoding: {MARKER}", status=500)).url,
    }
    flags = ("--mirror-writes=rewrite", "--forward-credentials=odd", "--compare-header=X-Compared", "--reread-after=0")
    crucible = compare(serve(marked_reply("a")).url, contenders, *flags)
    sent = send_marked_traffic(crucible.address)
    if ending == "stopped":
        assert MARKER in str(target(crucible.stop(sent)).differences), "names are shown live"
    else:
        wait_until(lambda: sum(stored_summary(crucible.data_dir).consensus.values()) == sent - 1, "it is all stored")
        crucible.kill()
    stored = stored_bytes(crucible.data_dir)
    assert b"rewrite" in stored
    for spelling in (MARKER.encode(), MARKER.encode().hex().encode(), base64.b64encode(f"user:{MARKER}".encode())):
        assert spelling not in stored
        assert spelling.decode() not in crucible.log
    afterwards = stored_summary(crucible.data_dir)
    assert target(afterwards).mismatched == sent - 1
    assert MARKER not in str(afterwards)


def differing(serve):
    return serve(json_reply({"total": 1, "tax": 1})).url, serve(json_reply({"total": 2, "tax": 2})).url


def stored_names(data_dir):
    """Fingerprints become `#`."""
    found = target(stored_summary(data_dir)).differences
    return sorted((FINGERPRINT.sub("#", each.operation), FINGERPRINT.sub("#", each.path)) for each in found)


def test_learned_names_are_stored_as_fingerprints_until_they_are_pinned(serve, compare):
    crucible = compare(*differing(serve), "--reread-after=0")
    ask_all(crucible.address, ["GET /orders/1", "GET /orders/550e8400-e29b-41d4-a716-446655440000?page=2"])
    live = {(found.operation, found.path, found.count) for found in target(crucible.stop(sent=2)).differences}
    assert live == {("GET /orders/{id}", "$.total", 2), ("GET /orders/{id}", "$.tax", 2)}
    assert stored_names(crucible.data_dir) == [("#", "#")] * 2
    pinning = run_crucible("pin", "GET /orders/{id}", "$['total']", "$.typo", "--data-dir", crucible.data_dir)
    assert pinning.returncode == 0, pinning.stderr
    assert stored_names(crucible.data_dir) == [("GET /orders/{id}", "#"), ("GET /orders/{id}", "$.total")]
    assert ["not seen" in line for line in pinning.stdout.splitlines()] == [False, False, True]


def test_declared_routes_and_names_pinned_in_advance_are_stored(serve, compare):
    crucible = compare(*differing(serve), "--reread-after=0", "--route=GET /users/{name}", "--pin=$['total']")
    ask_all(crucible.address, [f"GET /users/{MARKER}", "GET /users/ada"])
    assert [(found.name, found.accepted) for found in crucible.stop(sent=2).operations] == [("GET /users/{name}", 2)]
    assert stored_names(crucible.data_dir) == [("GET /users/{name}", "#"), ("GET /users/{name}", "$.total")]
    assert MARKER.encode() not in stored_bytes(crucible.data_dir)


def test_pinning_every_learned_name_still_stores_no_value(serve, compare):
    crucible = compare(
        serve(json_reply({"total": MARKER})).url, serve(json_reply({"total": "other"})).url, "--pin-names"
    )
    ask(crucible.address, f"GET /orders/{MARKER}@example.com?q={MARKER}")
    crucible.stop(sent=1)
    assert stored_names(crucible.data_dir) == [("GET /orders/{id}", "$.total")]
    assert MARKER.encode() not in stored_bytes(crucible.data_dir)


def test_endless_and_hostile_names_make_few_operations_and_a_safe_report(serve, compare):
    def answering(value):
        return serve(json_reply(dict.fromkeys(("[bold]", "\x1bc", "\ud800"), value))).url

    crucible = compare(answering(1), answering(2), "--reread-after=0", "--pin-names")
    words = [f"{first}{second}{third}" for first in "ghjk" for second in "ghjklmnpqr" for third in "ghjklmnpqr"]
    ask_all(crucible.address, [f"GET /users/{word}" for word in words])
    with Client.connect(crucible.address) as client:
        client.exchange(b"GET /\xff\xfe/[red] HTTP/1.1\r\n\r\n")
    summary = crucible.stop(sent=len(words) + 1)
    assert summary.operations[0].name == "GET /users/{id}"
    assert len(summary.operations) + summary.operations_omitted < len(words) / 2
    report = run_crucible("summary", "--data-dir", crucible.data_dir).stdout
    assert "[bold]" in report
    assert "\x1b" not in report
