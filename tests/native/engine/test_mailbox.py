"""A mailbox loses nothing silently, whichever of its two ends comes, goes or goes wrong."""

import fcntl
import mmap
import os
import random
import signal
import struct
import subprocess
import sys

import pytest

from crucible._native.engine.mailbox import Mailbox
from tests.native.engine.support import (
    OK,
    OPENINGS,
    OTHER_TOKEN,
    READ,
    UNSURE_READ,
    UNSURE_WRITE,
    WRITE,
    Run,
    connected,
)
from tests.support.http import reply

BOARD_BYTES = 65536
WRITTEN_AT = 128
PRELUDE = f"""
import ctypes, mmap, os, signal, sys
from crucible._native.engine.mailbox import Mailbox
from crucible._native.engine.tap import TapCore
mailbox, tap, READ, OK = Mailbox.adopt(int(sys.argv[1])), TapCore(), {READ!r}, {OK!r}
tap.connect(mailbox)
"""


def in_another_process(mailbox, code):
    command = [sys.executable, "-c", PRELUDE + code, str(mailbox.fileno())]
    return subprocess.run(command, pass_fds=[mailbox.fileno()], check=False).returncode


def observe(tap, count, asked=READ, served=OK):
    return sum(tap.observe(asked, served, 1, {"a": (served, 1)}) for _ in range(count))


def test_a_producer_loads_nothing_heavy():
    with Run() as run:
        run.tap()
        code = "assert tap.offer(READ, OK, 1); assert not {'pyarrow', 'numpy', 'trio', 'grpc'} & set(sys.modules)"
        assert in_another_process(run.mailbox, code) == 0
        assert run.traffic() == {"accepted read": 1}


def test_a_child_forked_from_c_writes_nothing():
    code = """
child = ctypes.PyDLL(None).fork()
if child == 0:
    os._exit(tap.offer(READ, OK, 1) or tap.wants() or len(tap.contenders))
assert os.waitpid(child, 0)[1] == 0 and tap.offer(READ, OK, 1)
"""
    with Run() as run:
        run.tap()
        assert in_another_process(run.mailbox, code) == 0
        assert run.traffic() == {"accepted read": 1}


def test_a_producer_that_dies_in_mid_write_costs_one_drop():
    code = """
import resource
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
tap.offer(READ, OK, 1)
fd = os.memfd_create("reply")
os.ftruncate(fd, 8192)
vanishing = mmap.mmap(fd, 8192)
os.ftruncate(fd, 4096)
tap.offer(READ, vanishing, 1)
"""
    with Run() as run:
        run.tap()
        assert in_another_process(run.mailbox, code) == -signal.SIGBUS
        run.shadow.detach_mailbox(run.mailbox, producer_is_gone=True)
        assert run.traffic() == {"accepted read": 1, "dropped read": 1}


def test_what_came_before_any_engine_is_dropped_by_the_first_run_only():
    mailbox = Mailbox()
    tap = connected(mailbox)
    assert (observe(tap, 2), tap.wants(), tap.contenders) == (0, False, ())
    with Run() as run:
        run.attach(mailbox)
        run.shadow.detach_mailbox(mailbox)
        assert run.traffic() == {"dropped read": 3, "unexamined": 3}
    with Run() as run:
        run.attach(mailbox, OTHER_TOKEN)
        assert not run.traffic()


def test_a_detached_mailbox_is_emptied_and_then_counts_only_possible_writes():
    with Run(start=False) as run:
        tap = run.tap()
        observe(tap, 2000)
        for asked in (WRITE, UNSURE_WRITE, UNSURE_READ):
            observe(tap, 1, asked)
        assert not run.mailbox.is_drained()
        run.shadow.detach_mailbox(run.mailbox)
        assert (run.mailbox.is_drained(), run.mailbox.take_possible_writes(), tap.contenders) == (True, 2, ())
        assert not any(tap.offer(asked, OK, 1) for asked in (READ, WRITE, UNSURE_READ))
        assert run.mailbox.take_possible_writes() == 2
        run.attach(run.mailbox)
        assert run.traffic() == {"accepted read": 2001, "accepted write": 2}


@pytest.mark.parametrize("says_goodbye", [True, False])
def test_another_engine_carries_on_after_a_stop_or_a_kill(says_goodbye):
    mailbox = Mailbox(4096)
    tap = connected(mailbox)
    with Run() as first:
        first.attach(adopted := Mailbox.adopt(mailbox.fileno()))
        observe(tap, 3)
        tap.offer(WRITE, OK, 1)
        assert first.traffic() == {"accepted read": 3, "write write": 1}
        if says_goodbye:
            first.shadow.detach_mailbox(adopted, suspend=True)
    queued = observe(tap, 100)
    assert 0 < queued < 100
    with Run() as second:
        second.attach(Mailbox.adopt(mailbox.fileno()))
        second.shadow.note_unclean_shutdown()
        assert second.traffic() == {"accepted read": queued, "dropped read": 100 - queued, "unclean": 1}


def test_another_run_starts_afresh():
    with Run(start=False) as first:
        tap = first.tap()
        first.shadow.detach_mailbox(first.mailbox, suspend=True)
    observe(tap, 2)
    observe(tap, 1, UNSURE_WRITE)
    tap.offer(WRITE, OK, 1)
    with Run() as second:
        second.attach(first.mailbox, OTHER_TOKEN)
        observe(tap, 1)
        assert second.traffic() == {"accepted read": 1}
        assert first.mailbox.take_possible_writes() == 2


def test_marks_and_progress_cover_what_is_queued():
    with Run(mirror=True, start=False) as run:
        observe(run.tap(), 1, WRITE)
        run.shadow.mark()
        assert run.shadow.is_busy()
        assert run.shadow.progress()[0][:2] == (True, True)
        assert run.shadow.take_batch().queue_pressure > 0
        run.start()
        run.settle()
        assert run.shadow.progress()[0][:2] == (False, False)


@pytest.mark.parametrize("capacity", [4096, 1 << 20])
def test_letters_survive_the_end_of_the_ring_and_a_rewind(capacity):
    mailbox, sizes = Mailbox(capacity), random.Random(1)
    with Run() as run:
        run.attach(mailbox)
        tap = connected(mailbox)
        for _ in range(40):
            for _ in range(2):
                body = sizes.randbytes(sizes.randrange(capacity // 5))
                assert tap.observe(READ, reply(body), 1, {"a": (reply(body, "Other: head"), 1)})
            run.settle()
        assert run.results() == {"matched": 80}


def test_steady_traffic_touches_little_of_the_ring():
    with Run() as run:
        tap = run.tap()
        for _ in range(40):
            observe(tap, 1, served=reply(bytes(200_000)))
            run.settle()
        assert os.fstat(run.mailbox.fileno()).st_blocks * 512 < 3 << 20


@pytest.mark.parametrize("seed", range(30))
def test_a_damaged_mailbox_harms_no_other(seed):
    damage, mailbox = random.Random(seed), Mailbox(4096)
    with Run(start=False) as run, mmap.mmap(mailbox.fileno(), 0) as shared:
        run.attach(mailbox)
        observe(connected(mailbox), 3)
        for _ in range(4):
            shared[BOARD_BYTES + damage.randrange(64)] = damage.randrange(256)
        if seed % 3 == 0:
            struct.pack_into("Q", shared, WRITTEN_AT, damage.getrandbits(damage.choice([8, 12, 64])))
        run.tap().observe(READ, OK, 1, {"b": (OK, 1)})
        run.start()
        assert run.results(2)["matched"] == 1
        assert mailbox.is_drained()


def test_only_a_mailbox_is_adopted():
    def file_of(size, seals):
        fd = os.memfd_create("other", os.MFD_ALLOW_SEALING)
        os.ftruncate(fd, size)
        fcntl.fcntl(fd, fcntl.F_ADD_SEALS, seals)
        return fd

    sealed = fcntl.F_SEAL_SHRINK | fcntl.F_SEAL_GROW | fcntl.F_SEAL_SEAL
    for size, seals, fault in ((65536, 0, "seals"), (65537, sealed, "size"), (65536, sealed, "version")):
        fd = file_of(BOARD_BYTES + size, seals)
        with pytest.raises(ValueError, match=fault):
            Mailbox.adopt(fd)
        os.close(fd)


def test_a_mailbox_has_one_run_at_a_time():
    with Run() as run, Run() as other:
        run.tap()
        with pytest.raises(ValueError, match="attached"):
            other.attach(run.mailbox)
        with pytest.raises(ValueError, match="attached"):
            run.mailbox.idle(OPENINGS)
