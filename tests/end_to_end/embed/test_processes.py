"""Workers, forks, crashes and the interpreter's exit, with real processes."""

import subprocess
import sys
import textwrap
from contextlib import ExitStack

import pytest

from crucible.runtime import tap as runtime_tap
from tests.support.http import reply, request
from tests.support.process import stored_summary
from tests.support.server import Served
from tests.support.summaries import assert_books_balance, gaps, target
from tests.support.waiting import DEADLINE_S, wait_until

PRELUDE = f"""
import os, sys, threading, time, crucible
def offer(count):
    return sum(tap.offer({request()!r}, {reply()!r}, 10) for _ in range(count))
"""
WORKER = """
tap = crucible.attach(sys.argv[1], "orders")
for line in sys.stdin:
    print(eval(line), flush=True)
"""


@pytest.fixture
def python(keep, data_dir):
    def start(script, *arguments):
        command = [sys.executable, "-c", PRELUDE + textwrap.dedent(script), data_dir, *arguments]
        process = keep(subprocess.Popen(command, text=True, **dict.fromkeys(("stdin", "stdout", "stderr"), -1)))
        keep(ExitStack()).callback(process.kill)
        return process

    return start


def ask(worker, expression):
    print(expression, file=worker.stdin, flush=True)
    return worker.stdout.readline().strip()


def finish(process):
    output, errors = process.communicate(timeout=DEADLINE_S)
    assert (process.returncode, errors) == (0, "")
    return output


def settled(tap, sent):
    wait_until(lambda: tap.flush() and tap.summary().traffic.seen >= sent, f"{sent} requests are counted")
    summary = tap.summary()
    assert_books_balance(summary, sent)
    return summary


def test_a_worker_loads_nothing_heavy_and_leaves_without_a_gap(engine, tap_of, python):
    tap, worker = tap_of(engine), python(WORKER)
    assert ask(worker, "offer(50)") == "50"
    assert ask(worker, "{'pyarrow', 'grpc', 'numpy', 'trio', 'sqlalchemy'} & sys.modules.keys()") == "set()"
    finish(worker)
    summary = settled(tap, 50)
    assert (target(summary).matched, list(summary.gaps)) == (50, [])


def test_a_killed_workers_queue_is_still_compared_and_its_death_is_a_gap(engine, tap_of, python):
    tap, worker = tap_of(engine), python(WORKER)
    ask(worker, "(offer(500), os.kill(os.getpid(), 9))")
    wait_until(lambda: gaps(tap.summary(), "unclean_shutdown") == {"": 1}, "its death is noticed")
    assert target(settled(tap, 500)).matched == 500


@pytest.mark.parametrize("crash", [False, True], ids=["stopped", "killed"])
def test_workers_lose_nothing_while_the_engine_is_away(python, data_dir, old, new, tmp_path_factory, keep, crash):
    config = tmp_path_factory.mktemp("config") / "crucible.toml"
    config.write_text(f"""
        endpoints = {{ old.url = "{old.url}", rewrite.url = "{new.url}" }}
        interlays.orders = {{ embedded = true, serving = "old" }}
        arenas.orders = {{ interlay = "orders", contenders = ["rewrite"], run = true }}
    """)

    def launch():
        server = keep(Served(tmp_path_factory.mktemp("serve"), data_dir, "--config", config))
        assert ask(worker, f"tap.wait_until_connected({DEADLINE_S})") == "True"
        return server

    worker = python(WORKER)
    assert ask(worker, "offer(3)") == "0"
    server = launch()
    assert ask(worker, "offer(10), tap.flush()") == "(10, True)"
    server.kill() if crash else server.stop()
    assert ask(worker, "offer(20), tap.flush()") == "(20, False)"
    server = launch()
    assert ask(worker, "tap.flush()") == "True"
    summary = server.admin.get_summary()
    assert_books_balance(summary, 33)
    assert (summary.traffic.dropped, target(summary).matched) == (3, 30)
    assert gaps(summary, "unclean_shutdown") == ({"": 1} if crash else {})
    finish(worker)


@pytest.mark.parametrize("ending", ["sys.exit()", "os._exit(0)"])
def test_a_worker_that_ends_while_there_is_no_engine_is_a_gap(open_engine, tap_of, python, monkeypatch, ending):
    monkeypatch.setattr(runtime_tap, "RETURN_TIMEOUT_S", 1)
    with open_engine() as engine:
        tap_of(engine)
        worker = python(WORKER)
        assert ask(worker, "offer(1)") == "1"
    ask(worker, f"offer(5), {ending}")
    worker.communicate()
    tap = tap_of(open_engine())
    wait_until(lambda: gaps(tap.summary(), "unclean_shutdown") == {"": 1}, "it is given up on")


def test_forked_children_feed_their_parents_engine_and_exit_flushes(python, data_dir, old, new):
    script = """
        engine = crucible.Engine(sys.argv[1])
        tap = engine.compare("orders", serving=sys.argv[2], contenders={"rewrite": sys.argv[3]})
        updates = engine.client().watch_run(interval_s=3600)
        next(updates)
        for _ in range(3):
            if os.fork() == 0:
                sys.exit(offer(100) - 100)
            offer(10)
        if os.fork() == 0:
            os._exit(0)
        os.wait()
        print([os.wait()[1] for _ in range(3)])
        offer(1)
    """
    assert finish(python(script, old.url, new.url)) == "[0, 0, 0]\n"
    summary = stored_summary(data_dir)
    assert_books_balance(summary, 331)
    assert (target(summary).matched, list(summary.gaps)) == (331, [])


def test_a_child_that_outlives_its_engine_does_not_keep_the_next_one_out(python, open_engine, tap_of, old, new):
    script = """
        engine = crucible.Engine(sys.argv[1])
        tap = engine.compare("orders", serving=sys.argv[2], contenders={"rewrite": sys.argv[3]})
        if os.fork():
            os.wait()
        os.kill(os.getppid(), 9)
        print(offer(7), flush=True)
        sys.stdin.read()
    """
    parent = python(script, old.url, new.url)
    assert (parent.stdout.readline(), parent.wait(DEADLINE_S)) == ("7\n", -9)
    tap = tap_of(open_engine())
    wait_until(lambda: tap.flush() and target(tap.summary()).matched, "the child's queue is taken over")


def test_exit_does_not_wait_for_a_contender_that_hangs(python, data_dir, old, serve):
    hung = serve(lambda _: hung.hang())
    script = """
        crucible.Engine.__module__
        sys.modules["crucible.embed.engine"].DRAIN_TIMEOUT_S = 0.2
        engine = crucible.Engine(sys.argv[1])
        tap = engine.compare("orders", serving=sys.argv[2], contenders={"rewrite": sys.argv[3]}, timeout_s=3600)
        offer(5)
    """
    finish(python(script, old.url, hung.url))
    assert target(stored_summary(data_dir)).failed_reasons == {"abandoned": 5}
