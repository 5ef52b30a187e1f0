"""Throughput with the middleware and without. The application has one core; wrk and the contender share the other."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from bench.http.headline import BODY
from bench.http.peers import start_backends
from bench.http.wrk import Wrk, url
from bench.middleware.apps import SAMPLE_RATIO, TAP
from bench.processes import LOOPBACK, Lab, open_lab, python_module
from bench.product import MIN_COMPARED
from bench.report import Better, Row
from bench.trials import Audit, Load, Method, Proxy, Suite, interleave, throughput
from crucible import Client
from crucible.v1.summary_pb2 import Summary

APPS = "bench.middleware.apps"
WORKERS = 4
MIN_THROUGHPUT = 0.95
MIN_SHARE_OF_SAMPLE = 0.9
"""Leaves room for chance."""

PLACES = {"engine on the same core": True, "engine on the other core": False}

CONFIG = """
endpoints.production.url = "{serving}"
endpoints.same.url = "{contender}"
interlays.{tap} = {{ embedded = true, serving = "production" }}
arenas.{tap} = {{ interlay = "{tap}", contenders = ["same"], sample = {ratio}, run = true }}
"""


@dataclass
class Tapped(Proxy):
    data_dir: Path

    def audit(self, warm_up: Load, load: Load) -> Audit:
        with Client.for_data_dir(self.data_dir) as client:
            self.process.wait_until(lambda: client.get_summary().traffic.seen >= warm_up.requests + load.requests)
            return Audit(sample_problem(client.get_summary()))


def sample_problem(summary: Summary) -> str | None:
    """Dropping work is not speed."""
    traffic, matched = summary.traffic, summary.targets[1].matched
    sampled = traffic.seen - traffic.skipped["sampled_out"]
    if sampled < MIN_SHARE_OF_SAMPLE * SAMPLE_RATIO * traffic.seen or matched < MIN_COMPARED * sampled:
        return f"of {traffic.seen:,} requests, {sampled:,} were sampled and {matched:,} matched"
    return None


def fastapi(lab: Lab, contender: str = "", shares_core: bool = False) -> Proxy:
    port, data_dir = lab.port(), lab.directory()
    engine_core = lab.cores.proxy if shares_core else lab.cores.load
    process = lab.start("uvicorn", python_module(APPS, port, contender, data_dir, engine_core), measured=True)
    process.wait_for_port(port)
    return Tapped(process, port, data_dir) if contender else Proxy(process, port)


def flask(lab: Lab, contender: str = "", shares_core: bool = False) -> Proxy:
    port, data_dir = lab.port(), lab.directory()
    if contender:
        config = lab.directory() / "crucible.toml"
        config.write_text(CONFIG.format(serving=url(port), contender=contender, tap=TAP, ratio=SAMPLE_RATIO))
        flags = ("--config", config, "--data-dir", data_dir, "--grpc", 0, "--http", 0)
        engine = lab.start("crucible serve", python_module("crucible", "serve", *flags), measured=shares_core)
        engine.wait_until(lambda: "listening on" in engine.stderr())
    app = f"{APPS}:flask_app({str(data_dir) if contender else ''!r})"
    flags = ("--bind", f"{LOOPBACK}:{port}", "--workers", WORKERS, "--preload", "--no-control-socket")
    process = lab.start("gunicorn", python_module("gunicorn", app, *flags), measured=True)
    process.wait_until(lambda: process.stderr().count("Booting worker") >= WORKERS)
    return Tapped(process, port, data_dir) if contender else Proxy(process, port)


def rows(method: Method) -> Iterator[Row]:
    with open_lab(method.cores) as lab:
        [contender] = map(url, start_backends(lab, [BODY]))
        for title, start, target in (
            ("FastAPI on uvicorn", fastapi, MIN_THROUGHPUT),
            ("Flask on gunicorn", flask, None),
        ):
            tapped = {
                place: partial(start, contender=contender, shares_core=shares) for place, shares in PLACES.items()
            }
            trials = interleave(method, title, {"without": start, **tapped}, Wrk())
            without = throughput(trials["without"])
            for place in PLACES:
                ours = throughput(trials[place])
                yield Row(f"{title}, {place}", "req/s", ours, "no middleware", without, Better.HIGHER, target)


SUITE = Suite(rows, {"nginx": "-v", "wrk": "-v"})
