"""Child processes, each pinned to a core, and the lab that leaves none of them behind."""

import ctypes
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

LOOPBACK = "127.0.0.1"
PROJECT = Path(__file__).parent.parent
POLL_S = 0.005
WAIT_TIMEOUT_S = 120
SETTLE_TIMEOUT_S = 3
QUIET_INTERVAL_S = 0.05
QUIET_CPU_NS = 1_000_000


class BenchError(Exception):
    """The runner could not take a measurement. A poor figure is never one of these."""


@dataclass(frozen=True)
class Cores:
    proxy: int
    load: int

    @classmethod
    def available(cls) -> "Cores":
        # The two ends are the least likely to be threads of one physical core.
        allowed = os.sched_getaffinity(0)
        return cls(proxy=max(allowed), load=min(allowed))


def program(name: str) -> str:
    """Servers are often in a directory that only root's PATH has."""
    found = shutil.which(name) or shutil.which(name, path="/usr/local/sbin:/usr/sbin:/sbin")
    if found is None:
        raise BenchError(f"{name} is not installed; `make bench` installs what the suites need")
    return found


def python_module(name: str, *arguments: object) -> list[object]:
    return [sys.executable, "-m", name, *arguments]


def status_bytes(status: str, field: str) -> int:
    """A size from /proc/PID/status, which has none once the process has ended."""
    found = re.search(rf"^{field}:\s+(\d+) kB$", status, re.MULTILINE)
    return int(found[1]) * 1024 if found else 0


class Process:
    """It is reaped only by `kill`, so its id stays its own and its CPU clock can be read after it has ended."""

    def __init__(self, name: str, command: Sequence[object], core: int, directory: Path) -> None:
        self.name = name
        self._stdout = directory / "stdout"
        self._stderr = directory / "stderr"
        self._peak_rss_bytes = 0
        # Both wrappers exec. Threads inherit the core, and the child dies even with a runner that was killed.
        wrappers = [program("taskset"), "--cpu-list", core, program("setpriv"), "--pdeathsig", "KILL"]
        with self._stdout.open("wb") as stdout, self._stderr.open("wb") as stderr:
            self._child = subprocess.Popen(
                [str(word) for word in (*wrappers, *command)],
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                cwd=PROJECT,
                start_new_session=True,
            )
        self.pid = self._child.pid

    def stdout(self) -> str:
        return self._stdout.read_text(errors="replace")

    def stderr(self) -> str:
        return self._stderr.read_text(errors="replace")

    def cpu_ns(self) -> int:
        """User and system time of all its threads, ended ones too. /proc would round it to 10 ms."""
        clock = ctypes.c_int()
        if error := ctypes.CDLL(None).clock_getcpuclockid(self.pid, ctypes.byref(clock)):
            raise self._failure(f"has no CPU clock: {os.strerror(error)}")
        return time.clock_gettime_ns(clock.value)

    def rss_bytes(self) -> int:
        self.require_running()
        return self._status_bytes("VmRSS")

    def peak_rss_bytes(self) -> int:
        self._peak_rss_bytes = max(self._peak_rss_bytes, self._status_bytes("VmHWM"))
        return self._peak_rss_bytes

    def require_running(self) -> None:
        if ending := self._ending():
            raise self._failure(f"ended early, with status {ending.si_status}")

    def wait_until(self, has_happened: Callable[[], bool], timeout_s: float = WAIT_TIMEOUT_S) -> None:
        deadline = time.monotonic() + timeout_s
        while True:
            ending = self._ending()  # before the condition, which its last act may fulfil
            self.peak_rss_bytes()  # the kernel forgets it at exit
            if has_happened():
                return
            if ending:
                self.require_running()
            if time.monotonic() > deadline:
                raise self._failure(f"kept the runner waiting for {timeout_s:g} s")
            time.sleep(POLL_S)

    def wait_for_port(self, port: int) -> None:
        def accepts() -> bool:
            with socket.socket() as probe:
                return probe.connect_ex((LOOPBACK, port)) == 0

        self.wait_until(accepts)

    def settle(self) -> None:
        """Waits until it has worked off its backlog."""
        deadline = time.monotonic() + SETTLE_TIMEOUT_S
        while time.monotonic() < deadline:
            before_ns = self.cpu_ns()
            time.sleep(QUIET_INTERVAL_S)
            if self.cpu_ns() - before_ns < QUIET_CPU_NS:
                return

    def wait(self, timeout_s: float = WAIT_TIMEOUT_S) -> None:
        """For a clean exit."""
        self.wait_until(lambda: self._ending() is not None, timeout_s)
        if status := self._ending().si_status:
            raise self._failure(f"ended with status {status}")

    def terminate(self) -> None:
        self.require_running()
        os.kill(self.pid, signal.SIGTERM)

    def kill(self) -> None:
        os.killpg(self.pid, signal.SIGKILL)
        self._child.wait()

    def _ending(self) -> os.waitid_result | None:
        return os.waitid(os.P_PID, self.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)

    def _status_bytes(self, field: str) -> int:
        return status_bytes(Path(f"/proc/{self.pid}/status").read_text(), field)

    def _failure(self, what: str) -> BenchError:
        return BenchError(f"{self.name} {what}\n{self.stdout()[-1000:]}{self.stderr()[-3000:]}".strip())


class Lab:
    """Owns the files, ports and processes that it hands out."""

    def __init__(self, cores: Cores, root: Path, cleanup: ExitStack) -> None:
        self.cores = cores
        self._root = root
        self._cleanup = cleanup

    def directory(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._root))

    def port(self) -> int:
        """It stays bound, so that the kernel gives it to no one else. A server needs SO_REUSEADDR to listen on it."""
        holder = self._cleanup.enter_context(socket.socket())
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind((LOOPBACK, 0))
        return holder.getsockname()[1]

    def start(self, name: str, command: Sequence[object], *, measured: bool = False) -> Process:
        """What is measured has one core to itself, and everything else shares the other."""
        process = Process(name, command, self.cores.proxy if measured else self.cores.load, self.directory())
        self._cleanup.callback(process.kill)
        return process

    def start_stub(self, module: str) -> int:
        """Starts a Python server whose only argument is its port, and returns the port."""
        port = self.port()
        self.start(module, python_module(module, port)).wait_for_port(port)
        return port


@contextmanager
def open_lab(cores: Cores) -> Iterator[Lab]:
    with tempfile.TemporaryDirectory(prefix="crucible-bench-") as root, ExitStack() as cleanup:
        yield Lab(cores, Path(root), cleanup)
