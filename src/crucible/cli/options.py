"""The flags that the commands share, with their help."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from crucible.model import values
from crucible.model.errors import blaming

INTERLAY = "Interlay"
COPIES = "What is copied"
COMPARISON = "What counts as equal"
LIMITS = "Limits"
EVIDENCE = "Evidence"

DEFAULT_DATA_DIR = Path("crucible-data")


def option(
    flag: str, metavar: str | None, panel: str | None, text: str, parse: Callable[[str], Any] | None = None
) -> Any:
    def parser(value: object) -> Any:
        assert parse
        with blaming(flag):
            return parse(str(value))

    # Given none, typer shows a switch as if it took a <bool>.
    metavar = metavar or " "
    return typer.Option(flag, metavar=metavar, rich_help_panel=panel, help=text, parser=parse and parser)


def duration(flag: str, panel: str | None, text: str) -> Any:
    return option(flag, "TIME", panel, text, values.duration_s)


Texts = list[str] | None

Listen = Annotated[str, option("--listen", "ADDR", None, "Where clients connect: HOST:PORT, PORT or unix:PATH.")]
Serving = Annotated[str, option("--serving", "URL", None, "The endpoint that answers clients.")]
Contenders = Annotated[list[str], option("--contender", "NAME=URL", None, "An endpoint to compare. Up to 16.")]
Duration = Annotated[float | None, duration("--duration", None, "Stop after this long, such as 10m.")]
Json = Annotated[bool, option("--json", None, None, "Print the summary as JSON.")]

Threads = Annotated[int, option("--threads", "N", INTERLAY, "Threads that forward traffic.")]
TlsCert = Annotated[Path | None, option("--tls-cert", "FILE", INTERLAY, "Serve TLS with this PEM certificate chain.")]
TlsKey = Annotated[Path | None, option("--tls-key", "FILE", INTERLAY, "Its key, if it is in another file.")]
CaFile = Annotated[Path | None, option("--ca-file", "FILE", INTERLAY, "Also trust these authorities for endpoints.")]
MaxConnections = Annotated[int, option("--max-connections", "N", INTERLAY, "Clients past this get an error.")]
ConnectTimeout = Annotated[float, duration("--connect-timeout", INTERLAY, "To connect to the serving endpoint.")]
ClientTimeout = Annotated[float, duration("--client-timeout", INTERLAY, "For a client that stalls in mid-request.")]
ReplyTimeout = Annotated[float, duration("--reply-timeout", INTERLAY, "For a serving endpoint that falls silent.")]
IdleTimeout = Annotated[float, duration("--idle-timeout", INTERLAY, "For an HTTP client between requests.")]

Sample = Annotated[
    float, option("--sample", "RATIO", COPIES, "The share of reads to copy.", lambda text: float(values.fraction(text)))
]
MirrorWrites = Annotated[Texts, option("--mirror-writes", "NAME", COPIES, "Send this contender every write, in order.")]
ForwardCredentials = Annotated[
    Texts, option("--forward-credentials", "NAME", COPIES, "Send this contender the clients' credentials.")
]
Credentials = Annotated[Texts, option("--credential", "NAME", COPIES, "Withhold this header or parameter too.")]
NotCredentials = Annotated[Texts, option("--not-credential", "NAME", COPIES, "Do not withhold this one.")]
Reads = Annotated[Texts, option("--read", "ROUTE", COPIES, "Treat as a read, such as 'POST /search' or 'EVALSHA'.")]
Writes = Annotated[Texts, option("--write", "ROUTE", COPIES, "Treat as a write, such as 'GET /confirm'.")]
Excludes = Annotated[Texts, option("--exclude", "ROUTE", COPIES, "Never copy, such as '/admin/**' or 'KEYS'.")]

Ignores = Annotated[Texts, option("--ignore", "PATH", COMPARISON, "Leave out a JSONPath, such as '$.meta.request_id'.")]
Unordered = Annotated[Texts, option("--unordered", "PATH", COMPARISON, "Compare this array in any order.")]
Tolerances = Annotated[
    Texts, option("--tolerance", "PATH=N", COMPARISON, "Let numbers differ: '$.total=0.01' or '$.score=0.5%'.")
]
CompareHeaders = Annotated[Texts, option("--compare-header", "NAME", COMPARISON, "Compare this header too.")]
OutcomeOnly = Annotated[bool, option("--outcome-only", None, COMPARISON, "Compare statuses alone, not content.")]
RereadAfter = Annotated[float, duration("--reread-after", COMPARISON, "Read a mismatch again after this; 0 for never.")]

Timeout = Annotated[float, duration("--timeout", LIMITS, "How much longer than production a contender may take.")]
Concurrency = Annotated[int, option("--concurrency", "N", LIMITS, "Connections to each contender.")]
Queue = Annotated[int, option("--queue", "N", LIMITS, "Requests that may wait for each contender.")]
CaptureLimit = Annotated[
    int | None,
    option("--capture-limit", "SIZE", LIMITS, "Larger messages are not compared. 8MiB by default.", values.size_bytes),
]

DataDir = Annotated[Path, option("--data-dir", "DIR", EVIDENCE, "Where evidence is kept.")]
Routes = Annotated[Texts, option("--route", "ROUTE", EVIDENCE, "Name an operation, such as 'GET /users/{name}'.")]
Pins = Annotated[Texts, option("--pin", "NAME", EVIDENCE, "Let this operation's or path's name be stored.")]
PinNames = Annotated[bool, option("--pin-names", None, EVIDENCE, "Let every name learned from traffic be stored.")]
RetentionDays = Annotated[int, option("--retention-days", "N", EVIDENCE, "How long evidence is kept.")]
DiskBudget = Annotated[
    int | None,
    option("--disk-budget", "SIZE", EVIDENCE, "Past this, old detail is evicted. 10GiB by default.", values.size_bytes),
]
