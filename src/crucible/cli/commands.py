"""The commands that run a server. What is slow to import is imported only once the flags have been found sound."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from crucible.adapters.registry import parse_endpoint
from crucible.adapters.urls import listen_address
from crucible.cli import options as flag
from crucible.cli.flag_groups import Given, with_flag_groups
from crucible.cli.messages import (
    ArenaSettings,
    ForwardingSettings,
    InterlaySettings,
    arena_message,
    existing_file,
    interlay_message,
)
from crucible.cli.options import DEFAULT_DATA_DIR
from crucible.model.arena import SERVING_NAME, Arena, Contender
from crucible.model.declaration import Declaration
from crucible.model.errors import blaming, require
from crucible.model.interlay import Certificate
from crucible.model.settings import ApiSettings, Storage
from crucible.v1 import arena_pb2
from crucible.v1.endpoint_pb2 import Endpoint

if TYPE_CHECKING:
    from crucible.v1.summary_pb2 import Summary

app = typer.Typer(
    help="Compare a replacement with production on live traffic, without slowing it or storing a payload.",
    add_completion=False,
    pretty_exceptions_enable=False,
)

API = "API"
ANY_PORT = "0"
SERVE_GRPC = "127.0.0.1:7420"
SERVE_HTTP = "127.0.0.1:7421"

Grpc = Annotated[str, flag.option("--grpc", "ADDR", API, "Where the gRPC API listens. 0 picks a port on loopback.")]
Http = Annotated[str, flag.option("--http", "ADDR", API, "Where the metrics are served.")]


@app.command()
def demo(as_json: flag.Json = False) -> None:
    """Watch Crucible find a bug in one rewrite of a small service, and promote the other under load."""
    from crucible.cli.demo.scenario import run_demo
    from crucible.cli.serving import say

    summary, ending = run_demo()
    show(summary, as_json)
    if ending:
        say(ending)


@app.command()
@with_flag_groups
def compare(
    listen: flag.Listen,
    serving: flag.Serving,
    contenders: flag.Contenders,
    arena_settings: ArenaSettings,
    interlay_settings: InterlaySettings,
    duration: flag.Duration = None,
    as_json: flag.Json = False,
    ca_file: flag.CaFile = None,
    data_dir: flag.DataDir = DEFAULT_DATA_DIR,
    disk_budget: flag.DiskBudget = None,
    grpc: Grpc = ANY_PORT,
    http: Http = ANY_PORT,
) -> None:
    """Serve from one endpoint, copy its requests to contenders, and report how they compare."""
    declaration = declared(listen, serving, interlay_settings, ca_file, contenders, arena_settings)
    storage, api = Storage(data_dir, disk_budget_bytes=disk_budget), api_settings(grpc, http)
    import trio

    from crucible.cli import comparing
    from crucible.cli.serving import wait_for_stop

    summary = trio.run(
        comparing.compare, storage, api, declaration, lambda _, signals: wait_for_stop(signals, duration)
    )
    if summary:
        show(summary, as_json)


@app.command()
@with_flag_groups
def proxy(
    listen: flag.Listen,
    serving: flag.Serving,
    interlay_settings: ForwardingSettings,
    duration: flag.Duration = None,
    ca_file: flag.CaFile = None,
    data_dir: flag.DataDir = DEFAULT_DATA_DIR,
    grpc: Grpc = ANY_PORT,
    http: Http = ANY_PORT,
) -> None:
    """Forward traffic, and compare nothing until a run is started through the API."""
    declaration, api = declared(listen, serving, interlay_settings, ca_file), api_settings(grpc, http)
    import trio

    from crucible.cli import serving as server

    trio.run(server.serve, Storage(data_dir), api, declaration, True, duration)


@app.command()
def serve(
    config_file: Annotated[Path | None, flag.option("--config", "FILE", None, "A TOML file of what to serve.")] = None,
    data_dir: Annotated[
        Path | None, flag.option("--data-dir", "DIR", None, f"Where everything is kept. {DEFAULT_DATA_DIR} by default.")
    ] = None,
    grpc: Annotated[str | None, flag.option("--grpc", "ADDR", API, f"The gRPC API. {SERVE_GRPC} by default.")] = None,
    http: Annotated[str | None, flag.option("--http", "ADDR", API, f"The metrics. {SERVE_HTTP} by default.")] = None,
    tls_cert: Annotated[Path | None, flag.option("--tls-cert", "FILE", API, "Serve both with this PEM chain.")] = None,
    tls_key: Annotated[Path | None, flag.option("--tls-key", "FILE", API, "Its key, if it is in another file.")] = None,
    control_store: Annotated[
        str | None, flag.option("--control-store", "URL", flag.EVIDENCE, "sqlite:///PATH, if not the data directory.")
    ] = None,
    evidence_store: Annotated[
        str | None, flag.option("--evidence-store", "URL", flag.EVIDENCE, "file:///DIR, if not the data directory.")
    ] = None,
    disk_budget: flag.DiskBudget = None,
) -> None:
    """Serve the API, with every interlay and run that the data directory or the config file has."""
    from crucible.cli.config import Config, load_config

    config = load_config(config_file) if config_file else Config()
    require(tls_cert or not tls_key, "--tls-key needs --tls-cert")
    chain, key = (tls_cert, tls_key) if tls_cert else (config.tls_cert, config.tls_key)
    certificate = Certificate(existing_file(chain), existing_file(key or chain)) if chain else None
    api = api_settings(grpc or config.grpc or SERVE_GRPC, http or config.http or SERVE_HTTP, certificate)
    storage = Storage(
        data_dir or config.data_dir or DEFAULT_DATA_DIR,
        control_store or config.control_store,
        evidence_store or config.evidence_store,
        config.disk_budget_bytes if disk_budget is None else disk_budget,
    )
    import trio

    from crucible.cli import serving as server

    trio.run(server.serve, storage, api, config.declaration, False, None)


def api_settings(grpc: str, http: str, certificate: Certificate | None = None) -> ApiSettings:
    with blaming("--grpc"):
        grpc_address = listen_address(grpc)
    with blaming("--http"):
        return ApiSettings(grpc_address, listen_address(http), certificate)


def declared(
    listen: str,
    serving: str,
    interlay_settings: Given,
    ca_file: Path | None = None,
    contenders: list[str] | None = None,
    arena_settings: Given | None = None,
) -> Declaration:
    with blaming("--ca-file"):
        trusted = str(existing_file(ca_file)) if ca_file else ""
    interlay = interlay_message(interlay_settings)
    with blaming("--listen"):
        interlay.listen, interlay.serving_endpoint_uuid = str(listen_address(listen)), SERVING_NAME
    with blaming("--serving"):
        parse_endpoint(SERVING_NAME, serving, serves=True)
    endpoints, parsed = [Endpoint(name=SERVING_NAME, url=serving, ca_file=trusted)], []
    for text in contenders or ():
        name, equals, url = text.partition("=")
        require(equals and ":" not in name, "--contender takes NAME=URL, such as rewrite=http://127.0.0.1:9001")
        with blaming(f"--contender {name}"):
            endpoint = parse_endpoint(name, url)
        parsed.append(Contender(endpoint))
        endpoints.append(Endpoint(name=name, url=url, ca_file=trusted))
    if not parsed:
        return Declaration(endpoints=tuple(endpoints), interlays=(interlay,))
    Arena(contenders=tuple(parsed))  # Refuses two of one name, which could not be told apart from here on.
    listed = [arena_pb2.Contender(endpoint_uuid=each.name, name=each.name) for each in endpoints[1:]]
    arena = arena_message(arena_settings or {}, listed)
    return Declaration(endpoints=tuple(endpoints), interlays=(interlay,), arenas=(arena,))


def show(summary: "Summary", as_json: bool) -> None:
    from rich.console import Console

    from crucible.cli import report

    if as_json:
        print(report.as_json(summary), flush=True)
    else:
        Console().print(report.final_report(summary))
