"""The percentiles of many histograms at once, straight from their rollups."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from crucible._native.core.histogram import Histogram
from crucible._native.core.vocabulary import RATIO_SCALE, ROLLUP_DIGITS
from crucible.v1 import summary_pb2 as pb

HIGHEST_LATENCY_US = 2**32 - 1
PERCENTS = (50, 95, 99)
BUCKET_BITS = 16


class Percentiles(NamedTuple):
    p50: int = 0
    p95: int = 0
    p99: int = 0
    total: int = 0

    def as_latency(self) -> pb.Latency:
        return pb.Latency(p50=self.p50, p95=self.p95, p99=self.p99, count=self.total)

    def as_ratio(self) -> pb.LatencyRatio:
        p50, p95, p99 = (value / RATIO_SCALE for value in self[:3])
        return pb.LatencyRatio(p50=p50, p95=p95, p99=p99, count=self.total)


ByTarget = defaultdict[tuple[int, int], Percentiles]
"""By group and target."""


def blank_histogram() -> Histogram:
    return Histogram(ROLLUP_DIGITS, HIGHEST_LATENCY_US)


def percentiles(buckets: pa.Table, groups: np.ndarray) -> ByTarget:
    """`groups` holds a small number for each row of `buckets`. Ranks are rounded as HdrHistogram rounds them."""
    found: ByTarget = defaultdict(Percentiles)
    if not buckets.num_rows:
        return found
    places = (groups.astype(np.int64) << 8 | np.asarray(buckets["target"])) << BUCKET_BITS | np.asarray(buckets["key"])
    order = np.argsort(places, kind="stable")  # which is quick on rows that come in sorted runs
    places, running = places[order], np.asarray(buckets["count"])[order].cumsum()
    histograms = places >> BUCKET_BITS
    lasts = np.append(np.flatnonzero(histograms[1:] != histograms[:-1]), len(places) - 1)
    totals = np.diff(running[lasts], prepend=0)
    ranks = np.maximum((np.outer(totals, PERCENTS) / 100 + 0.5).astype(np.int64), 1)
    ranked = places[np.searchsorted(running, (running[lasts] - totals)[:, np.newaxis] + ranks)] % (1 << BUCKET_BITS)
    top_of = blank_histogram().bucket_top
    for histogram, own, total in zip(histograms[lasts].tolist(), ranked.tolist(), totals.tolist(), strict=True):
        found[divmod(histogram, 1 << 8)] = Percentiles._make([*map(top_of, own), total])
    return found
