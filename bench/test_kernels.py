"""The kernels under pytest-benchmark. Each group holds a kernel and its peer, and each figure is for one batch."""

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from bench.kernels import KERNELS, Kernel


@pytest.mark.parametrize("side", ["crucible", "peer"])
@pytest.mark.parametrize("kernel", KERNELS, ids=lambda kernel: kernel.name)
def test_kernel(benchmark: BenchmarkFixture, kernel: Kernel, side: str) -> None:
    batch = kernel.prepare()
    benchmark.group = f"{kernel.name} against {kernel.peer}"
    benchmark.extra_info.update(calls=batch.calls, target_ratio=kernel.target_ratio)
    benchmark(batch.run_ours if side == "crucible" else batch.run_peer)
