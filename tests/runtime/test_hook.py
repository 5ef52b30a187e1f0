import subprocess
import sys
from pathlib import Path

import pytest
import trio

from crucible.runtime.hook import Hook, HookError, prepare_hook
from tests.support.in_process import until
from tests.support.waiting import DEADLINE_S, wait_until

LINGERS = 'sleep 600 & echo $! > "$1.part"; mv "$1.part" "$1"; wait'


async def run(*command, timeout_s=DEADLINE_S, **environment):
    async with prepare_hook(Hook(tuple(map(str, command)), timeout_s, environment)) as run_hook:
        await run_hook()


def has_ended(pid_file):
    try:
        return Path(f"/proc/{int(pid_file.read_text())}/stat").read_text().split()[2] == "Z"
    except (FileNotFoundError, ProcessLookupError):
        return pid_file.exists()


async def test_a_hook_gets_its_environment_and_its_words_unexpanded(tmp_path):
    await run(
        "sh", "-c", 'printf "%s %s" "$SELECTED" "$1" > "$2"', "hook", "$HOME; *", tmp_path / "out", SELECTED="new"
    )
    assert (tmp_path / "out").read_text() == "new $HOME; *"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (("sh", "-c", "seq 100000 >&2; echo no route >&2; exit 3"), r"exited with status 3: .{,400} 100000 no route$"),
        (("sh", "-c", "kill $$"), "was ended by signal 15$"),
        (("no-such-hook",), "cannot be started: no-such-hook: No such file"),
    ],
)
async def test_a_failure_says_how_the_hook_ended(command, message):
    with pytest.raises(HookError, match=message):
        await run(*command)


async def test_a_hook_that_outlasts_its_timeout_is_killed():
    with pytest.raises(HookError, match=r"did not finish within 0\.1 s"):
        await run("sleep", 600, timeout_s=0.1)


async def test_cancelling_kills_all_that_the_hook_started(tmp_path):
    async with trio.open_nursery() as nursery:
        nursery.start_soon(run, "sh", "-c", LINGERS, "hook", tmp_path / "pid")
        await until((tmp_path / "pid").exists)
        nursery.cancel_scope.cancel()
    await until(lambda: has_ended(tmp_path / "pid"))


def test_a_hook_does_not_outlive_a_process_that_is_killed(tmp_path):
    script = "import sys, trio; from tests.runtime.test_hook import run; trio.run(run, *sys.argv[1:])"
    command = [sys.executable, "-c", script, "sh", "-c", LINGERS, "hook", tmp_path / "pid"]
    with subprocess.Popen(command, cwd=Path(__file__).parents[2]) as process:
        wait_until((tmp_path / "pid").exists, "the hook runs")
        process.kill()
    wait_until(lambda: has_ended(tmp_path / "pid"), "the hook's child has ended")
