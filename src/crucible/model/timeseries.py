"""A run's rollups as points in time, and as a log of histograms."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from crucible._native.core.vocabulary import ROLLUP_WINDOW_S, Measure
from crucible.model import rollups
from crucible.model.books import RESULTS, SERVING, SKIPS
from crucible.model.errors import InvalidArgumentError
from crucible.model.percentiles import blank_histogram, percentiles
from crucible.model.run import RunRecord
from crucible.v1.evidence_pb2 import Timeseries

DEFAULT_POINTS = 300
MAX_POINTS = 2000
MAX_STEP_S = 366 * 86_400
ROUND_STEPS_S = (10, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400)

LATENCY = (Measure.MEASURE_DISPATCH_LATENCY,)
COUNTED = (Measure.MEASURE_ACCEPTED, Measure.MEASURE_DROPPED, *SKIPS, *RESULTS.values())
MEASURES = (*COUNTED, *LATENCY)


class Timeline(NamedTuple):
    """Intervals that do not overlap, each of whole steps, and that hold every window of some rollups."""

    step_s: int
    starts_s: list[int]
    ends_s: list[int]

    @classmethod
    def of(cls, table: pa.Table, step_s: int) -> "Timeline":
        """A `step_s` of 0 is chosen to fit. Any other is rounded up to whole windows."""
        starts, ends = rollups.window_bounds(table)
        changes = np.ones(len(starts), bool)
        changes[1:] = (starts[1:] != starts[:-1]) | (ends[1:] != ends[:-1])
        windows = sorted(set(zip(starts[changes].tolist(), ends[changes].tolist(), strict=True)))
        step_s = _rounded_up(step_s, ROLLUP_WINDOW_S) or _fitting_step_s(windows)
        timeline = cls(step_s, [], [])
        for start_s, end_s in windows:
            if not timeline.ends_s or start_s >= timeline.ends_s[-1]:
                timeline.starts_s.append(start_s // step_s * step_s)
                timeline.ends_s.append(0)
            timeline.ends_s[-1] = max(timeline.ends_s[-1], _rounded_up(end_s, step_s))
        if len(timeline.starts_s) > MAX_POINTS:
            raise InvalidArgumentError(
                f"a step of {step_s} s gives {len(timeline.starts_s)} points, and the most is {MAX_POINTS}",
                "TOO_MANY_POINTS",
            )
        return timeline

    def places(self, table: pa.Table) -> np.ndarray:
        """The interval of each row."""
        return np.searchsorted(self.starts_s, rollups.window_starts(table), "right") - 1


def _rounded_up(value: int, unit: int) -> int:
    return -(-value // unit) * unit


def _fitting_step_s(windows: list[tuple[int, int]]) -> int:
    span_s = max(end_s for _, end_s in windows) - windows[0][0] if windows else 0
    least_s = -(-span_s // (DEFAULT_POINTS - 1))  # the span may begin in the middle of a step
    return next((step for step in ROUND_STEPS_S if step >= least_s), _rounded_up(least_s, ROUND_STEPS_S[-1]))


def timeseries(run: RunRecord, table: pa.Table, step_s: int) -> Timeseries:
    """`table` holds rollups of MEASURES."""
    timeline = Timeline.of(table, step_s)
    buckets, counters = (rollups.where(table, "measure", measures) for measures in (LATENCY, COUNTED))
    latencies = percentiles(buckets, timeline.places(buckets))
    counts: Counter[tuple[int, ...]] = Counter()
    placed = counters.select(["target", "measure", "count"]).add_column(0, "place", [timeline.places(counters)])
    for *key, count in rollups.rows_of(placed):
        counts[tuple(key)] += count

    series = Timeseries(step_s=timeline.step_s)
    for place, (start_s, end_s) in enumerate(zip(timeline.starts_s, timeline.ends_s, strict=True)):
        point = series.points.add(
            duration_s=end_s - start_s,
            accepted=counts[place, SERVING, Measure.MEASURE_ACCEPTED],
            dropped=counts[place, SERVING, Measure.MEASURE_DROPPED],
            skipped=sum(counts[place, SERVING, measure] for measure in SKIPS),
        )
        point.start.seconds = start_s
        point.seen = point.accepted + point.dropped + point.skipped
        for index, target in enumerate(run.targets):
            point.targets.add(
                name=target.name,
                dispatch_latency_us=latencies[place, index].as_latency(),
                **{name: counts.get((place, index, measure)) for name, measure in RESULTS.items()},
            )
    return series


def histogram_log(run: RunRecord, buckets: pa.Table, timeline: Timeline) -> Iterator[str]:
    """The lines of an HdrHistogram log, from rollups of LATENCY. Values are in microseconds, and maxima in ms."""
    base_s = timeline.starts_s[0] if timeline.starts_s else int(run.started_at.timestamp())
    yield f"#[Dispatch latency in microseconds, of run {run.run_uuid}]\n"
    yield "#[Histogram log format version 1.3]\n"
    yield f"#[StartTime: {base_s:.3f} (seconds since epoch)]\n"
    yield f"#[BaseTime: {base_s:.3f} (seconds since epoch)]\n"
    yield '"StartTimestamp","Interval_Length","Interval_Max","Interval_Compressed_Histogram"\n'
    targets = len(run.targets)
    lines = timeline.places(buckets) * targets + np.asarray(buckets["target"])
    order = np.argsort(lines, kind="stable")
    keys, counts = np.asarray(buckets["key"]), np.asarray(buckets["count"])
    for rows in filter(len, np.split(order, np.flatnonzero(np.diff(lines[order])) + 1)):
        histogram = blank_histogram()
        for bucket, count in zip(keys[rows].tolist(), counts[rows].tolist(), strict=True):
            histogram.add_bucket(bucket, count)
        place, target = divmod(int(lines[rows[0]]), targets)
        start_s, end_s = timeline.starts_s[place], timeline.ends_s[place]
        tag = "_".join(run.targets[target].name.replace(",", " ").split())
        times = f"{start_s - base_s:.3f},{end_s - start_s:.3f}"
        yield f"Tag={tag},{times},{histogram.percentile(100) / 1000:.3f},{histogram.encode().decode()}\n"
