"""A function under experiment, beside `laboratory`, which runs and compares its candidate in the caller."""

import asyncio
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import laboratory

import crucible
from bench.report import Figure, Row
from bench.trials import Method, Suite, progress

BATCH_CALLS = 5000
"""Half of a lane, so that none is dropped."""
MIN_COMPARED = 0.99
NEVER = 1e-9
SPIN_STEPS = 20_000
TURNS_TO_FINISH = 4


@dataclass
class Order:
    price: int
    quantity: int


def of_numbers(price: int, quantity: int) -> int:
    return price * quantity


def of_dict(order: dict[str, int]) -> dict[str, int]:
    return {"total": order["price"] * order["quantity"]}


def of_dataclass(order: Order) -> Order:
    return Order(order.price * order.quantity, 1)


async def awaited(price: int, quantity: int) -> int:
    return price * quantity


def spin(steps: int) -> int:
    return sum(step * step for step in range(steps))


SHAPES = {
    "two ints": (of_numbers, (1999, 3)),
    "a dict": (of_dict, ({"price": 1999, "quantity": 3},)),
    "a dataclass": (of_dataclass, (Order(1999, 3),)),
}


class Cost(NamedTuple):
    caller_ns: float
    process_ns: float


def _cost(function: Callable, arguments: tuple, finish: Callable[[], object] = lambda: None) -> Cost:
    process_ns, caller_ns = time.process_time_ns(), time.thread_time_ns()
    for _ in range(BATCH_CALLS):
        function(*arguments)
    caller_ns = time.thread_time_ns() - caller_ns
    finish()
    return Cost(caller_ns / BATCH_CALLS, (time.process_time_ns() - process_ns) / BATCH_CALLS)


def _shortfall(tap: crucible.Tap, calls: int) -> str | None:
    tap.flush()
    matched = tap.summary().targets[1].matched
    return None if matched >= MIN_COMPARED * calls else f"only {matched} of {calls} calls were compared"


def _sampled_rows(engine: crucible.Engine, rounds: int) -> Iterator[Row]:
    for shape, (function, arguments) in SHAPES.items():
        ours = engine.experiment(function.__name__, contenders={"same": function})(function)
        peer = laboratory.Experiment.decorator(candidate=function)(function)
        costs = [(_cost(ours, arguments, ours.tap.flush), _cost(peer, arguments)) for _ in range(rounds)]
        problem = _shortfall(ours.tap, rounds * BATCH_CALLS)
        ours.tap.close()
        peers = Figure([theirs.caller_ns for _, theirs in costs])
        caller, process = (Figure(samples, problem) for samples in zip(*(own for own, _ in costs), strict=True))
        yield Row(f"sampled call, {shape}: caller's CPU", "ns", caller, "laboratory", peers, min_ratio=3)
        yield Row(f"sampled call, {shape}: all threads, to disk", "ns", process, "laboratory", peers)


def _unsampled_row(engine: crucible.Engine, rounds: int) -> Row:
    ours = engine.experiment("unsampled", contenders={"same": of_numbers}, sample_ratio=NEVER)(of_numbers)
    costs = [[_cost(each, (1999, 3)).caller_ns for each in (ours, of_numbers)] for _ in range(rounds)]
    own, bare = map(Figure, zip(*costs, strict=True))
    return Row("call that is not sampled", "ns", own, "undecorated", bare, better=None)


async def _awaited_ns(function: Callable) -> float:
    """The contender finishes between two calls, so each pays for starting its task."""
    total_ns = 0
    for _ in range(BATCH_CALLS):
        start_ns = time.perf_counter_ns()
        await function(1999, 3)
        total_ns += time.perf_counter_ns() - start_ns
        for _ in range(TURNS_TO_FINISH):
            await asyncio.sleep(0)
    return total_ns / BATCH_CALLS


def _async_row(engine: crucible.Engine, rounds: int) -> Row:
    ours = engine.experiment("awaited", contenders={"same": awaited})(awaited)
    samples = [asyncio.run(_awaited_ns(ours)) for _ in range(rounds)]
    problem = _shortfall(ours.tap, rounds * BATCH_CALLS)
    return Row("sampled call, asyncio: caller's time", "ns", Figure(samples, problem))


def _latencies_us(function: Callable, calls: int) -> list[float]:
    latencies = []
    for _ in range(calls):
        start_ns = time.perf_counter_ns()
        function(SPIN_STEPS)
        latencies.append((time.perf_counter_ns() - start_ns) / 1000)
    return sorted(latencies)


def _gil_rows(engine: crucible.Engine, calls: int) -> Iterator[Row]:
    """A caller that is never idle, with a contender as busy as the function."""
    ours = engine.experiment("busy", contenders={"same": spin}, sample_ratio=0.1)(spin)
    bare, own = _latencies_us(spin, calls), _latencies_us(ours, calls)
    ours.tap.flush()
    problem = _shortfall(ours.tap, calls - ours.tap.summary().traffic.skipped["sampled_out"])
    for name, read in (("mean", lambda us: sum(us) / calls), ("p99", lambda us: us[calls * 99 // 100])):
        measure = f"busy function, 10% sampled: {name} latency"
        yield Row(measure, "µs", Figure([read(own)], problem), "undecorated", Figure([read(bare)]))


def _rows(method: Method) -> Iterator[Row]:
    progress("experiments")
    rounds = 7 if method.brief else 41
    with tempfile.TemporaryDirectory() as data_dir, crucible.Engine(data_dir) as engine:
        yield from _sampled_rows(engine, rounds)
        yield _async_row(engine, rounds)
        yield _unsampled_row(engine, rounds)
        yield from _gil_rows(engine, 100 * rounds)


SUITE = Suite(_rows)
