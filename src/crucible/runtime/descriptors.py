"""Shares the process's file descriptors out, so that neither clients nor contenders can starve the other."""

import resource

from crucible._native.engine.seats import MAX_UNSEATED

FOR_THE_RUNTIME = 64
FOR_EACH_THREAD = MAX_UNSEATED + 3
CONTENDERS_SHARE = 0.25


def _spare(threads: int) -> int:
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0] - FOR_THE_RUNTIME - threads * FOR_EACH_THREAD


def most_clients(threads: int) -> int:
    """Each takes two: its own, and one to the serving endpoint."""
    return max(int(_spare(threads) * (1 - CONTENDERS_SHARE) / 2), 1)


def most_connections_to_each(threads: int, contenders: int) -> int:
    return max(int(_spare(threads) * CONTENDERS_SHARE / contenders), 1)
