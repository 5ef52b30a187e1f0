"""The commands, which turn flags into model objects. What is slow to import is imported only by those that need it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crucible.adapters.registry import parse_endpoint
from crucible.adapters.urls import listen_address
from crucible.cli import options as flag
from crucible.cli import values
from crucible.cli.options import DEFAULT_DATA_DIR, Texts
from crucible.model.arena import SERVING_NAME, Arena, Contender, Limits, NoiseRules
from crucible.model.errors import blaming, require
from crucible.model.interlay import Certificate, Handling, InterlaySpec, Route, Timeouts
from crucible.model.run import Semantics

if TYPE_CHECKING:
    from crucible.v1.summary_pb2 import Summary

app = typer.Typer(
    help="Compare a replacement with production on live traffic, without slowing it or storing a payload.",
    add_completion=False,
    pretty_exceptions_enable=False,
)

RUN_HELP = "A run's id, the start of one, or 'latest'. Not needed when only one fits."


@app.command()
def demo(as_json: flag.Json = False) -> None:
    """Watch Crucible find a bug in a small service of its own."""
    from crucible.cli.demo.scenario import run_demo

    show(run_demo(), as_json)


@app.command()
def compare(
    listen: flag.Listen,
    serving: flag.Serving,
    contenders: flag.Contenders,
    duration: flag.Duration = None,
    as_json: flag.Json = False,
    sample: flag.Sample = Arena.sample_ratio,
    mirror_writes: flag.MirrorWrites = None,
    forward_credentials: flag.ForwardCredentials = None,
    credentials: flag.Credentials = None,
    not_credentials: flag.NotCredentials = None,
    reads: flag.Reads = None,
    writes: flag.Writes = None,
    excludes: flag.Excludes = None,
    ignores: flag.Ignores = None,
    unordered: flag.Unordered = None,
    tolerances: flag.Tolerances = None,
    compare_headers: flag.CompareHeaders = None,
    outcome_only: flag.OutcomeOnly = False,
    reread_after: flag.RereadAfter = Limits.reread_after_s,
    data_dir: flag.DataDir = DEFAULT_DATA_DIR,
    routes: flag.Routes = None,
    pins: flag.Pins = None,
    pin_names: flag.PinNames = False,
    retention_days: flag.RetentionDays = Arena.retention_days,
    disk_budget: flag.DiskBudget = None,
    timeout: flag.Timeout = Limits.timeout_s,
    concurrency: flag.Concurrency = Limits.concurrency,
    queue: flag.Queue = Limits.queue_requests,
    capture_limit: flag.CaptureLimit = None,
    threads: flag.Threads = InterlaySpec.threads,
    tls_cert: flag.TlsCert = None,
    tls_key: flag.TlsKey = None,
    ca_file: flag.CaFile = None,
    max_connections: flag.MaxConnections = InterlaySpec.max_connections,
    connect_timeout: flag.ConnectTimeout = Timeouts.connect_s,
    client_timeout: flag.ClientTimeout = Timeouts.client_s,
    reply_timeout: flag.ReplyTimeout = Timeouts.reply_s,
    idle_timeout: flag.IdleTimeout = Timeouts.idle_s,
) -> None:
    """Serve from one endpoint, copy its requests to contenders, and report how they compare."""
    handled = {Handling.NAME_ONLY: routes, Handling.READ: reads, Handling.WRITE: writes, Handling.EXCLUDE: excludes}
    timeouts = Timeouts(connect_timeout, client_timeout, reply_timeout, idle_timeout)
    declared = tuple(Route(pattern, handling) for handling, patterns in handled.items() for pattern in patterns or ())
    spec = interlay_spec(listen, serving, threads, tls_cert, tls_key, ca_file, max_connections, timeouts, declared)
    with blaming("--tolerance"):
        rules = NoiseRules(tuple(ignores or ()), tuple(unordered or ()), tuple(map(values.tolerance, tolerances or ())))
    arena = Arena(
        contenders=parse_contenders(contenders, mirror_writes, forward_credentials, ca_file),
        sample_ratio=sample,
        semantics=Semantics.OUTCOME_ONLY if outcome_only else Semantics.CANONICAL,
        rules=rules,
        compared_headers=tuple(compare_headers or ()),
        credential_names=tuple(credentials or ()),
        harmless_names=tuple(not_credentials or ()),
        pinned_names=tuple(pins or ()),
        pin_learned_names=pin_names,
        limits=Limits(
            capture_bytes=Limits.capture_bytes if capture_limit is None else capture_limit,
            concurrency=concurrency,
            queue_requests=queue,
            timeout_s=timeout,
            reread_after_s=reread_after,
        ),
        retention_days=retention_days,
    )
    import trio

    from crucible.cli import comparing
    from crucible.cli.serving import wait_for_stop
    from crucible.store.parquet import DEFAULT_DISK_BUDGET_BYTES, ParquetStore

    store = ParquetStore(data_dir, DEFAULT_DISK_BUDGET_BYTES if disk_budget is None else disk_budget)
    show(trio.run(comparing.compare, spec, arena, store, lambda _, signals: wait_for_stop(signals, duration)), as_json)


@app.command()
def proxy(
    listen: flag.Listen,
    serving: flag.Serving,
    duration: flag.Duration = None,
    data_dir: Annotated[Path | None, flag.option("--data-dir", "DIR", None, "Left untouched: there is no run.")] = None,
    threads: flag.Threads = InterlaySpec.threads,
    tls_cert: flag.TlsCert = None,
    tls_key: flag.TlsKey = None,
    ca_file: flag.CaFile = None,
    max_connections: flag.MaxConnections = InterlaySpec.max_connections,
    connect_timeout: flag.ConnectTimeout = Timeouts.connect_s,
    client_timeout: flag.ClientTimeout = Timeouts.client_s,
    reply_timeout: flag.ReplyTimeout = Timeouts.reply_s,
    idle_timeout: flag.IdleTimeout = Timeouts.idle_s,
) -> None:
    """Forward traffic and compare nothing."""
    timeouts = Timeouts(connect_timeout, client_timeout, reply_timeout, idle_timeout)
    spec = interlay_spec(listen, serving, threads, tls_cert, tls_key, ca_file, max_connections, timeouts, ())
    import trio

    from crucible.cli.serving import proxy

    trio.run(proxy, spec, duration)


@app.command()
def summary(
    run: Annotated[str | None, typer.Argument(help=RUN_HELP)] = None,
    data_dir: flag.DataDir = DEFAULT_DATA_DIR,
    as_json: flag.Json = False,
) -> None:
    """Report on a stored run, finished or not."""
    from crucible.service.evidence import stored_summary

    show(stored_summary(data_dir, run), as_json)


@app.command()
def pin(
    names: Annotated[list[str], typer.Argument(help="Such as 'GET /orders/{id}' or '$.total'.")],
    run: Annotated[str | None, flag.option("--run", "RUN", None, RUN_HELP)] = None,
    data_dir: flag.DataDir = DEFAULT_DATA_DIR,
) -> None:
    """Store the names of operations and paths, which a stored run otherwise knows only by fingerprint."""
    from crucible.cli.serving import say
    from crucible.service.evidence import pin_names

    unseen = pin_names(data_dir, run, names)
    for name in names:
        say(f"pinned {name!r}" + (", which this run has not seen" if name in unseen else ""))


def interlay_spec(
    listen: str,
    serving: str,
    threads: int,
    tls_cert: Path | None,
    tls_key: Path | None,
    ca_file: Path | None,
    max_connections: int,
    timeouts: Timeouts,
    routes: tuple[Route, ...],
) -> InterlaySpec:
    require(tls_cert or not tls_key, "--tls-key needs --tls-cert")
    for name, file in (("--tls-cert", tls_cert), ("--tls-key", tls_key), ("--ca-file", ca_file)):
        require(file is None or file.exists(), f"{name}: {file} does not exist")
    with blaming("--listen"):
        address = listen_address(listen)
    with blaming("--serving"):
        endpoint = parse_endpoint(SERVING_NAME, serving, serves=True, ca_file=ca_file)
    return InterlaySpec(
        listen=address,
        serving=endpoint,
        certificate=Certificate(tls_cert, tls_key or tls_cert) if tls_cert else None,
        routes=routes,
        threads=threads,
        max_connections=max_connections,
        timeouts=timeouts,
    )


def parse_contenders(texts: list[str], mirrored: Texts, trusted: Texts, ca_file: Path | None) -> tuple[Contender, ...]:
    contenders = []
    for text in texts:
        name, equals, url = text.partition("=")
        require(equals and ":" not in name, "--contender takes NAME=URL, such as rewrite=http://127.0.0.1:9001")
        with blaming(f"--contender {name}"):
            endpoint = parse_endpoint(name, url, ca_file=ca_file)
        contenders.append(Contender(endpoint, name in (mirrored or ()), name in (trusted or ())))
    names = [contender.endpoint.name for contender in contenders]
    for option, chosen in (("--mirror-writes", mirrored), ("--forward-credentials", trusted)):
        for name in chosen or ():
            require(name in names, f"{option}: no contender is named {name!r}; there are {', '.join(names)}")
    return tuple(contenders)


def show(summary: "Summary", as_json: bool) -> None:
    from rich.console import Console

    from crucible.cli import report

    if as_json:
        print(report.as_json(summary), flush=True)
    else:
        Console().print(report.final_report(summary))
