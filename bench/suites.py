"""Every suite, by the name that selects it."""

from collections.abc import Iterator

from bench import cutover, experiments, kernels
from bench.embedding import suite as embedding
from bench.evidence import suite as evidence
from bench.http import headline, memory, shapes
from bench.middleware import suite as middleware
from bench.redis import suites as redis
from bench.report import Figure, Row
from bench.trials import Method, Suite, progress


def _kernel_rows(method: Method) -> Iterator[Row]:
    progress("kernels")
    for result in kernels.measure(method.brief):
        ours, peer = Figure([result.ours_ns]), Figure([result.peer_ns])
        yield Row(result.name, "ns", ours, result.peer, peer, min_ratio=result.target_ratio)


SUITES = {
    "http": headline.SUITE,
    "memory": memory.SUITE,
    "shapes": shapes.SUITE,
    "redis": redis.HEADLINE,
    "redis-growth": redis.GROWTH,
    "evidence": evidence.SUITE,
    "cutover": cutover.SUITE,
    "embedding": embedding.SUITE,
    "middleware": middleware.SUITE,
    "experiments": experiments.SUITE,
    "kernels": Suite(_kernel_rows),
}
BRIEF_SUITES = ("http", "redis", "cutover", "memory", "evidence", "embedding", "experiments", "kernels")
