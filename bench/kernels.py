"""The native kernels, each beside the library that a Python program would use instead.

Both sides are called from Python, on a batch of different inputs so that the processor cannot learn one by heart.
"""

import hashlib
import random
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import orjson
from hdrh.histogram import HdrHistogram

from bench.documents import SHAPES, document, respell
from crucible._native.core.digest import digest
from crucible._native.core.histogram import Histogram
from crucible._native.wire.workbench import Workbench

KEY = bytes(range(16))
BATCH_BYTES = 256 * 1024
HIGHEST_LATENCY_US = 60_000_000


@dataclass(frozen=True)
class Batch:
    calls: int
    run_ours: Callable[[], None]
    run_peer: Callable[[], None]


@dataclass(frozen=True)
class Kernel:
    name: str
    peer: str
    target_ratio: float
    prepare: Callable[[], Batch]


@dataclass(frozen=True)
class KernelResult:
    name: str
    peer: str
    ours_ns: float
    peer_ns: float
    target_ratio: float

    @property
    def ratio(self) -> float:
        return self.peer_ns / self.ours_ns


def _keyed_digest() -> Batch:
    chance = random.Random(1)
    messages = [chance.randbytes(1024) for _ in range(BATCH_BYTES // 1024)]

    def ours() -> None:
        for message in messages:
            digest(KEY, message)

    def peer() -> None:
        for message in messages:
            hashlib.blake2b(message, key=KEY, digest_size=16).digest()

    return Batch(len(messages), ours, peer)


def _documents(shape: str, size_bytes: int) -> list[bytes]:
    return [document(shape, size_bytes, seed) for seed in range(BATCH_BYTES // size_bytes)]


def _json_digest(shape: str, size_bytes: int) -> Batch:
    texts = _documents(shape, size_bytes)
    digest_json = Workbench(KEY).digest_json

    def ours() -> None:
        for text in texts:
            digest_json(text)

    def peer() -> None:
        for text in texts:
            canonical = orjson.dumps(orjson.loads(text), option=orjson.OPT_SORT_KEYS)
            hashlib.blake2b(canonical, key=KEY, digest_size=16).digest()

    return Batch(len(texts), ours, peer)


def _json_comparison(shape: str, size_bytes: int) -> Batch:
    pairs = [(text, respell(text)) for text in _documents(shape, size_bytes)]
    same_json = Workbench(KEY).same_json

    def ours() -> None:
        for served, contender in pairs:
            assert same_json(served, contender)

    def peer() -> None:
        for served, contender in pairs:
            assert orjson.loads(served) == orjson.loads(contender)

    return Batch(len(pairs), ours, peer)


def _histogram_record() -> Batch:
    chance = random.Random(1)
    latencies = [min(int(chance.lognormvariate(7, 1)), HIGHEST_LATENCY_US) for _ in range(4096)]

    def record_all(record: Callable[[int], object]) -> None:
        for latency in latencies:
            record(latency)

    return Batch(
        len(latencies),
        partial(record_all, Histogram(3, HIGHEST_LATENCY_US).record),
        partial(record_all, HdrHistogram(1, HIGHEST_LATENCY_US, 3).record_value),
    )


KERNELS = (
    Kernel("keyed digest, 1 KB", "keyed blake2b", 4, _keyed_digest),
    *(
        Kernel(f"JSON digest, {size} KB, {shape}", "orjson + blake2b", 2, partial(_json_digest, shape, size * 1024))
        for size in (1, 64)
        for shape in SHAPES
    ),
    *(
        Kernel(f"JSON comparison, {size} KB", "orjson, then ==", 1, partial(_json_comparison, "orders", size * 1024))
        for size in (1, 64)
    ),
    Kernel("histogram record", "hdrhistogram", 30, _histogram_record),
)


def measure(brief: bool) -> list[KernelResult]:
    """The median CPU time of one call, over rounds in which each kernel and its peer take turns."""
    return [_measure(kernel, rounds=15 if brief else 201) for kernel in KERNELS]


def _measure(kernel: Kernel, rounds: int) -> KernelResult:
    batch = kernel.prepare()
    ours, peer = zip(*((_cpu_ns(batch.run_ours), _cpu_ns(batch.run_peer)) for _ in range(rounds)), strict=True)
    return KernelResult(
        kernel.name,
        kernel.peer,
        statistics.median(ours) / batch.calls,
        statistics.median(peer) / batch.calls,
        kernel.target_ratio,
    )


def _cpu_ns(run: Callable[[], None]) -> int:
    run()  # undoes what the other side did to the caches
    start = time.thread_time_ns()
    run()
    return time.thread_time_ns() - start
