"""Whether memory stays flat with a hung contender, and under a body far larger than any buffer."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from bench.http import bulk, wrk
from bench.http.headline import BODY, MAX_RSS_MB
from bench.http.peers import start_backends
from bench.http.wrk import Wrk, url
from bench.processes import open_lab
from bench.product import comparing, contender_name
from bench.report import MB, Figure, Row, first_problem
from bench.trials import Load, Method, Suite, progress
from crucible.model.arena import Limits

SAMPLE_INTERVAL_S = 0.25
# The full run outlasts the queue's age limit, so that work also expires.
HUNG_WARM_UP_S, HUNG_S, BODY_MB = 10, 60, 1000
BRIEF_HUNG_WARM_UP_S, BRIEF_HUNG_S, BRIEF_BODY_MB = 2, 4, 200
# What counts as flat. A body may be held up to the capture limit, in a buffer that grows by doubling.
MIN_EARLY_OVER_LATE = 0.95
MAX_GROWTH_MB = 32


def rows(method: Method) -> Iterator[Row]:
    progress("memory, hung contender")
    yield from _hung_contender(method)
    progress("memory, large bodies")
    yield _large_body(method, "reply", bulk.download)
    yield _large_body(method, "request", bulk.upload)


def early_and_late(samples: Sequence[float], problem: str | None) -> tuple[Figure, Figure]:
    third = max(len(samples) // 3, 1)
    return Figure(samples[:third], problem), Figure(samples[-third:], problem)


def _hung_contender(method: Method) -> Iterator[Row]:
    warm_up_s, load_s = (BRIEF_HUNG_WARM_UP_S, BRIEF_HUNG_S) if method.brief else (HUNG_WARM_UP_S, HUNG_S)
    with open_lab(method.cores) as lab:
        (serving,) = start_backends(lab, [BODY])
        proxy = comparing(url(serving), [url(lab.start_stub("bench.hung"))], contenders_answer=False)(lab)
        warm_up = _requiring_a_full_queue(Wrk()(lab, proxy.port, warm_up_s))
        generator = Wrk().start(lab, proxy.port, load_s)
        samples = []
        for _ in range(round(load_s / SAMPLE_INTERVAL_S)):
            time.sleep(SAMPLE_INTERVAL_S)
            samples.append(proxy.process.rss_bytes() / MB)
        load = wrk.finish(generator, 0)
        proxy.finish()
        problem = first_problem((warm_up.problem, load.problem, proxy.audit(warm_up, load).problem))
        peak = Figure([proxy.process.peak_rss_bytes() / MB], problem)
    early, late = early_and_late(samples, problem)
    measure = f"RSS late in {load_s} s, hung contender"
    yield Row(measure, "MB", late, "Crucible, early", early, min_ratio=MIN_EARLY_OVER_LATE)
    yield Row("Peak RSS, hung contender", "MB", peak, max_value=MAX_RSS_MB)


def _requiring_a_full_queue(warm_up: Load) -> Load:
    if warm_up.problem or warm_up.requests > Limits.queue_requests:
        return warm_up
    return replace(warm_up, problem="the warm-up did not fill the contender's queue")


def _large_body(method: Method, direction: str, transfer: Callable[[int, int], Iterator[None]]) -> Row:
    size_mb = BRIEF_BODY_MB if method.brief else BODY_MB
    with open_lab(method.cores) as lab:
        serving, contender = (url(lab.start_stub(bulk.__name__)) for _ in range(2))
        # Unless writes are mirrored, nothing would try to capture an upload.
        proxy = comparing(serving, [contender], ["--mirror-writes", contender_name(0)])(lab)
        proxy.process.settle()
        idle_bytes = proxy.process.rss_bytes()
        most_bytes = max(proxy.process.rss_bytes() for _ in transfer(proxy.port, size_mb * MB))
    growth = Figure([(most_bytes - idle_bytes) / MB])
    measure = f"RSS growth, {size_mb:,} MB {direction}"
    return Row(measure, "MB", growth, "Crucible, idle", Figure([idle_bytes / MB]), better=None, max_value=MAX_GROWTH_MB)


SUITE = Suite(rows, {"nginx": "-v", "wrk": "-v"})
