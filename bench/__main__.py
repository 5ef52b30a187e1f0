"""Measures Crucible beside its peers. It exits 0 whatever the figures are, and 1 if it could not take them."""

import argparse
import json
import os
import resource
import signal
import sys
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from bench import machine
from bench.processes import BenchError, Cores
from bench.report import Row, as_records, as_table
from bench.suites import BRIEF_SUITES, SUITES
from bench.trials import Method, progress

ROUNDS, LOAD_S = 3, 5
BRIEF_ROUNDS, BRIEF_LOAD_S = 1, 2
MAX_LOAD_S = 600


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"{', '.join(SUITES)}; all by default")
    parser.add_argument(
        "--brief", action="store_true", help=f"one short round, by default of {', '.join(BRIEF_SUITES)}"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the results here too")
    parser.add_argument("--seconds", type=int, metavar="N", help=f"the length of each timed load; {LOAD_S} by default")
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.suites if name not in SUITES]:
        parser.error(f"no suite is named {unknown[0]!r}; there are {', '.join(SUITES)}")
    if arguments.seconds is not None and not 1 <= arguments.seconds <= MAX_LOAD_S:
        parser.error(f"--seconds is 1 to {MAX_LOAD_S}")
    if arguments.json and (arguments.json.is_dir() or not os.access(arguments.json.parent, os.W_OK)):
        parser.error(f"--json: cannot write {arguments.json}")
    return arguments


def prepare_process(cores: Cores) -> None:
    os.sched_setaffinity(0, {cores.load})
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # the peers inherit it
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, lambda number, _: sys.exit(128 + number))  # unwinding is what cleans up


def run(names: Sequence[str], method: Method, json_file: Path | None) -> None:
    host = machine.describe()
    versions = machine.versions({name: flag for suite in names for name, flag in SUITES[suite].programs.items()})
    context = {"date": datetime.now(UTC).isoformat(), "machine": host, "versions": versions, "method": asdict(method)}
    results: dict[str, list[Row]] = {}
    try:
        for name in names:
            for row in SUITES[name].run(method):
                results.setdefault(name, []).append(row)
    finally:  # a late failure should not cost the rows before it
        if json_file:
            json_file.write_text(json.dumps({**context, "rows": as_records(results)}, indent=2) + "\n")
        if results:
            print(as_table(results))
            print(f"Rounds: {method.rounds}, of {method.load_s} s. {host['cpu']}, {host['cores']} cores.")
            print(", ".join(f"{name} {version}" for name, version in versions.items()))


def main() -> None:
    arguments = parse_arguments()
    rounds, load_s = (BRIEF_ROUNDS, BRIEF_LOAD_S) if arguments.brief else (ROUNDS, LOAD_S)
    method = Method(Cores.available(), arguments.brief, rounds, arguments.seconds or load_s)
    if method.cores.proxy == method.cores.load:
        progress("warning: with one core, the proxy shares it with the load")
    prepare_process(method.cores)
    names = dict.fromkeys(arguments.suites or (BRIEF_SUITES if arguments.brief else SUITES))
    try:
        run(list(names), method, arguments.json)
    except BenchError as error:
        sys.exit(f"bench: error: {error}")


if __name__ == "__main__":
    main()
