"""The load generator."""

import csv
from dataclasses import dataclass

from bench.processes import LOOPBACK, BenchError, Lab, program
from bench.redis.peers import key_of
from bench.trials import Load


@dataclass(frozen=True)
class RedisBenchmark:
    commands_per_s: int
    """It runs for a count, not a time, so this is only roughly how many fit in a second."""
    value_bytes: int = 3
    pipeline: int = 1
    connections: int = 32

    def __call__(self, lab: Lab, port: int, seconds: int) -> Load:
        count = self.commands_per_s * seconds // self.pipeline * self.pipeline
        flags = ["-h", LOOPBACK, "-p", port, "-c", self.connections, "-P", self.pipeline, "-n", count, "--csv"]
        process = lab.start("redis-benchmark", [program("redis-benchmark"), *flags, "GET", key_of(self.value_bytes)])
        process.wait()  # It exits with a failure on the first error reply.
        results = list(csv.DictReader(line for line in process.stdout().splitlines() if line.startswith('"')))
        if not results:
            raise BenchError(f"redis-benchmark printed no totals\n{process.stdout()}")
        return Load(count, float(results[0]["rps"]))
