import gc
import random

import pytest
from hdrh.histogram import HdrHistogram

from crucible._native.core.histogram import Histogram
from crucible._native.core.memory import live_allocations

HIGHEST = 2**32 - 1
PERCENTS = [0, 0.1, 1, 25, 50, 75, 90, 95, 99, 99.9, 99.99, 100]


def filled(digits: int, count: int) -> tuple[Histogram, HdrHistogram]:
    chance = random.Random(count)
    ours, reference = Histogram(digits, HIGHEST), HdrHistogram(1, HIGHEST, digits)
    for value in [HIGHEST, 0, *(int(2 ** chance.uniform(0, 32)) for _ in range(count))][:count]:
        ours.record(value)
        reference.record_value(value)
    return ours, reference


@pytest.mark.parametrize("digits", [1, 2, 3, 4])
@pytest.mark.parametrize("count", [1, 2, 7, 5000])
def test_percentiles_equal_hdrhistograms(digits: int, count: int) -> None:
    ours, reference = filled(digits, count)
    assert ours.total_count == count
    assert list(map(ours.percentile, PERCENTS)) == list(map(reference.get_value_at_percentile, PERCENTS))


@pytest.mark.parametrize("digits", [1, 3, 5])
@pytest.mark.parametrize("count", [0, 1, 5000])
def test_hdrhistogram_reads_the_encoding(digits: int, count: int) -> None:
    ours, reference = filled(digits, count)
    decoded = HdrHistogram.decode(ours.encode())
    assert decoded.get_total_count() == count
    assert bytes(decoded.counts) == bytes(reference.counts)


def test_rollup_buckets_are_hdrhistograms_and_hold_any_count() -> None:
    ours, reference = Histogram(2, HIGHEST), HdrHistogram(1, HIGHEST, 2)
    for bucket, count in ((0, 1), (2, 127), (300, 2**20), (2000, 2**60)):
        ours.add_bucket(bucket, count)
        reference.record_value(reference.get_value_from_index(bucket), count)
    assert bytes(HdrHistogram.decode(ours.encode()).counts) == bytes(reference.counts)
    assert ours.percentile(50) == reference.get_value_at_percentile(50)


def test_what_is_out_of_range_is_refused() -> None:
    histogram = Histogram(3, 1000)
    for value in (-1, 1001):
        with pytest.raises(ValueError, match="outside"):
            histogram.record(value)
    for bucket, count in ((1001, 1), (0, -1)):
        with pytest.raises(ValueError, match="cannot add"):
            histogram.add_bucket(bucket, count)
    with pytest.raises(ValueError, match="significant digits"):
        Histogram(6)
    assert (histogram.total_count, histogram.percentile(50)) == (0, 0)


def test_its_memory_is_returned() -> None:
    gc.collect()
    before = live_allocations()
    Histogram().record(1)
    assert live_allocations() == before
