"""Completions under load, and what a crash loses."""

import os
import random
import signal
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from bench import documents
from bench.http import peers as http
from bench.http import wrk
from bench.processes import LOOPBACK, BenchError, Lab, Process, open_lab, program, python_module
from bench.product import start_crucible
from bench.redis import peers as redis
from bench.report import Figure, Row
from bench.trials import Method, Suite, progress
from crucible import Client

MAX_HELD_MS = 50
MAX_LOST_S = 1
SWITCHES = 5
"""For each round, since the figure is the longest hold."""
WARM_UP_S = 1

Load = Callable[[Lab, int], Callable[[], int]]
"""Starts on a port, and returns what waits for its end and counts its failed requests."""


def under_wrk(lab: Lab, port: int) -> Callable[[], int]:
    seconds = 3 * WARM_UP_S
    process = wrk.Wrk().start(lab, port, seconds)
    return lambda: wrk.finish(process, 0).failed


def under_redis_benchmark(*command: object) -> Load:
    def start(lab: Lab, port: int) -> Callable[[], int]:
        words = [program("redis-benchmark"), "-h", LOOPBACK, "-p", port, "-c", 32, "-l", "-q", *command]
        process = lab.start("redis-benchmark", words)

        def failures() -> int:
            """It loops for ever, unless it meets an error or loses a connection."""
            time.sleep(WARM_UP_S)
            try:
                process.require_running()
            except BenchError:
                return 1
            process.terminate()
            return 0

        return failures

    return start


def _compare(lab: Lab, urls: list[str], data_dir: Path, *flags: str) -> tuple[Process, int]:
    return start_crucible(lab, "compare", urls[0], [f"--contender=new={urls[1]}", "--data-dir", data_dir, *flags])


def _http(lab: Lab) -> list[str]:
    return [wrk.url(port) for port in http.start_backends(lab, [documents.document("orders", 1024, seed=0)] * 2)]


def _redis(lab: Lab) -> list[str]:
    return [redis.url(redis.start_server(lab, (3,))) for _ in range(2)]


def _complete(
    method: Method, backends: Callable[[Lab], list[str]], load: Load, flags: tuple[str, ...], reverse: str | None
) -> tuple[float, int]:
    with open_lab(method.cores) as lab:
        data_dir = lab.directory()
        _, port = _compare(lab, backends(lab), data_dir, *flags)
        failures = load(lab, port)
        time.sleep(WARM_UP_S)
        with Client.for_data_dir(data_dir) as client:
            completion = client.complete_run(
                selected_endpoint_uuid="new",
                expected_interlay_revision=1,
                acknowledge_warnings=True,
                data_readiness_evidence_ref="benchmark",
                reverse=reverse,
            )
        return completion.held_us / 1000, failures()


def _lost_s(method: Method, chance: random.Random) -> float:
    """From the last comparison that was stored to the kill."""
    with open_lab(method.cores) as lab:
        data_dir = lab.directory()
        process, port = _compare(lab, _http(lab), data_dir)
        wrk.Wrk().start(lab, port, 3 * WARM_UP_S)
        time.sleep(WARM_UP_S + chance.random())
        os.kill(process.pid, signal.SIGKILL)
        killed_at = time.time()
        server = lab.start(
            "crucible serve", python_module("crucible", "serve", "--data-dir", data_dir, "--grpc=0", "--http=0")
        )
        server.wait_until(lambda: "listening on" in server.stderr())
        with Client.for_data_dir(data_dir) as client:
            if not any(gap.kind == "unclean_shutdown" for gap in client.get_summary().gaps):
                raise BenchError("a crash was not recorded as a gap")
            stored = [each.occurred_at.ToNanoseconds() / 1e9 for each in client.list_comparisons().comparisons]
        return killed_at - max(each for each in stored if each < killed_at)


def rows(method: Method) -> Iterator[Row]:
    count = 1 if method.brief else SWITCHES * method.rounds
    mirror, reads, writes = (
        ("--mirror-writes=new",),
        under_redis_benchmark("GET", "value:3"),
        under_redis_benchmark("INCR", "n"),
    )
    cases = {
        "wrk": (_http, under_wrk, (), None),
        "redis-benchmark GET": (_redis, reads, (), None),
        "redis-benchmark INCR, mirrored both ways": (_redis, writes, mirror, "REVERSE_READS_AND_WRITES"),
    }
    for name, case in cases.items():
        progress(f"completion under {name}")
        held_ms, failed = zip(*(_complete(method, *case) for _ in range(count)), strict=True)
        yield Row(f"Completion under {name}: failed requests", "", Figure([sum(failed)]), max_value=0)
        yield Row(f"Completion under {name}: median hold", "ms", Figure(held_ms), max_value=MAX_HELD_MS)
        yield Row(f"Completion under {name}: longest of {count}", "ms", Figure([max(held_ms)]), max_value=MAX_HELD_MS)
    progress("crashes")
    chance = random.Random(0)
    lost_s = max(_lost_s(method, chance) for _ in range(count))
    yield Row(f"Evidence lost to kill -9 under wrk: most of {count}", "s", Figure([lost_s]), max_value=MAX_LOST_S)


SUITE = Suite(rows, {"wrk": "-v", "redis-server": "--version"})
