"""Crucible as a subject: started by its command line with its defaults, and held to its own summary."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bench.processes import LOOPBACK, Lab, Process, python_module
from bench.report import Row
from bench.trials import Audit, Load, Proxy, Subject, Trial, quotient

MIN_COMPARED = 0.99
MAX_ROW_BYTES = 12

Summary = Mapping[str, Any]


@dataclass
class Comparing(Proxy):
    data_dir: Path
    contenders_answer: bool

    def finish(self) -> None:
        # Only a stop is sure to compare the backlog and seal the evidence, and the summary follows both. What comes
        # after that is the interpreter's exit, which is no more a cost of a request than start-up is.
        self.process.terminate()
        self.process.wait_until(lambda: bool(self.process.stdout()))

    def audit(self, warm_up: Load, load: Load) -> Audit:
        self.process.wait()
        summary = json.loads(self.process.stdout())
        check = comparison_problem if self.contenders_answer else hang_problem
        comparisons = int(summary["traffic"]["accepted"]) - _unstored(summary)
        return Audit(
            problem=check(summary, warm_up.requests, load.requests),
            stored_bytes=sum(path.stat().st_size for path in (self.data_dir / "evidence").rglob("*") if path.is_file()),
            comparisons=comparisons,
            observations=comparisons * len(summary["targets"]),
        )


def forwarding(serving: str, flags: Sequence[object] = ()) -> Subject:
    return lambda lab: Proxy(*start_crucible(lab, "proxy", serving, ["--data-dir", lab.directory(), *flags]))


def comparing(
    serving: str, contenders: Sequence[str], flags: Sequence[object] = (), *, contenders_answer: bool = True
) -> Subject:
    named = [f"--contender={contender_name(index)}={url}" for index, url in enumerate(contenders)]

    def start(lab: Lab) -> Proxy:
        data_dir = lab.directory()
        process, port = start_crucible(lab, "compare", serving, [*named, "--data-dir", data_dir, "--json", *flags])
        return Comparing(process, port, data_dir, contenders_answer)

    return start


def contender_name(index: int) -> str:
    return f"contender{index + 1}"


def comparison_problem(summary: Summary, warm_up_requests: int, requests: int) -> str | None:
    """Dropping work is not speed. The summary includes the warm-up, whose shortfall is charged to the load."""
    contenders = _contenders(summary)
    if mismatched := sum(int(contender["mismatched"]) for contender in contenders):
        return f"{mismatched:,} equal replies were counted as mismatches"
    compared = min(int(contender["matched"]) for contender in contenders) - _unstored(summary)
    if compared - warm_up_requests < MIN_COMPARED * requests:
        return f"only {compared:,} of {warm_up_requests + requests:,} compared and stored"
    return None


def hang_problem(summary: Summary, warm_up_requests: int, requests: int) -> str | None:
    """A hung contender proves nothing unless its queue filled."""
    if all("lane_full" in contender["failed_reasons"] for contender in _contenders(summary)):
        return None
    return f"{warm_up_requests + requests:,} requests did not fill the contender's queue"


def evidence_rows(trials: Sequence[Trial]) -> list[Row]:
    """Both divide the whole evidence folder."""

    def per_row(trial: Trial) -> tuple[int, int]:
        return trial.audit.stored_bytes, trial.audit.comparisons + trial.audit.observations

    def per_observation(trial: Trial) -> tuple[int, int]:
        return trial.audit.stored_bytes, trial.audit.observations

    measures = {"Evidence per row of both tables": per_row, "Evidence per observation row": per_observation}
    return [
        Row(measure, "B", quotient(trials, read, "row stored"), max_value=MAX_ROW_BYTES)
        for measure, read in measures.items()
    ]


def start_crucible(lab: Lab, command: str, serving: str, flags: Sequence[object]) -> tuple[Process, int]:
    port = lab.port()
    words = python_module("crucible", command, "--listen", f"{LOOPBACK}:{port}", "--serving", serving, *flags)
    process = lab.start(f"crucible {command}", words, measured=True)
    process.wait_until(lambda: "listening on" in process.stderr())
    return process, port


def _contenders(summary: Summary) -> list[Summary]:
    return [target for target in summary["targets"] if target["role"] == "ROLE_CONTENDER"]


def _unstored(summary: Summary) -> int:
    telemetry = summary["telemetry"]
    gone = (telemetry["lost_comparisons"], telemetry["unstored_comparisons"], summary["removed"]["evicted_matches"])
    return sum(map(int, gone))
