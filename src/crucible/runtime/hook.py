"""The operator's command, which runs while clients are held."""

import os
import signal
import subprocess
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from functools import partial

import trio

from crucible.model.errors import CrucibleError

STDERR_TAIL_BYTES = 400
LAST_WORDS_S = 0.1
# It leads the hook's process group, and kills the group when its input closes, which this process's death also does.
GUARDIAN = (sys.executable, "-I", "-S", "-c", "import os; os.write(1, b'.'); os.read(0, 1); os.killpg(0, 9)")


@dataclass(frozen=True)
class Hook:
    command: tuple[str, ...]
    timeout_s: float
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Beside this process's own."""


class HookError(CrucibleError):
    pass


@asynccontextmanager
async def prepare_hook(hook: Hook) -> AsyncIterator[Callable[[], Awaitable[None]]]:
    """Yields the function that runs it. Only a hook that succeeds may leave processes behind."""
    guardian = await _start(GUARDIAN, stdin=subprocess.PIPE, stdout=subprocess.PIPE, process_group=0)
    assert guardian.stdin
    assert guardian.stdout
    try:
        await guardian.stdout.receive_some()  # Its start would otherwise compete with the hold for a processor.
        yield partial(_run, hook, guardian.pid)
    finally:
        guardian.kill()
        with trio.CancelScope(shield=True):
            await guardian.wait()
            await guardian.stdin.aclose()
            await guardian.stdout.aclose()


async def _start(command: tuple[str, ...], **options: object) -> trio.Process:
    try:
        return await trio.lowlevel.open_process(command, **options)  # type: ignore[call-overload,no-any-return]
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else str(error)
        raise HookError(f"the hook cannot be started: {command[0]}: {cause}") from None


async def _run(hook: Hook, group: int) -> None:
    process = await _start(
        hook.command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        env={**os.environ, **hook.environment},
        process_group=group,
    )
    assert process.stderr
    tail = bytearray()
    status = None
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(_keep_tail, process.stderr, tail)
            with trio.move_on_after(hook.timeout_s):
                status = await process.wait()
            # A process that it left behind may keep the pipe open.
            nursery.cancel_scope.relative_deadline = LAST_WORDS_S if status else 0
    finally:
        with trio.CancelScope(shield=True):
            if status != 0:
                with suppress(ProcessLookupError):
                    os.killpg(group, signal.SIGKILL)
                process.kill()  # It may have left the group.
                await process.wait()
            await process.stderr.aclose()
    if status != 0:
        said = " ".join("".join(c if c.isprintable() else " " for c in tail.decode(errors="replace")).split())
        raise HookError(f"the hook {_ending(status, hook)}" + (f": {said}" if said else ""))


async def _keep_tail(stream: trio.abc.ReceiveStream, tail: bytearray) -> None:
    async for data in stream:
        tail += data
        del tail[:-STDERR_TAIL_BYTES]


def _ending(status: int | None, hook: Hook) -> str:
    if status is None:
        return f"did not finish within {hook.timeout_s:g} s, and was killed"
    return f"exited with status {status}" if status > 0 else f"was ended by signal {-status}"
