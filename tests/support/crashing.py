"""Runs `crucible`, and has it killed with SIGKILL just before or after one step: `crashing WHEN MODULE:STEP ARGS`."""

import inspect
import os
import signal
import sys
from pkgutil import resolve_name

from crucible.cli.main import main


def die_if(condition: bool) -> None:
    if condition:
        os.kill(os.getpid(), signal.SIGKILL)


when, place = sys.argv.pop(1), sys.argv.pop(1)
owner_name, _, name = place.rpartition(".")
owner = resolve_name(owner_name)
step = getattr(owner, name)


async def fatal_coroutine(*arguments, **named):
    die_if(when == "before")
    await step(*arguments, **named)
    die_if(True)


def fatal_function(*arguments, **named):
    die_if(when == "before")
    step(*arguments, **named)
    die_if(True)


setattr(owner, name, fatal_coroutine if inspect.iscoroutinefunction(step) else fatal_function)
main()
