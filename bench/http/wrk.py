"""The load generator."""

import re
import time
from dataclasses import dataclass

from bench.processes import LOOPBACK, BenchError, Lab, Process, program
from bench.trials import Load

PATH = "/orders/42"


def url(port: int, scheme: str = "http") -> str:
    return f"{scheme}://{LOOPBACK}:{port}"


@dataclass(frozen=True)
class Wrk:
    connections: int = 32
    tls: bool = False
    keep_alive: bool = True
    pause_ms: int = 0
    """Before each request on a connection."""

    def __call__(self, lab: Lab, port: int, seconds: int) -> Load:
        return finish(self.start(lab, port, seconds), seconds)

    def start(self, lab: Lab, port: int, seconds: int) -> Process:
        flags = [] if self.keep_alive else ["--header", "Connection: close"]
        if self.pause_ms:
            script = lab.directory() / "pause.lua"
            script.write_text(f"function delay() return {self.pause_ms} end\n")
            flags += ["--script", str(script)]
        target = url(port, "https" if self.tls else "http") + PATH
        return lab.start("wrk", [program("wrk"), "-t1", f"-c{self.connections}", f"-d{seconds}s", *flags, target])


def finish(process: Process, remaining_s: int) -> Load:
    time.sleep(remaining_s)  # polling would take time from the core that it is on
    process.wait()
    return parse(process.stdout())


def parse(output: str) -> Load:
    requests = re.search(r"(\d+) requests in ", output)
    rate = re.search(r"Requests/sec:\s+([\d.]+)", output)
    if not (requests and rate):
        raise BenchError(f"wrk printed no totals\n{output}")
    errors = re.findall(r"(connect|read|write|timeout) (\d+)", output)
    errors += [("status", count) for count in re.findall(r"Non-2xx or 3xx responses: (\d+)", output)]
    seen = ", ".join(f"{count} {kind}" for kind, count in errors if int(count))
    failed = sum(int(count) for _, count in errors)
    return Load(int(requests[1]), float(rate[1]), f"wrk saw errors: {seen}" if seen else None, failed)
