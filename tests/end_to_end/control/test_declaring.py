"""What the config file and the flags do to a data directory that has been used before."""

import pytest

from crucible import Client
from crucible.cli.config import load_config
from crucible.v1 import summary_pb2 as states
from crucible.v1.endpoint_pb2 import Endpoint
from tests.support.http import ask
from tests.support.process import run_crucible
from tests.support.server import actions, complete, refused, wait_for_results
from tests.support.summaries import gaps

RUNNING, ENDED = states.RUN_STATE_RUNNING, states.RUN_STATE_ENDED


@pytest.fixture
def restart(start, old, new, tmp_path):
    """Stops the last server, and starts one from a config file with these settings."""
    servers = []

    def restart(serving="old", contender=new.url, interlay="", arena="run = true"):
        for server in servers:
            server.stop()
        config = tmp_path / "crucible.toml"
        config.write_text(f"""
            endpoints = {{ old.url = "{old.url}", new.url = "{contender}" }}
            [interlays.shop]
            listen = "0"
            serving = "{serving}"
            {interlay}
            [arenas.trial]
            interlay = "shop"
            contenders = ["new"]
            {arena}
        """)
        servers.append(start(load_config(config).declaration))
        return servers[-1].admin

    restart.servers = servers
    return restart


def run_states(admin):
    return [run.state for run in admin.iter_runs()]


def test_an_unchanged_file_changes_nothing(restart):
    admin = restart()
    interlay, log = admin.get_interlay(interlay_uuid="shop"), actions(admin)
    admin = restart()
    assert admin.get_interlay(interlay_uuid="shop") == interlay
    assert actions(admin) == [*log, "run.recovered"]


def test_a_changed_setting_applies_and_a_changed_arena_starts_a_new_run(restart, serve):
    restart()
    admin = restart(interlay="max_connections = 7")
    interlay = admin.get_interlay(interlay_uuid="shop")
    assert (interlay.max_connections, interlay.revision, run_states(admin)) == (7, 2, [RUNNING])
    assert run_states(restart(arena="run = true\nsample = 0.5")) == [RUNNING, ENDED]
    assert run_states(restart(arena="run = true\nsample = 0.5", contender=serve().url)) == [RUNNING, ENDED, ENDED]
    assert run_states(restart(arena="")) == [ENDED] * 3


def test_a_run_that_was_stopped_stays_stopped(restart):
    restart().stop_run()
    assert run_states(restart()) == [ENDED]
    restart(arena="run = false")
    assert run_states(restart()) == [RUNNING, ENDED]


def test_a_restart_does_not_undo_a_promotion_but_an_edit_of_the_file_can(restart, old, new, serve):
    admin = restart()
    ask(admin.get_interlay(interlay_uuid="shop").listen)
    wait_for_results(admin, 1)
    complete(admin)

    def serving_after(**settings):
        return restart(**settings).get_interlay(interlay_uuid="shop").status.serving_url

    assert serving_after(interlay="max_connections = 7") == new.url
    assert "goes on serving from it" in restart.servers[-1].warnings[0]
    with refused("INVALID_ARGUMENT", match="^endpoints.new: it was switched to"):
        restart(contender=serve().url)
    assert serving_after(serving="new") == new.url
    assert not restart.servers[-1].warnings
    assert serving_after(serving="old") == old.url


def test_a_file_that_cannot_be_applied_names_the_key_and_leaves_nothing_behind(restart, start, old):
    with refused("NOT_FOUND", "ENDPOINT_NOT_FOUND", match="^interlays.shop: there is no endpoint 'typo'"):
        restart(serving="typo")
    with refused("INVALID_ARGUMENT", match="^interlays.shop: contender new is the same server"):
        restart(contender=old.url)
    admin = start().admin
    assert not [*admin.iter_interlays(), *admin.iter_arenas(), *admin.iter_runs()]


def test_compare_resumes_after_a_crash_and_keeps_a_promotion_across_restarts(compare, old, new, tmp_path):
    data_dir = tmp_path / "data"
    first = compare(old.url, new.url, data_dir=data_dir)
    ask(first.address)
    with Client.for_data_dir(data_dir) as client:
        wait_for_results(client, 1)
        run = client.get_run()
    first.kill()

    second = compare(old.url, new.url, data_dir=data_dir, listen=first.address)
    ask(second.address)
    flags = ("--select", "rewrite", "--acknowledge-warnings", "--data-dir", data_dir)
    assert "--evidence-ref" in run_crucible("complete", *flags).stderr
    for _ in range(2):
        assert run_crucible("complete", *flags, "--evidence-ref", "CHG-1").returncode == 0
    ask(second.address, "POST /promoted")
    summary = second.stop()
    assert (summary.run.run_uuid, summary.run.state) == (run.uuid, states.RUN_STATE_COMPLETED)
    assert gaps(summary, "unclean_shutdown") == {"": 1}

    third = compare(old.url, new.url, data_dir=data_dir, listen=first.address)
    ask(third.address, "POST /restarted")
    assert "goes on serving from it" in third.log
    assert [line for line in new.lines if "POST" in line] == ["POST /promoted", "POST /restarted"]


def test_two_servers_share_a_data_directory_and_refer_callers_to_each_other(compare, old, new, tmp_path):
    data_dir = tmp_path / "data"
    servers = [compare(old.url, new.url, data_dir=data_dir) for _ in range(2)]
    ask(servers[1].address, "GET /orders")
    with Client.for_data_dir(data_dir) as client:
        wait_for_results(client, 1)
        assert client.get_summary(run_uuid="latest").operations[0].name == "GET /orders"
        client.pause_run(run_uuid="latest")
    for server in servers:
        ask(server.address)
    assert [server.stop().traffic.skipped["paused"] for server in servers] == [0, 1]


def test_a_data_directory_remembers_where_its_stores_are(launch, tmp_path):
    server = launch("--control-store", f"sqlite:///{tmp_path}/moved.db", "--evidence-store", f"file://{tmp_path}/moved")
    server.admin.create_endpoint(endpoint=Endpoint(name="kept", url="http://127.0.0.1:1"))
    server.stop()
    assert "kept" in run_crucible("endpoints", "list", "--data-dir", server.data_dir).stdout
    assert not {"control.sqlite", "evidence"} & {path.name for path in server.data_dir.iterdir()}
