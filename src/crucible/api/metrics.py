"""The metrics in Prometheus's terms. Every label is a name that an operator gave, or a word of the engine's."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from crucible._native.core.histogram import Histogram
from crucible._native.core.vocabulary import ROLLUP_DIGITS, Access, Consensus, Measure, Outcome, Reason, label
from crucible.model.arena import SERVING_NAME
from crucible.service.telemetry import Counts, Series

PREFIX = "gateway_endpoint_comparison_"
LATENCY_BOUNDS_US = [step * 10**power for power in range(2, 8) for step in (1, 2.5, 5)]
PLACE = ("organization", "interlay")
TARGET = (*PLACE, "target", "role")

PER_PROCESS = {
    "accepted_total": ("Jobs that the hand-off queue took.", Measure.MEASURE_ACCEPTED),
    "queue_dropped_total": ("Jobs that the hand-off queue refused.", Measure.MEASURE_DROPPED),
    "dispatch_errors_total": ("Copies that got no answer from their contender.", Measure.MEASURE_FAILED),
}


@dataclass(frozen=True)
class Collector:
    counts: Counts

    def collect(self) -> Iterator[Metric]:
        yield self._counter(
            "requests_total", "Requests that a run accepted.", "class", Access, Measure.MEASURE_ACCEPTED
        )
        yield self._latency()
        outcomes = Measure.MEASURE_READ_OUTCOME, Measure.MEASURE_WRITE_OUTCOME
        yield self._counter("target_outcomes_total", "Outcomes of each target.", "outcome", Outcome, *outcomes)
        yield self._counter(
            "consistency_total", "Finished comparisons, by consensus.", "outcome", Consensus, Measure.MEASURE_CONSENSUS
        )
        skips = Measure.MEASURE_SKIPPED_READS, Measure.MEASURE_SKIPPED_WRITES
        yield self._counter("skipped_total", "Requests that were never copied, by reason.", "reason", Reason, *skips)
        lag = GaugeMetricFamily(
            PREFIX + "evidence_lag_seconds", "The age of the oldest unstored evidence.", labels=PLACE
        )
        for place, lag_s in self.counts.lags_s.items():
            lag.add_metric(place, lag_s)
        yield lag
        if self.counts.process is not None:
            for name, (text, measure) in PER_PROCESS.items():
                yield CounterMetricFamily(PREFIX + name, text, value=self.counts.process[measure])

    def _counter(self, name: str, text: str, key_label: str, words: type[IntEnum], *measures: int) -> Metric:
        is_by_target = name.startswith("target_")
        family = CounterMetricFamily(PREFIX + name, text, labels=[*(TARGET if is_by_target else PLACE), key_label])
        totals: Counter[tuple[str, ...]] = Counter()
        for series, count in self.counts.series.items():
            if series.measure in measures:
                totals[*_labels(series)[: None if is_by_target else len(PLACE)], label(words(series.key))] += count
        for labels, count in sorted(totals.items()):
            family.add_metric(labels, count)
        return family

    def _latency(self) -> Metric:
        family = HistogramMetricFamily(PREFIX + "target_latency_microseconds", "Dispatch latency.", labels=TARGET)
        layout = Histogram(ROLLUP_DIGITS)
        latencies: defaultdict[tuple[str, ...], dict[int, int]] = defaultdict(dict)
        for series, count in self.counts.series.items():
            if series.measure == Measure.MEASURE_DISPATCH_LATENCY:
                latencies[_labels(series)][layout.bucket_top(series.key)] = count
        for labels, counts in sorted(latencies.items()):
            buckets = [
                (str(float(bound)).replace("inf", "+Inf"), sum(count for top, count in counts.items() if top <= bound))
                for bound in (*LATENCY_BOUNDS_US, math.inf)
            ]
            family.add_metric(labels, buckets, sum(top * count for top, count in counts.items()))
        return family


def _labels(series: Series) -> tuple[str, ...]:
    return (
        series.organization,
        series.interlay,
        series.target,
        "serving" if series.target == SERVING_NAME else "contender",
    )
