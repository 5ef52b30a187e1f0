"""The report's words: numbers that never flatter, names that stay text, and the vocabulary in plain English."""

import re
from typing import NamedTuple

from crucible.v1 import summary_pb2 as pb

MAX_NAME_CHARACTERS = 120
FINGERPRINT = re.compile(r"#[0-9a-f]{16}")


class Why(NamedTuple):
    words: str
    flag: str = ""
    """What changes it. NAME stands for the contender."""


WHY = {
    "sampled_out": Why("outside the sample", "--sample"),
    "write": Why("writes are not copied", "--mirror-writes NAME"),
    "excluded": Why("excluded by a rule"),
    "unauthorized": Why("production refused the client's credentials or permissions"),
    "conditional": Why("production confirmed the client's cached copy"),
    "too_large": Why("too large to capture", "--capture-limit"),
    "tunnel": Why("a tunnel, such as a WebSocket"),
    "stream": Why("an open-ended stream"),
    "already_a_copy": Why("already a copy from another Crucible"),
    "malformed": Why("malformed, so refused"),
    "not_understood": Why("forwarded, but not understood"),
    "unsent_body": Why("production answered before the request was complete"),
    "serving_failed": Why("production gave no complete reply"),
    "client_gone": Why("the client left first"),
    "credentials_withheld": Why("it asked for credentials that it is not sent", "--forward-credentials NAME"),
    "too_complex": Why("too deeply nested, or too many fields"),
    "undecodable": Why("production's reply could not be decompressed"),
    "raced_write": Why("a write came between the two reads"),
    "cleared_on_reread": Why("the difference was gone on a second read"),
    "throttled": Why("production turned it away because of load"),
    "paused": Why("the run was paused"),
    "run_began": Why("a write that was already under way when the run began"),
    "promoted": Why("it began to serve before it had answered"),
    "not_observed": Why("the gateway handed in no answer from it"),
    "run_ended": Why("still in progress when the run ended"),
    "administrative": Why("about the server or the session, not the data"),
    "nondeterministic": Why("two servers with the same data may answer differently"),
    "not_applied": Why("production did not carry it out"),
    "script_missing": Why("it has not been given the script"),
    "uncopyable": Why("an argument could not be copied, and is not named as shared"),
    "unknown_type": Why("a result holds an object that cannot be compared"),
    "login_refused": Why("it refused the login, the database or the protocol version"),
    "timeout": Why("no reply in time", "--timeout"),
    "server_error": Why("it reported an error of its own"),
    "unresolved": Why("its host name did not resolve"),
    "connect_error": Why("could not connect"),
    "tls_error": Why("the TLS handshake failed"),
    "certificate_rejected": Why("its certificate was not trusted", "--ca-file"),
    "connection_lost": Why("the connection broke before the reply was complete"),
    "protocol_error": Why("its reply was malformed"),
    "lane_full": Why("it fell behind, and its queue was full", "--sample"),
    "stale": Why("it fell behind, and the copy grew too old to send", "--sample"),
    "abandoned": Why("still unanswered when the run ended"),
    "address_refused": Why("its address now leads to production, to Crucible itself or to a forbidden network"),
}

KINDS = {
    pb.KIND_VALUE: "different value",
    pb.KIND_TYPE: "different type",
    pb.KIND_MISSING: "missing",
    pb.KIND_EXTRA: "extra",
    pb.KIND_LENGTH: "different length",
    pb.KIND_ORDER: "different order",
    pb.KIND_STATUS: "different status",
    pb.KIND_HEADER: "different header",
    pb.KIND_BODY: "different body",
}


def why(reason: str) -> Why:
    return WHY.get(reason, Why(reason.replace("_", " ")))


def kind_in_words(difference: pb.Difference) -> str:
    if difference.kind == pb.KIND_STATUS and difference.path == "error":
        return "an error on one side, or another error"
    if not difference.HasField("status_change"):
        return KINDS.get(difference.kind, "different")
    change = difference.status_change
    mostly = "" if change.count >= difference.count else "most often "
    return f"status {mostly}{change.serving} to {change.contender}"


def escaped(text: str) -> str:
    """Spells out control characters, so that a name from traffic cannot drive the terminal."""
    return "".join(character if character.isprintable() else ascii(character)[1:-1] for character in text)


def printable(name: str) -> str:
    text = escaped(name)
    return text if len(text) <= MAX_NAME_CHARACTERS else text[: MAX_NAME_CHARACTERS - 3] + "..."


def plural(count: int, noun: str, nouns: str = "") -> str:
    return f"{count:,} {noun if count == 1 else nouns or noun + 's'}"


def share(part: int, whole: int) -> str:
    """A percentage that is 0% only for none and 100% only for all."""
    if not whole:
        return "-"
    hundredths = part * 10_000 // whole
    return "<0.01%" if part and not hundredths else f"{hundredths / 100:g}%"


def latency(microseconds: int) -> str:
    if microseconds < 1000:
        return f"{microseconds}us"
    if microseconds < 999_500:
        return f"{microseconds / 1000:.3g}ms"
    return f"{microseconds / 1e6:.1f}s"


def size(count: int) -> str:
    for unit, length in (("TiB", 1 << 40), ("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= length:
            return f"{round(count / length, 1):g} {unit}"
    return f"{count} B"


def duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.1f} s"
