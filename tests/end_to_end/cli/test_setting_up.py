"""The commands that make and change resources, and the doctor."""

import json

from crucible.store.servers import live_servers
from tests.support.process import ANY_PORT
from tests.support.redis import RedisServer, free_port
from tests.support.server import Served


def test_an_endpoints_password_comes_from_a_file_and_is_never_shown(cli, keep, tmp_path, monkeypatch):
    redis = keep(RedisServer(tmp_path, password="hunter2"))
    (tmp_path / "password").write_text("hunter2\n")
    monkeypatch.setenv("WRONG", "hunter3")
    cli("endpoints create cache", f"redis://{redis.address}", "--password-env", "WRONG")
    assert "cannot be used" in cli.refusal("endpoints check cache")
    assert "credentials yes" in cli("endpoints update cache --name store --password-file", tmp_path / "password")
    assert "ok" in cli("endpoints check store")
    assert "hunter" not in cli("endpoints list") + cli("endpoints show store --json") + cli("audit --json")
    cli("endpoints delete store")
    assert "store" in cli.refusal("endpoints show store")


def test_an_update_changes_what_it_names_and_nothing_else(cli, serve, authority):
    for name in ("a", "b", "c"):
        cli("endpoints create", name, serve().url)
    with_key = authority.certificate_file("localhost")
    made = cli.json("interlays create shop --serving a --exclude /admin/** --listen", ANY_PORT, "--tls-cert", with_key)
    assert "BEGIN CERTIFICATE" in made["tls"]["certificate_pem"]
    assert "PRIVATE KEY" not in json.dumps(made)
    interlay = cli.json("interlays update shop --idle-timeout 1m --clear tls-cert")
    assert (interlay["timeouts"]["idle_s"], interlay["routes"]["exclude"]) == (60, ["/admin/**"])
    assert not interlay.get("tls", {}).get("certificate_pem")
    assert "revision" in cli.refusal("interlays update shop --idle-timeout 2m --expect-revision 1")
    assert f"shop {made['listen']} a listening" in cli("interlays list")

    cli("arenas create plan --interlay shop --contender b --mirror-writes b --sample 10% --ignore $.a --queue 5")
    arena = cli.json("arenas update plan --contender b --contender next=c --tolerance $.b=1% --clear sample")
    assert [(each["name"], each["mirror_writes"]) for each in arena["contenders"]] == [("b", True), ("next", False)]
    assert (arena["sample_ratio"], arena["rules"]["ignore"], arena["limits"]["queue_requests"]) == (1, ["$.a"], 5)
    arena = cli.json("arenas update plan --mirror-writes next")
    assert [each["mirror_writes"] for each in arena["contenders"]] == [False, True]
    assert "tolerance $.b=1%" in cli("arenas show plan")
    assert "plan shop http b, next" in cli("arenas list")
    for words in ("arenas delete plan", "interlays delete shop", *(f"endpoints delete {name}" for name in "abc")):
        cli(words)
    assert cli("arenas list") == "There are no arenas."


def test_a_member_gets_a_key_that_does_what_it_is_granted_until_it_is_revoked(cli, serve, data_dir):
    cli("endpoints create guarded", serve().url)
    cli("members create ada --role viewer")
    assert "role member" in cli("members update ada --role member")
    key = cli("keys create laptop --member ada --scope read --scope run --expires-in 1d").split()[-1]
    ada = cli.using("--server", live_servers(data_dir)[0].grpc, "--key", key)
    assert ada.json("whoami")["scopes"] == ["SCOPE_READ", "SCOPE_RUN"]
    ada.refusal("endpoints check guarded")
    assert "guarded (read, write)" in cli("grants set ada guarded --read --write")
    assert "ada guarded read, write" in cli("grants list")
    ada("endpoints check guarded")
    cli("grants revoke ada guarded")
    ada.refusal("endpoints check guarded")
    cli("keys revoke laptop")
    ada.refusal("whoami")
    assert "laptop ada read, run" in cli("keys list")
    cli("members delete ada")
    cli("endpoints delete guarded")
    assert "ada" not in cli("members list")
    page = cli.json("audit --limit 1")
    older = cli.json("audit --limit 1 --page-token", page["next_page_token"])
    assert [each["audit_events"][0]["resource_name"] for each in (page, older)] == ["guarded", "ada"]


def test_one_quota_changes_without_the_other(cli, data_dir):
    key = cli.json("organizations create acme --admin grace --active-runs 2")["admin_key"]
    cli("organizations quotas acme --stored-bytes 1GiB")
    assert "acme 0 of 2 0 B of 1 GiB" in cli("organizations list")
    assert "member grace role admin organization acme" in cli.using("--data-dir", data_dir, "--key", key)("whoami")


def test_a_webhooks_secret_is_shown_once(cli, serve):
    secret = cli("webhooks create chat", serve().url, "--event", "run.completed").split()[-1]
    assert "run.completed" in cli("webhooks list")
    assert secret not in cli("webhooks list --json")
    cli("webhooks delete chat")


def test_a_usage_error_exits_2_and_an_absent_server_1(cli):
    for words in (
        "endpoints create bad ftp://user:hunter2@host",
        "endpoints update any",
        "arenas create a --interlay i --contender http://user:hunter2@host",
        "arenas update a --clear everything",
        "audit --limit 99999999999",
        "organizations create big --active-runs 99999999999",
        "interlays update i --expect-revision 99999999999999999999999",
        "endpoints create \udcff http://host",
        "export -o evidence.xlsx",
        "export -o evidence.csv --table histograms",
        "whoami --server 127.0.0.1:1",
    ):
        assert "hunter2" not in cli.refusal(words, status=2)
    assert "out of reach" in cli.using("--server", f"127.0.0.1:{free_port()}", "--key", "k").refusal("whoami")


def findings(cli, *flags):
    done = cli.run("doctor --json", *flags)
    return done.status, {each["name"]: each["severity"] for each in json.loads(done.out)["checks"]}


def test_the_doctor_finds_an_exposed_key_and_a_dead_endpoint(cli, data_dir):
    status, found = findings(cli)
    assert (status, found["server"], found["admin.key"]) == (0, "SEVERITY_PASSED", "SEVERITY_PASSED")
    cli("endpoints create dead", f"http://127.0.0.1:{free_port()}")
    (data_dir / "admin.key").chmod(0o644)
    status, found = findings(cli)
    (data_dir / "admin.key").chmod(0o600)
    cli("endpoints delete dead")
    assert (status, found["admin.key"], found["endpoint dead"]) == (1, "SEVERITY_BLOCKER", "SEVERITY_BLOCKER")
    assert findings(cli.using("--data-dir", data_dir, "--key", "wrong"))[1]["server"] == "SEVERITY_BLOCKER"


def test_the_doctor_checks_a_config_file_without_a_server(cli, serve, tmp_path):
    config = tmp_path / "crucible.toml"
    config.write_text(f"""
        server.data_dir = "data"
        endpoints.up.url = "{serve().url}"
        endpoints.down.url = "http://127.0.0.1:{free_port()}"
        interlays.shop = {{ listen = 0, serving = "up", hook = ["./absent"] }}
        arenas.trial = {{ interlay = "shop", contenders = ["typo"] }}
    """)
    status, found = findings(cli.using(), "--config", config)
    blockers = {name for name, severity in found.items() if severity == "SEVERITY_BLOCKER"}
    assert (status, blockers, found["endpoint up"]) == (1, {"config", "endpoint down", "hook shop"}, "SEVERITY_PASSED")
    assert not (tmp_path / "data").exists()


def test_a_server_with_tls_is_reached_by_its_directory_or_with_its_authority(cli, keep, authority, tmp_path):
    server = keep(Served(tmp_path, tmp_path / "data", "--tls-cert", authority.certificate_file("127.0.0.1")))
    by_address = cli.using("--server", f"https://{server.address}", "--key-file", server.data_dir / "admin.key")
    assert "out of reach" in by_address.refusal("whoami")
    assert by_address("whoami --ca-file", authority.file) == cli.using("--data-dir", server.data_dir)("whoami")
