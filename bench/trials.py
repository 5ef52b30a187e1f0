"""The method, for any protocol: warm a fresh proxy up, load it, and read its CPU clock on either side."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from bench.processes import Cores, Lab, Process, open_lab
from bench.report import MB, Figure, Row, first_problem

CPU_UNIT = "µs/req"


@dataclass(frozen=True)
class Method:
    cores: Cores
    brief: bool
    rounds: int
    load_s: int
    warm_up_s: int = 1


@dataclass(frozen=True)
class Suite:
    run: Callable[[Method], Iterable[Row]]
    programs: Mapping[str, str] = field(default_factory=dict)
    """What it runs, each with the flag that prints its version."""


@dataclass(frozen=True)
class Load:
    """What a load generator reports."""

    requests: int
    requests_per_s: float
    problem: str | None = None
    failed: int = 0


@dataclass(frozen=True)
class Audit:
    """What a proxy has to show for its load, beyond the replies."""

    problem: str | None = None
    stored_bytes: int = 0
    comparisons: int = 0
    observations: int = 0


@dataclass
class Proxy:
    """A single process that is listening."""

    process: Process
    port: int

    def finish(self) -> None:
        """Returns when all the work that the load caused is done."""
        self.process.settle()
        self.process.require_running()

    def audit(self, warm_up: Load, load: Load) -> Audit:
        """Called after `finish`, with the clock stopped."""
        return Audit()


class Generator(Protocol):
    def __call__(self, lab: Lab, port: int, seconds: int) -> Load: ...


Subject = Callable[[Lab], Proxy]


@dataclass(frozen=True)
class Trial:
    load: Load
    audit: Audit
    cpu_ns: int
    peak_rss_bytes: int
    problem: str | None


def progress(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)


def run_trial(method: Method, subject: Subject, generate: Generator) -> Trial:
    with open_lab(method.cores) as lab:
        proxy = subject(lab)
        warm_up = generate(lab, proxy.port, method.warm_up_s)
        proxy.process.settle()
        start_ns = proxy.process.cpu_ns()
        load = generate(lab, proxy.port, method.load_s)
        proxy.finish()
        cpu_ns = proxy.process.cpu_ns() - start_ns
        audit = proxy.audit(warm_up, load)
        problem = first_problem((warm_up.problem, load.problem, audit.problem))
        return Trial(load, audit, cpu_ns, proxy.process.peak_rss_bytes(), problem)


def interleave(
    method: Method, title: str, subjects: Mapping[str, Subject], generate: Generator
) -> dict[str, list[Trial]]:
    """The subjects take turns, so that a drift in the machine's speed reaches them all."""
    trials: dict[str, list[Trial]] = {name: [] for name in subjects}
    for done in range(method.rounds):
        progress(f"{title}, round {done + 1} of {method.rounds}")
        for name, subject in subjects.items():
            trials[name].append(run_trial(method, subject, generate))
    return trials


def figure(trials: Sequence[Trial], read: Callable[[Trial], float]) -> Figure:
    """One spoiled trial spoils it: leaving that trial out would flatter the median."""
    return Figure([read(trial) for trial in trials], first_problem(trial.problem for trial in trials))


def quotient(trials: Sequence[Trial], read: Callable[[Trial], tuple[float, int]], counted: str) -> Figure:
    if all(read(trial)[1] > 0 for trial in trials):
        return figure(trials, lambda trial: read(trial)[0] / read(trial)[1])
    return Figure([], f"no {counted}")


def cpu_per_request(trials: Sequence[Trial]) -> Figure:
    return quotient(trials, lambda trial: (trial.cpu_ns / 1000, trial.load.requests), "request completed")


def throughput(trials: Sequence[Trial]) -> Figure:
    return figure(trials, lambda trial: trial.load.requests_per_s)


def peak_rss(trials: Sequence[Trial]) -> Figure:
    """The highest of the trials, because a limit must hold in each."""
    peaks = figure(trials, lambda trial: trial.peak_rss_bytes / MB)
    return Figure([max(peaks.samples)], peaks.problem)


def cpu_row(
    trials: Mapping[str, Sequence[Trial]], measure: str, ours: str, peer: str, min_ratio: float | None = None
) -> Row:
    return Row(
        measure, CPU_UNIT, cpu_per_request(trials[ours]), peer, cpu_per_request(trials[peer]), min_ratio=min_ratio
    )
