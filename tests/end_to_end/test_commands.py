"""The command line as an operator meets it: its output, its mistakes, and a process that is killed."""

import importlib.util
import json
import os
import pty
import signal
import subprocess
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from crucible.v1.summary_pb2 import RUN_STATE_ENDED, RUN_STATE_INTERRUPTED, RUN_STATE_RUNNING
from tests.support.http import HttpServer, ask, ask_all, json_reply
from tests.support.process import ANY_PORT, COMMAND, announced_address, run_crucible, stored_summary
from tests.support.summaries import assert_books_balance, gaps, results, target
from tests.support.waiting import DEADLINE_S, wait_until

FAILURE, USAGE = 1, 2
PASSWORD = "hunter2"
PROXY = "proxy --duration 1ms --listen 0 --serving"
COMPARE = "compare --duration 1ms --listen 0 --serving http://{serving} --contender"
VALID = f"{COMPARE} a=http://user:{PASSWORD}@{{contender}}"
MISTAKES = {
    "unknown_flag": (f"{VALID} --smaple 1", USAGE, "--smaple"),
    "missing_flag": ("proxy --listen 0", USAGE, "--serving"),
    "listen_address": ("proxy --listen 70000 --serving http://{serving}", USAGE, "--listen"),
    "scheme": (f"{PROXY} ftp://user:{PASSWORD}@{{serving}}", USAGE, "http://"),
    "port": (f"{COMPARE} a=http://user:{PASSWORD}@127.0.0.1:port", USAGE, "port"),
    "slash_in_a_password": (f"{COMPARE} a=http://user:1/{PASSWORD}@{{contender}}", USAGE, "percent-encode"),
    "url_option": (f"{VALID}?password={PASSWORD}", USAGE, "unknown option"),
    "stray_url": (f"{VALID} b=http://user:{PASSWORD}@{{contender}}/b", USAGE, "argument"),
    "credentials_for_production": (f"{PROXY} http://user:{PASSWORD}@{{serving}}", USAGE, "credentials"),
    "unnamed_contender": (f"{COMPARE} http://user:{PASSWORD}@{{contender}}?host=a", USAGE, "NAME=URL"),
    "repeated_name": (f"{VALID} --contender a=http://{{contender}}/v2", USAGE, "two contenders"),
    "too_many_contenders": (
        VALID + "".join(f" --contender c{n}=http://{{contender}}/{n}" for n in range(16)),
        USAGE,
        "16",
    ),
    "unknown_mirror": (f"{VALID} --mirror-writes b", USAGE, "--mirror-writes"),
    "sample": (f"{VALID} --sample 0", USAGE, "sample"),
    "duration": (f"{VALID} --timeout soon", USAGE, "--timeout"),
    "size": (f"{VALID} --capture-limit lots", USAGE, "--capture-limit"),
    "threads": (f"{VALID} --threads 0", USAGE, "threads"),
    "huge_number": (f"{VALID} --queue {10**30}", USAGE, "queue"),
    "path": (f"{VALID} --ignore $.items[", USAGE, "$.items["),
    "tolerance": (f"{VALID} --tolerance $.total=-1", USAGE, "tolerance"),
    "route": (f"{VALID} --exclude admin", USAGE, "route"),
    "rule_without_content": (f"{VALID} --outcome-only --ignore $.id", USAGE, "outcome-only"),
    "missing_certificate": (f"{PROXY} http://{{serving}} --tls-cert absent.pem", USAGE, "absent.pem"),
    "broken_certificate": (f"{PROXY} http://{{serving}} --tls-cert file", USAGE, "certificate"),
    "contender_is_production": (f"{COMPARE} a=http://user:{PASSWORD}@localhost:{{port}}", USAGE, "same server"),
    "contender_twice": (f"{VALID} --contender b=http://{{contender}}/", USAGE, "same server"),
    "contender_is_the_interlay": (
        "compare --duration 1ms --listen unix:socket --serving http://{serving} --contender a=http://a?socket=socket",
        USAGE,
        "interlay itself",
    ),
    "serving_from_itself": (
        "proxy --duration 1ms --listen unix:socket --serving http://a?socket=socket",
        USAGE,
        "own address",
    ),
    "busy_port": ("proxy --listen {contender} --serving http://{serving} --threads 2", FAILURE, "in use"),
    "data_dir_is_a_file": (f"{VALID} --data-dir file", FAILURE, "file"),
    "no_runs": ("summary --data-dir absent", FAILURE, "absent"),
}


@pytest.mark.parametrize("name", MISTAKES)
def test_a_mistake_gets_one_clear_line_without_the_password(tmp_path, name):
    command, status, cause = MISTAKES[name]
    (tmp_path / "file").write_text("kept")
    with HttpServer() as serving, HttpServer() as contender:
        filled = command.format(serving=serving.address, port=serving.port, contender=contender.address)
        done = run_crucible(*filled.split(), cwd=tmp_path)
    (line,) = done.stderr.splitlines()
    assert line.startswith("crucible: error: ")
    assert cause in line
    assert PASSWORD not in line
    assert (done.returncode, done.stdout) == (status, "")
    assert not serving.connections
    assert not contender.connections


def test_the_demo_finds_the_bug_and_names_its_field(tmp_path):
    done = run_crucible("demo", "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    summary = json.loads(done.stdout)
    _, faithful, hasty = summary["targets"]
    cut_off = int(faithful["not_compared_reasons"].get("promoted", 0))
    assert int(summary["traffic"]["seen"]) - cut_off == int(faithful["matched"]) >= 800
    assert [(found["operation"], found["path"]) for found in hasty["differences"]] == [("GET /orders/{id}", "$.total")]
    assert not list(tmp_path.iterdir())


def test_a_server_does_not_load_pandas_just_because_it_is_installed(serve, compare):
    assert importlib.util.find_spec("pandas")
    crucible = compare(serve().url, serve().url)
    ask_all(crucible.address, ["GET /"])
    libraries = Path(f"/proc/{crucible.process.pid}/maps").read_text()
    assert ("/pyarrow/" in libraries, "/pandas/" in libraries) == (True, False)


def test_the_json_summary_has_its_published_shape_and_is_what_was_stored(serve, compare):
    crucible = compare(serve(json_reply({"total": 1})).url, serve(json_reply({"total": 2})).url, "--pin-names")
    ask_all(crucible.address, ["GET /orders/1", "GET /orders/2", "POST /orders"])
    summary = crucible.stop(sent=3)
    printed = json.loads(crucible.output)
    serving, rewrite = printed["targets"]
    assert (
        printed["traffic"].items() >= {"seen": "3", "accepted": "2", "dropped": "0", "skipped": {"write": "1"}}.items()
    )
    assert (serving["role"], rewrite["role"], rewrite["name"]) == ("ROLE_SERVING", "ROLE_CONTENDER", "rewrite")
    assert {rewrite[key] for key in ("matched", "trivial", "unstable", "not_compared", "failed", "write_gaps")} == {"0"}
    assert rewrite["mismatched"] == "2"
    assert rewrite["differences"] == [
        {"operation": "GET /orders/{id}", "kind": "KIND_VALUE", "path": "$.total", "count": "2"}
    ]
    assert 0 < rewrite["dispatch_latency_us"]["p50"] <= rewrite["dispatch_latency_us"]["p99"]
    assert rewrite["llm"] == {"input_units": "0", "output_units": "0"}
    stored = stored_summary(crucible.data_dir)
    assert (stored.run.state, stored.traffic) == (RUN_STATE_ENDED, summary.traffic)
    assert target(stored).differences == target(summary).differences


def test_a_run_with_a_duration_ends_by_itself_even_without_traffic(serve, compare):
    summary = compare(serve().url, serve().url, "--duration=200ms").wait(sent=0)
    assert summary.run.state == RUN_STATE_ENDED


def test_a_terminal_shows_a_live_table_and_then_the_report(serve, tmp_path):
    serving, contender = serve(json_reply({"total": 1})), serve(json_reply({"total": 2}))
    screen, terminal = pty.openpty()
    shown = bytearray()

    def watch():
        with suppress(OSError), open(screen, "rb", buffering=0) as output:  # noqa: PTH123
            while data := output.read(4096):
                shown.extend(data)

    arguments = ["compare", "--listen", ANY_PORT, "--serving", serving.url, f"--contender=rewrite={contender.url}"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(
        [COMMAND, *arguments], cwd=tmp_path, env=environment, stdout=terminal, stderr=terminal
    ) as process:
        os.close(terminal)
        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        try:
            address = wait_until(lambda: announced_address(shown.decode(errors="replace")), "it is listening")
            ask_all(address, ["GET /orders/1"] * 7)
            wait_until(lambda: b"7 requests" in shown and b"p99" in shown, "the table shows the traffic")
            process.send_signal(signal.SIGINT)
            assert process.wait(DEADLINE_S) == 0
        finally:
            process.kill()
    watcher.join(DEADLINE_S)
    _, cursor_restored, report = shown.decode().rpartition("\x1b[?25h")
    assert cursor_restored
    assert "GET /orders/{id}" in report
    assert "$.total" in report
    assert "Traceback" not in shown.decode()


def test_a_killed_run_keeps_its_evidence_and_records_an_unclean_shutdown(serve, compare):
    serving, healthy = serve(), serve()
    crucible = compare(serving.url, {"rewrite": healthy.url, "hung": serve(b"").url}, "--timeout=10m")
    ask_all(crucible.address, ["GET /"] * 20)

    def is_stored():
        live = stored_summary(crucible.data_dir)
        assert (live.run.state, list(live.gaps)) == (RUN_STATE_RUNNING, [])
        return target(live).matched == 20

    wait_until(is_stored, "the evidence is on disk")
    crucible.kill()
    killed = stored_summary(crucible.data_dir)
    assert killed.run.state == RUN_STATE_INTERRUPTED
    assert gaps(killed, "unclean_shutdown") == {"": 1}
    assert [results(found) for found in killed.targets[1:]] == [{"matched": 20}, {"failed": 20}]
    assert_books_balance(killed, sent=20)

    successor = compare(serving.url, healthy.url, listen=crucible.address, data_dir=crucible.data_dir)
    assert ask(successor.address).status == 200
    assert not successor.stop(sent=1).gaps
    assert stored_summary(crucible.data_dir, killed.run.run_uuid).targets == killed.targets


def test_a_unix_socket_is_taken_over_from_a_killed_process_but_not_from_a_live_one(serve, proxy, tmp_path_factory):
    serving, listen = serve(), f"unix:{tmp_path_factory.mktemp('unix')}/socket"
    first = proxy(serving.url, listen=listen)
    assert run_crucible("proxy", "--listen", listen, "--serving", serving.url).returncode == FAILURE
    assert ask(first.address).status == 200
    first.kill()
    assert ask(proxy(serving.url, listen=listen).address).status == 200
