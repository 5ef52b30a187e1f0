"""The commands that steer a run, read its evidence and switch."""

import json
import signal
import subprocess

import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet
from hdrh.histogram import HdrHistogram
from hdrh.log import HistogramLogReader

from tests.support.http import ask, ask_all, json_reply, reply
from tests.support.process import COMMAND
from tests.support.waiting import DEADLINE_S, wait_until


def wait_until_judged(cli, run, count):
    def judged():
        contender = cli.json("summary", run)["targets"][1]
        return int(contender["matched"]) + int(contender["mismatched"]) == count

    wait_until(judged, f"{count} copies are judged")


def test_the_evidence_can_be_listed_paged_and_exported(cli, serve, tmp_path):
    same = json_reply({"total": 1})
    contender = serve(lambda got: json_reply({"total": 2}) if got.target == "/orders/7" else same)
    address, run = cli.compare("orders", serve(same).url, contender.url)
    ask_all(address, [f"GET /orders/{number}" for number in range(10)])
    wait_until_judged(cli, run, 10)

    assert "GET /orders/{id} $.total different value" in cli("summary", run)
    assert "orders-new 9 1 0 0" in cli("operations", run)
    assert "orders-new" in cli("timeseries", run, "--since", "1h", "--step", "1h")
    assert cli("gaps", run) == "There are no gaps."
    (found,) = cli.json("requests", run, "--outcome", "mismatched")["comparisons"]
    assert "value $.total" in cli("request", found["comparison_id"], "--run", run)
    next_page = cli("requests", run, "--limit", 3).split()[-1]
    assert len(cli.json("requests", run, next_page)["comparisons"]) == 7
    assert cli("pin $.total $.other --run", run) == "Pinned '$.total'. Pinned '$.other', which this run has not seen."

    readers = {"parquet": pyarrow.parquet.read_table, "arrow": pyarrow.feather.read_table, "csv": pyarrow.csv.read_csv}
    for extension, read in readers.items():
        assert "20 observations" in cli("export", run, "-o", tmp_path / f"evidence.{extension}")
        assert read(tmp_path / f"evidence.{extension}")["result"].to_pylist().count("mismatched") == 1
    assert cli.run("export", run, "-o-", "--format=csv", "--table=comparisons").out.count("\n") == 11
    cli("export", run, "-o", tmp_path / "latency.hlog")
    total = HdrHistogram(1, 1 << 32, 2)
    log = HistogramLogReader(str(tmp_path / "latency.hlog"), total)
    while log.add_next_interval_histogram(total):
        pass
    assert total.get_total_count() == 20


def test_a_run_is_paused_resumed_stopped_and_deleted(cli, serve):
    _, run = cli.compare("steered", serve().url, serve().url)
    assert cli("runs pause", run[:8]).endswith("is paused.")
    assert f"{run[:8]} steered steered paused" in cli("runs list --active --interlay steered")
    assert cli("runs resume latest").endswith("is running.")
    assert "serving steered-old" in cli("runs show", run)
    assert cli("runs stop", run).endswith("is ended.")
    assert "is ended." in cli("runs watch", run)
    cli("runs delete", run)
    assert cli.json("runs list --interlay steered")["runs"] == []


def test_a_promotion_asks_for_each_missing_flag_and_can_be_repeated_and_rolled_back(cli, serve):
    address, run = cli.compare("promoted", serve(reply(b"old")).url, serve(reply(b"new")).url)
    select = (run, "--select", "promoted-new")
    assert "recent_successes" in cli.refusal("preflight", *select)
    ask(address)
    wait_until_judged(cli, run, 1)
    ask(address, "POST /")
    assert cli("preflight", *select).endswith("--acknowledge-warnings --evidence-ref TEXT")
    assert "add --acknowledge-warnings and --evidence-ref TEXT" in cli.refusal("complete", *select)
    assert "add --evidence-ref TEXT" in cli.refusal("complete --acknowledge-warnings", *select)
    assured = "complete --acknowledge-warnings --evidence-ref CHG-1 --reverse"
    assert "revision" in cli.refusal(assured, *select, "--expect-revision", 99)
    assert ask(address).body == b"old"

    assert "promoted switched to promoted-new" in cli(assured, *select)
    assert cli.json(assured, *select)["reverse_run_uuid"]
    assert ask(address, "POST /").body == b"new"
    assert "would strand 1 write on promoted-new" in cli("rollback --dry-run", run)
    assert "add --strand-writes" in cli.refusal("rollback", run)
    assert "strands 1 write on promoted-new" in cli("rollback --strand-writes", run)
    assert ask(address).body == b"old"

    cli("failover promoted --select promoted-new --reason outage")
    assert ask(address).body == b"new"
    assert "failover completed promoted-old promoted-new" in cli("completions --interlay promoted")


def test_an_interrupt_or_a_closed_pipe_ends_a_watch_without_a_traceback(cli, serve, data_dir):
    _, run = cli.compare("watched", serve().url, serve().url)
    line = [COMMAND, "runs", "watch", run, "--json", "--interval", "100ms", "--data-dir", data_dir]
    endings = {(130, 1): lambda each: each.send_signal(signal.SIGINT), (141, 0): lambda each: each.stdout.close()}
    for status_and_lines, end in endings.items():
        with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
            try:
                assert json.loads(process.stdout.readline())["run"]["uuid"] == run
                end(process)
                assert (process.wait(DEADLINE_S), process.stderr.read().count("\n")) == status_and_lines
            finally:
                process.kill()


def test_a_stopped_directory_answers_what_needs_no_server(cli, serve, compare, tmp_path):
    crucible = compare(serve().url, serve().url)
    offline = cli.using("--data-dir", crucible.data_dir)
    ask(crucible.address)
    crucible.stop(sent=1)
    (run,) = offline.json("runs list")["runs"]
    assert offline.json("export -o", tmp_path / "evidence.parquet")["rows"] == "2"
    assert "server" in offline.refusal("runs start", run["arena"]["name"])
    cli.using("--data-dir", tmp_path / "absent").refusal("runs list")
    assert not (tmp_path / "absent").exists()


def test_each_of_two_servers_on_one_directory_is_reached_for_its_own_run(cli, serve, compare):
    first = compare(serve().url, serve().url)
    compare(serve().url, serve().url, data_dir=first.data_dir)
    shared = cli.using("--data-dir", first.data_dir)
    runs = shared.json("runs list")["runs"]
    assert [shared.json("runs pause", run["uuid"])["state"] for run in runs] == ["RUN_STATE_PAUSED"] * 2
