"""A host with an embedded engine, which times its own calls and their peers by turns, and prints what it found."""

import json
import random
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import repeat
from pathlib import Path
from typing import Any

import laboratory
from google.protobuf.json_format import MessageToDict

import crucible
from bench.embedding.suite import BODY
from bench.product import Summary, comparison_problem

REQUEST_BYTES = SMALL_REPLY_BYTES = 100
RARELY = 1e-9
BURST = 1000
BURSTS = 15
OBSERVED_PER_S = 300_000
"""Paced, because a host that did nothing else would outrun the engine that shares its core."""


def padded(message: bytes, size: int) -> bytes:
    return message.replace(b"~", b"x" * (size - len(message) + 1))


def request(order: int) -> bytes:
    lines = b"GET /orders/%d HTTP/1.1\r\nHost: shop.test\r\nAccept: application/json\r\nUser-Agent: ~\r\n\r\n"
    return padded(lines % order, REQUEST_BYTES)


def reply(body: bytes) -> bytes:
    return b"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body)


def small_reply(order: int) -> bytes:
    return reply(padded(b'{"id":%d,"n":"~"}' % order, SMALL_REPLY_BYTES - len(reply(bytes(10))) + 10))


def nothing() -> None:
    pass


def call_nothing(calls: int) -> None:
    function = nothing
    for _ in repeat(None, calls):
        function()


def conduct_experiments(calls: int) -> None:
    for _ in repeat(None, calls):
        experiment = laboratory.Experiment()
        experiment.control(nothing)
        experiment.candidate(nothing)
        experiment.conduct()


def offer(tap: crucible.Tap, calls: int) -> None:
    asked, served = request(12345), reply(BODY)
    for _ in repeat(None, calls):
        tap.offer(asked, served, 250)


def each_ns(run: Callable[[int], None], calls: int) -> float:
    start_ns = time.thread_time_ns()
    run(calls)
    return (time.thread_time_ns() - start_ns) / calls


def medians(turns: Iterator[tuple[float, float]]) -> dict[str, Any]:
    return dict(zip(("ours", "peer"), map(statistics.median, zip(*turns, strict=True)), strict=True))


def summary_of(tap: crucible.Tap) -> Summary:
    tap.flush()
    return MessageToDict(tap.summary(), always_print_fields_with_no_presence=True, preserving_proto_field_name=True)


def unsampled(engine: crucible.Engine, serving: str, contender: str) -> dict[str, Any]:
    tap = engine.compare("unsampled", serving=serving, contenders={"new": contender}, sample_ratio=RARELY)
    calls = 100 * BURST
    found = medians((each_ns(partial(offer, tap), calls), each_ns(call_nothing, calls)) for _ in range(BURSTS))
    counted = int(summary_of(tap)["traffic"]["seen"])
    return found | {"problem": None if counted == calls * BURSTS else f"{counted:,} of {calls * BURSTS:,} counted"}


def sampled(engine: crucible.Engine, serving: str, contender: str) -> dict[str, Any]:
    """In bursts, each of which the contender answers before the next."""
    tap = engine.compare("sampled", serving=serving, contenders={"new": contender}, sample_ratio=1)

    def turn() -> tuple[float, float]:
        ours_ns = each_ns(partial(offer, tap), BURST)
        tap.flush()
        return ours_ns, each_ns(conduct_experiments, BURST)

    return medians(turn() for _ in range(BURSTS)) | {"problem": comparison_problem(summary_of(tap), 0, BURST * BURSTS)}


def observed(engine: crucible.Engine, serving: str, contenders: dict[str, str], seconds: int) -> dict[str, Any]:
    """The clock runs until the engine has closed, and so has sealed its evidence."""
    tap = engine.compare("observed", serving=serving, contenders=contenders, sample_ratio=1)
    chance = random.Random(1)

    def answer(order: int) -> tuple[bytes, int]:
        return small_reply(order), int(chance.lognormvariate(6, 0.3))

    orders = chance.sample(range(10_000, 100_000), BURST)
    calls = [(request(order), *answer(order), {name: answer(order) for name in contenders}) for order in orders]
    bursts = seconds * OBSERVED_PER_S // BURST
    peer_ns = [each_ns(conduct_experiments, BURST) for _ in range(BURSTS)]
    start_ns, start_s = time.process_time_ns(), time.monotonic()
    for burst in range(bursts):
        time.sleep(max(start_s + burst * BURST / OBSERVED_PER_S - time.monotonic(), 0))
        for asked, served, latency_us, answers in calls:
            tap.observe(asked, served, latency_us, answers)
    tap.flush()
    reading_ns = time.process_time_ns()
    summary = summary_of(tap)
    reading_ns = time.process_time_ns() - reading_ns
    engine.close()
    ours_ns = (time.process_time_ns() - start_ns - reading_ns) / (bursts * BURST)
    peer_ns += [each_ns(conduct_experiments, BURST) for _ in range(BURSTS)]
    problem = comparison_problem(summary, 0, bursts * BURST)
    return {"ours": ours_ns, "peer": statistics.median(peer_ns), "problem": problem}


def main(data_dir: str, seconds: str, serving: str, first: str, second: str) -> None:
    with crucible.Engine(Path(data_dir, "offers")) as engine:
        found = {"unsampled": unsampled(engine, serving, first), "sampled": sampled(engine, serving, first)}
    with crucible.Engine(Path(data_dir, "observations")) as engine:
        found["observed"] = observed(engine, serving, {"first": first, "second": second}, int(seconds))
    print(json.dumps(found))


if __name__ == "__main__":
    main(*sys.argv[1:])
