"""What a reader needs to know about where the figures were taken."""

import os
import platform
import re
import subprocess
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bench.processes import program

PACKAGES = ("crucible-engine", "hdrhistogram", "laboratory", "orjson", "pyarrow")


def describe() -> dict[str, Any]:
    model = re.search(r"^model name\s*: (.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return {
        "cpu": model[1] if model else platform.machine(),
        "cores": os.cpu_count(),
        "memory_bytes": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "system": platform.platform(),
        "python": platform.python_version(),
        "load_average_before": os.getloadavg()[0],
    }


def versions(programs: Mapping[str, str]) -> dict[str, str]:
    return {name: version(name) for name in PACKAGES} | {name: _version(name, flag) for name, flag in programs.items()}


def version_in(banner: str) -> str:
    found = re.search(r"\d+(\.\d+)+", banner)
    return found[0] if found else "unknown"


def _version(name: str, flag: str) -> str:
    # Some print it to stderr, and some then exit with an error.
    ran = subprocess.run([program(name), flag], capture_output=True, text=True, timeout=30, check=False)
    return version_in(ran.stdout + ran.stderr)
