"""The Redis targets on GET, and how the cost grows with contenders and with the size of a value."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

from bench.haproxy import haproxy
from bench.processes import open_lab
from bench.product import comparing, forwarding
from bench.redis.load import RedisBenchmark
from bench.redis.peers import start_server, twemproxy, url
from bench.report import Figure, Row
from bench.trials import CPU_UNIT, Method, Suite, Trial, cpu_per_request, cpu_row, interleave, peak_rss

PROGRAMS = {"redis-server": "--version", "haproxy": "-v", "nutcracker": "--version"}
CONTENDER_COUNTS = (1, 2, 4, 16)
LOADS_BY_SIZE = {
    "3 B": RedisBenchmark(50_000, 3),
    "1 KB": RedisBenchmark(50_000, 1_000),
    "64 KB": RedisBenchmark(10_000, 64_000, connections=8),
    "1 MB": RedisBenchmark(500, 1_000_000, connections=2),
}


def headline_rows(method: Method) -> Iterator[Row]:
    with open_lab(method.cores) as lab:
        serving, contender = (start_server(lab, (3,)) for _ in range(2))
        subjects = {
            "haproxy": haproxy(serving, "tcp"),
            "no run": forwarding(url(serving)),
            "twemproxy": twemproxy(serving),
            "one contender": comparing(url(serving), [url(contender)]),
        }
        single = interleave(method, "redis, pipeline 1", subjects, RedisBenchmark(60_000))
        piped = interleave(method, "redis, pipeline 16", subjects, RedisBenchmark(600_000, pipeline=16))

    yield cpu_row(single, "CPU, no run", "no run", "haproxy", min_ratio=1)
    yield cpu_row(single, "CPU, no run", "no run", "twemproxy")
    yield cpu_row(piped, "CPU, no run, pipeline 16", "no run", "haproxy", min_ratio=1 / 1.25)
    yield cpu_row(piped, "CPU, no run, pipeline 16", "no run", "twemproxy")
    yield cpu_row(single, "CPU, one contender", "one contender", "haproxy", min_ratio=1 / 1.25)
    yield cpu_row(piped, "CPU, one contender, pipeline 16", "one contender", "twemproxy", min_ratio=1 / 1.5)
    yield Row("Peak RSS, one contender, pipeline 16", "MB", peak_rss(piped["one contender"]))


def growth_rows(method: Method) -> Iterator[Row]:
    sizes = tuple(load.value_bytes for load in LOADS_BY_SIZE.values())
    with open_lab(method.cores) as lab:
        serving, *contenders = (url(start_server(lab, sizes)) for _ in range(1 + max(CONTENDER_COUNTS)))
        subjects = {str(count): comparing(serving, contenders[:count]) for count in CONTENDER_COUNTS}
        by_count = interleave(method, "redis, contenders", subjects, RedisBenchmark(30_000))
        by_size = {
            size: interleave(method, f"redis, {size}", {"1": subjects["1"]}, load)["1"]
            for size, load in LOADS_BY_SIZE.items()
        }

    for fewer, more in pairwise(CONTENDER_COUNTS):
        yield _against_linear(f"{more} contenders", by_count[str(more)], f"{fewer}", by_count[str(fewer)], more / fewer)
    for smaller, larger in pairwise(LOADS_BY_SIZE):
        factor = LOADS_BY_SIZE[larger].value_bytes / LOADS_BY_SIZE[smaller].value_bytes
        yield _against_linear(f"{larger} values", by_size[larger], smaller, by_size[smaller], factor)


def _against_linear(name: str, trials: Sequence[Trial], base_name: str, base: Sequence[Trial], factor: float) -> Row:
    measured = cpu_per_request(base)
    linear = Figure([sample * factor for sample in measured.samples], measured.problem)
    peer = f"{factor:.3g}x the cost of {base_name}"
    return Row(f"CPU, {name}", CPU_UNIT, cpu_per_request(trials), peer, linear, min_ratio=1)


HEADLINE = Suite(headline_rows, PROGRAMS)
GROWTH = Suite(growth_rows, {"redis-server": "--version"})
