"""Traffic that nothing was tuned to. These rows have no target."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import trustme

from bench.documents import document
from bench.http.headline import BODY
from bench.http.peers import nginx, start_backends
from bench.http.wrk import Wrk, url
from bench.processes import LOOPBACK, Lab, open_lab
from bench.product import comparing, forwarding
from bench.report import Row
from bench.trials import Method, Suite, cpu_row, interleave


@dataclass(frozen=True)
class Shape:
    name: str
    body: bytes = BODY
    client: Wrk = Wrk()  # noqa: RUF009 (it is frozen)
    contenders: int = 1


def rows(method: Method) -> Iterator[Row]:
    for shape in (
        Shape("20 B replies", json.dumps({"status": "placed"}).encode()),
        Shape("64 KB replies", document("orders", 64 << 10, seed=0)),
        # From 32 clients at once, these would fill a lane by themselves.
        Shape("1 MB replies, 4 clients", document("orders", 1 << 20, seed=0), Wrk(connections=4)),
        Shape("TLS clients", client=Wrk(tls=True)),
        Shape("A connection a request", client=Wrk(keep_alive=False)),
        Shape("1 KB replies", contenders=4),
        Shape("1 KB replies", contenders=16),
        # Unpaced, production may outrun 16 lanes on one core, and shed copies leave the row above without a figure.
        Shape("1 KB replies, paced", client=Wrk(pause_ms=16), contenders=16),
    ):
        yield from _measure(method, shape)


def _measure(method: Method, shape: Shape) -> Iterator[Row]:
    with_run = f"{shape.name}, {'one contender' if shape.contenders == 1 else f'{shape.contenders} contenders'}"
    with open_lab(method.cores) as lab:
        serving, *shadows = start_backends(lab, [shape.body] * (1 + shape.contenders))
        certificate = _certificate(lab) if shape.client.tls else None
        flags = ["--tls-cert", certificate] if certificate else []
        subjects = {
            "run": comparing(url(serving), [url(port) for port in shadows], flags),
            "nginx mirror": nginx(serving, shadows, reply_bytes=len(shape.body), certificate=certificate),
        }
        if shape.contenders == 1:
            subjects["no run"] = forwarding(url(serving), flags)
            subjects["nginx proxy_pass"] = nginx(serving, reply_bytes=len(shape.body), certificate=certificate)
        trials = interleave(method, with_run, subjects, shape.client)
    if "no run" in trials:
        yield cpu_row(trials, f"{shape.name}, no run", "no run", "nginx proxy_pass")
    yield cpu_row(trials, with_run, "run", "nginx mirror")


def _certificate(lab: Lab) -> Path:
    path = lab.directory() / "server.pem"
    trustme.CA().issue_cert(LOOPBACK).private_key_and_cert_chain_pem.write_to_path(path)
    return path


SUITE = Suite(rows, {"nginx": "-v", "wrk": "-v"})
