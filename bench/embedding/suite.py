"""Runs the host on one core, with all its engine's threads, and the contender on the other."""

import json
import sys
from collections.abc import Iterator
from typing import Any

from bench.documents import document
from bench.http.peers import start_backends
from bench.processes import LOOPBACK, Lab, open_lab, python_module
from bench.report import Figure, Row, first_problem
from bench.trials import Method, Suite, progress

BODY = document("orders", 1024, 0)
MEASURES = {
    "unsampled": ("offer, not sampled", "an empty Python call", 0.5),
    "sampled": ("offer, sampled, 100 B + 1 KB", "laboratory", 40),
    "observed": ("observe, 3 x 100 B, all threads, to disk", "laboratory", 5),
}
IMPORTS = 5
MAX_IMPORT_MS = 30
TIMED_IMPORT = "from time import perf_counter as now; start = now(); import crucible; print(1000 * (now() - start))"


def _output(lab: Lab, name: str, command: list[object]) -> Any:
    process = lab.start(name, command, measured=True)
    process.wait()
    return json.loads(process.stdout())


def _host_round(method: Method, done: int) -> dict[str, Any]:
    progress(f"embedding, round {done + 1} of {method.rounds}")
    with open_lab(method.cores) as lab:
        urls = [f"http://{LOOPBACK}:{port}" for port in start_backends(lab, [BODY] * 3)]
        return _output(lab, "the host", python_module("bench.embedding.host", lab.directory(), method.load_s, *urls))


def _rows(method: Method) -> Iterator[Row]:
    rounds = [_host_round(method, done) for done in range(method.rounds)]
    for name, (measure, peer_name, min_ratio) in MEASURES.items():
        found = [each[name] for each in rounds]
        ours = Figure([each["ours"] for each in found], first_problem(each["problem"] for each in found))
        yield Row(measure, "ns", ours, peer_name, Figure([each["peer"] for each in found]), min_ratio=min_ratio)
    with open_lab(method.cores) as lab:
        imports_ms = [_output(lab, "the import", [sys.executable, "-c", TIMED_IMPORT]) for _ in range(IMPORTS)]
    yield Row("import crucible", "ms", Figure(imports_ms), max_value=MAX_IMPORT_MS)


SUITE = Suite(_rows, {"nginx": "-v"})
