"""The HTTP targets, on a JSON reply of 1 KB."""

from collections.abc import Iterator

from bench.documents import document, respell
from bench.haproxy import haproxy
from bench.http.peers import nginx, start_backends
from bench.http.wrk import Wrk, url
from bench.processes import open_lab
from bench.product import comparing, evidence_rows, forwarding
from bench.report import Better, Row
from bench.trials import Method, Suite, cpu_row, interleave, peak_rss, throughput

BODY = document("orders", 1024, seed=0)
MAX_RSS_MB = 300


def rows(method: Method) -> Iterator[Row]:
    with open_lab(method.cores) as lab:
        serving, same, respelled, empty = start_backends(lab, [BODY, BODY, respell(BODY), None])
        hung = lab.start_stub("bench.hung")
        subjects = {
            "haproxy": haproxy(serving, "http"),
            "nginx proxy_pass": nginx(serving),
            "no run": forwarding(url(serving)),
            "hung": comparing(url(serving), [url(hung)], contenders_answer=False),
            "nginx mirror, hung": nginx(serving, [hung]),
            "nginx mirror, 204": nginx(serving, [empty]),
            "same": comparing(url(serving), [url(same)]),
            "nginx mirror": nginx(serving, [same]),
            "respelled": comparing(url(serving), [url(respelled)]),
        }
        trials = interleave(method, "http", subjects, Wrk())

    yield cpu_row(trials, "CPU, no run", "no run", "nginx proxy_pass", min_ratio=1)
    yield cpu_row(trials, "CPU, no run", "no run", "haproxy")
    yield cpu_row(trials, "CPU, one contender", "same", "nginx mirror", min_ratio=3)
    yield cpu_row(trials, "CPU, one contender", "same", "nginx mirror, 204")
    yield cpu_row(trials, "CPU, one contender, respelled JSON", "respelled", "nginx mirror")
    measure, ours = "Throughput, hung contender", throughput(trials["hung"])
    yield Row(measure, "req/s", ours, "Crucible, no run", throughput(trials["no run"]), Better.HIGHER, min_ratio=0.9)
    # nginx stalls, so a ratio would say only how long the load ran.
    yield Row(measure, "req/s", ours, "nginx mirror, hung", throughput(trials["nginx mirror, hung"]), better=None)
    yield from evidence_rows(trials["same"])
    yield Row("Peak RSS, one contender", "MB", peak_rss(trials["same"] + trials["respelled"]), max_value=MAX_RSS_MB)


SUITE = Suite(rows, {"nginx": "-v", "haproxy": "-v", "wrk": "-v"})
