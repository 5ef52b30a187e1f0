import sys
from pathlib import Path

import pytest

from bench.processes import BenchError, Cores, open_lab

BURN_ON_A_THREAD = """
import os, threading, time
def burn():
    while time.thread_time() < 0.1: pass
    print(*os.sched_getaffinity(0))
threading.Thread(target=burn).start()
"""


def test_threads_are_pinned_and_their_cpu_is_known_after_exit() -> None:
    with open_lab(Cores.available()) as lab:
        process = lab.start("burner", [sys.executable, "-c", BURN_ON_A_THREAD], measured=True)
        process.wait(30)
        assert process.cpu_ns() >= 100_000_000
        assert process.peak_rss_bytes() > 0
        assert process.stdout().split() == [str(lab.cores.proxy)]


def test_a_server_that_fails_to_start_is_quoted() -> None:
    with open_lab(Cores.available()) as lab:
        process = lab.start("server", [sys.executable, "-c", "raise SystemExit('bad config')"])
        with pytest.raises(BenchError, match="server ended early, with status 1\nbad config"):
            process.wait_for_port(lab.port())


def test_a_lab_leaves_nothing_behind() -> None:
    with open_lab(Cores.available()) as lab:
        directory = lab.directory()
        process = lab.start("sleeper", ["sleep", 60])
    assert not directory.exists()
    assert not Path(f"/proc/{process.pid}").exists()
