"""Each example under its real server. The summary must account for exactly what the client sent."""

import json
import os
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

from crucible import Client
from tests.support.http import JSON, ask
from tests.support.process import ANY_PORT, Crucible, stored_summary
from tests.support.recording_tap import TRACEPARENT
from tests.support.summaries import assert_books_balance, differences_of, results, target
from tests.support.waiting import DEADLINE_S, wait_until

PROJECT = Path(__file__).parents[3]
ORDERS = range(1, 301)
WRITES = 5


class WebServer:
    """Clients can connect at once, and wait until it has started."""

    def __init__(self, cleanup: ExitStack) -> None:
        self._cleanup = cleanup
        self._listener = cleanup.enter_context(socket.create_server(("127.0.0.1", 0)))
        self.descriptor = self._listener.fileno()
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"

    def start(self, directory: Path, *command: object, **environment: str) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-m", *map(str, command)],
            cwd=directory,
            env=os.environ | environment,
            pass_fds=[self.descriptor],
        )
        self._cleanup.callback(self.stop)

    def uvicorn(self, factory: str, **environment: str) -> None:
        flags = ("--fd", self.descriptor, "--no-access-log")
        self.start(PROJECT, "uvicorn", "--factory", f"examples.fastapi_app:{factory}", *flags, **environment)

    def gunicorn(self, directory: Path, *arguments: str) -> None:
        self.start(directory, "gunicorn", "--bind", f"fd://{self.descriptor}", "--no-control-socket", *arguments)

    def stop(self) -> None:
        self._process.terminate()
        self._process.wait(DEADLINE_S)


@pytest.fixture
def cleanup():
    with ExitStack() as stack:
        yield stack


def shop(address):
    """Each read's trace id is the number of its order."""
    for number in ORDERS:
        traceparent = TRACEPARENT.replace(TRACEPARENT.split("-")[1], f"{number:032x}")
        got = ask(address, f"GET /orders/{number}", f"traceparent: {traceparent}")
        assert json.loads(got.body) == {"id": number, "total": 250 * number}
    for _ in range(WRITES):
        got = ask(address, "POST /orders", JSON, body=b'{"total": 1}')
        assert (got.status, json.loads(got.body)) == (201, {"total": 1})
    return len(ORDERS) + WRITES


def settled_summary(client, sent):
    def settled():
        summary = client.get_summary()
        is_settled = summary.traffic.seen >= sent and sum(results(target(summary)).values()) == summary.traffic.accepted
        return is_settled and summary

    summary = wait_until(settled, "every request is counted")
    assert_books_balance(summary, sent)
    assert differences_of(summary, "GET /orders/{id}") == {("value", "$.total")}
    return summary


def traced_orders(client, outcome):
    return sorted(int(each.trace_id, 16) for each in client.list_comparisons(outcome=outcome, limit=500).comparisons)


def test_fastapi_on_uvicorn(tmp_path, cleanup):
    production, rewrite = WebServer(cleanup), WebServer(cleanup)
    rewrite.uvicorn("rewrite")
    urls = {"SERVING_URL": f"http://{production.address}", "REWRITE_URL": f"http://{rewrite.address}"}
    production.uvicorn("production", DATA_DIR=str(tmp_path), **urls)
    ask(rewrite.address)
    sent = shop(production.address)
    with Client.for_data_dir(tmp_path) as client:
        summary = settled_summary(client, sent)
        matched, mismatched = traced_orders(client, "matched"), traced_orders(client, "mismatched")
    copied = len(matched + mismatched)
    assert 100 < copied < 200
    assert dict(summary.traffic.skipped) == {"write": WRITES, "sampled_out": len(ORDERS) - copied}
    assert mismatched == sorted(number for number in matched + mismatched if number % 10 == 0)
    production.stop()
    assert stored_summary(tmp_path).traffic == summary.traffic


@pytest.mark.parametrize("flags", [(), ("--preload",)], ids=["plain", "preloaded"])
def test_flask_on_gunicorn(tmp_path, cleanup, flags):
    production, rewrite = WebServer(cleanup), WebServer(cleanup)
    shutil.copytree(PROJECT / "examples/flask", tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("*-data"))
    config = tmp_path / "crucible.toml"
    config.write_text(
        config.read_text().replace("127.0.0.1:8000", production.address).replace("127.0.0.1:8001", rewrite.address)
    )
    rewrite.gunicorn(tmp_path, "rewrite:app")
    cleanup.enter_context(Crucible(tmp_path, "serve", "--config", config, "--grpc", ANY_PORT, "--http", ANY_PORT))
    production.gunicorn(tmp_path, "app:app", "--workers", "4", *flags)
    workers = []

    def all_have_answered():
        with ThreadPoolExecutor(4) as pool:
            workers.extend(pool.map(lambda _: json.loads(ask(production.address, "GET /worker").body), range(8)))
        return len({worker["pid"] for worker in workers}) == 4

    wait_until(all_have_answered, "every worker has answered")
    sent = shop(production.address) + len(workers)
    assert not any(worker["loaded"] for worker in workers)
    with Client.for_data_dir(tmp_path / "crucible-data") as client:
        summary = settled_summary(client, sent)
        assert traced_orders(client, "mismatched") == list(ORDERS[9::10])
    assert dict(summary.traffic.skipped) == {"write": WRITES, "excluded": len(workers)}
    assert results(target(summary)) == {"matched": 270, "mismatched": 30}
