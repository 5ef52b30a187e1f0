"""The real `crucible` command in a process of its own, with the checks that hold for every run of it."""

import re
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from google.protobuf import json_format

from crucible.v1.summary_pb2 import Summary
from tests.support.summaries import assert_books_balance
from tests.support.waiting import DEADLINE_S, wait_until

COMMAND = Path(sys.executable).with_name("crucible")
ANY_PORT = "127.0.0.1:0"


def run_crucible(*arguments: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    """For a command that ends by itself."""
    done = subprocess.run(
        [COMMAND, *map(str, arguments)], cwd=cwd, capture_output=True, text=True, timeout=2 * DEADLINE_S
    )
    assert "Traceback" not in done.stderr, done.stderr
    return done


def stored_summary(data_dir: Path, *run: str) -> Summary:
    done = run_crucible("summary", *run, "--data-dir", data_dir, "--json")
    assert done.returncode == 0, done.stderr
    return json_format.Parse(done.stdout, Summary())


def announced_address(log: str) -> str | None:
    found = re.search(r"listening on (\S+),", log)
    return found and found[1]


def open_descriptors(pid: int | str = "self") -> int:
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


class Crucible:
    """A server command, ready for clients at `address`. Leaving its context stops it, if the test has not."""

    def __init__(self, directory: Path, *arguments: object, command: Sequence[object] = (COMMAND,)) -> None:
        self._stdout, self._stderr = directory / "stdout", directory / "stderr"
        with self._stdout.open("w") as stdout, self._stderr.open("w") as stderr:
            self.process = subprocess.Popen(
                [*map(str, (*command, *arguments))],
                cwd=directory,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
            )
        self._is_over = False
        with ExitStack() as on_failure:
            on_failure.callback(self.kill)
            self.address = wait_until(self._announced_address, "crucible is listening")
            on_failure.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        try:
            if not self._is_over and not failure:
                self.stop()
        finally:
            self.kill()

    @property
    def output(self) -> str:
        return self._stdout.read_text()

    @property
    def log(self) -> str:
        return self._stderr.read_text()

    @property
    def descriptors(self) -> int:
        return open_descriptors(self.process.pid)

    @property
    def peak_memory_bytes(self) -> int:
        return 1024 * int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.process.pid}/status").read_text())[1])

    def interrupt(self, how: signal.Signals = signal.SIGINT) -> None:
        self.process.send_signal(how)

    def stop(self) -> None:
        self.interrupt()
        self.wait()

    def wait(self) -> None:
        """For an exit that is already on its way."""
        self._is_over = True
        assert self.process.wait(DEADLINE_S - 5) == 0, self.log
        assert "Traceback" not in self.log, self.log
        assert "Exception ignored" not in self.log, self.log

    def kill(self) -> None:
        self._is_over = True
        self.process.kill()
        self.process.wait()

    def _announced_address(self) -> str | None:
        has_exited = self.process.poll() is not None
        address = announced_address(self.log)
        assert address or not has_exited, self.log
        return address


class Proxy(Crucible):
    def __init__(self, directory: Path, serving: str, *flags: object, listen: str = ANY_PORT) -> None:
        super().__init__(directory, "proxy", "--listen", listen, "--serving", serving, *flags)


class Comparison(Crucible):
    def __init__(
        self,
        directory: Path,
        serving: str,
        contenders: Mapping[str, str],
        *flags: object,
        listen: str = ANY_PORT,
        data_dir: Path | None = None,
    ) -> None:
        self.data_dir = data_dir or directory / "data"
        named = [f"--contender={name}={url}" for name, url in contenders.items()]
        where = ("--listen", listen, "--serving", serving, "--data-dir", self.data_dir)
        super().__init__(directory, "compare", "--json", *where, *named, *flags)

    def stop(self, sent: int | None = None) -> Summary:
        """`sent` is how many requests the interlay was sent, where the test knows it."""
        self.interrupt()
        return self.wait(sent)

    def wait(self, sent: int | None = None) -> Summary:
        super().wait()
        summary = json_format.Parse(self.output, Summary())
        assert_books_balance(summary, sent)
        return summary
